"""Telling rates such as TPM and FPKM from counts, and from a quantifier's estimates of counts."""

import numpy as np

from foldwise._base.arrays import Floats, Matrix
from foldwise._base.codes import evenly_spaced
from foldwise._kernels.tails import f_tail

# A sample's FPKM add up to a million over its typical read's gene length in kilobases, and its TPM to a million.
_MAX_TOTAL = 5e6
_PART_OF_A_READ = 0.3
_MIN_GENES, _MIN_GENES_IF_WHOLE = 50, 150
# Rates are counts over ten or more, so their variance over their mean can fall below these, which that of counts does
# only by chance. Among larger values, the differences between the samples hide that.
_RATIOS, _MEANS = np.array([0.1, 0.25, 0.5]), (0.05, 30)
# Estimated counts vary less where reads are split between identical sequences. That is far fewer genes than this.
_MIN_EXCESS = 0.15


def sign_of_rates(values: Matrix, totals: Floats, fractional: bool) -> str | None:
    """What shows that these genes x samples are no counts, if anything clearly does."""
    genes, samples = values.shape
    if samples < 2:
        return None
    # Counts that were thinned to one depth have equal totals too, but are whole.
    if fractional and np.allclose(totals, 1e6, rtol=1e-3):
        return "every sample adds up to a million"
    if fractional and samples > 2 and np.ptp(totals) < 1e-6 * totals[0] and genes >= _MIN_GENES:
        return f"every sample adds up to {totals[0]:,.0f}"
    if totals.max() > _MAX_TOTAL or (not fractional and genes < _MIN_GENES_IF_WHOLE):
        return None
    part = values.take(evenly_spaced(genes, 3000), evenly_spaced(samples, 24)).dense()
    if fractional:
        # In estimated counts, the genes whose reads all map to one place stay whole.
        if np.mean(part[part > 0] % 1 == 0) > 0.25:
            return None
        # Beside a gene's zeros, its other values are a few reads.
        sparse = part[(part == 0).any(axis=1) & part.any(axis=1)]
        others = sparse.sum(axis=1) / (sparse > 0).sum(axis=1)
        if len(sparse) >= _MIN_GENES and (usual := np.median(others)) < _PART_OF_A_READ:
            return f"genes with zeros otherwise have values such as {usual:.2g}, far below one read"
    return _below_poisson(part)


def _below_poisson(values: Floats) -> str | None:
    """In Poisson counts, the variance over the mean is chi-squared over its df. Real ones have more."""
    # A pseudocount, or a filter on the smallest count, raises the means and not the variances.
    means, variances, df = values.mean(axis=1) - values.min(), values.var(axis=1, ddof=1), values.shape[1] - 1
    chosen = np.flatnonzero((means >= _MEANS[0]) & (means <= _MEANS[1]) & (variances > 0))
    chosen = chosen[np.argsort(means[chosen])]
    # The tail is only roughly that for a few reads, and heavier if some samples are copies.
    chance = np.maximum(1.5 * (1 - f_tail(_RATIOS, df, np.inf)), 1 - f_tail(_RATIOS, df / 2, np.inf))
    for band in np.array_split(chosen, np.clip(len(chosen) // (4 * _MIN_GENES), 1, 4)):
        if len(band) < _MIN_GENES:
            return None
        shares = (variances[band] / means[band] < _RATIOS[:, None]).mean(axis=1)
        excess = shares - chance - 3 * np.sqrt(shares * (1 - shares) / len(band))
        if excess[best := excess.argmax()] > _MIN_EXCESS:
            return (
                f"{shares[best]:.0%} of the genes with means near {np.median(means[band]):.2g} have under "
                f"{_RATIOS[best]:.0%} of the variance that the sampling of reads alone would cause"
            )
    return None
