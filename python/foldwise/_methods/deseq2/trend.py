"""How the dispersion follows the mean count."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._kernels.smooth import gamma_line, local_fit
from foldwise.errors import InputError, notify

TRENDS = ("parametric", "local", "mean")
MIN_DISPERSION = 1e-8
INFORMATIVE = 100 * MIN_DISPERSION
"""Estimates below this say only that the gene is near Poisson."""

# Genes outside these ratios to the curve are left out of its next fit.
_RATIOS = (1e-4, 15)
_MAX_REFITS = 11


@dataclass(frozen=True)
class Parametric:
    """``asymptote + extra_poisson / mean``. The trend called "mean" has no second part."""

    asymptote: float
    extra_poisson: float = 0.0

    def __call__(self, mean: Floats) -> Floats:
        return self.asymptote + self.extra_poisson / mean


@dataclass(frozen=True, eq=False)
class Local:
    """A local regression of the logs, in which genes count by their mean."""

    means: Floats
    dispersions: Floats

    def __call__(self, mean: Floats) -> Floats:
        logs = local_fit(np.log(self.means), np.log(self.dispersions), np.log(mean), self.means)
        return np.exp(np.clip(logs, -100, 100))


Trend: TypeAlias = Parametric | Local


def fit_trend(means: Floats, dispersions: Floats, kind: str) -> Trend:
    used = dispersions > INFORMATIVE
    if not used.any():
        raise InputError(
            f"None of the {len(means):,} genes varies more than Poisson noise, so DESeq2 cannot fit its dispersion "
            "trend. Are the replicates technical, or copies of one another? Voom and EdgeR can take such counts."
        )
    if kind == "mean":
        ordered = np.sort(dispersions[dispersions > 10 * MIN_DISPERSION])
        trimmed = len(ordered) // 1000
        return Parametric(ordered[trimmed : len(ordered) - trimmed].mean())
    if kind == "parametric":
        if curve := _parametric(means[used], dispersions[used]):
            return curve
        notify("The dispersions do not follow DESeq2's parametric trend, so a local regression was used, as in R.")
    return Local(means[used], dispersions[used])


def _parametric(means: Floats, dispersions: Floats) -> Parametric | None:
    """Refit without the far genes until the curve settles. None if it does not, or if a part of it is not positive."""
    inverse, coefficients = 1 / means, np.array([0.1, 1.0])
    for _ in range(_MAX_REFITS):
        ratios = dispersions / (coefficients[0] + coefficients[1] * inverse)
        near = (ratios > _RATIOS[0]) & (ratios < _RATIOS[1])
        if near.sum() < 2 or not np.ptp(inverse[near]):
            return None
        before, (coefficients, converged) = coefficients, gamma_line(inverse[near], dispersions[near], coefficients)
        if not (coefficients > 0).all():
            return None
        if converged and np.square(np.log(coefficients / before)).sum() < 1e-6:
            return Parametric(*coefficients.tolist())
    return None
