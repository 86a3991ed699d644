"""Advice on the sample sheet: columns that the design should probably hold, and groups that look misspelt."""

import difflib
import re
from itertools import product

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Positions
from foldwise._base.codes import combined, cross_table, determines, indicators, renumbered
from foldwise._design import Contrast, Design
from foldwise._design.formula import looks_like_codes
from foldwise._io.columns import is_numeric, missing_cells, quoted, without_missing_words
from foldwise._study.libraries import Prepared
from foldwise._study.profiles import orthonormal_basis
from foldwise._study.replicates import is_pseudoreplication
from foldwise._study.residuals import Explained, Residuals, compared_groups, grouping, names_donors, unused_columns
from foldwise.errors import listing

_MIN_SHARE, _MAX_PVALUE = 0.03, 0.01
# A handful of samples cannot give a small p-value, but this share is seldom chance.
_LARGE_SHARE, _MAX_PVALUE_IF_LARGE = 0.2, 0.05
_MAX_ADVISED = 3


def omitted_columns(prepared: Prepared, contrast: Contrast, modelled: tuple[str, ...] = ()) -> list[str]:
    """A sentence for each column to attend to. `modelled` are those that the method handles outside the design."""
    design = prepared.study.design
    if design.formula is None:
        return []
    about = contrast.about(design)
    groups, hints = compared_groups(design, about), _near_misses(design, contrast)
    columns = {name: without_missing_words(x) for name, x in unused_columns(design, modelled).items()}
    codes = {name: grouping(x) for name, x in columns.items() if missing_cells(x).mean() < 0.5}
    codes = {name: x for name, x in codes.items() if x.any() and (is_numeric(columns[name]) or x.max() < len(x) - 1)}
    residuals = Residuals.of(prepared.study, prepared.mean) if codes else None
    advice = []
    for name, own in codes.items():
        if len(about) == 1 and groups.max() < len(groups) / 2 and determines(own, groups) and determines(groups, own):
            hints.append(f"{name!r} changes exactly with {about[0]!r}. No design can tell their effects apart.")
        elif found := _advice(design, residuals, columns[name], own, groups):
            advice.append((*found, own))
    advised: list[Positions] = []
    for _, _, hint, own in sorted(advice, key=lambda found: found[:2]):
        # A column that follows from those advised already adds nothing.
        if len(advised) < _MAX_ADVISED and not (advised and determines(combined([groups, *advised], len(own)), own)):
            hints.append(hint)
            advised.append(own if own.max() < len(own) * 0.7 else np.zeros_like(own))
    return hints


def _advice(
    design: Design, residuals: Residuals | None, column: pd.Series, codes: Positions, groups: Positions
) -> tuple[bool, float, str] | None:
    """Whether the column lies within the groups; minus the share that it explains; and the sentence."""
    name, is_slope = str(column.name), is_numeric(column) and not (looks_like_codes(column) or names_donors(column))
    explained: Explained | None = None
    if residuals is not None:
        explained = residuals.by_slope(_filled(column)) if is_slope else residuals.by_groups(codes)
    if explained is None:
        return None
    share, pvalue = explained.adjusted_share, explained.pvalue
    matters = share >= _MIN_SHARE and pvalue < (_MAX_PVALUE_IF_LARGE if share >= _LARGE_SHARE else _MAX_PVALUE)
    if not (matters or (names_donors(column) and not is_slope and codes.max() >= 2)):
        return None
    finding = f"{name!r} explains {share:.0%} of the variance that the design leaves" if matters else ""
    if not is_slope and groups.any() and determines(codes, groups):
        if is_pseudoreplication(explained):  # That is a finding of its own.
            return None
        donors = f"{name!r} looks like a donor with several samples: its {codes.max() + 1} values each lie in one group"
        sentence = f'If such samples are related, use the design "{design.formula} + (1 | {quoted(name)})".'
        return True, -share, f"{donors}. {sentence}"
    term = f"C({quoted(name)})" if is_numeric(column) and not is_slope else quoted(name)
    formula = f"~ {term} + {str(design.formula).lstrip('~ ')}"
    if not is_slope and _pairs(codes, groups):
        pairing = f"{name!r} looks like a donor or a pairing{f', and{finding.removeprefix(repr(name))}' * matters}"
        return False, -share, f'{pairing}. To compare within it, use the design "{formula}".'
    return (False, -share, f'{finding}. To adjust for it, use the design "{formula}".') if matters else None


def _pairs(codes: Positions, groups: Positions) -> bool:
    """Whether these are many small sets of samples, of which a good part span the groups."""
    if (codes.max() + 1) * (groups.max() + 1) > 50 * len(codes):
        return False
    table = cross_table(codes, renumbered(groups))
    spanning = table[(table > 0).sum(axis=1) > 1]
    return bool(len(table) > 2 and spanning.sum() >= 0.4 * len(codes) and np.median(spanning.max(axis=1)) == 1)


def _filled(column: pd.Series) -> Floats:
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, numbers[np.isfinite(numbers)].mean())


def _near_misses(design: Design, contrast: Contrast) -> list[str]:
    """Small groups that are left out, and whose names are a slip of the hand away from a compared one's."""
    hints = []
    for place, column in enumerate(contrast.axes):
        if contrast.cells is None or (factor := design.factors.get(column)) is None:
            continue
        sizes, compared = np.bincount(factor.codes), sorted({cell[place] for cell in contrast.cells})
        small = [code for code in np.flatnonzero(sizes <= max(2, sizes.max() // 5)) if code not in compared]
        for code, other in product(small, compared):
            if sizes[code] <= sizes[other] and _is_slip(odd := str(factor.levels[code]), str(factor.levels[other])):
                hints.append(
                    f"{odd!r} in column {column!r}, for {listing(design.sheet.index[factor.codes == code], 4)}, is not "
                    f"compared. Is it a misspelling of {str(factor.levels[other])!r}?"
                )
    return hints


def _is_slip(odd: str, meant: str) -> bool:
    """Names that differ in a number or in their last letter, as ``day10`` and ``drugB`` do, are meant to."""
    if re.sub(r"[\W_]", "", odd).casefold() == re.sub(r"[\W_]", "", meant).casefold():
        return re.findall(r"[-+]|\d+", odd) == re.findall(r"[-+]|\d+", meant)
    if re.sub(r"\d+", "", odd) == re.sub(r"\d+", "", meant) or odd[:-1] == meant[:-1]:
        return False
    return abs(len(odd) - len(meant)) <= 1 and difflib.SequenceMatcher(None, odd.lower(), meant.lower()).ratio() >= 0.75


def column_basis(column: pd.Series) -> Floats | None:
    """Centred, orthonormal columns for the groups or the slope of a column of the sheet. None for ids and constants."""
    column = without_missing_words(column)
    missing = missing_cells(column)
    if missing.mean() >= 0.5:
        return None
    codes = renumbered(np.where(missing, -1, grouping(column)))
    if is_numeric(column) and not (looks_like_codes(column) or names_donors(column)):
        values = _filled(column)[:, None]
    elif codes.max() + 1 <= 0.75 * len(codes):
        values = indicators(codes)
    else:
        return None
    return orthonormal_basis(values - values.mean(axis=0)) if np.ptp(codes[~missing]) else None
