"""Independent filtering (Bourgon et al., 2010): genes with too few reads to be called do not cost the others power.

``docs/deseq2.md`` states the rule.
"""

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._kernels.deseq import rejections_by_cutoff
from foldwise._kernels.smooth import lowess

_CANDIDATES = 50
_MAX_FILTERED = 0.95
# Up to this many rejections, the best cutoff would be noise.
_FEW_REJECTIONS = 10
_SPAN, _ROBUST_ITERATIONS = 0.2, 3


def mean_cutoff(pvalues: Floats, means: Floats, all_zero_genes: int, adjust: str, level: float) -> float:
    """The lowest mean count that brings the number of rejections at `level` within noise of its peak."""
    # The candidates are quantiles of all the genes, so those without reads count too.
    rising = np.pad(np.sort(means), (all_zero_genes, 0))
    unread = np.mean(rising == 0)
    filtered = np.linspace(unread, _MAX_FILTERED if unread < _MAX_FILTERED else 1, _CANDIDATES)
    cutoffs = np.interp(filtered * (len(rising) - 1), np.arange(len(rising)), rising)
    rejections = rejections_by_cutoff(pvalues, means, cutoffs, "bh" if adjust == "qvalue" else adjust, level)
    best = _first_near_peak(filtered, np.array(rejections, float)) if max(rejections) > _FEW_REJECTIONS else 0
    return float(cutoffs[best])


def _first_near_peak(filtered: Floats, rejections: Floats) -> int:
    curve = np.interp(filtered, *lowess(filtered, rejections, _SPAN, _ROBUST_ITERATIONS))
    noise = np.sqrt(np.average((rejections - curve) ** 2, weights=rejections > 0))
    bars = curve.max() * np.array([1, 0.9, 0.8]) - [noise, 0, 0]
    # Bar by bar, the first candidate to clear one; or else the very first.
    return int(np.argmax(rejections > bars[:, None])) % len(rejections)
