"""Shuffling the labels of a design, among the samples that are alike in all else."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from math import factorial, prod
from typing import Self

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._base.codes import combined, equal_rows
from foldwise._design.building import build_design
from foldwise._design.hypothesis import Hypothesis
from foldwise._design.model import Design
from foldwise._io.columns import as_factor, find_level
from foldwise.errors import InputError, listing

# Listing more labellings than this would take longer than it is worth.
_MAX_LISTED = 1_000_000
_MAX_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class Exchange:
    """Which samples may trade labels if the hypothesis is true.

    A shuffle is an *order*: sample ``i`` takes the labels of sample ``order[i]``. It is a permutation, unless whole
    donors that differ in their samples trade labels.
    """

    design: Design
    columns: tuple[str, ...]
    """The columns of the sheet that move. Empty for a design matrix."""
    moved: list[int]
    """The coefficients that move with them."""
    labels: Positions
    alike: list[Positions]
    """Each is units x samples. Its units, single samples or whole donors, have the same shape and may trade places."""
    trading: list[Positions]
    """The pools whose units trade labels. Donors that differ in their samples are there by their first one."""
    leaders: Positions | None
    """With such donors, the sample that each one follows."""
    held: tuple[str, ...]
    """The columns that a shuffle stays within."""
    symmetric: bool
    """Whether the test stays the same when the groups trade names."""

    @classmethod
    def of(cls, design: Design, hypothesis: Hypothesis, donors: Sequence[str] = ()) -> Self:
        """`donors` are columns outside the design that mark samples which are not independent, as random terms do."""
        columns, moved = _tested(design, hypothesis)
        if design.formula is None:
            held = [name for i, name in enumerate(design.coefficients) if i not in moved]
            table = pd.DataFrame(design.matrix, columns=design.coefficients)
        else:
            held = [name for name in design.columns if name not in columns]
            table = design.sheet
        # A number with two values is a factor in all but name.
        held = [name for name in held if name in design.factors or table[name].nunique() == 2]
        labels = _joint_codes(table, columns) if columns else equal_rows(design.matrix[:, moved])
        compared = compared_samples(design, hypothesis)
        groupings = {tuple(donors): _joint_codes(design.sheet, donors)} if donors else {}
        groupings |= {term.grouping: term.levels(design.sheet) for term in design.random}
        donors, units, owners = _units(labels, compared, groupings)
        alike = _pools(labels, _joint_codes(table, held), compared, units, owners)
        pools, leaders = _trading(
            alike, labels, [_joint_codes(table, [name]) for name in held], compared, units, owners
        )
        if not pools:
            raise InputError(
                f"The labels cannot be shuffled: no two samples that are alike in {listing([*held, *donors])} differ "
                f"in {listing(columns or [design.coefficients[i] for i in moved])}."
            )
        two_labels = len(np.unique(labels[np.concatenate([pool.ravel() for pool in pools])])) == 2
        whole_factor = len(columns) == 1 and hypothesis.contrast.columns == columns and columns[0] in design.factors
        symmetric = (two_labels or whole_factor) and hypothesis.question.alternative not in ("greater", "less")
        return cls(design, columns, moved, labels, alike, pools, leaders, (*held, *donors), symmetric)

    @property
    def pools(self) -> list[Positions]:
        """`alike`, for those who move values and not labels."""
        if not self.alike:
            raise InputError("Values cannot trade places: no two donors of different groups have matching samples.")
        return self.alike

    @cached_property
    def movable(self) -> Positions:
        return np.concatenate([pool.ravel() for pool in self.trading])

    @cached_property
    def moves_whole_rows(self) -> bool:
        """Whether a shuffle only reorders the rows of the matrix, as it does without numeric covariates."""
        rest = equal_rows(np.delete(self.design.matrix, self.moved, axis=1))
        return self.leaders is None and all((rest[pool] == rest[pool[0]]).all() for pool in self.trading)

    def relabelled(self, order: Positions) -> Design:
        """The design with shuffled labels."""
        design = self.design
        sheet = design.sheet.assign(**{name: design.sheet[name].array.take(order) for name in self.columns})
        random = list(design.random)
        for place, term in enumerate(random):
            if set(term.grouping) & set(self.columns):
                # In (1 | group:donor), a donor stays one donor when its group changes.
                name = f"levels of {term}"
                sheet[name], random[place] = term.levels(design.sheet), replace(term, grouping=(name,))
        if self._crosses_a_covariate:
            return replace(build_design(str(design.formula), sheet), variable=design.variable, random=tuple(random))
        factors = {
            name: replace(factor, codes=factor.codes[order]) if name in self.columns else factor
            for name, factor in design.factors.items()
        }
        return replace(design, matrix=self._matrix(order), sheet=sheet, factors=factors, random=tuple(random))

    def names(self) -> np.ndarray[tuple[int], np.dtype[np.generic]]:
        """Each sample's label as the user knows it."""
        design = self.design
        table = design.sheet[list(self.columns)] if self.columns else pd.DataFrame(design.matrix + design.centres)
        table = table if self.columns else table[self.moved]
        return (table.iloc[:, 0] if table.shape[1] == 1 else table.astype(str).agg(":".join, axis=1)).to_numpy()

    def draw(self, *key: int, may_be_real: bool = False) -> Positions:
        """A random shuffle, fixed by the key. By default it is never the real labelling."""
        # The raw stream, unlike NumPy's shuffles, is the same in every version.
        stream, (pool_of, unit_of) = np.random.PCG64(list(key)), self._places
        for _ in range(_MAX_DRAWS):
            order = self._order(self.movable[np.lexsort((stream.random_raw(unit_of[-1] + 1)[unit_of], pool_of))])
            if (may_be_real or self._split(order) != self._real_split) and self._can_be_fitted(order):
                return order
        raise self._too_few()

    def listed(self, most: int) -> Positions | None:
        """Every different shuffle but the real labelling, or None if there are more than `most`."""
        tallies = [Counter(self.labels[pool[:, 0]].tolist()) for pool in self.trading]
        ways = prod(factorial(tally.total()) // prod(map(factorial, tally.values())) for tally in tallies)
        if ways > _MAX_LISTED:
            return None
        alike = Counter(tuple(tally[label] for tally in tallies) for label in set().union(*tallies))
        if ways // (prod(map(factorial, alike.values())) if self.symmetric else 1) > most + 1:
            return None
        orders, seen = [], {self._real_split}
        for parts in product(*(list(_arrangements(pool, self.labels[pool[:, 0]])) for pool in self.trading)):
            order = self._order(np.concatenate(parts, axis=None))
            if (split := self._split(order)) not in seen and self._can_be_fitted(order):
                seen.add(split)
                orders.append(order)
        if not orders:
            raise self._too_few()
        return np.array(orders)

    def _order(self, sources: Positions) -> Positions:
        """The shuffle in which the movable samples take the labels of these."""
        order = np.arange(len(self.labels))
        order[self.movable] = sources
        return order if self.leaders is None else order[self.leaders]

    @cached_property
    def _places(self) -> tuple[Positions, Positions]:
        widths = np.concatenate([np.full(len(pool), pool.shape[1]) for pool in self.trading])
        pool_of = np.repeat(np.arange(len(self.trading)), [pool.size for pool in self.trading])
        return pool_of, np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def _crosses_a_covariate(self) -> bool:
        terms = [set(term.columns) for term in self.design.terms]
        matched = self.held if self.leaders is None else ()
        return any(term & set(self.columns) and term - {*self.columns, *matched} for term in terms)

    @cached_property
    def _real_split(self) -> tuple[int, ...]:
        return self._split(np.arange(len(self.labels)))

    def _split(self, order: Positions) -> tuple[int, ...]:
        """Equal for shuffles that give the same test."""
        labels: list[int] = self.labels[order[self.movable]].tolist()
        first: dict[int, int] = {}
        return tuple([first.setdefault(label, len(first)) for label in labels] if self.symmetric else labels)

    def _matrix(self, order: Positions) -> Floats:
        matrix = self.design.matrix.copy()
        matrix[:, self.moved] = matrix[order][:, self.moved]
        return matrix

    def _can_be_fitted(self, order: Positions) -> bool:
        """Shuffled labels can line up with numeric covariates by chance."""
        if self.moves_whole_rows and not self._crosses_a_covariate:
            return True
        try:
            if self._crosses_a_covariate:
                self.relabelled(order)
            else:
                build_design(self._matrix(order), self.design.sheet)
        except InputError:
            return False
        return True

    def _too_few(self) -> InputError:
        return InputError("The labels cannot be shuffled: with so few samples, the design allows no other labelling.")


@dataclass(frozen=True, eq=False)
class Shuffles:
    """A numbered series of shuffles. Each depends only on the seed and its number, so none need be stored."""

    exchange: Exchange
    seed: tuple[int, ...]
    count: int
    every: Positions | None
    """All the shuffles that there are, where they are few."""

    @classmethod
    def of(cls, exchange: Exchange, most: int, *seed: int) -> Self:
        every = exchange.listed(most)
        return cls(exchange, seed, most if every is None else len(every), every)

    def orders(self, numbers: range) -> Positions:
        """Shuffles x samples."""
        if self.every is not None:
            return self.every[numbers.start : numbers.stop]
        return np.array([self.exchange.draw(*self.seed, number) for number in numbers])


def _tested(design: Design, hypothesis: Hypothesis) -> tuple[tuple[str, ...], list[int]]:
    """The columns to shuffle, and their coefficients. Of an interaction, one column moves within the others."""
    weights = np.abs(hypothesis.constraints).max(axis=0)
    tested = set(np.flatnonzero(weights > 1e-10 * weights.max()).tolist()) - {design.intercept}
    if not tested:
        raise InputError("This contrast tests only the intercept, which has no labels to shuffle.")
    if design.formula is None:
        return (), sorted(tested)
    if hypothesis.contrast.columns and hypothesis.question.reduced is None:
        columns = hypothesis.contrast.columns[-1:]
    else:
        columns = ()
        for term in design.terms:
            if tested & set(term.coefficients) and not set(term.columns) & set(columns):
                columns += term.columns[-1:]
    return columns, design.coefficients_of(columns)


def compared_samples(design: Design, hypothesis: Hypothesis) -> Mask:
    """The samples that the hypothesis says are alike. The others keep their labels."""
    contrast, compared = hypothesis.contrast, np.ones(len(design.matrix), dtype=bool)
    if hypothesis.question.reduced is None:
        if contrast.levels:
            compared = np.isin(design.factors[contrast.columns[0]].codes, contrast.levels)
        for name, value in contrast.at.items():
            if factor := design.factors.get(name):
                compared &= factor.codes == find_level(name, factor, value)
    return compared


def _units(
    labels: Positions, compared: Mask, groupings: dict[tuple[str, ...], Positions]
) -> tuple[tuple[str, ...], Positions, Positions]:
    """The columns that a shuffle respects; each sample's unit, which moves whole; and its owner, which units stay in.

    Units are the largest groups with one label each, such as donors. Owners are the smallest groups of whole units that
    have several labels, such as sites, or donors that were sampled before and after.
    """

    def lies_within(inner: Positions, outer: Positions) -> bool:
        return len(np.unique(inner[compared])) == combined([inner[compared], outer[compared]], compared.sum()).max() + 1

    by_size = sorted(groupings, key=lambda columns: groupings[columns].max())
    # A group that has all the samples of a label could only trade with itself.
    whole = [name for name in by_size if lies_within(groupings[name], labels)]
    whole = [name for name in whole if not lies_within(labels, groupings[name])][:1] or whole[:1]
    units = groupings[whole[0]] if whole else np.arange(len(labels))
    holding = [
        name for name in by_size if lies_within(units, groupings[name]) and not lies_within(groupings[name], labels)
    ]
    columns = dict.fromkeys(column for name in (*holding[-1:], *whole) for column in name)
    return tuple(columns), units, groupings[holding[-1]] if holding else units


def _pools(
    labels: Positions, blocks: Positions, compared: Mask, units: Positions, owners: Positions
) -> list[Positions]:
    """An owner with several labels trades them among its units, and one with a single label trades with its like."""
    pools: dict[object, list[Positions]] = {}
    samples = np.flatnonzero(compared)
    samples = samples[np.lexsort((blocks[samples], owners[samples]))]
    for own in np.split(samples, np.flatnonzero(np.diff(owners[samples])) + 1):
        if len(set(labels[own].tolist())) == 1:
            pools.setdefault(blocks[own].tobytes(), []).append(own)
        else:
            for unit in dict.fromkeys(units[own].tolist()):
                its = own[units[own] == unit]
                pools.setdefault((owners[own[0]], blocks[its].tobytes()), []).append(its)
    return [pool for pool in map(np.array, pools.values()) if np.ptp(labels[pool]) > 0]


def _trading(
    alike: list[Positions],
    labels: Positions,
    held: list[Positions],
    compared: Mask,
    units: Positions,
    owners: Positions,
) -> tuple[list[Positions], Positions | None]:
    """The pools that trade labels, and each sample's leader if whole units trade although their samples differ."""
    samples, leaders = np.flatnonzero(compared), np.arange(len(labels))
    _, firsts, places = np.unique(units[samples], return_index=True, return_inverse=True)
    if len(firsts) == len(samples):
        return alike, None
    leaders[samples] = samples[firsts][places]
    # A unit is matched on what is the same in all its samples, such as a donor's sex.
    traits = combined((codes for codes in held if (codes == codes[leaders]).all()), len(labels))
    leading = compared & (leaders == np.arange(len(labels)))
    pools = _pools(labels, traits, leading, units, owners)
    if sorted(map(len, pools)) == sorted(map(len, alike)):
        return alike, None
    return pools, leaders


def _arrangements(units: Positions, labels: Positions) -> Iterator[Positions]:
    """The units in each order that gives a different row of labels."""
    first = labels == labels[0]
    if first.all():
        yield units
        return
    rests = list(_arrangements(units[~first], labels[~first]))
    for places in combinations(range(len(units)), int(first.sum())):
        chosen = np.zeros(len(units), dtype=bool)
        chosen[list(places)] = True
        for rest in rests:
            arranged = np.empty_like(units)
            arranged[chosen], arranged[~chosen] = units[first], rest
            yield arranged


def _joint_codes(table: pd.DataFrame, columns: Sequence[str]) -> Positions:
    return combined((as_factor(table[name]).codes for name in columns), len(table))
