"""Sets of genes as the core holds them, and the arithmetic over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._core import sets as core
from foldwise._core.sets import preranked as preranked
from foldwise._core.sets import rotate as rotate
from foldwise._core.sets import walks as walks


@dataclass(frozen=True, eq=False)
class Membership:
    """Lists of gene numbers below `universe`, end to end: set ``i`` is ``genes[starts[i]:starts[i + 1]]``."""

    starts: NDArray[np.uintp]
    genes: NDArray[np.uint32]
    universe: int

    @classmethod
    def of(cls, sizes: ArrayLike, genes: ArrayLike, universe: int) -> Self:
        return cls(np.append(0, np.cumsum(sizes)).astype(np.uintp), np.asarray(genes, dtype=np.uint32), universe)

    @cached_property
    def sizes(self) -> Positions:
        return np.diff(self.starts).astype(np.intp)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def members(self, number: int) -> NDArray[np.uint32]:
        return self.genes[self.starts[number] : self.starts[number + 1]]

    def take(self, sets: Mask) -> Self:
        return self if sets.all() else self.of(self.sizes[sets], self.genes[sets.repeat(self.sizes)], self.universe)

    def translated(self, images: "Membership") -> Self:
        """With each member replaced by its list in `images`. The new members ascend, without repeats."""
        lists = core.translated(self, images)
        return type(self)(lists.starts, lists.genes, images.universe)

    def among(self, genes: Positions) -> Self:
        """With these genes alone, each numbered by its place in `genes`."""
        return self.translated(self.of(np.bincount(genes, minlength=self.universe), np.argsort(genes), len(genes)))

    def ends(self, counts: Positions, last: Mask) -> Self:
        """So many of each set's first members, or of its `last` from the end backwards."""
        steps = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
        origins = self.starts[:-1].astype(np.intp) + np.where(last, self.sizes - 1, 0)
        places = origins.repeat(counts) + np.where(last, -1, 1).repeat(counts) * steps
        return self.of(counts, self.genes[places], self.universe)

    def sums(self, values: ArrayLike) -> Floats:
        """For each set, the sum of its genes' values or rows."""
        array = np.ascontiguousarray(values, dtype=float)
        return core.sums(self, array.reshape(len(array), -1)).reshape(len(self), *array.shape[1:])

    def means(self, values: ArrayLike) -> Floats:
        return (self.sums(values).T / self.sizes).T

    def over_representation(self, listed: Mask) -> tuple[Positions, Floats]:
        """Each set's listed genes, and the hypergeometric chance of as many or more."""
        hits = self.sums(listed).astype(np.uintp)
        return hits.astype(np.intp), core.hypergeometric(hits, np.diff(self.starts), int(listed.sum()), self.universe)

    def heads(self, order: Positions) -> Positions:
        """The head of each set's group of overlapping sets. A set can only join a head that is before it in `order`."""
        return core.group(self, order.astype(np.uintp)).astype(np.intp)


def contrast_last(matrix: Floats, contrast: Floats) -> Floats:
    """A matrix for the same model, whose last coefficient is a positive multiple of the contrast."""
    if len(used := np.flatnonzero(contrast)) == 1:
        return np.column_stack([np.delete(matrix, used, axis=1), matrix[:, used] * contrast[used]])
    basis = np.linalg.qr(contrast[:, None], mode="complete")[0]
    return matrix @ np.column_stack([basis[:, 1:], contrast])


def effects(values: Floats, weights: Floats | None, matrix: Floats, whitening: Floats | None = None) -> Floats:
    """Genes x (1 + residual df): the weighted values along the last column of `matrix`, then along the residuals.

    `whitening` is a lower triangle that takes the correlation between samples out of the weighted values.
    """
    if weights is not None:
        return core.weighted_effects(values, weights, matrix, whitening)
    basis, triangle = np.linalg.qr(matrix if whitening is None else whitening @ matrix, mode="complete")
    last = matrix.shape[1] - 1
    basis[:, last] *= np.sign(triangle[last, last])
    return values @ (basis[:, last:] if whitening is None else whitening.T @ basis[:, last:])
