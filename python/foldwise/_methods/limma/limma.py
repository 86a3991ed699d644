"""Limma: linear models of log values, with variances moderated across genes."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._design import Design
from foldwise._kernels.squeeze import squeeze
from foldwise._methods.base import Method, require_flags, the
from foldwise._methods.limma import papers
from foldwise._methods.limma.log_scale import log_scale, observed, prepare_logs
from foldwise._methods.limma.moderated import ModeratedModel, require_residual_df
from foldwise._methods.limma.repeated import correlated_blocks, require_block_name
from foldwise._study.libraries import Libraries
from foldwise._study.study import Study


@dataclass(frozen=True)
class Limma(Method[Libraries]):
    """limma (Smyth, 2004): R's ``lmFit`` and ``eBayes``.

    Counts are filtered and turned into log-CPM, and linear values into ``log2(x + 1)``, with a larger constant
    where there are zeros among large intensities. Log2 values, as from microarrays or proteomics, are taken as they
    are and may have missing values. Any ``weights=`` of the fit are those of ``lmFit``.

    Parameters
    ----------
    trend
        Let the prior variance follow mean expression. Advised for counts.
    robust
        Keep genes with outlying variances from swaying the prior, and moderate them less.
    block
        The column that marks repeated samples of one donor, as for `Voom`.
    sample_weights
        Weight down samples that are noisy in all genes, as ``arrayWeights``.

    Examples
    --------
    >>> import foldwise as fw
    >>> method = fw.Limma(trend=True, sample_weights=True)
    >>> fit = fw.fit("examples/counts.csv", "examples/samples.csv", "~ batch + group", method=method)
    >>> float(fit.samples["weight"].prod().round(6))
    1.0
    """

    trend: bool = False
    robust: bool = False
    block: str | None = None
    sample_weights: bool = False

    takes_weights = True

    def __post_init__(self) -> None:
        require_flags(self, "trend", "robust", "sample_weights")
        require_block_name(self.block)

    def describe(self, test: str) -> list[str]:
        trend = ", with a prior variance that follows mean expression" * self.trend
        tested = f"Genes were tested as in limma 3.68 ({papers.LIMMA}), by {the(test)}{trend}."
        return [tested, *papers.describe_options(self.robust, self.sample_weights, self.block)]

    def prepare(self, study: Study) -> Libraries:
        study.design.require_replicates()
        correlated_blocks(study.design, self.block, tell=True)
        return prepare_logs(study)

    def fit(self, prepared: Libraries, design: Design) -> ModeratedModel:
        observations = observed(prepared, log_scale(prepared), design.matrix)
        if self.sample_weights:
            observations = replace(observations, sample_weights=observations.sample_quality())
        if members := correlated_blocks(design, self.block):
            observations = replace(observations, blocks=observations.consensus(members))
        require_residual_df(fit := observations.fit())
        # A gene with no values has no mean, and no say in the trend.
        covariate = np.where(np.isnan(fit.mean), np.nanmax(fit.mean), fit.mean) if self.trend else None
        return ModeratedModel("Limma", fit, squeeze(fit.variance, fit.df, covariate, robust=self.robust), self.robust)
