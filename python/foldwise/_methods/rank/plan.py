"""Which rank test a design calls for, and how its samples line up."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from foldwise._base.arrays import Floats, Matrix, Positions
from foldwise._base.codes import cross_table, renumbered
from foldwise._design import Design, Hypothesis
from foldwise._kernels.ranks import chi_squared_pvalue
from foldwise._kernels.scores import compare_groups, rank_sum, signed_rank, van_elteren
from foldwise._methods.rank.adjusted import Covariates
from foldwise.errors import InputError, listing

# Blocks assume less than a model does, so several factors are crossed until that wastes a quarter of the information.
_MIN_WITHIN_BLOCKS = 0.75
# With fewer, as when a covariate joins pairs, the proportional-odds fit is biased.
_SAMPLES_PER_COEFFICIENT = 3


class NoRankTestError(InputError):
    """No rank test can answer this question of this design."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"Wilcoxon cannot be used: {self.reason}. Use Voom, EdgeR or DESeq2."


class Kind(StrEnum):
    RANK_SUM = "rank-sum test"
    SIGNED_RANK = "signed-rank test of pairs"
    VAN_ELTEREN = "van Elteren test within blocks"
    KRUSKAL = "Kruskal-Wallis test"
    BLOCKED_KRUSKAL = "Kruskal-Wallis test within blocks"
    ADJUSTED = "rank test with covariates (proportional odds)"


@dataclass(frozen=True, eq=False)
class RankPlan:
    kind: Kind
    samples: Positions
    """The compared samples, in the order in which the test reads them."""
    groups: Positions
    """The group of each of those. Of two groups, the numerator is 0."""
    block_sizes: list[int]
    covariates: Covariates | None = None

    def chosen(self, values: Matrix, sizes: Floats | None) -> tuple[Matrix, Floats | None]:
        """The values and library sizes of `samples`."""
        return values.take(columns=self.samples), None if sizes is None else sizes[self.samples]

    def run(self, values: Matrix, sizes: Floats | None, alternative: str) -> tuple[Floats, Floats, Floats]:
        """Each gene's statistic and p-value, and for a test of two levels its z.

        `sizes` turn counts into counts per million.
        """
        values, sizes = self.chosen(values, sizes)
        sides = values.take(columns=self.groups == 0), values.take(columns=self.groups == 1)
        if self.covariates is not None:
            statistic, pvalue = self.covariates.test(values, sizes, self.groups, alternative)
            return statistic, pvalue, statistic
        if self.kind in (Kind.KRUSKAL, Kind.BLOCKED_KRUSKAL):
            several = compare_groups([values], sizes, self.groups.tolist(), self.block_sizes)
            return several.statistic, chi_squared_pvalue(several.statistic, several.df), several.statistic
        if self.kind is Kind.VAN_ELTEREN:
            test = van_elteren(values, sizes, self.groups.tolist(), self.block_sizes, alternative)
        else:
            test = (rank_sum if self.kind is Kind.RANK_SUM else signed_rank)(sides, sizes, alternative, None, True)
        return test.statistic, test.pvalue, test.z

    def adjusted(self, rows: Floats) -> Floats:
        """What least squares leaves of each row of values of `samples`, given the blocks or the covariates."""
        if self.kind is Kind.SIGNED_RANK:
            return (rows - np.roll(rows, len(self.block_sizes), axis=1)) / 2
        sums = np.add.reduceat(rows, np.cumsum(self.block_sizes) - self.block_sizes, axis=1)
        rows = rows - np.repeat(sums / self.block_sizes, self.block_sizes, axis=1)
        return rows if self.covariates is None else rows - rows @ self.covariates.basis @ self.covariates.basis.T

    @property
    def residual_share(self) -> float:
        """The share of the samples' degrees of freedom that `adjusted` leaves."""
        covariates = 0 if self.covariates is None else self.covariates.basis.shape[1]
        return 1 - (len(self.block_sizes) + covariates) / len(self.samples)


def plan_rank_test(design: Design, hypothesis: Hypothesis) -> RankPlan:
    """Compare the contrast's groups, within each combination of the other factors or adjusted for the other terms."""
    contrast = hypothesis.contrast
    if options := hypothesis.unsupported(*["one-sided"] * (contrast.levels is not None)):
        raise NoRankTestError(f"a rank test of {contrast.label!r} does not take {' or '.join(options)}")
    if len(contrast.columns) != 1 or contrast.columns[0] not in design.factors:
        raise NoRankTestError("a rank test compares the groups of one column, and this contrast does not")
    variable = contrast.columns[0]
    others = [column for column in design.columns if column != variable]
    if contrast.at:
        raise NoRankTestError(f"a rank test cannot fit the interaction of {variable!r} with {listing(contrast.at)}")
    codes = design.factors[variable].codes
    levels = contrast.levels or tuple(reversed(range(codes.max() + 1)))
    numbers = np.full(codes.max() + 1, -1)
    numbers[list(levels)] = np.arange(len(levels))
    samples = np.flatnonzero(numbers[codes] >= 0)
    factors = [column for column in others if column in design.factors]
    groups, blocks = numbers[codes[samples]], renumbered(design.groups(factors)[samples])
    table, numeric = cross_table(blocks, groups), len(factors) < len(others)
    if numeric or (len(others) > 1 and _within_blocks(table) < _MIN_WITHIN_BLOCKS):
        try:
            covariates = _covariates(design, variable, samples, groups)
        except NoRankTestError:
            if numeric:
                raise
        else:
            if numeric or _within_blocks(table) < _MIN_WITHIN_BLOCKS * covariates.free_share(groups):
                return RankPlan(Kind.ADJUSTED, samples, groups, [len(samples)], covariates)
    if not ((table > 0).sum(axis=1) > 1).any():
        raise NoRankTestError(f"no combination of {listing(others)} holds more than one of the compared groups")
    if contrast.levels is None:
        kind = Kind.BLOCKED_KRUSKAL if others else Kind.KRUSKAL
    else:
        kind = Kind.RANK_SUM if not others else Kind.SIGNED_RANK if (table == 1).all() else Kind.VAN_ELTEREN
    order = np.lexsort((blocks, groups) if kind is Kind.SIGNED_RANK else (groups, blocks))
    return RankPlan(kind, samples[order], groups[order], table.sum(axis=1).tolist())


def _covariates(design: Design, variable: str, samples: Positions, groups: Positions) -> Covariates:
    """The other terms of these samples, if the ranks can be adjusted for them."""
    columns = [column for column in design.columns if column != variable]

    def require_room(covariates: int) -> None:
        if len(groups) < (needed := _SAMPLES_PER_COEFFICIENT * (covariates + groups.max() + 1)):
            raise NoRankTestError(
                f"a rank test needs at least {needed} samples to adjust for {listing(columns)}, and has {len(groups)}"
            )

    # A large factor settles it alone, where the decomposition would be slow.
    for factor in (design.factors[column] for column in columns if column in design.factors):
        require_room(renumbered(factor.codes[samples]).max())
    covariates = Covariates.of(np.delete(design.matrix[samples], design.coefficients_of([variable]), axis=1))
    require_room(covariates.basis.shape[1])
    if covariates.directions(groups).shape[1] < groups.max():
        raise NoRankTestError(f"among the compared samples, the groups follow from {listing(columns)}")
    return covariates


def _within_blocks(table: Positions) -> float:
    """The share of the variation of the groups that lies within blocks, from a table of blocks x groups."""
    sizes = table.sum(axis=0)
    within = (table * (1 - table / table.sum(axis=1, keepdims=True))).sum(axis=0)
    return float((within / (sizes * (1 - sizes / sizes.sum()))).mean())
