"""Voom: linear models of log counts, weighted by their expected precision."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._design import Design
from foldwise._kernels.linear import LinearFit, Observations, VoomWeights
from foldwise._kernels.squeeze import squeeze
from foldwise._kernels.sums import Log2
from foldwise._methods.base import Method, require_flags, the
from foldwise._methods.limma import papers
from foldwise._methods.limma.log_scale import observed
from foldwise._methods.limma.moderated import ModeratedModel, require_residual_df
from foldwise._methods.limma.repeated import correlated_blocks, require_block_name
from foldwise._methods.limma.shuffled import PlainVoomModel
from foldwise._methods.limma.trend import voom_trend
from foldwise._methods.limma.zeros import StructuralZeros
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise._study.study import Study


@dataclass(frozen=True)
class Voom(Method[Libraries]):
    """limma-voom (Law et al., 2014): R's ``filterByExpr``, ``normLibSizes``, ``voom``, ``lmFit`` and ``eBayes``.

    Any ``weights=`` of the fit multiply voom's own, as the ``prior.weights`` of ``voomLmFit`` do.

    Parameters
    ----------
    robust
        Keep genes with outlying variances from swaying the prior, and moderate them less.
    sample_weights
        Weight down samples that are noisy in all genes, as ``voomWithQualityWeights``.
    block
        The column that marks repeated samples of one donor. They share a correlation, as ``duplicateCorrelation``
        finds it.
    structural_zeros
        Leave out of a gene's variance the zeros that the design fits exactly, such as a group with no reads (Lun and
        Smyth, 2017). This is edgeR's ``voomLmFit``, with its ``sample.weights`` and ``block``.

    Examples
    --------
    >>> import foldwise as fw
    >>> method, treated = fw.Voom(structural_zeros=True), ("group", "treated", "control")
    >>> fw.compare("examples/counts.csv", "examples/samples.csv", treated, method=method).test
    'moderated t test'
    """

    robust: bool = False
    sample_weights: bool = False
    block: str | None = None
    structural_zeros: bool = False

    takes_weights = True

    def __post_init__(self) -> None:
        require_flags(self, "robust", "sample_weights", "structural_zeros")
        require_block_name(self.block)

    def describe(self, test: str) -> list[str]:
        zeros = f"Zeros that the design fits exactly were left out of the variances, as in voomLmFit ({papers.ZEROS})."
        return [
            f"Genes were tested as in limma 3.68 ({papers.LIMMA}) with voom's precision weights ({papers.VOOM}), by "
            f"{the(test)}.",
            *[zeros] * self.structural_zeros,
            *papers.describe_options(self.robust, self.sample_weights, self.block),
        ]

    def prepare(self, study: Study) -> Libraries:
        study.require_counts("Voom")
        study.design.require_replicates()
        correlated_blocks(study.design, self.block, tell=True)
        return prepare_libraries(study)

    def fit(self, prepared: Libraries, design: Design) -> ModeratedModel:
        weighting = _Weighting.of(self, prepared, design)
        fit = weighting.fit(weighting.settle())
        variance = squeeze(fit.variance, fit.df, robust=self.robust)
        if self == Voom(self.robust) and prepared.study.weights is None:
            return PlainVoomModel("Voom", fit, variance, self.robust, design=design)
        return ModeratedModel("Voom", fit, variance, self.robust)

    def weigh(self, prepared: Libraries, design: Design) -> Observations:
        """The log counts per million, with their weights and any correlation within blocks."""
        return _Weighting.of(self, prepared, design).settle()


@dataclass(frozen=True, eq=False)
class _Weighting:
    """The trend, the samples' weights and the correlation depend on each other, and settle in two rounds."""

    method: Voom
    plain: Observations
    log_cpm: Log2
    members: list[list[int]] | None
    zeros: StructuralZeros | None

    @classmethod
    def of(cls, method: Voom, prepared: Libraries, design: Design) -> "_Weighting":
        sizes = prepared.sizes
        assert sizes is not None
        log_cpm = Log2(np.full_like(sizes, 0.5), -np.log2((sizes + 1) / 1e6))
        plain = observed(prepared, log_cpm, design.matrix)
        zeros = StructuralZeros.find(prepared.values, sizes, design.matrix) if method.structural_zeros else None
        return cls(method, plain, log_cpm, correlated_blocks(design, method.block), zeros)

    def settle(self) -> Observations:
        weighted = self._round(self.plain)
        if not (self.members or self.method.sample_weights):
            return weighted
        if self.members and self.method.sample_weights and not self.method.structural_zeros:
            # Here each round is a whole voomWithQualityWeights, which has two of its own.
            weighted = self._round(replace(weighted, blocks=None))
            weighted = replace(self._round(replace(weighted, sample_weights=None)), blocks=weighted.blocks)
        return self._round(weighted)

    def fit(self, observations: Observations) -> LinearFit:
        fit = observations.fit() if self.zeros is None else self.zeros.corrected(observations.fit())
        require_residual_df(fit)
        return fit

    def _round(self, earlier: Observations) -> Observations:
        weighted = replace(self.plain, voom=self._trend(self.fit(replace(earlier, voom=None))))
        if not (self.members or self.method.sample_weights):
            return weighted
        informative = weighted if self.zeros is None else self.zeros.left_out_of(weighted)
        quality = informative.sample_quality() if self.method.sample_weights else None
        blocks = replace(informative, sample_weights=quality).consensus(self.members) if self.members else None
        return replace(weighted, sample_weights=quality, blocks=blocks)

    def _trend(self, fit: LinearFit) -> VoomWeights:
        log_cpm, mean, df = self.log_cpm, fit.mean, None
        if self.zeros is not None:
            mean, df = mean.copy(), np.broadcast_to(fit.df, mean.shape)
            mean[self.zeros.genes] = np.nanmean(np.log2(self.zeros.counts + log_cpm.priors) + log_cpm.offsets, axis=1)
        knots, heights = voom_trend(mean - log_cpm.offsets.mean(), fit.variance, df)
        return VoomWeights(knots, heights, self.plain.matrix, fit.coefficients, log_cpm.offsets)
