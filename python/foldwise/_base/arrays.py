"""Arrays as the Rust core reads them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foldwise.errors import InputError

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]

_READ_IN_PLACE = frozenset(map(np.dtype, ["float64", "float32", "int64", "int32", "uint32", "uint16"]))

# Until it has seen a large block freed, glibc hands every column back to the system and faults it in again, which is
# a third of a small analysis. This block is never touched, and lets it keep twice as much.
np.empty(16 << 20, np.uint8)


@dataclass(frozen=True, eq=False)
class Matrix:
    """Chosen rows (genes) and columns (samples) of an array, so that a subset costs no copy."""

    array: NDArray[Any]
    rows: NDArray[np.uintp] | None = None
    columns: NDArray[np.uintp] | None = None

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        """Wrap a two-dimensional array, copying it only if the core cannot read it in place."""
        array = np.asarray(values)
        if array.ndim != 2 or array.dtype.kind not in "biuf":
            raise InputError(f"Expected a two-dimensional array of numbers, not {array.dtype} of shape {array.shape}.")
        if array.dtype not in _READ_IN_PLACE or not array.flags.aligned:
            array = array.astype(np.float32 if array.itemsize <= 2 else np.float64)
        return cls(array)

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.array.shape
        return rows if self.rows is None else len(self.rows), columns if self.columns is None else len(self.columns)

    def take(self, rows: Mask | Positions | None = None, columns: Mask | Positions | None = None) -> Self:
        """Narrow the choice, by masks or positions within it."""
        height, width = self.array.shape
        return type(self)(self.array, _narrow(self.rows, height, rows), _narrow(self.columns, width, columns))

    @property
    def repeats_one_row(self) -> bool:
        """Whether every row is the same memory, as in offsets that all genes share."""
        return self.array.strides[0] == 0

    def one_or_all_rows(self) -> Floats:
        """The row that all genes share, or else `dense`. Either broadcasts to the whole."""
        return self.take(rows=np.array([0])).dense()[0] if self.repeats_one_row else self.dense()

    def dense(self) -> Floats:
        """The chosen cells as float64. This may be the caller's own array, so do not write to it."""
        array = self.array if self.rows is None else self.array[self.rows]
        return np.asarray(array if self.columns is None else array[:, self.columns], dtype=np.float64)


def _narrow(chosen: NDArray[np.uintp] | None, length: int, by: Mask | Positions | None) -> NDArray[np.uintp] | None:
    if by is None:
        return chosen
    if chosen is None and isinstance(by, np.ndarray) and by.dtype == bool and by.shape == (length,):
        # Finding the places is several times faster than masking a list of them.
        return None if by.all() else np.flatnonzero(by).view(np.uintp)
    every = np.arange(length, dtype=np.uintp)
    narrowed = (every if chosen is None else chosen)[by]
    return None if np.array_equal(narrowed, every) else narrowed


AnyMatrix = Matrix | NDArray[Any]
