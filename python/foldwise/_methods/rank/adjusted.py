"""A rank test that adjusts for covariates: the score test of the proportional-odds model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Matrix, Positions
from foldwise._kernels.scores import ordinal_residuals
from foldwise._kernels.sums import weighted_sums
from foldwise._kernels.tails import f_tail, t_tail

# Genes go through in parts of about this many cells, so that no second copy of a large matrix is held.
_CELLS_AT_ONCE = 4_000_000
# A direction that is shorter than this, from columns of length one, is rounding error.
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True, eq=False)
class Covariates:
    basis: Floats
    """Samples x covariates: centred and orthonormal, so that nothing depends on their units or reference levels."""

    @classmethod
    def of(cls, columns: Floats) -> Self:
        centred = (columns - columns.mean(axis=0))[:, np.ptp(columns, axis=0) > 0]
        return cls(_orthonormal(centred / np.linalg.norm(centred, axis=0)))

    def free_share(self, groups: Positions) -> float:
        """The share of the variation of the groups that the covariates leave."""
        return float(np.square(self._free_part(groups)).sum(axis=0).mean())

    def directions(self, groups: Positions) -> Floats:
        """An orthonormal basis of what the covariates leave of the groups. Of two, it points to the first."""
        free = self._free_part(groups)[:, :-1]
        basis = _orthonormal(free)
        return basis * np.where(free[:, 0] @ basis < 0, -1, 1)

    def residuals(self, values: Matrix, sizes: Floats | None) -> Floats:
        """Each gene's adjusted ranks, scaled to length one. They do not depend on the groups."""
        residuals = ordinal_residuals(values, sizes, self.basis * np.sqrt(len(self.basis)))
        lengths = np.sqrt(np.einsum("gs,gs->g", residuals, residuals))
        residuals /= np.where(lengths > 0, lengths, 1)[:, None]
        return residuals

    def test(self, values: Matrix, sizes: Floats | None, groups: Positions, alternative: str) -> tuple[Floats, Floats]:
        genes, samples = values.shape
        parts = np.array_split(np.arange(genes), -(-genes * samples // _CELLS_AT_ONCE))
        tests = [self.test_residuals(self.residuals(values.take(part), sizes), groups, alternative) for part in parts]
        statistic, pvalue = np.concatenate(tests, axis=1)
        return statistic, pvalue

    def test_residuals(self, residuals: Floats, groups: Positions, alternative: str) -> tuple[Floats, Floats]:
        """The t statistic (F, for more than two groups) of the scores, and its p-value.

        The variance is that of the residuals themselves, and not the model's, which is too small in small samples.
        """
        correlations = weighted_sums(residuals, np.ascontiguousarray(self.directions(groups).T))
        tested, explained = correlations.shape[1], np.square(correlations).sum(axis=1)
        df = len(groups) - 1 - self.basis.shape[1] - tested
        variance = np.maximum(1 - explained, np.finfo(float).eps) / df
        if groups.max() > 1:
            return explained / tested / variance, f_tail(explained / tested / variance, tested, df)
        t = correlations[:, 0] / np.sqrt(variance)
        if alternative == "two-sided":
            return t, f_tail(np.square(t), 1, df)
        return t, t_tail(t if alternative == "greater" else -t, df)

    def _free_part(self, groups: Positions) -> Floats:
        members = np.equal.outer(groups, np.arange(groups.max() + 1)) - np.bincount(groups) / len(groups)
        members /= np.linalg.norm(members, axis=0)
        return members - self.basis @ (self.basis.T @ members)


def _orthonormal(columns: Floats) -> Floats:
    basis, singular, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, singular > _NEGLIGIBLE]
