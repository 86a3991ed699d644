"""How far apart the samples lie, in time and memory that grow only with their number."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._base.codes import members

_LANDMARKS, _MIN_OF_A_GROUP = 200, 10


@dataclass(frozen=True, eq=False)
class Distances:
    """From each sample to the landmarks: all samples or, in a cohort, some from every part of each group."""

    values: Floats
    """Samples x landmarks: the root mean square of the differences, and infinite from a landmark to itself."""
    landmarks: Positions

    @classmethod
    def of(cls, logs: Floats, groups: Positions) -> Self:
        step = -(-len(groups) // _LANDMARKS)
        landmarks = np.concatenate([own[:: np.clip(len(own) // _MIN_OF_A_GROUP, 1, step)] for own in members(groups)])
        squares = np.einsum("gs,gs->s", logs, logs)
        sums = squares[:, None] + squares[landmarks] - 2 * (logs.T @ logs[:, landmarks])
        sums[landmarks, np.arange(len(landmarks))] = np.inf
        return cls(np.sqrt(np.maximum(sums, 0) / max(len(logs), 1)), landmarks)

    def ranked(self, ranks: Positions, among: Positions | slice = slice(None)) -> Floats:
        """Each sample's distance to the other landmark of this rank, where the nearest has rank zero."""
        return np.take_along_axis(np.sort(self.values[:, among], axis=1), ranks[:, None], axis=1)[:, 0]
