"""The exact test of two groups, as ``exactTest``."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats, Positions
from foldwise._design import Hypothesis
from foldwise._kernels.exact import equalized_sums, exact_pvalues
from foldwise._kernels.negbin import CountData
from foldwise._methods.base import GeneStatistics, Model
from foldwise._methods.edger.condensed import condensed
from foldwise._methods.edger.counts import coefficients
from foldwise._methods.edger.dispersion import Dispersions, gene_columns
from foldwise.errors import InputError


@dataclass(frozen=True, eq=False)
class ExactModel(Model):
    data: CountData
    estimates: Dispersions
    dispersion: Floats
    prior_count: float
    groups: Positions
    approximate_above: float

    @property
    def genes(self) -> dict[str, Floats]:
        return gene_columns(self.estimates, self.dispersion)

    def test(self, hypothesis: Hypothesis) -> GeneStatistics:
        if options := hypothesis.unsupported("one-sided"):
            other = "DESeq2" if hypothesis.question.shrink else "EdgeR(test='ql')"
            raise InputError(f"The exact test does not take {' or '.join(options)}. {other} does.")
        above, below = (np.flatnonzero(self.groups == group) for group in self._pair(hypothesis))
        columns, samples = np.concatenate([above, below]), (len(above), len(below))
        in_second = np.repeat([False, True], samples)
        counts, offsets = (part.take(columns=columns) for part in (self.data.counts, self.data.offsets))
        pooled = CountData(counts, offsets, np.ones((len(columns), 1)))
        sums, alternative = equalized_sums(pooled, self.dispersion, in_second), hypothesis.question.alternative
        pvalue = exact_pvalues(sums, samples, self.dispersion, alternative, self.approximate_above)
        apart = replace(pooled, design=np.column_stack([~in_second, in_second]).astype(float))
        levels = coefficients(condensed(apart), self.dispersion, prior_count=self.prior_count)
        log2fc = (levels[:, 0] - levels[:, 1]) / np.log(2)
        return GeneStatistics("exact test", _deviate(pvalue, np.sign(log2fc), alternative), pvalue, log2fc)

    def _pair(self, hypothesis: Hypothesis) -> tuple[int, int]:
        """The groups whose difference the contrast is."""
        rows = self.data.design[np.unique(self.groups, return_index=True)[1]]
        weights = np.linalg.solve(rows.T, hypothesis.contrast.weights.T).round(9)
        if weights.shape[1] > 1 or sorted(weights[weights != 0]) != [-1, 1]:
            raise InputError(
                f"The exact test compares one group with another, which {hypothesis.contrast.label!r} does not. Use "
                "test='ql' or 'lrt'."
            )
        return int(weights.argmax()), int(weights.argmin())


def _deviate(pvalue: Floats, direction: Floats, alternative: str) -> Floats:
    """The normal deviate with the same p-value, kept finite."""
    tail, sign = {"greater": (pvalue, 1.0), "less": (pvalue, -1.0)}.get(alternative, (pvalue / 2, direction))
    return -sign * special.ndtri(np.clip(tail, np.finfo(float).tiny, 1 - np.finfo(float).eps)) + 0.0
