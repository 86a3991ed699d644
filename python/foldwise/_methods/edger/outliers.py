"""Weights against outlying counts (Zhou, Lindsay and Robinson, 2014), as ``estimateGLMRobustDisp``."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._kernels import edger
from foldwise._kernels.negbin import CountData
from foldwise._kernels.smooth import lowess, peaks
from foldwise._methods.edger.counts import Counts, coefficients
from foldwise._methods.edger.pooled import cox_reid_dispersions

_ROUNDS = 6
_HUBER_LIMIT = 1.345
_PRIOR_DF = 10
# Where each gene's likelihood is found, in doublings of its trend.
_DOUBLINGS = np.linspace(-6, 6, 11)
_MIN_BIN, _LARGE_BIN = 50, 400
_MIN_BINS_TO_SMOOTH = 7
_TREND_SPAN = 0.3


@dataclass(frozen=True, eq=False)
class Binned:
    """A trend through bins of genes, and tagwise dispersions around it."""

    log_cpm: Floats
    trend: Floats
    tagwise: Floats
    common: float = np.nan


def reweighted(counts: Counts, data: CountData) -> tuple[CountData, Binned]:
    """Estimate dispersions and weights in turn. The data come back with their weights."""
    estimates, fitted = _estimate(data, counts.log_cpm(), counts.informative(), None), None
    for _ in range(_ROUNDS):
        fitted = coefficients(data, estimates.tagwise, fitted)
        weights = Matrix(edger.huber_weights(data, fitted, estimates.tagwise[:, None], _HUBER_LIMIT))
        data = replace(data, weights=weights)
        estimates = _estimate(data, counts.abundance(estimates.trend, weights), counts.informative(), estimates.trend)
    return data, estimates


def _estimate(data: CountData, log_cpm: Floats, informative: Mask, earlier: Floats | None) -> Binned:
    order = np.argsort(log_cpm, kind="stable")
    bins = np.empty_like(order)
    sizes = _bin_sizes(log_cpm[order])
    bins[order] = np.repeat(np.arange(len(sizes)), sizes)
    start = None if earlier is None else np.bincount(bins, earlier) / sizes
    knots, heights = np.bincount(bins, log_cpm) / sizes, np.sqrt(cox_reid_dispersions(data, bins, start))
    if len(sizes) >= _MIN_BINS_TO_SMOOTH:
        knots, heights = lowess(knots, heights, _TREND_SPAN, 0)
    trend = np.interp(log_cpm, knots, heights) ** 2
    tagwise, genes = trend.copy(), order[informative[order]]
    if len(genes):
        gene_loglik = edger.profiles(
            data.take(genes), trend[genes, None], np.exp2(_DOUBLINGS).tolist(), whole=True
        ).log_likelihood
        gene_loglik -= gene_loglik[:, [0]]
        trend_loglik = _moving_mean(gene_loglik, int(min(10 / len(trend), 1) ** 0.23 * len(genes)))
        weight = np.full((len(genes), 1), _PRIOR_DF / data.residual_df)
        tagwise[genes] *= np.exp2(
            np.interp(peaks(gene_loglik, trend_loglik, weight)[:, 0], np.arange(len(_DOUBLINGS)), _DOUBLINGS)
        )
    return Binned(log_cpm, trend, tagwise)


def _bin_sizes(rising: Floats) -> Positions:
    """Bins of equal width, moved in tenths towards bins of equal size until none is too small."""
    genes = len(rising)
    bins = min(int(genes**0.4), 1000, genes // _MIN_BIN)
    if bins < 2:
        return np.array([genes])
    min_size = min(_LARGE_BIN, genes // bins) if int(genes**0.4) <= genes // _MIN_BIN else _MIN_BIN
    shares = np.arange(1, bins) / bins
    even, quantiles = rising[0] + shares * np.ptp(rising), np.interp(shares * (genes - 1), np.arange(genes), rising)
    for tenths in range(10):
        ends = np.searchsorted(rising, even + tenths / 10 * (quantiles - even), side="right")
        sizes = np.diff(ends, prepend=0, append=genes)
        if sizes.min() >= min_size:
            return sizes
    return genes // bins + (np.arange(bins) < genes % bins)


def _moving_mean(rows: Floats, width: int) -> Floats:
    """The mean over a centred window of rows, which narrows at the ends."""
    sums = np.zeros((rows.shape[1], len(rows) + 1))
    np.cumsum(rows.T, axis=1, out=sums[:, 1:])
    ends = np.arange(1, len(rows) + 1) + width // 2
    starts, ends = np.maximum(ends - max(width, 1), 0), np.minimum(ends, len(rows))
    return ((sums.take(ends, axis=1) - sums.take(starts, axis=1)) / (ends - starts)).T
