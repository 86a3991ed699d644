"""Which samples are alike: their distances, and the few dimensions that hold most of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._qc.expression import TOP_GENES, most_variable

# Choosing the genes for each pair apart takes time in the square of this.
_MAX_FOR_PAIRWISE = 150
_FLAT = 1e-12


@dataclass(frozen=True, eq=False)
class Components:
    scores: Floats
    """Samples x components, the largest first."""
    shares: Floats
    """Each component's share of the variance."""

    @classmethod
    def principal(cls, centred: Floats, top: int = TOP_GENES) -> Self:
        """Of the most variable genes, as DESeq2's ``plotPCA``."""
        _, singular, vectors = np.linalg.svd(most_variable(centred, top), full_matrices=False)
        return cls._of(singular**2, vectors.T)

    @classmethod
    def leading_fold_changes(cls, centred: Floats, top: int = TOP_GENES) -> Self:
        """Classical scaling of each pair's root mean square of its `top` fold changes, as limma's ``plotMDS``."""
        top, count = min(top, len(centred)), centred.shape[1]
        if count > _MAX_FOR_PAIRWISE:
            return cls.principal(centred / np.sqrt(top), top)
        rows, squares = np.ascontiguousarray(centred.T), np.zeros((count, count))
        for sample in range(1, count):
            changes = np.square(rows[:sample] - rows[sample])
            changes.partition(-top, axis=1)
            squares[sample, :sample] = squares[:sample, sample] = changes[:, -top:].mean(axis=1)
        products = (squares.mean(axis=0) + squares.mean(axis=1, keepdims=True) - squares - squares.mean()) / 2
        variances, vectors = (part[..., ::-1] for part in np.linalg.eigh(products))
        return cls._of(np.maximum(variances, 0), vectors)

    @classmethod
    def _of(cls, variances: Floats, vectors: Floats) -> Self:
        # An eigenvector's sign is arbitrary, and differs between machines.
        scores = vectors * np.sqrt(variances) * np.where(vectors[0] > 0, -1, 1)
        return cls(scores, variances / (variances.sum() or 1))

    @property
    def count(self) -> int:
        """How many hold any variance."""
        return int(np.count_nonzero(self.shares > _FLAT))

    def component(self, number: int) -> tuple[Floats, float]:
        """The scores and the share of one, counted from zero. With few genes, the later ones are flat."""
        if number >= self.count:
            return np.zeros(len(self.scores)), 0
        return self.scores[:, number], float(self.shares[number])


def pair_distances(centred: Floats) -> Floats:
    """Samples x samples: the root mean square of the differences between their log2 values."""
    products = centred.T @ centred
    squares = np.diag(products)
    return np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0) / len(centred))
