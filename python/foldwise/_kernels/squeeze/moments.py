"""The prior whose log variances have the observed mean and variance (Smyth, 2004)."""

import numpy as np

from foldwise._base.arrays import Floats, Mask
from foldwise._kernels.squeeze.prior import Prior, among, log_bias, log_variance, special_function

# A variance of zero would swamp the moments of the logarithms, so none counts as less than this share of the median.
_FLOOR = 1e-5
# The trend gains a degree of freedom at each of these numbers of genes.
_GENES_FOR_TREND = (3, 6, 30)
_NUDGE = 1e-7


def by_moments(variances: Floats, df: Floats, covariate: Floats | None, usable: Mask) -> Prior:
    """As limma's ``fitFDist``."""
    variances, df = among(variances, usable), among(df, usable)
    if variances.min() <= _FLOOR * variances.max():
        variances = np.maximum(variances, _FLOOR * (np.median(variances) or 1))
    logs = np.log(variances) + log_bias(df)
    basis = None if covariate is None else _spline_basis(covariate, usable)
    if basis is None:
        centre, spread = logs.mean(), logs.var(ddof=1)
    else:
        coefficients, _, rank, _ = np.linalg.lstsq(among(basis, usable), logs, rcond=None)
        centre = np.einsum("gk,k->g", basis, coefficients)
        spread = np.square(logs - among(centre, usable)).sum() / max(len(logs) - rank, 1)
        # Through a few close genes, the curve can shoot off before it reaches those with no variance of their own.
        centre = np.where(usable, centre, np.clip(centre, logs.min(), logs.max()))
    excess = spread - log_variance(df).mean()
    if excess <= 0:
        return Prior(variances.mean() if basis is None else np.exp(centre), np.inf)
    prior_df = 2 * _inverse_trigamma(excess)
    return Prior(np.exp(centre - log_bias(prior_df)), prior_df)


def _spline_basis(covariate: Floats, usable: Mask) -> Floats | None:
    """Genes x terms of a natural cubic spline with knots at quantiles, or None if the covariate is constant."""
    known = np.sort(among(covariate, usable))
    size = min(1 + sum(len(known) >= genes for genes in _GENES_FOR_TREND), 1 + int((np.diff(known) > 0).sum()))
    if size < 2:
        return None
    knots = np.interp(np.linspace(0, len(known) - 1, size), np.arange(len(known)), known)
    # As in R's ns, an inner knot that ties push onto an end moves an eighth of the way to its neighbour.
    for end, inner, neighbour in [(0, 1, 2), (-1, -2, -3)] if size == 4 else []:
        if knots[inner] == knots[end]:
            knots[inner] += (knots[neighbour] - knots[end]) / 8
    x, knots = ((values - known[0]) / (known[-1] - known[0]) for values in (covariate, np.unique(knots)))
    past = np.maximum(x - knots[:, None], 0)
    cubes = past * past * past
    bends = (cubes[:-1] - cubes[-1]) / (1 - knots[:-1, None])
    return np.vstack([np.ones_like(x), x, bends[:-1] - bends[-1]]).T


def _inverse_trigamma(value: float) -> float:
    # One over trigamma is convex and nearly x - 1/2, so Newton's method falls to the root from here.
    x = 0.5 + 1 / value
    for _ in range(100):
        trigamma, beside = special_function("trigamma", [x, x * (1 + _NUDGE)])
        slope = (beside - trigamma) / (x * _NUDGE)
        step = trigamma * (1 - trigamma / value) / slope
        x += step
        if abs(step) < 1e-12 * x:
            break
    return x
