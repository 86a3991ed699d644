"""Structural zeros: counts that the design fits exactly, as in a group with no reads, and that show no variance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._kernels.linear import LinearFit, Observations
from foldwise._kernels.negbin import CountData
from foldwise._methods.edger.counts import coefficients

# A count or a fitted mean below this is zero.
_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class StructuralZeros:
    genes: Positions
    """Those that have any."""
    counts: Floats
    """Of those genes, with NaN for each structural zero."""

    @classmethod
    def find(cls, counts: Matrix, sizes: Floats, matrix: Floats) -> Self | None:
        """By a Poisson fit of the genes that have two zeros, and enough to fill the smallest group."""
        smallest_group = 1 / np.square(np.linalg.qr(matrix)[0]).sum(axis=1).max()
        zeros: Mask = counts.dense() < _TOLERANCE
        genes = np.flatnonzero(zeros.sum(axis=1) > max(2, smallest_group) - _TOLERANCE)
        fitted = coefficients(CountData.of(counts.take(genes), np.log(sizes), matrix), 0) @ matrix.T + np.log(sizes)
        exact = zeros[genes] & (fitted < np.log(_TOLERANCE))
        genes, exact = genes[exact.any(axis=1)], exact[exact.any(axis=1)]
        return cls(genes, np.where(exact, np.nan, counts.take(genes).dense())) if len(genes) else None

    def left_out_of(self, observations: Observations) -> Observations:
        counts = observations.values.dense().copy()
        counts[self.genes] = self.counts
        return replace(observations, values=Matrix(counts), incomplete=True)

    def corrected(self, fit: LinearFit) -> LinearFit:
        """The fit's coefficients, with the variances and degrees of freedom of the other counts."""
        rest = replace(fit.observations.take(self.genes), values=Matrix(self.counts), incomplete=True).fit()
        variance, df = np.array(np.broadcast_arrays(fit.variance, fit.df))
        variance[self.genes], df[self.genes] = rest.variance, rest.df
        return replace(fit, variance=variance, df=df)
