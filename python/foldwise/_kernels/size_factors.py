"""Which genes have enough reads, and how large each library is for them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._base.citations import cite
from foldwise._core import normalize as core
from foldwise._core.normalize import quantile_normalised as quantile_normalised
from foldwise._kernels.sums import gene_support, sample_totals
from foldwise.errors import InputError, listing

# Groups above this size need the gene in only this share of their further samples.
_LARGE_GROUP = 10
_SHARE_OF_LARGE_GROUP = 0.7
# A group size from leverages is whole only up to rounding.
_ROUNDING = 1e-11


def expressed_genes(
    counts: Matrix, totals: Floats, smallest_group: float, min_count: float = 10, min_total: float = 15
) -> Mask:
    """The genes with about `min_count` reads in as many samples as the smallest group has (Chen et al., 2016)."""
    needed = min(smallest_group, _LARGE_GROUP + (smallest_group - _LARGE_GROUP) * _SHARE_OF_LARGE_GROUP)
    support = gene_support(counts, totals, min_count / np.median(totals) * 1e6)
    return (support.reaching >= needed - _ROUNDING) & (support.total >= min_total - _ROUNDING)


def tmm_factors(counts: Matrix) -> Floats:
    """TMM factors of genes that each have reads, in samples that each have reads."""
    samples = core.sample_quantiles(counts, 0.75)
    totals, quartiles = samples.total, samples.quantile
    shares = quartiles / totals
    typical = int(np.argmin(np.abs(shares - shares.mean()))) if np.median(shares) > 0 else _fullest_sample(counts)
    return scale_to_geometric_mean_one(core.tmm(counts, totals, typical, singletons=False))


def _tmmwsp_factors(counts: Matrix) -> Floats:
    return scale_to_geometric_mean_one(
        core.tmm(counts, sample_totals(counts), _fullest_sample(counts), singletons=True)
    )


def _upper_quartile_factors(counts: Matrix) -> Floats:
    samples = core.sample_quantiles(counts, 0.75)
    totals, quartiles = samples.total, samples.quantile
    if not quartiles.all():
        raise InputError(
            f"The upper quartile is zero in the samples numbered {listing(np.flatnonzero(quartiles == 0) + 1)}, so it "
            "cannot normalise them. 'tmmwsp' is made for counts with many zeros."
        )
    return scale_to_geometric_mean_one(quartiles / totals)


def _rle_factors(counts: Matrix) -> Floats:
    complete = counts.take(gene_support(counts, np.ones(counts.shape[1]), 0).exceeding == counts.shape[1]).dense()
    if not len(complete):
        raise InputError("'rle' needs genes with reads in every sample, and there are none. 'tmmwsp' does not.")
    ratios = complete / np.exp(np.log(complete).mean(axis=1, keepdims=True))
    return scale_to_geometric_mean_one(core.sample_quantiles(ratios, 0.5).quantile / sample_totals(counts))


def _unit_factors(counts: Matrix) -> Floats:
    return np.ones(counts.shape[1])


@dataclass(frozen=True)
class Normalization:
    """A way to find the factors that turn library sizes into effective ones."""

    factors: Callable[[Matrix], Floats]
    description: str

    def __call__(self, counts: Matrix) -> Floats:
        return self.factors(counts)


_TMM_PAPER = cite(
    "Robinson and Oshlack, 2010",
    "Robinson MD, Oshlack A (2010). A scaling normalization method for differential expression analysis of RNA-seq "
    "data. Genome Biology 11:R25.",
)
TMM = Normalization(tmm_factors, f"the trimmed mean of M-values ({_TMM_PAPER})")
NORMALIZATIONS = {
    "tmm": TMM,
    "tmmwsp": Normalization(_tmmwsp_factors, f"{TMM.description} with singleton pairing"),
    "upperquartile": Normalization(_upper_quartile_factors, "upper quartiles"),
    "rle": Normalization(_rle_factors, "the median of ratios"),
    "none": Normalization(_unit_factors, "library sizes alone"),
}


def _fullest_sample(counts: Matrix) -> int:
    return int(np.argmax(np.sqrt(counts.dense()).sum(axis=0)))


def scale_to_geometric_mean_one(factors: Floats) -> Floats:
    """Scale the last axis so that it multiplies to one."""
    return factors / np.exp(np.log(factors).mean(axis=-1, keepdims=True))
