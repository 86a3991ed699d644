"""Columns of the sample sheet that the design leaves out, and probably should not."""

import numpy as np
import pandas as pd
from scipy import special

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._base.codes import combined, cross_table, renumbered
from foldwise._design.contrast import Contrast
from foldwise._design.model import Design
from foldwise._io.columns import as_factor, is_numeric, quoted

# A column goes with the groups if it explains this share of their variance, and chance seldom does as much.
_STRONG = 0.1
_CHANCE = 0.05


def omitted_columns(design: Design, contrast: Contrast, modelled: tuple[str, ...] = ()) -> list[str]:
    """A sentence of advice for each such column. `modelled` are those that the method handles outside the design."""
    if design.formula is None or len(contrast.columns) != 1 or contrast.columns[0] not in design.factors:
        return []
    groups = design.factors[contrast.columns[0]].codes
    compared = np.isin(groups, contrast.levels) if contrast.levels else np.ones(len(groups), dtype=bool)
    hints = []
    for name, column in design.sheet.items():
        if name not in design.columns and name not in modelled:
            known = compared & column.notna().to_numpy()
            if known.sum() > compared.sum() / 2 and (hint := _hint(design, contrast.columns[0], column, known)):
                hints.append(hint)
    return hints


def _hint(design: Design, variable: str, column: pd.Series, known: Mask) -> str | None:
    name, groups = str(column.name), renumbered(design.factors[variable].codes[known])
    factor = as_factor(column[known] if is_numeric(column) else column[known].map(str))
    sizes = np.bincount(factor.codes)
    if len(sizes) < 2 or groups.max() == 0 or _is_in_design(design, factor.codes, known):
        return None
    term = f"C({quoted(name)})" if is_numeric(column) else quoted(name)
    table = cross_table(factor.codes, groups)
    spanning = (table > 0).sum(axis=1) > 1
    # Numbers such as ages coincide by chance, so more of their samples must line up.
    enough = (0.8 if is_numeric(column) else 0.4) * len(groups)
    many_small = len(sizes) > 2 and np.median(sizes) <= max(2 * table.shape[1], len(sizes))
    if many_small and sizes[spanning].sum() >= enough and np.median(table[spanning].max(axis=1)) <= 2:
        return (
            f"{name!r} looks like a donor or a pairing: {spanning.sum()} of its {len(sizes)} values occur in more "
            f'than one group of {variable!r}. To compare within it, use the design "{_with(design, term)}".'
        )
    if many_small and len(sizes) > table.shape[1] and not spanning.any() and sizes[sizes > 1].sum() >= enough:
        return (
            f"{name!r} looks like a donor with several samples: its {len(sizes)} values each lie in one group of "
            f"{variable!r}. Such samples are not independent. Use method=Voom(block={name!r}), or --method voom "
            f"--block {name}."
        )
    if not spanning.any() and len(sizes) <= table.shape[1]:
        return f"{name!r} changes exactly with {variable!r}. No design can tell their effects apart."
    if is_numeric(column):
        share, chance = _numeric_association(column.to_numpy(dtype=float, na_value=np.nan)[known], groups)
        term = quoted(name)
    else:
        share, chance = _association(table) if spanning.any() else (0.0, 1.0)
    if share >= _STRONG and (chance < _CHANCE or (share >= 0.4 and len(sizes) == 2)):
        return (
            f"{name!r} goes with {variable!r}, so its effect may pass for theirs. To adjust for it, use the design "
            f'"{_with(design, term)}".'
        )
    return None


def _is_in_design(design: Design, codes: Positions, known: Mask) -> bool:
    """Whether the design's other columns already tell these values apart, or these only join its groups."""
    others = [factor.codes for column, factor in design.factors.items() if column not in design.variable]
    groupings = [*others, design.groups(list(design.factors))] if others else []
    return any(
        combined([grouping[known], codes], len(codes)).max() == renumbered(grouping[known]).max()
        for grouping in groupings
    )


def _association(table: Positions) -> tuple[float, float]:
    """Cramér's V squared, and the chi-squared test's p-value."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = (np.square(table - expected) / expected).sum()
    rows, columns = table.shape
    return statistic / table.sum() / (min(rows, columns) - 1), special.chdtrc((rows - 1) * (columns - 1), statistic)


def _numeric_association(values: Floats, groups: Positions) -> tuple[float, float]:
    """The share of the variance of the ranks that lies between groups, and the Kruskal-Wallis p-value."""
    ranks = pd.Series(values).rank().to_numpy() - (len(values) + 1) / 2
    share = (np.square(np.bincount(groups, ranks)) / np.bincount(groups)).sum() / np.square(ranks).sum()
    return share, special.chdtrc(groups.max(), (len(values) - 1) * share)


def _with(design: Design, term: str) -> str:
    return f"~ {term} + {str(design.formula).lstrip('~ ')}"
