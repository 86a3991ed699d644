"""Fits that run away, as when covariates separate a gene's few samples with reads from the rest."""

import numpy as np

from foldwise._base.arrays import Floats, Mask
from foldwise._kernels.negbin import CountData, GlmFit, Solver
from foldwise._methods.deseq2.dispersion import plain_irls

# In doublings across the samples. R bounds each coefficient here, and with groups alone its results stand up to that.
_MAX_EFFECT = 30
# With numeric covariates no sample has replicates, so no outlier rule catches a lone count, and less is suspect.
_SUSPECT_EFFECT = 15
# Where the likelihood has no maximum, the standard error at the true means exceeds DESeq2's by far more than this.
_FLAT = 10
# In standard errors: how far a weak prior may move an estimate that the counts hold.
_MAX_SHIFT = 1.5


def may_have_diverged(glm: GlmFit, log2fc: Floats, error: Floats) -> Mask:
    """An estimate that claims no effect does no harm, and is left as R has it."""
    limit = _MAX_EFFECT if np.isin(glm.design, (-1, 0, 1)).all() else _SUSPECT_EFFECT
    return (np.abs(log2fc) > 2 * error) & (glm.max_effect() > limit)


def bound(data: CountData, dispersion: Floats, weights: Floats, log2fc: Floats, error: Floats) -> tuple[Floats, Mask]:
    """The fold changes, under a weak prior where the plain fit diverged, and where it did."""
    plain = data.fit(dispersion, Solver(plain_irls(data.design).ridge))
    bounded = data.bounded_fit(dispersion).log2fc(weights)[0]
    runaway = (plain.max_effect() > _MAX_EFFECT) | (plain.log2fc(weights)[1] > _FLAT * error)
    diverged = runaway & (np.abs(bounded - log2fc) > _MAX_SHIFT * error)
    return np.where(diverged, bounded, log2fc), diverged
