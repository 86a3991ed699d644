"""Groups as codes: each item holds its group's number, counted from zero."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import Floats, Positions


@dataclass(frozen=True)
class Factor:
    """A column read as groups."""

    levels: tuple[Any, ...]
    """The first is the reference."""
    codes: Positions


def evenly_spaced(items: int, most: int) -> Positions:
    """All the positions, or this many of them from the first to the last."""
    return np.arange(items) if items <= most else np.linspace(0, items - 1, most).astype(np.intp)


def members(codes: Positions) -> list[Positions]:
    """The items of each group, in rising order."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def indicators(codes: Positions) -> Floats:
    """Items x groups: one where the item belongs, and zero elsewhere."""
    return np.equal.outer(codes, np.arange(codes.max() + 1)).astype(float)


def renumbered(codes: Positions) -> Positions:
    """The same groups in the same order, with no number left unused."""
    return np.unique(codes, return_inverse=True)[1]


def combined(groupings: Iterable[Positions], items: int) -> Positions:
    """A group for each combination that occurs. With no groupings, all the items are one group."""
    joint = np.zeros(items, dtype=np.intp)
    for codes in groupings:
        joint = renumbered(joint * (codes.max() + 1) + codes)
    return joint


def determines(fine: Positions, coarse: Positions) -> bool:
    """Whether each group of the first lies within one group of the second."""
    owners = np.zeros(fine.max() + 1, dtype=np.intp)
    owners[fine] = coarse
    return bool((owners[fine] == coarse).all())


def cross_table(rows: Positions, columns: Positions) -> Positions:
    """How many items have each pair of codes."""
    height, width = rows.max() + 1, columns.max() + 1
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def equal_rows(matrix: NDArray[Any]) -> Positions:
    """A group for each distinct row, in the order in which they first come."""
    numbers: dict[bytes, int] = {}
    # Adding zero makes the two signs of zero alike.
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in matrix + 0.0])
