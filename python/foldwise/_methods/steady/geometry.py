"""The design as a typical gene sees it: how much each sample counts towards a contrast, and towards its variance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._kernels.linear import Observations
from foldwise._kernels.steady import Components

_ROUNDING = 1e-8


@dataclass(frozen=True, eq=False)
class Sandwich:
    """Weights that make the residuals estimate one contrast's variance, whatever the variance of each sample."""

    weights: Floats
    """The squared sums of the weighted residuals within units add up to the estimate."""
    pooled: float
    """The least that the estimate is taken to be, over the residual variance: its value if all samples are alike."""
    noise: float
    """One over its degrees of freedom, less one over the residual variance's."""


@dataclass(frozen=True, eq=False)
class Geometry:
    """All vectors over the samples are whitened: times the roots of the typical weights, and decorrelated."""

    roots: Floats
    units: Positions
    """Numbers the independent units, which are the blocks or else the samples."""
    correlation: float
    basis: Floats
    """Samples x coefficients: orthonormal columns that span the design."""
    triangle: Floats
    """The design is ``basis @ triangle``."""

    @classmethod
    def of(cls, observations: Observations) -> Self:
        """From the weights of a few hundred genes."""
        weights, samples = observations.precisions(), len(observations.matrix)
        weights = np.ones((1, samples)) if weights is None else weights
        if observations.incomplete:
            weights = weights * ~np.isnan(observations.values.dense())
        totals = np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        typical = (weights / totals).mean(axis=0) * samples
        units, blocks = np.arange(samples), observations.blocks
        for number, members in enumerate(blocks.members if blocks else ()):
            units[members] = number
        roots, correlation = np.sqrt(np.maximum(typical, _ROUNDING)), blocks.correlation if blocks else 0.0
        basis, triangle = np.linalg.qr(_decorrelated(roots[:, None] * observations.matrix, units, correlation))
        return cls(roots, units, correlation, basis, triangle)

    @property
    def df(self) -> int:
        return self.basis.shape[0] - self.basis.shape[1]

    @property
    def leverages(self) -> Floats:
        return np.square(self.basis).sum(axis=1)

    def influence(self, contrasts: Floats) -> Floats:
        """Contrasts x samples: what each sample is multiplied by in the estimate."""
        return np.linalg.solve(self.triangle.T, contrasts.T).T @ self.basis.T

    def is_difference(self, influence: Floats) -> bool:
        """Whether adding a constant to a gene's values leaves the estimate as it is."""
        ones = _decorrelated(self.roots[:, None], self.units, self.correlation)[:, 0]
        return bool(abs(influence @ ones) < _ROUNDING * np.linalg.norm(influence) * np.linalg.norm(ones))

    def independent(self, constraints: Floats, variances: Floats) -> Floats:
        """Contrasts that say the same as `constraints`, and are uncorrelated with and without these sample variances.

        They depend only on the hypothesis, and not on how it was written.
        """
        influence = self.influence(constraints)
        lengths = np.linalg.norm(influence, axis=1, keepdims=True)
        _, singular, rows = np.linalg.svd(influence / lengths, full_matrices=False)
        rows = rows[singular > np.sqrt(_ROUNDING) * singular[0]]
        return np.linalg.eigh(rows * variances @ rows.T)[1].T @ rows @ self.basis @ self.triangle

    def sandwich(self, influence: Floats, components: Components) -> Sandwich:
        """HC2, or CR2 for blocks, with the degrees of freedom of Bell and McCaffrey (2002)."""
        influence = influence / np.linalg.norm(influence)
        # What the components leave of a residual is (I - taken @ taken.T) times it.
        taken = np.column_stack([self.basis, components.directions.T * np.sqrt(components.shares)])
        pooled = self.df / (self.df - components.shares.sum())
        mass, reach = np.bincount(self.units, np.square(influence)), _sums(influence[:, None] * taken, self.units)
        free = mass - np.square(reach[:, : self.basis.shape[1]]).sum(axis=1)
        left = mass - np.square(reach).sum(axis=1)
        # A unit that is fitted exactly, such as a group of one, shows no variance. The others speak for it.
        replicated = free > _ROUNDING * np.maximum(mass, _ROUNDING)
        if mass @ replicated < _ROUNDING:
            return Sandwich(np.zeros_like(influence), pooled, 0.0)
        factors = np.divide(mass, free, out=np.zeros_like(mass), where=replicated) / (mass @ replicated)
        if len(components.shares):
            # Samples of one side stand in for each other, so their precisions add. The two sides' variances add.
            for side in (replicated & (influence > 0), replicated & (influence < 0)):
                if side.any():
                    factors[side] /= np.square(factors[side] @ left[side] / (factors[side] @ free[side]))
        trace = np.square(factors) @ (mass * (2 * left - mass)) + np.square(reach.T * factors @ reach).sum()
        weights = _decorrelated((influence * np.sqrt(factors)[self.units])[:, None], self.units, self.correlation)
        return Sandwich(weights[:, 0], pooled, max(trace / (factors @ left) ** 2 - 1 / self.df, 0.0))


def _sums(rows: Floats, units: Positions) -> Floats:
    order = np.argsort(units, kind="stable")
    return np.add.reduceat(rows[order], np.searchsorted(units[order], np.arange(units.max() + 1)))


def _decorrelated(rows: Floats, units: Positions, correlation: float) -> Floats:
    """The inverse square root of the samples' correlation matrix, times `rows`."""
    if not correlation:
        return rows
    sizes = np.bincount(units)[:, None]
    pull = (1 - np.sqrt((1 - correlation) / (1 + (sizes - 1) * correlation))) / sizes
    return (rows - (pull * _sums(rows, units))[units]) / np.sqrt(1 - correlation)
