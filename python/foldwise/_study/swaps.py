"""Samples whose labels look swapped.

In a small study a swap ruins the test, so the sign is that undoing it lets the design fit. In a large one the test
survives, and the sign is a sample that lies in the wrong group by the genes that differ most.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._base.codes import indicators, members
from foldwise._design import Design
from foldwise._kernels.adjustment import adjust
from foldwise._kernels.tails import f_tail
from foldwise._study.distances import Distances
from foldwise._study.profiles import Profiles, orthonormal_basis

_MAX_TO_RELABEL, _MIN_FOR_STRAYS = 24, 12
_VARIABLE_GENES, _SUSPECTS, _ALL_ARE_SUSPECTS = 2000, 4, 10
_MIN_GENES, _BEST_GENES, _FDR = 10, 100, 0.05
# Other labels win if they cut the residual variance this many times in this share of the genes, and in this many
# times more genes than they raise it as much.
_MUCH, _SHARE, _ODDS = 4, 0.006, 5
# A sample belongs with one group rather than another if it is at most this part as far from it.
_CLEARLY_NEARER = 0.8


def find_swaps(profiles: Profiles, design: Design, columns: tuple[str, ...], groups: Positions) -> dict[int, int]:
    """For each such sample, the group that it looks like. The `groups` are those of these `columns`."""
    if not groups.any() or design.residual_df <= 2 or len(profiles.logs) < _MIN_GENES:
        return {}
    nuisance = [place for term in design.terms if set(columns).isdisjoint(term.columns) for place in term.coefficients]
    logs = profiles.logs[np.argsort(-profiles.squares, kind="stable")[:_VARIABLE_GENES]]
    adjusted = logs
    if nuisance:
        effects = design.matrix[:, nuisance] - design.matrix[:, nuisance].mean(axis=0)
        adjusted = logs - logs @ np.linalg.pinv(design.matrix)[nuisance].T @ effects.T
    sizes = np.bincount(groups)
    means = adjusted @ indicators(groups) / sizes
    within = np.square(adjusted - means[:, groups]).sum(axis=1)
    # Keeps a variance that is small by chance from making a large ratio.
    floor = max(float(np.quantile(within, 0.1)), 1e-9)
    if len(groups) <= _MAX_TO_RELABEL:
        suspects = _suspects(adjusted, means, groups, 1 / (within + floor))
        if found := _better_labels(logs, design.matrix, groups, nuisance, suspects):
            return found
    if len(groups) < _MIN_FOR_STRAYS:
        return {}
    ratios = (np.square(means) @ sizes / (len(sizes) - 1)) / (np.maximum(within, floor) / design.residual_df)
    differing = int((adjust(f_tail(ratios, len(sizes) - 1, design.residual_df), "bh") < _FDR).sum())
    if differing < _BEST_GENES / 4:  # The best of chance differences also set groups apart.
        return {}
    return _strays(Distances.of(adjusted[np.argsort(-ratios)[: min(differing, _BEST_GENES)]], groups), groups)


def _suspects(logs: Floats, means: Floats, groups: Positions, weights: Floats) -> dict[int, int]:
    """The few samples that fit worst, each with the other group that it is most like."""
    costs = weights @ np.square(means) - 2 * (logs.T * weights) @ means
    gains = costs[np.arange(len(groups)), groups, None] - costs
    gains[np.arange(len(groups)), groups] = -np.inf
    ranked = np.argsort(-gains.max(axis=1), kind="stable")
    if len(groups) > _ALL_ARE_SUSPECTS:
        # A swap between donors shows in the residuals rather than in the groups.
        misfits = np.argsort(-(weights @ np.square(logs - means[:, groups])), kind="stable")
        ranked = np.concatenate([ranked[:_SUSPECTS], misfits[:_SUSPECTS]])
    return {int(sample): int(gains[sample].argmax()) for sample in ranked}


def _better_labels(
    logs: Floats, matrix: Floats, groups: Positions, nuisance: list[int], suspects: dict[int, int]
) -> dict[int, int]:
    """The one change of labels that fits far better than the given ones, if there is one."""
    totals = np.einsum("gs,gs->g", logs, logs)

    def residuals(design: Floats) -> Floats:
        fitted = logs @ orthonormal_basis(design)
        return np.asarray(totals - np.einsum("gc,gc->g", fitted, fitted))

    given = residuals(matrix)
    floor = max(np.quantile(given, 0.1), 1e-9)
    best = max(_SHARE * len(logs), _MIN_GENES)
    found: dict[int, int] = {}
    for sources, changed in _relabellings(matrix, groups, nuisance, suspects):
        ratios = (given + floor) / (residuals(changed) + floor)
        better, worse = int(np.sum(ratios > _MUCH)), int(np.sum(ratios < 1 / _MUCH))
        if better > _ODDS * worse and better - worse >= best:
            # In groups of two, swapping two samples cannot be told from swapping their partners.
            found = (found if better - worse == best else {}) | {a: int(groups[b]) for a, b in sources.items()}
            best = better - worse
    return found


def _relabellings(
    matrix: Floats, groups: Positions, nuisance: list[int], suspects: dict[int, int]
) -> Iterator[tuple[dict[int, int], Floats]]:
    """Each swap of two suspects or of just their groups, and each move of one: whose labels it takes; its matrix."""
    own = members(groups)
    swaps = [{a: b, b: a} for a, b in combinations(suspects, 2) if groups[a] != groups[b]]
    moves = [{a: int(own[group][0])} for a, group in suspects.items() if len(own[groups[a]]) > 2]
    for sources in swaps + moves:
        changed = matrix[[sources.get(sample, sample) for sample in range(len(groups))]]
        if nuisance and len(sources) == 2:
            yield sources, changed.copy()
        changed[:, nuisance] = matrix[:, nuisance]
        yield sources, changed


def _strays(distances: Distances, groups: Positions) -> dict[int, int]:
    """The samples that lie in another group, and that group. Groups that overlap anyway have no strays."""
    samples, own = np.arange(len(groups)), members(groups)
    to_group = np.full((len(samples), len(own)), np.inf)
    for code in range(len(own)):
        if len(among := np.flatnonzero(groups[distances.landmarks] == code)) > 1:
            # The lower median, which a stray in a group of three cannot move.
            others = len(among) - np.isin(samples, distances.landmarks[among])
            to_group[:, code] = distances.ranked((others - 1) // 2, among)
    to_own, nearest = to_group[samples, groups], to_group.argmin(axis=1)
    strays = {}
    for sample in np.flatnonzero(np.isfinite(to_own) & (to_group.min(axis=1) < _CLEARLY_NEARER * to_own)).tolist():
        home, other = int(groups[sample]), int(nearest[sample])
        # Small groups lie apart by chance more easily.
        nearer = _CLEARLY_NEARER ** (1 if len(own[home]) + len(own[other]) >= _MIN_FOR_STRAYS else 2)
        if to_group[sample, other] >= nearer * to_own[sample]:
            continue
        at_home = [to_own[own[a]] < nearer * to_group[own[a], b] for a, b in [(home, other), (other, home)]]
        # All but a tenth must be at home, or all but the two of one swap.
        if (away := ~np.concatenate(at_home)).sum() <= max(2, len(away) // 10) and away.mean() < 0.5:
            strays[sample] = other
    return strays
