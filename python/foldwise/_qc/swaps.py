"""Samples whose labels look swapped.

In a small study a swap ruins the test, so the sign is that undoing it lets the design fit. In a large one the test
survives, and the sign is a sample that lies in the wrong group by the best genes.
"""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from foldwise._analysis.result import Result
from foldwise._base.arrays import Floats
from foldwise._design import Design
from foldwise._qc.distances import Distances
from foldwise._qc.expression import Expression, best_first, most_variable
from foldwise._qc.groups import Groups

_MAX_TO_RELABEL, _MIN_FOR_STRAYS = 24, 12
_MIN_GENES, _FDR = 10, 0.05
_VARIABLE_GENES, _BEST_GENES = 3000, 100
# Other labels win if they cut the residual variance this many times in this share of the genes, and in this many
# times more genes than they raise it as much.
_MUCH, _SHARE, _ODDS = 5, 0.006, 5
# A sample belongs with one group rather than another if it is at most this part as far from it.
_CLEARLY_NEARER = 0.8


def find_swaps(analysis: object, expression: Expression, groups: Groups) -> dict[int, int]:
    """For each such sample, the group that it looks like."""
    design = expression.study.design
    others = [term for term in design.terms if term.columns and not set(term.columns) & set(groups.columns)]
    nuisance = [column for term in others for column in term.coefficients]
    found = {}
    if len(groups.codes) <= _MAX_TO_RELABEL and design.residual_df > 2:
        found = _better_labels(most_variable(expression.centred, _VARIABLE_GENES), design, groups, nuisance)
    if found or len(groups.codes) < _MIN_FOR_STRAYS:
        return found
    if isinstance(analysis, Result):
        table = analysis.table.iloc[expression.expressed]
        if (table["padj"] < _FDR).sum() < _BEST_GENES / 2:  # The best of chance differences also set groups apart.
            return {}
        logs = expression.centred[best_first(table)[:_BEST_GENES]]
    else:
        logs = most_variable(expression.centred)
    effects = design.matrix[:, nuisance] - design.matrix[:, nuisance].mean(axis=0)
    adjusted = logs - logs @ np.linalg.pinv(design.matrix)[nuisance].T @ effects.T
    return _strays(Distances.of(adjusted, groups), groups)


def _better_labels(logs: Floats, design: Design, groups: Groups, nuisance: list[int]) -> dict[int, int]:
    """The one change of labels that fits far better than the given ones, if there is one."""
    totals = np.square(logs).sum(axis=1)

    def residuals(matrix: Floats) -> Floats:
        basis, singular, _ = np.linalg.svd(matrix, full_matrices=False)
        fitted = logs @ basis[:, singular > 1e-9 * singular[0]]
        return totals - np.einsum("gc,gc->g", fitted, fitted)

    given = residuals(design.matrix)
    # Keeps a variance that is small by chance from making a large ratio.
    floor = max(np.quantile(given, 0.1), 1e-9)
    best = max(_SHARE * len(logs), _MIN_GENES)
    found: dict[int, int] = {}
    for sources, matrix in _relabellings(design.matrix, groups, nuisance):
        ratios = (given + floor) / (residuals(matrix) + floor)
        better, worse = int(np.sum(ratios > _MUCH)), int(np.sum(ratios < 1 / _MUCH))
        if better > _ODDS * worse and better - worse >= best:
            # In groups of two, swapping two samples cannot be told from swapping their partners.
            found = (found if better - worse == best else {}) | {a: int(groups.codes[b]) for a, b in sources.items()}
            best = better - worse
    return found


def _relabellings(matrix: Floats, groups: Groups, nuisance: list[int]) -> Iterator[tuple[dict[int, int], Floats]]:
    """Each swap of two samples or of just their groups, and each move of one: whose labels it takes; its matrix."""
    codes, members = groups.codes, groups.members()
    swaps = [{a: b, b: a} for a, b in combinations(range(len(codes)), 2) if codes[a] != codes[b]]
    movable = [sample for group in members if len(group) > 2 for sample in group.tolist()]
    moves = [{a: int(group[0])} for a, group in product(movable, members) if a not in group]
    for sources in swaps + moves:
        changed = matrix[[sources.get(sample, sample) for sample in range(len(codes))]]
        if nuisance and len(sources) == 2:
            yield sources, changed.copy()
        changed[:, nuisance] = matrix[:, nuisance]
        yield sources, changed


def _strays(distances: Distances, groups: Groups) -> dict[int, int]:
    """The samples that lie in another group, and that group. Groups that overlap anyway have no strays."""
    samples, members = np.arange(len(groups.codes)), groups.members()
    to_group = np.full((len(samples), len(members)), np.inf)
    for code in range(len(members)):
        if len(among := np.flatnonzero(groups.codes[distances.landmarks] == code)) > 1:
            # The lower median, which a stray in a group of three cannot move.
            others = len(among) - np.isin(samples, distances.landmarks[among])
            to_group[:, code] = distances.ranked((others - 1) // 2, among)
    to_own, nearest = to_group[samples, groups.codes], to_group.argmin(axis=1)
    strays = {}
    for sample in np.flatnonzero(np.isfinite(to_own) & (to_group.min(axis=1) < _CLEARLY_NEARER * to_own)).tolist():
        own, other = int(groups.codes[sample]), int(nearest[sample])
        at_home = [
            to_own[members[a]] < _CLEARLY_NEARER * to_group[members[a], b] for a, b in [(own, other), (other, own)]
        ]
        # All but a tenth must be at home, or all but the two of one swap.
        if (away := ~np.concatenate(at_home)).sum() <= max(2, len(away) // 10) and away.mean() < 0.5:
            strays[sample] = other
    return strays
