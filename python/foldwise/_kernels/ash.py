"""Adaptive shrinkage of estimates that have standard errors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from foldwise._base.arrays import Floats
from foldwise._base.citations import cite
from foldwise._core import ash as core

_STEPHENS = cite("Stephens, 2017", "Stephens M (2017). False discovery rates: a new deal. Biostatistics 18:275-294.")
ASH_SENTENCE = (
    f"Fold changes were shrunk by adaptive shrinkage ({_STEPHENS}), with a mixture of uniform distributions and a "
    "point at zero as the prior, which also gave the s-values."
)


@dataclass(frozen=True, eq=False)
class Posterior:
    """What is known of each true effect, given all the estimates."""

    mean: Floats
    sd: Floats
    lfsr: Floats
    """The local false sign rate: the chance that the effect is zero, or has the other sign."""
    svalue: Floats
    """The mean `lfsr` of the estimates that are at least as sure."""


def adaptive_shrinkage(estimates: ArrayLike, errors: ArrayLike, df: ArrayLike = np.inf) -> Posterior:
    """Shrink estimates under a prior that is fitted to them all, as R's ``ashr::ash`` with its defaults.

    Parameters
    ----------
    estimates, errors
        One estimate and its standard error for each gene. One with an error of zero is exact, and stays as it is.
    df
        The errors' degrees of freedom, for all or for each.

    Returns
    -------
    NaN wherever an input is NaN, or an estimate or its error is infinite.

    Examples
    --------
    >>> adaptive_shrinkage([4.0, 0.3, float("nan")], [0.5, 0.5, 0.5]).mean.round(1).tolist()
    [4.0, 0.0, nan]
    """
    estimate, error, freedom = np.broadcast_arrays(*(np.asarray(part, dtype=float) for part in (estimates, errors, df)))
    known = np.isfinite(estimate) & np.isfinite(error) & (error >= 0) & (freedom > 0)
    mean, sd, lfsr, svalue = np.full((4, len(estimate)), np.nan)
    exact = known & (error <= 1e-100 * np.abs(estimate))
    mean[exact], sd[exact], lfsr[exact] = estimate[exact], 0, estimate[exact] == 0
    if (noisy := known & ~exact).any():
        shrunken = core.shrink(estimate[noisy], error[noisy], freedom[noisy])
        mean[noisy], sd[noisy], lfsr[noisy] = shrunken.mean, shrunken.sd, shrunken.lfsr
    ordered = np.sort(lfsr[known])
    as_sure = np.searchsorted(ordered, lfsr[known], side="right")
    svalue[known] = np.cumsum(ordered)[as_sure - 1] / as_sure
    return Posterior(mean, sd, lfsr, svalue)
