"""NOISeqBIO: a local false discovery rate, from the densities of a statistic and of its noise."""

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._kernels.noiseq import pooled_noise
from foldwise._kernels.splits import Moments
from foldwise._methods.binning import binned
from foldwise._methods.two_groups import TwoGroups
from foldwise.errors import InputError

_SHUFFLES = 50
# With fewer samples there are too few ways to shuffle them, and genes pool their values instead.
_MIN_TO_SHUFFLE = 10
# This quantile of the standard errors is added to each.
_FUDGE_QUANTILE = 0.9
_SMOOTHING = 1.5
_GRID = 8192
# The grid goes on for this many bandwidths past the values.
_REACH = 4


def steady_genes(values: Floats, groups: TwoGroups) -> Mask:
    """The genes that, in either group, have a mean above one and a coefficient of variation below 100%."""
    mean, variance, other_mean, other_variance = groups.moments(values, None)
    return ((mean > 1) & (np.sqrt(variance) < mean)) | ((other_mean > 1) & (np.sqrt(other_variance) < other_mean))


def compare(values: Matrix, groups: TwoGroups, seed: int) -> Floats:
    """The rows are each gene's log2 fold change, statistic and probability of differential expression."""
    if values.shape[0] < 2:
        raise InputError(f"NOISeqBIO needs many genes, and {values.shape[0]} passed its filter.")
    moments = groups.moments(values, None)
    statistic = _theta(moments, groups.sizes, groups.sizes)
    if len(groups.samples) >= _MIN_TO_SHUFFLE:
        noise = _theta(groups.moments(values, None, groups.shuffles(_SHUFFLES, seed)), groups.sizes, groups.sizes)
    else:
        deals = pooled_noise(values, groups.first, seed)
        if not deals.genes.size:
            raise InputError(f"With so few samples NOISeqBIO pools similar genes, and {values.shape[0]} are too few.")
        # Beside huge values, rounding can take a mean of small ones to zero.
        mean, other_mean = np.maximum([deals.mean, deals.other_mean], values.dense().min())
        sizes = np.outer(groups.sizes, deals.genes)
        # The roots are R's, and give the pooled differences a larger standard error than the textbook's.
        noise = _theta(
            Moments(mean, deals.variance, other_mean, deals.other_variance), tuple(sizes), tuple(np.sqrt(sizes))
        )
    ends = min(statistic.min(), noise.min()), max(statistic.max(), noise.max())
    ratio = _density(noise.ravel(), statistic, ends) / _density(statistic, statistic, ends)
    # The share of null genes is the largest that leaves no probability below zero.
    return np.array([np.log2(moments.mean / moments.other_mean), statistic, 1 - ratio / max(ratio.max(), 1)])


def _theta(
    moments: Moments, ratio_sizes: tuple[Floats | int, ...], difference_sizes: tuple[Floats | int, ...]
) -> Floats:
    """The mean of the log ratio and the difference of two means, each over its fudged standard error."""
    mean, variance, other_mean, other_variance = moments
    ratio_error = variance / np.square(mean) / ratio_sizes[0] + other_variance / np.square(other_mean) / ratio_sizes[1]
    difference_error = variance / difference_sizes[0] + other_variance / difference_sizes[1]
    return (_fudged(np.log(mean / other_mean), ratio_error) + _fudged(mean - other_mean, difference_error)) / 2


def _fudged(change: Floats, square_error: Floats) -> Floats:
    error = np.sqrt(square_error)
    fudge = np.quantile(error, _FUDGE_QUANTILE, axis=-1, keepdims=True)
    if not fudge.all():
        raise InputError("NOISeqBIO needs replicates that differ, and in most genes these are all equal.")
    return change / (error + fudge)


def _density(values: Floats, at: Floats, ends: tuple[float, float]) -> Floats:
    """A Gaussian kernel estimate with Silverman's bandwidth, widened."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    spread = min(values.std(ddof=1), (upper - lower) / 1.34) or values.std(ddof=1) or 1
    bandwidth = _SMOOTHING * 0.9 * spread * len(values) ** -0.2
    grid, step = np.linspace(ends[0] - _REACH * bandwidth, ends[1] + _REACH * bandwidth, _GRID, retstep=True)
    reach = min(int(2 * _REACH * bandwidth / step) + 1, _GRID)
    kernel = np.exp(-np.square(np.arange(-reach, reach + 1) * step / bandwidth) / 2)
    heights = np.convolve(binned(values, grid, 1 / len(values))[0], kernel / kernel.sum() / step)[reach:-reach]
    return np.interp(at, grid, heights)
