"""The one dispersion that best fits a set of genes, for many sets at once."""

from collections.abc import Callable

import numpy as np

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._kernels import edger
from foldwise._kernels.negbin import CountData
from foldwise._kernels.smooth import peaks
from foldwise._methods.edger.counts import USUAL_DISPERSION

Likelihood = Callable[[Mask, Floats, Floats], Floats]
"""For the chosen sets: their log-likelihoods, at their own centres times each of some shared steps."""

# Each round fits a spline through five log dispersions this far apart, and moves to its peak.
_COARSE, _FINE = 1.0, 0.15
_STENCIL = np.arange(-2.0, 3.0)
_MAX_ROUNDS = 15
_COX_REID_BOUNDS = (1e-10, 4.0)


def best_dispersions(likelihood: Likelihood, start: Floats | None, sets: int, bounds: tuple[float, float]) -> Floats:
    """The maximum for each set, within bounds."""
    lowest, highest = np.log(bounds)
    logs = np.log(np.full(sets, USUAL_DISPERSION) if start is None else np.clip(start, *bounds))

    def search(moving: Mask, spacing: float, rounds: int) -> Mask:
        moving = moving.copy()
        for _ in range(rounds):
            if not moving.any():
                break
            shift = peaks(likelihood(moving, np.exp(logs[moving]), np.exp(spacing * _STENCIL)))[:, 0] + _STENCIL[0]
            logs[moving] = moved = np.clip(logs[moving] + spacing * shift, lowest, highest)
            moving[moving] = (np.abs(shift) > 1.5) & (lowest < moved) & (moved < highest)
        return moving

    far = np.ones(sets, dtype=bool)
    if start is not None:
        far = search(far, _FINE, 2)
    search(far, _COARSE, _MAX_ROUNDS)
    search(far, _FINE, _MAX_ROUNDS)
    return np.exp(logs)


def cox_reid_dispersions(data: CountData, bins: Positions, start: Floats | None = None) -> Floats:
    """For each bin of genes, numbered from zero, the common dispersion of ``estimateGLMCommonDisp``."""

    def likelihood(chosen: Mask, centres: Floats, steps: Floats) -> Floats:
        genes = chosen[bins]
        places = (np.cumsum(chosen) - 1)[bins[genes]]
        profiles = edger.profiles(data.take(genes), centres[places, None], steps.tolist(), whole=True)
        return np.column_stack([np.bincount(places, profile) for profile in profiles.log_likelihood.T])

    return best_dispersions(likelihood, start, bins.max() + 1, _COX_REID_BOUNDS)
