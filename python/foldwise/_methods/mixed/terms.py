"""Which of a design's random terms the samples can inform."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._base.codes import combined, indicators, renumbered
from foldwise._design import Design
from foldwise._design.random import RandomTerm
from foldwise._kernels.hidden import basis
from foldwise._kernels.mixed import RandomEffects
from foldwise.errors import InputError, notify

# The pattern of the equations takes memory in the square of their number.
MAX_RANDOM_EFFECTS = 20_000
# With more donors than this, weights that follow each one cost time and find no more genes.
_MAX_WEIGHED_DONORS = 50


def informed_terms(design: Design, *, check: bool = False) -> dict[RandomTerm, RandomEffects]:
    """The terms, less those that change nothing. `check` gives notice of these, and refuses what cannot be fitted."""
    kept: dict[RandomTerm, RandomEffects] = {}
    for term in design.random:
        levels, effects = term.levels(design.sheet), np.column_stack(list(term.effects(design.sheet).values()))
        if reason := _why_idle(term, levels, kept):
            if check:
                notify(f"{reason}, so {term} changes nothing.")
            continue
        if check:
            _require_estimable(term, levels, effects, design)
        kept[term] = RandomEffects.of(levels, effects)
    if (
        total := sum((int(term.levels.max()) + 1) * term.effects.shape[1] for term in kept.values())
    ) > MAX_RANDOM_EFFECTS:
        raise InputError(f"A design can have {MAX_RANDOM_EFFECTS:,} random effects, and this one has {total:,}.")
    return kept


def weighting_matrix(design: Design, terms: Iterable[RandomTerm]) -> Floats:
    """The design matrix that voom's weights go by: with the donor as a fixed term, if it could be one."""
    matrix = design.matrix
    groupings = [term.levels(design.sheet) for term in terms if term.intercept]
    if not groupings:
        return matrix
    levels = max(groupings, key=np.max)
    # A lone sample would be fitted exactly, and its weight would follow its own noise.
    donors = renumbered(np.where(np.bincount(levels)[levels] > 1, levels, -1))
    if donors.max() >= _MAX_WEIGHED_DONORS:
        return matrix
    wider = np.hstack([matrix, indicators(donors)[:, 1:]])
    return wider if basis(wider).shape[1] == wider.shape[1] < len(wider) else matrix


def is_balanced(matrix: Floats, terms: Iterable[RandomEffects]) -> bool:
    """Whether least squares gives the same coefficients whatever the terms' variances are."""
    fixed = basis(matrix)
    # One mixture of the columns, with unrelated weights, stands for them all.
    probe = fixed @ np.cos(np.arange(fixed.shape[1]))
    for term in terms:
        levels = term.levels.astype(np.intp)
        for first, second in product(term.effects.T, repeat=2):
            spread = first * np.bincount(levels, second * probe)[levels]
            if not np.allclose(fixed @ (spread @ fixed), spread):
                return False
    return True


def _why_idle(term: RandomTerm, levels: Positions, earlier: dict[RandomTerm, RandomEffects]) -> str | None:
    name = repr(":".join(term.grouping))
    if levels.max() == 0:
        return f"All the samples have one value of {name}"
    if levels.max() + 1 == len(levels) and not term.slopes:
        return f"No two samples share a value of {name}"
    for other, its in earlier.items():
        joint = combined([levels, its.levels.astype(np.intp)], len(levels))
        if (other.slopes, other.intercept) == (
            term.slopes,
            term.intercept,
        ) and joint.max() == levels.max() == its.levels.max():
            return f"{name} groups the samples just as {':'.join(other.grouping)!r} does"
    return None


def _require_estimable(term: RandomTerm, levels: Positions, effects: Floats, design: Design) -> None:
    name, count = repr(":".join(term.grouping)), levels.max() + 1
    if basis(effects).shape[1] < effects.shape[1]:
        raise InputError(f"The effects of {term} cannot be told apart, since one follows from the others. Drop one.")
    if count * effects.shape[1] >= len(levels):
        raise InputError(
            f"{term} has {count * effects.shape[1]} effects for {len(levels)} samples, so they cannot be told from "
            f"noise. Slopes need more samples for each value of {name}. Use {RandomTerm(term.grouping)}."
        )
    fixed = basis(design.matrix)
    for effect in effects.T:
        explained = sum(np.square(np.bincount(levels, effect * column)).sum() for column in fixed.T)
        if explained > (1 - 1e-9) * np.square(effect).sum():
            raise InputError(
                f"The fixed terms already tell the {count} values of {name} apart, so the variance of {term} cannot be "
                f"estimated. If {name} is a fixed term too, drop one of the two. If each group has one value of "
                f"{name}, the groups have no replicates."
            )
