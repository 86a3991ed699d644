"""Plain NOISeq: the share of the changes between replicates that a gene's change exceeds."""

import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import Floats, Positions
from foldwise._kernels.noiseq import dominated
from foldwise.errors import InputError

_MAX_PAIRS = 30
# Without replicates, this many are drawn from each sample, each with a share of its reads within these limits.
_SIMULATED = 5
_SHARE_OF_READS = (0.18, 0.22)
# Changes are compared to two decimals.
_PRECISION = 100


def simulated_replicates(counts: Floats, random: np.random.Generator) -> Floats:
    """Technical replicates of the first sample, and then of the next."""
    draws = [
        random.multinomial(round(share * sample.sum()), sample / sample.sum())
        for sample in counts.T
        for share in random.uniform(*_SHARE_OF_READS, _SIMULATED)
    ]
    return np.array(draws, dtype=float).T


def compare(levels: Floats, replicates: list[Floats], random: np.random.Generator) -> Floats:
    """The rows are each gene's log2 fold change, ranking statistic and probability of differential expression.

    `levels` is genes x 2, and `replicates` has each group's genes x samples.
    """
    pairs = []
    for group in replicates:
        one, other = _some_pairs(group.shape[1], random)
        pairs.append([group[:, one].ravel(), group[:, other].ravel()])
    noise = np.concatenate(pairs, axis=1)
    if (noise[0] == noise[1]).all():
        raise InputError("NOISeq needs replicates that differ, and these are all equal.")
    log2fc, difference = np.log2(levels[:, 0] / levels[:, 1]), levels[:, 0] - levels[:, 1]
    probability = dominated(_changes(*levels.T), _changes(*noise)) / noise.shape[1]
    return np.array([log2fc, np.sign(log2fc) * np.hypot(log2fc, difference), probability])


def _some_pairs(samples: int, random: np.random.Generator) -> tuple[Positions, Positions]:
    """Different pairs of samples, drawn by their numbers, since there may be too many to list."""
    count, before = samples * (samples - 1) // 2, np.cumsum(np.arange(samples))
    numbers = random.choice(count, min(count, _MAX_PAIRS), replace=False)
    later = np.searchsorted(before, numbers, side="right")
    return numbers - before[later - 1], later


def _changes(one: Floats, other: Floats) -> tuple[NDArray[np.uint32], Floats]:
    ratio = np.rint(_PRECISION * np.abs(np.log2(one / other)))
    return ratio.astype(np.uint32), np.rint(_PRECISION * np.abs(one - other))
