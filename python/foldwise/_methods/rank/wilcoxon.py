"""Rank tests of counts per million."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from foldwise._base.arrays import Floats, Positions
from foldwise._base.citations import cite
from foldwise._design import Design, Hypothesis
from foldwise._methods.base import GeneStatistics, Method, Model, the
from foldwise._methods.rank.fold_changes import rank_log2fc
from foldwise._methods.rank.plan import Kind, plan_rank_test
from foldwise._methods.rank.shuffled import shuffled_tests
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise._study.study import Study

_PAPER = cite(
    "Li et al., 2022",
    "Li Y, Ge X, Peng F, Li W, Li JJ (2022). Exaggerated false positives by popular differential expression methods "
    "when analyzing human population samples. Genome Biology 23:79.",
)


@dataclass(frozen=True)
class Wilcoxon(Method[Libraries]):
    """Rank tests of TMM-normalised counts per million, as in Li et al. (2022).

    The design picks the test: rank-sum for two groups (R's ``wilcox.test``), signed-rank for pairs, van Elteren for
    blocks, and Kruskal-Wallis for all the levels of a column. With numeric covariates, or factors that cut the
    samples into blocks too small to use, it is the score test of the proportional-odds model.

    The fold change of two plain groups is the log2 ratio of their means. With pairs, blocks or covariates it is the
    difference in log2 counts per million, adjusted for those by least squares. Where either would point against the
    ranks, as an outlier can make it, it is the shift that the ranks imply.

    Examples
    --------
    >>> import foldwise as fw
    >>> treated = ("group", "treated", "control")
    >>> fw.compare("examples/counts.csv", "examples/samples.csv", treated, method=fw.Wilcoxon()).test
    'rank-sum test'
    """

    def describe(self, test: str) -> list[str]:
        return [f"Genes were tested by {the(test)}, on the normalised values ({_PAPER})."]

    def prepare(self, study: Study) -> Libraries:
        study.require_complete("Wilcoxon")
        return prepare_libraries(study, keep_constant=True)

    def fit(self, prepared: Libraries, design: Design) -> "RankModel":
        design.require_replicates()
        return RankModel(prepared, design)


@dataclass(frozen=True, eq=False)
class RankModel(Model):
    libraries: Libraries
    design: Design

    def test(self, hypothesis: Hypothesis) -> GeneStatistics:
        plan, values, sizes = plan_rank_test(self.design, hypothesis), self.libraries.values, self.libraries.sizes
        statistic, pvalue, z = plan.run(values, sizes, hypothesis.question.alternative)
        if plan.groups.max() > 1:
            return GeneStatistics(plan.kind.value, statistic, pvalue)
        if plan.kind in (Kind.KRUSKAL, Kind.BLOCKED_KRUSKAL):
            # Chi-squared has no sign, so the test of the same two groups gives it.
            z = replace(plan, kind=Kind.VAN_ELTEREN).run(values, sizes, "two-sided")[2]
        return GeneStatistics(plan.kind.value, statistic, pvalue, rank_log2fc(self.libraries, plan, z))

    def shuffled(self, hypothesis: Hypothesis) -> Callable[[Positions], Iterable[Floats]] | None:
        return shuffled_tests(self.libraries, plan_rank_test(self.design, hypothesis), hypothesis.question.alternative)
