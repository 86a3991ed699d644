"""Cells or lanes that pass as replicates (pseudoreplication: Hurlbert, 1984; Squair et al., 2021)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise._base.arrays import Positions
from foldwise._base.codes import combined, determines, evenly_spaced
from foldwise._design import Contrast, Design
from foldwise._io.columns import find_column, is_numeric, quoted
from foldwise._study.residuals import Explained, Residuals, compared_groups, grouping, names_donors, unused_columns
from foldwise._study.study import Study

_LANE = re.compile(r"[_.-](L0\d\d|lane[_.-]?\d+)(?=$|[_.-])", re.IGNORECASE)
# The finding stops an analysis, so it must be beyond doubt, and must matter.
_MAX_PVALUE, _MIN_INFLATION = 1e-3, 1.3
# Lanes differ by the sampling of reads, and by hardly more.
_MAX_POISSON_RATIO_OF_LANES = 1.5
_MAX_REPLICATES_OF_A_TREATMENT = 30
_MIN_CELLS_OF_A_PAIRED_DONOR = 10


@dataclass(frozen=True, eq=False)
class _Candidate:
    column: pd.Series | None
    """None for the names of the samples, less their lanes."""
    codes: Positions
    donors: Positions | None = None
    """Where the column's donors are in several groups, so that `codes` stand for a donor in one group."""


def find_pseudoreplicates(study: Study, contrast: Contrast | None = None, modelled: tuple[str, ...] = ()) -> str | None:
    """The finding and the ways on, if sets of samples lie within the compared groups and are correlated.

    `modelled` are the columns that the method accounts for outside the design. The counts are read only if the sheet or
    the samples' names have such sets.
    """
    design = study.design
    columns = design.variable if contrast is None else contrast.about(design)
    groups = compared_groups(design, columns)
    blocks = [grouping(design.sheet[find_column(design.sheet, name)]) for name in modelled]
    blocks += [term.levels(design.sheet) for term in design.random]
    if not groups.any() or any(determines(block, groups) for block in blocks):
        return None
    candidates = list(_candidates(design, groups, modelled))
    if not candidates or (residuals := Residuals.of(study)) is None:
        return None
    found = []
    for candidate in candidates:
        explained = residuals.by_groups(candidate.codes)
        if explained and candidate.donors is not None:
            explained = explained.beyond(residuals.by_groups(candidate.donors))
        if explained is None:
            # With one library a group, only the lack of any other variance shows that these are its lanes.
            if candidate.column is None and _are_lanes(residuals, candidate.codes):
                found.append((1.0, candidate))
        elif is_pseudoreplication(explained) and not _is_treatment(design, residuals, candidate, groups, columns):
            found.append((round(explained.adjusted_share, 6), candidate))
    return _message(design, max(found, key=lambda one: one[0])[1], columns) if found else None


def is_pseudoreplication(explained: Explained) -> bool:
    return explained.inflation >= _MIN_INFLATION and explained.pvalue < _MAX_PVALUE


def _candidates(design: Design, groups: Positions, modelled: tuple[str, ...]) -> Iterator[_Candidate]:
    """Ways to join samples within the groups, the likeliest name for each first."""
    columns = sorted(unused_columns(design, modelled).values(), key=lambda x: (not names_donors(x), is_numeric(x)))
    for column in columns:
        codes = grouping(column)
        if groups.max() < codes.max() < len(codes) - 1 and determines(codes, groups):
            yield _Candidate(column, codes)
    for column in [*columns, *(design.sheet[name] for name in design.factors)]:
        if names_donors(column) and not determines(donors := grouping(column), groups):
            codes = combined([donors, groups], len(groups))
            if np.median(np.bincount(codes)) >= _MIN_CELLS_OF_A_PAIRED_DONOR:
                yield _Candidate(column, codes, donors)
    libraries = [_LANE.sub("", str(name)) for name in design.sheet.index.tolist()]
    if len(set(libraries)) < len(libraries) and determines(codes := pd.factorize(np.array(libraries))[0], groups):
        yield _Candidate(None, codes)


def _are_lanes(residuals: Residuals, codes: Positions) -> bool:
    order = np.argsort(codes, kind="stable")
    pairs = np.flatnonzero(np.diff(codes[order]) == 0)
    pairs = pairs[evenly_spaced(len(pairs), 50)]
    if residuals.profiles.counts is None:
        return False
    ratios = residuals.profiles.poisson_ratios(order[pairs], order[pairs + 1])
    return bool(np.median(ratios) < _MAX_POISSON_RATIO_OF_LANES)


def _is_treatment(
    design: Design, residuals: Residuals, candidate: _Candidate, groups: Positions, columns: tuple[str, ...]
) -> bool:
    """Whether the sets only cross the groups with a second factor, as ``basal_virgin`` does, and hold true replicates.

    Donors that are numbered within each group also make such a crossing, but their numbers mean nothing across groups.
    """
    codes = candidate.codes
    if np.bincount(codes).mean() > _MAX_REPLICATES_OF_A_TREATMENT or _are_lanes(residuals, codes):
        return False
    if candidate.column is None or names_donors(candidate.column):
        return False
    whole = residuals.by_groups(codes)
    assert whole is not None
    for name, column in design.sheet.items():
        other = grouping(column)
        if name in columns or determines(other, groups) or not determines(codes, other):
            continue
        if determines(combined([groups, other], len(codes)), codes):
            shared = residuals.by_groups(other)
            is_worded = not is_numeric(column) and all(re.fullmatch(r"\D{3,}", str(x)) for x in column.tolist())
            if shared is None or is_worded or shared.inflation > 1.15 * whole.inflation:
                return True
    return False


def _message(design: Design, candidate: _Candidate, columns: tuple[str, ...]) -> str:
    sets, samples = candidate.codes.max() + 1, len(candidate.codes)
    harm = "As replicates, they would make false calls."
    otherwise = "If they really are independent, pass independent=True (--independent)."
    if candidate.column is None:
        lane = next(str(name) for name in design.sheet.index if _LANE.search(str(name)))
        return (
            f"The {samples:,} samples are not independent: by names such as {lane!r}, and by their counts, they are "
            f"the lanes of {sets:,} libraries. {harm} Name each lane's library in a column 'library' of the sample "
            f"sheet, and add the lanes up with sum_replicates(by='library') (--sum-replicates library). {otherwise}"
        )
    name = str(candidate.column.name)
    unit = [name] if candidate.donors is None else [name, *columns]
    by = [*unit, *(x for x, factor in design.factors.items() if not determines(candidate.codes, factor.codes))]
    lanes, cells = (" ".join(f"--{flag} {column}" for column in by) for flag in ("sum-replicates", "pseudobulk"))
    random = f"(1 | {':'.join(map(quoted, unit))})"
    modelling = f'use the design "{design.formula} + {random}"' if design.formula else f"use a formula with {random}"
    return (
        f"The {samples:,} samples are not independent: each of the {sets:,} values of {':'.join(unit)!r} lies within "
        f"one of the compared groups, and samples that share a value are correlated. {harm} Add lanes up with "
        f"sum_replicates(by={by if len(by) > 1 else name!r}) ({lanes}), or cells with pseudobulk ({cells}); or "
        f"{modelling}. {otherwise}"
    )
