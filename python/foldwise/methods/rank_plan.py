"""Which rank test a design calls for, and how its samples line up."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from foldwise._core import ranks as core
from foldwise._matrix import Floats, Matrix, Positions
from foldwise.design import Design, Hypothesis
from foldwise.errors import InputError, listing
from foldwise.stats._ranks import chi_squared_pvalue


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


@dataclass(frozen=True, eq=False)
class RankPlan:
    kind: Kind
    samples: Positions
    """The compared samples, in the order in which the test reads them."""
    groups: Positions
    """The group of each of those. Of two groups, the numerator is 0."""
    block_sizes: list[int]

    def run(
        self, values: Matrix, sizes: Floats | None, alternative: str, exact: bool | None = None
    ) -> tuple[Floats, Floats]:
        """Each gene's statistic and p-value. `sizes` turn counts into counts per million."""
        values, sizes = values.take(columns=self.samples), None if sizes is None else sizes[self.samples]
        if self.kind in (Kind.RANK_SUM, Kind.SIGNED_RANK):
            test = core.rank_sum if self.kind is Kind.RANK_SUM else core.signed_rank
            sides = values.take(columns=self.groups == 0), values.take(columns=self.groups == 1)
            statistic, pvalue = test(sides, sizes, alternative, exact, True).T
        elif self.kind is Kind.VAN_ELTEREN:
            statistic, pvalue = core.van_elteren(values, sizes, self.groups.tolist(), self.block_sizes, alternative).T
        else:
            statistic, df = core.compare_groups([values], sizes, self.groups.tolist(), self.block_sizes).T
            pvalue = chi_squared_pvalue(statistic, df)
        return statistic, pvalue

    def best_pvalue(self, alternative: str) -> float:
        """The p-value of a gene that separates the groups perfectly, by the normal approximation that ties force."""
        count = len(self.samples)
        separated = np.zeros((1, self.samples.max() + 1))
        separated[0, self.samples] = (self.groups.max() + 1 - self.groups) * (count + np.arange(count) / count)
        return float(
            self.run(Matrix(separated), None, "two-sided" if alternative == "two-sided" else "greater", exact=False)[1][
                0
            ]
        )


def plan_rank_test(design: Design, hypothesis: Hypothesis) -> RankPlan:
    """Compare the contrast's groups, within each combination of the design's other factors."""
    contrast = hypothesis.contrast
    if options := hypothesis.unsupported(*["one-sided"] * (contrast.levels is not None)):
        raise NoRankTestError(f"a rank test of {contrast.label!r} does not take {' or '.join(options)}")
    if len(contrast.columns) != 1 or contrast.columns[0] not in design.factors:
        raise NoRankTestError("a rank test compares the groups of one column, and this contrast does not")
    variable = contrast.columns[0]
    others = [column for column in design.columns if column != variable]
    if contrast.at:
        raise NoRankTestError(f"a rank test cannot fit the interaction of {variable!r} with {listing(contrast.at)}")
    if numeric := [column for column in others if column not in design.factors]:
        raise NoRankTestError(f"a rank test cannot adjust for the numeric {listing(numeric)}")
    codes = design.factors[variable].codes
    levels = contrast.levels or tuple(reversed(range(codes.max() + 1)))
    numbers = np.full(codes.max() + 1, -1)
    numbers[list(levels)] = np.arange(len(levels))
    samples = np.flatnonzero(numbers[codes] >= 0)
    groups, blocks = numbers[codes[samples]], np.unique(design.groups(others)[samples], return_inverse=True)[1]
    table = np.zeros((blocks.max() + 1, len(levels)), dtype=int)
    np.add.at(table, (blocks, groups), 1)
    if not ((table > 0).sum(axis=1) > 1).any():
        raise NoRankTestError(f"no combination of {listing(others)} holds more than one of the compared groups")
    if contrast.levels is None:
        kind = Kind.BLOCKED_KRUSKAL if others else Kind.KRUSKAL
    else:
        kind = Kind.RANK_SUM if not others else Kind.SIGNED_RANK if (table == 1).all() else Kind.VAN_ELTEREN
    order = np.lexsort((blocks, groups) if kind is Kind.SIGNED_RANK else (groups, blocks))
    return RankPlan(kind, samples[order], groups[order], table.sum(axis=1).tolist())
