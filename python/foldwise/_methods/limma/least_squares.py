"""A linear model of each gene's log expression, as limma's ``lmFit``."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Matrix
from foldwise._core import linear as core
from foldwise._core.design import contrasts
from foldwise._design import Design
from foldwise._kernels.sums import Log2, Transform, log_cpm
from foldwise._study.libraries import Libraries


def log_scale(libraries: Libraries) -> Transform:
    """What gives log2 values: log-CPM of counts, ``log2(x + 1)`` of linear values, and nothing for log2 values."""
    if libraries.sizes is not None:
        return log_cpm(libraries.sizes)
    samples = libraries.values.shape[1]
    return Log2(np.ones(samples), np.zeros(samples)) if libraries.study.scale == "linear" else None


@dataclass(frozen=True, eq=False)
class VoomWeights:
    """What the core needs to work out each observation's precision as it goes."""

    knots: Floats
    heights: Floats
    """The square root of the residual standard deviation at each knot, a log2 count."""
    coefficients: Floats
    offsets: Floats


@dataclass(frozen=True, eq=False)
class Observations:
    """Values with their design matrix and their weights, which are the product of those given."""

    values: Matrix
    transform: Transform
    matrix: Floats
    voom: VoomWeights | None = None
    sample_weights: Floats | None = None


@dataclass(frozen=True, eq=False)
class Correlated:
    """Blocks of samples, and the correlation within them."""

    members: list[list[int]]
    correlation: float

    def gram(self, matrix: Floats) -> Floats:
        """``X' C⁻¹ X`` for the correlation matrix ``C``, up to a factor."""
        totals = np.array([matrix[block].sum(axis=0) for block in self.members])
        shares = np.array([self.correlation / (1 + (len(block) - 1) * self.correlation) for block in self.members])
        return matrix.T @ matrix - totals.T * shares @ totals


@dataclass(frozen=True, eq=False)
class LinearFit:
    design: Design
    mean: Floats
    variance: Floats
    df: Floats | float
    coefficients: Floats
    information: Floats
    blocks: Correlated | None = None
    pinned: Floats | None = None
    """With missing values, what was added to the information of each coefficient that the rest leave undetermined."""

    @classmethod
    def of(
        cls, observations: Observations, design: Design, blocks: Correlated | None = None, incomplete: bool = False
    ) -> Self:
        df: Floats | float
        size, df, pinned = len(design.coefficients), design.residual_df, None
        if blocks is not None:
            table = core.fit_blocks(observations, blocks.members, blocks.correlation)
        else:
            table = core.fit(observations, incomplete)
            if incomplete:
                table, df, pinned = table[:, : -size - 1], table[:, -size - 1], table[:, -size:]
        return cls(design, table[:, 0], table[:, 1], df, table[:, 2 : 2 + size], table[:, 2 + size :], blocks, pinned)

    @property
    def gram(self) -> Floats:
        """The information of a gene with every value and no weights, up to a factor."""
        matrix = self.design.matrix
        return matrix.T @ matrix if self.blocks is None else self.blocks.gram(matrix)

    def contrasts(self, weights: Floats) -> tuple[Floats, Floats]:
        """Genes x contrasts: the estimates, and their standard errors if the variance were one. NaN if undetermined."""
        table, count = self._contrasts(self.coefficients, self.information, weights), len(weights)
        if self.pinned is not None and len(genes := np.flatnonzero(self.pinned.any(axis=1))):
            firmer = self.information[genes]
            firmer[:, : weights.shape[1]] += self.pinned[genes]
            variances = self._contrasts(self.coefficients[genes], firmer, weights)[:, count:]
            moved = np.abs(variances - table[genes, count:]) > 1e-9 * variances
            table[genes] = np.where(np.tile(moved, 2), np.nan, table[genes])
        return table[:, :count], np.sqrt(table[:, count:])

    def _contrasts(self, coefficients: Floats, information: Floats, weights: Floats) -> Floats:
        # Blocks tie all coefficients together, as a row with no zeros would.
        pattern = self.design.matrix if self.blocks is None else np.ones((1, weights.shape[1]))
        return contrasts(pattern, coefficients, information, weights, np.zeros(weights.shape[1]))
