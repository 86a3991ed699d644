"""A small matrix of log expression that stands for a study in the checks of its samples, so that they cost little."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._base.codes import evenly_spaced
from foldwise._kernels.sums import row_means
from foldwise._study.study import Study

# Added before taking logs, so that the noise of small counts does not dominate.
_PRIOR_COUNT = 2
_MIN_MEAN_COUNT = 10
MIN_GENES = 300


@dataclass(frozen=True, eq=False)
class Profiles:
    logs: Floats
    """Expressed genes x samples: log2 values less each gene's mean, which also stands in for a missing value."""
    counts: Floats | None
    """The same genes' raw counts, if the study has counts."""

    @classmethod
    def of(cls, study: Study, genes: int, means: Floats | None = None) -> Self:
        """At most this many `genes`, from all over the table. Giving their `means` saves a pass over it."""
        means = np.nan_to_num(row_means(study.values) if means is None else means, nan=-np.inf)
        ample = means >= (_MIN_MEAN_COUNT if study.scale == "counts" else np.median(means))
        expressed = np.flatnonzero(ample) if ample.sum() >= MIN_GENES else np.sort(np.argsort(-means)[:MIN_GENES])
        values = study.values.take(expressed[evenly_spaced(len(expressed), genes)]).dense()
        values = values[np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)]
        if not len(values):
            return cls(values, None)
        if study.scale == "counts":
            logs = np.log2(values / _sizes(values, study.totals) + _PRIOR_COUNT)
        elif study.scale == "linear":
            # Normalised values have no unit of one read, so a low mean stands in for it.
            logs = np.log2(values + np.quantile(values.mean(axis=1), 0.1) * _PRIOR_COUNT / _MIN_MEAN_COUNT)
        else:
            logs = values
        return cls(
            np.nan_to_num(logs - np.nanmean(logs, axis=1, keepdims=True)), values if study.scale == "counts" else None
        )

    def poisson_ratios(self, first: Positions, second: Positions) -> Floats:
        """For each pair of samples, their squared differences over what the sampling of reads explains.

        That is about one for two lanes of a library, more for two libraries, and less only for a copy.
        """
        assert self.counts is not None
        a, b = self.counts[:, first], self.counts[:, second]
        both = a + b
        share = np.clip(a.sum(axis=0) / np.maximum(both.sum(axis=0), 1), 1e-9, 1 - 1e-9)
        squares = np.square(a - share * both) / (share * (1 - share) * np.where(both > 0, both, 1))
        return np.asarray(squares.sum(axis=0) / np.maximum(np.count_nonzero(both, axis=0), 1))

    @cached_property
    def squares(self) -> Floats:
        """Each gene's sum of squares."""
        return np.asarray(np.einsum("gs,gs->g", self.logs, self.logs))


def _sizes(counts: Floats, totals: Floats) -> Floats:
    """Library sizes, corrected for a few genes that take many of the reads by each sample's median ratio."""
    sizes = totals / np.exp(np.log(totals).mean())
    some = counts[evenly_spaced(len(counts), 1000)] / sizes
    ratios = np.median(some / some.mean(axis=1, keepdims=True), axis=0)
    # Cells have zeros for most genes, and so no median ratio.
    return np.asarray(sizes * (ratios / np.median(ratios) if np.median(ratios) > 0.5 and ratios.all() else 1))


def orthonormal_basis(matrix: Floats) -> Floats:
    """Orthonormal columns with the same span."""
    lengths = np.linalg.norm(matrix, axis=0)
    basis, singular, _ = np.linalg.svd(matrix / np.where(lengths > 0, lengths, 1), full_matrices=False)
    return np.asarray(basis[:, singular > 1e-8])
