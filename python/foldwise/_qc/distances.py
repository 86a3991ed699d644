"""How far apart the samples lie, in time and memory that grow only with their number."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._qc.groups import Groups

_LANDMARKS, _MIN_OF_A_GROUP = 500, 10


@dataclass(frozen=True, eq=False)
class Distances:
    """From each sample to the landmarks: all samples or, in a cohort, some from every part of each group."""

    values: Floats
    """Samples x landmarks: the root mean square of the differences, and zero from a landmark to itself."""
    landmarks: Positions

    @classmethod
    def of(cls, logs: Floats, groups: Groups) -> Self:
        step = -(-len(groups.codes) // _LANDMARKS)
        landmarks = np.concatenate(
            [group[:: np.clip(len(group) // _MIN_OF_A_GROUP, 1, step)] for group in groups.members()]
        )
        squares = np.einsum("gs,gs->s", logs, logs)
        sums = squares[:, None] + squares[landmarks] - 2 * (logs.T @ logs[:, landmarks])
        sums[landmarks, np.arange(len(landmarks))] = 0
        return cls(np.sqrt(np.maximum(sums, 0) / max(len(logs), 1)), landmarks)

    def ranked(self, ranks: Positions, among: Positions | slice = slice(None)) -> Floats:
        """Each sample's distance to the other landmark of this rank, where the nearest has rank zero."""
        own = np.isin(np.arange(len(self.values)), self.landmarks[among])
        return np.take_along_axis(np.sort(self.values[:, among], axis=1), (ranks + own)[:, None], axis=1)[:, 0]
