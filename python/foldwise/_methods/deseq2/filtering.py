"""Independent filtering: genes with too few reads to be called are kept from costing the others power."""

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._core.deseq import calls_by_cutoff
from foldwise._core.smooth import lowess

_CUTOFFS = 50
# With no more calls than this at any cutoff, picking the best would be picking noise.
_TOO_FEW_CALLS = 10


def mean_cutoff(pvalues: Floats, means: Floats, all_zero_genes: int, adjust: str, level: float) -> float:
    """The lowest mean count that brings the number of calls at `level` within noise of its best.

    Cutoffs are quantiles of all the genes, so those without reads count too.
    """
    ordered = np.concatenate([np.zeros(all_zero_genes), np.sort(means)])
    zeros = np.searchsorted(ordered, 0, side="right") / len(ordered)
    shares = np.linspace(zeros, 0.95 if zeros < 0.95 else 1, _CUTOFFS)
    below, fractions = np.divmod(shares * (len(ordered) - 1), 1)
    low, high = ordered[below.astype(int)], ordered[np.minimum(below.astype(int) + 1, len(ordered) - 1)]
    cutoffs = low + fractions * (high - low)
    calls = np.array(
        calls_by_cutoff(pvalues, means, cutoffs, "bh" if adjust == "qvalue" else adjust, level), dtype=float
    )
    if calls.max() <= _TOO_FEW_CALLS:
        return float(cutoffs[0])
    smooth = np.interp(shares, *lowess(shares, calls, 0.2, 3))
    noise = np.sqrt(np.mean(np.square(calls - smooth)[calls > 0]))
    for enough in (smooth.max() - noise, 0.9 * smooth.max(), 0.8 * smooth.max()):
        if (calls > enough).any():
            return float(cutoffs[np.argmax(calls > enough)])
    return float(cutoffs[0])
