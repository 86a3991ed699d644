"""Smaller studies drawn from a larger one, balanced over its pairs and batches."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from foldwise._analysis.fit import Fit
from foldwise._analysis.inputs import take_comparison
from foldwise._analysis.result import Result
from foldwise._base import thread_pool
from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._base.codes import cross_table
from foldwise._design import Contrast, ContrastLike, Design, Hypothesis, Question, build_design
from foldwise._design.shuffles import compared_samples
from foldwise._methods import MethodLike
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise._study.study import Study
from foldwise.errors import InputError, require_count

T = TypeVar("T")
_MAX_DRAWS = 50


@dataclass(frozen=True, eq=False)
class ComparedGroups:
    """The groups of a study that a contrast compares."""

    study: Study
    codes: Positions
    """Each sample's group, whether compared or not."""
    blocks: Positions
    multiples: Positions
    """How many samples of each sample's group a draw takes, for each one of the first group."""
    smallest: int
    """The most that a draw can take of the first group. With equal multiples, the smallest compared group's size."""

    @classmethod
    def of(cls, study: Study, hypothesis: Hypothesis, ratio: int = 1) -> Self:
        design, contrast = study.design, hypothesis.contrast
        if not contrast.columns or not set(contrast.columns) <= set(design.factors):
            raise InputError(
                f"This needs a contrast of groups, such as ('group', 'treated', 'control'), not {contrast.label!r}."
            )
        own = [*contrast.columns, *(name for name in contrast.at if name in design.factors)]
        codes, blocks = design.groups(own), design.groups([name for name in design.factors if name not in own])
        multiples = np.where(first_group(design, contrast), 1, ratio)
        sizes = (np.bincount(codes)[codes] // multiples)[compared_samples(design, hypothesis)]
        return cls(study, codes, blocks, multiples, int(sizes.min()))

    def checked_sizes(self, sizes: int | Iterable[int], spare: int = 0) -> list[int]:
        """Sizes of groups that can be drawn, with `spare` samples left in each."""
        chosen: list[Any] = [sizes] if not isinstance(sizes, Iterable) else list(sizes)
        for size in chosen or [chosen]:
            require_count("A group's size", size, 2)
            if size + spare > self.smallest:
                ratio = self.multiples.max()
                raise InputError(
                    f"Groups of {size} and {size * ratio} cannot be drawn: there are samples for {self.smallest} and "
                    f"{self.smallest * ratio}."
                    if ratio > 1
                    else f"Groups of {size} cannot be drawn: the smallest group has {self.smallest} samples"
                    + (f", and {spare} must be left over." if spare else ".")
                )
        return list(dict.fromkeys(map(int, chosen)))

    def sample(self, size: int, rng: np.random.Generator) -> Study:
        """`size` samples of each group, to which the design can still be fitted."""
        return redrawn(lambda: subset(self.study, self._draw(size, rng)), f"{size} samples a group")

    def _draw(self, size: int, rng: np.random.Generator) -> Positions:
        """A block's samples form sets, with one of each group. Whole sets go first, spread over the blocks."""
        table = cross_table(self.blocks, self.codes)
        places = places_within(self.blocks * table.shape[1] + self.codes, rng.random(len(self.codes)))
        members = (table[self.blocks] > places[:, None]).sum(axis=1)
        spread = (places + rng.random(len(table))[self.blocks]) / table.max(axis=1)[self.blocks]
        return np.flatnonzero(places_within(self.codes, spread - members) < size * self.multiples)


def redrawn(attempt: Callable[[], T], what: str) -> T:
    """Repeat a random draw until the design can be fitted to it."""
    for _ in range(_MAX_DRAWS - 1):
        with suppress(InputError):
            return attempt()
    try:
        return attempt()
    except InputError as error:
        raise InputError(f"The design cannot be fitted to {what}. {error}") from error


def first_group(design: Design, contrast: Contrast) -> Mask:
    """The samples of the numerator or, in a test of all levels, of the first."""
    return design.factors[contrast.columns[0]].codes == (contrast.levels or [0])[0]


def at_sizes(
    study: Study, question: Question, sizes: list[int] | None, *seed: int, ratio: int = 1
) -> Iterator[tuple[int, Study]]:
    """Each size of group with a study drawn at that size, or with no sizes the whole study."""
    groups = ComparedGroups.of(study, question.on(study.design), ratio)
    for size in sizes or [groups.smallest]:
        yield size, groups.sample(size, np.random.default_rng([*seed, size])) if sizes else study


def places_within(groups: Positions, keys: Floats) -> Positions:
    """Each item's place, from zero, when its group is sorted by the keys."""
    order, places = np.lexsort((keys, groups)), np.empty(len(groups), dtype=np.intp)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places


def subset(study: Study, samples: Positions) -> Study:
    """The study of these samples alone."""
    design = build_design(str(study.design.formula), study.design.sheet.iloc[samples])
    design.require_replicates()
    return replace(
        study,
        values=study.values.take(columns=samples),
        design=replace(design, variable=study.design.variable),
        totals=study.totals[samples],
        lengths=None if study.lengths is None else study.lengths[:, samples],
        factors=None if study.factors is None else study.factors[..., samples],
        weights=None if study.weights is None else study.weights.take(columns=samples),
        annotation=None,
    )


def analyse(study: Study, method: MethodLike, question: Question) -> Result:
    return Fit(study, method, independent=True, progress=False).answer(question)


def study_for(
    counts: Any, samples: Any, contrast: ContrastLike | None, options: dict[str, Any]
) -> tuple[Libraries, Hypothesis]:
    """Read and check the arguments of `compare`, for work that brings its own methods."""
    study, question = take_comparison(counts, samples, contrast, options)
    study.design.require_replicates()
    with thread_pool.using(options.get("threads")):
        return prepare_libraries(study), question.on(study.design)
