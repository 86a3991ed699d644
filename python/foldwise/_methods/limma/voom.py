"""Voom: linear models of log counts, weighted by their expected precision."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._core.linear import sample_weights
from foldwise._core.smooth import lowess
from foldwise._design import Design
from foldwise._kernels.linear import Correlated, Observations, VoomWeights
from foldwise._kernels.squeeze import squeeze
from foldwise._kernels.sums import Log2
from foldwise._methods.base import Method, require_flags
from foldwise._methods.limma.moderated import ModeratedModel
from foldwise._methods.limma.repeated import consensus, correlated_blocks, require_block_name
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise._study.study import Study

_SPAN = 0.5
_ROBUST_ITERATIONS = 3
# Where the counts do not vary at all, these keep the weights finite, and near enough to each other to solve with.
_MIN_HEIGHT = 1e-4
_MIN_SHARE_OF_HIGHEST = 0.01


@dataclass(frozen=True)
class Voom(Method[Libraries]):
    """limma-voom (Law et al., 2014): R's ``filterByExpr``, ``normLibSizes``, ``voom``, ``lmFit`` and ``eBayes``.

    Parameters
    ----------
    robust
        Keep genes with outlying variances from swaying the prior, and moderate them less.
    sample_weights
        Weight down samples that are noisy in all genes, as ``voomWithQualityWeights``.
    block
        The column that marks repeated samples of one donor. They share a correlation, as ``duplicateCorrelation``
        finds it.
    """

    robust: bool = False
    sample_weights: bool = False
    block: str | None = None

    def __post_init__(self) -> None:
        require_flags(self, "robust", "sample_weights")
        require_block_name(self.block)

    def prepare(self, study: Study) -> Libraries:
        study.require_counts("Voom")
        study.design.require_replicates()
        correlated_blocks(study.design, self.block, tell=True)
        return prepare_libraries(study)

    def fit(self, prepared: Libraries, design: Design) -> ModeratedModel:
        fit = self.weigh(prepared, design).fit()
        return ModeratedModel("Voom", fit, squeeze(fit.variance, fit.df, robust=self.robust))

    def weigh(self, prepared: Libraries, design: Design) -> Observations:
        """The log counts per million, with their weights and any correlation within blocks."""
        assert prepared.sizes is not None
        log_cpm = Log2(np.full_like(prepared.sizes, 0.5), -np.log2((prepared.sizes + 1) / 1e6))
        plain, blocks = Observations(prepared.values, log_cpm, design.matrix), None
        weighted = self._weighted(plain, design, None)
        if members := correlated_blocks(design, self.block):
            # The weights and the correlation depend on each other, and settle in two rounds.
            weighted = self._weighted(plain, design, consensus(weighted, members))
            blocks = consensus(weighted, members)
        return replace(weighted, blocks=blocks)

    def _weighted(self, plain: Observations, design: Design, blocks: Correlated | None) -> Observations:
        weighted = replace(plain, voom=_precision(plain, design, blocks))
        if not self.sample_weights:
            return weighted
        by_quality = replace(plain, sample_weights=sample_weights(weighted))
        weighted = replace(plain, voom=_precision(by_quality, design, blocks))
        return replace(weighted, sample_weights=sample_weights(weighted))


def _precision(observations: Observations, design: Design, blocks: Correlated | None) -> VoomWeights:
    assert isinstance(observations.transform, Log2)
    fit, offsets = replace(observations, blocks=blocks).fit(), observations.transform.offsets
    knots, heights = lowess(fit.mean - offsets.mean(), np.sqrt(np.sqrt(fit.variance)), _SPAN, _ROBUST_ITERATIONS)
    least = max(_MIN_HEIGHT, _MIN_SHARE_OF_HIGHEST * heights.max())
    return VoomWeights(knots, np.maximum(heights, least), design.matrix, fit.coefficients, offsets)
