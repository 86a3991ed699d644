"""Limma: linear models of log values, with variances moderated across genes."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._design import Design
from foldwise._kernels.linear import Observations
from foldwise._kernels.squeeze import squeeze
from foldwise._methods.base import Method, require_flags
from foldwise._methods.limma.log_scale import log_scale
from foldwise._methods.limma.moderated import ModeratedModel
from foldwise._methods.limma.repeated import consensus, correlated_blocks, require_block_name
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise._study.study import Study
from foldwise.errors import InputError


@dataclass(frozen=True)
class Limma(Method[Libraries]):
    """limma (Smyth, 2004): R's ``lmFit`` and ``eBayes``.

    Counts are filtered and turned into log-CPM, and linear values into ``log2(x + 1)``. Log2 values, as from
    microarrays or proteomics, are taken as they are and may have missing values.

    Parameters
    ----------
    trend
        Let the prior variance follow mean expression. Advised for counts.
    robust
        Keep genes with outlying variances from swaying the prior, and moderate them less.
    block
        The column that marks repeated samples of one donor, as for `Voom`.
    """

    trend: bool = False
    robust: bool = False
    block: str | None = None

    def __post_init__(self) -> None:
        require_flags(self, "trend", "robust")
        require_block_name(self.block)

    def prepare(self, study: Study) -> Libraries:
        study.design.require_replicates()
        if correlated_blocks(study.design, self.block, tell=True) and np.isnan(study.totals).any():
            raise InputError("Limma takes missing values or block=, not both. Keep the genes that have every value.")
        return prepare_libraries(study)

    def fit(self, prepared: Libraries, design: Design) -> ModeratedModel:
        observations = Observations(prepared.values, log_scale(prepared), design.matrix)
        members = correlated_blocks(design, self.block)
        blocks = consensus(observations, members) if members else None
        fit = replace(observations, blocks=blocks).fit(incomplete=bool(np.isnan(prepared.study.totals).any()))
        if not np.any(np.greater(fit.df, 0)):
            raise InputError("Variability cannot be estimated: the missing values leave no gene with replicates.")
        # A gene with no values has no mean, and no say in the trend.
        covariate = np.where(np.isnan(fit.mean), np.nanmax(fit.mean), fit.mean) if self.trend else None
        return ModeratedModel("Limma", fit, squeeze(fit.variance, fit.df, covariate, robust=self.robust))
