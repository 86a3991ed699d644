"""How far true log dispersions scatter about the trend."""

from functools import cache

import numpy as np
from scipy import special

from foldwise._matrix import Floats

_NARROWEST = 0.25
# Up to here, the log of a gene-wise estimate is too far from normal for its variance to be subtracted.
_FEW_DF = 3
_EDGES = np.linspace(-10, 10, 41)
_VARIANCES = np.linspace(0, 8, 200)
_FINE_VARIANCES = np.linspace(0, 8, 1000)
# R compares with a simulation of this size, so no density that it sees is below one draw's.
_DRAWS = 10_000
_SPAN = 0.2


def prior_variance(residuals: Floats, spread: float, residual_df: int) -> float:
    """The variance of the log residuals, less what sampling alone would give them."""
    counts = np.histogram(residuals, _EDGES)[0] if residual_df <= _FEW_DF else np.zeros(1)
    if not counts.any():
        return max(spread**2 - float(special.polygamma(1, residual_df / 2)), _NARROWEST)
    observed = counts / counts.sum()
    small = min(observed[observed > 0].min(), 1 / _DRAWS)
    divergences = np.einsum("b,vb->v", observed, np.log((observed + small) / (_bin_chances(residual_df) + small)))
    return max(float(_FINE_VARIANCES[np.argmin(np.einsum("fv,v->f", _smoother(), divergences))]), _NARROWEST)


@cache
def _bin_chances(df: int) -> Floats:
    """Variances x bins: where the log of a scaled chi-squared, plus a normal, falls, by Fourier inversion."""
    t = (np.arange(300) + 0.5) * 0.08
    log_chi_squared = np.exp(special.loggamma(df / 2 + 1j * t) - special.gammaln(df / 2) - 1j * t * np.log(df / 2))
    above_edges = (log_chi_squared[:, None] * np.exp(-1j * np.outer(t, _EDGES))).imag / t[:, None]
    chances = np.maximum(np.einsum("vt,tb->vb", np.exp(-np.outer(_VARIANCES, t * t) / 2), -np.diff(above_edges)), 0)
    return chances / chances.sum(axis=1, keepdims=True)


@cache
def _smoother() -> Floats:
    """Fine x coarse variances: local quadratic regression with tricube weights. R's answer includes its bias."""
    offsets = _VARIANCES - _FINE_VARIANCES[:, None]
    nearest = int(_SPAN * len(_VARIANCES)) - 1
    scaled = offsets / np.partition(np.abs(offsets), nearest, axis=1)[:, [nearest]]
    weights = np.maximum(1 - np.abs(scaled) * scaled * scaled, 0) ** 3
    powers = np.stack([np.ones_like(scaled), scaled, scaled * scaled], axis=1)
    weighted = powers * weights[:, None]
    return np.einsum("fk,fkv->fv", np.linalg.inv(np.einsum("fjv,fkv->fjk", weighted, powers))[:, 0], weighted)
