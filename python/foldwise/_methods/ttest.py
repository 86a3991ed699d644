"""Plain t tests of log expression."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._design import Design, Hypothesis
from foldwise._methods.base import GeneStatistics, Method, PerContrast, require_flags, the, wald_test
from foldwise._methods.limma.evidence import confidence_interval
from foldwise._methods.limma.log_scale import log_scale, prepare_logs
from foldwise._methods.two_groups import TwoGroups
from foldwise._study.libraries import Libraries
from foldwise._study.study import Study

# A standard error below this is the rounding of log values that are all equal.
MIN_ERROR = 1e-13


@dataclass(frozen=True)
class TTest(Method[Libraries]):
    """R's ``t.test`` of each gene's log-CPM or log values: Welch's test, or the paired test if the design has pairs.

    Parameters
    ----------
    equal_var
        Pool the groups' variances, which gives Student's test.

    Examples
    --------
    >>> import foldwise as fw
    >>> method, treated = fw.TTest(equal_var=True), ("group", "treated", "control")
    >>> fw.compare("examples/counts.csv", "examples/samples.csv", treated, method=method).test
    "Student's t test"
    """

    equal_var: bool = False

    def __post_init__(self) -> None:
        require_flags(self, "equal_var")

    def describe(self, test: str) -> list[str]:
        return [f"Genes were tested on a log2 scale, by {the(test)}."]

    def prepare(self, study: Study) -> Libraries:
        study.require_complete("TTest")
        study.design.require_replicates()
        return prepare_logs(study)

    def fit(self, prepared: Libraries, design: Design) -> PerContrast:
        return PerContrast(partial(self._test, prepared, design))

    def _test(self, libraries: Libraries, design: Design, hypothesis: Hypothesis) -> GeneStatistics:
        hypothesis.require_only("TTest", "lfc_threshold", "one-sided", "within")
        groups = TwoGroups.of("TTest", design, hypothesis, takes="pairs")
        groups.require_replicates("TTest", in_both=not self.equal_var)
        moments = groups.moments(libraries.values, log_scale(libraries))
        df: Floats | float
        log2fc, error, df = groups.student(moments)
        log2fc, constant = groups.sign * log2fc, error < MIN_ERROR
        name = f"paired t test of {groups.first} pairs" if groups.paired else "Student's t test"
        if not (groups.paired or self.equal_var):
            sizes = np.array(groups.sizes)[:, None]
            name, parts = (
                "Welch's t test",
                np.where(constant, np.nan, [moments.variance, moments.other_variance] / sizes),
            )
            error = np.sqrt(parts.sum(axis=0))
            df = np.square(parts.sum(axis=0)) / (np.square(parts) / (sizes - 1)).sum(axis=0)
        error[constant] = np.nan
        statistic, pvalue = wald_test(log2fc, error, df, hypothesis)
        interval, status = confidence_interval(log2fc, error, df), {"no variance": constant}
        return GeneStatistics(name, statistic, pvalue, log2fc, error, status=status, extra=interval, df=df)
