"""SciPy's sparse matrices as the Rust core reads them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import Matrix


@dataclass(frozen=True, eq=False)
class Compressed:
    """The arrays of a CSR or CSC matrix of genes x cells, which are never changed."""

    stored: NDArray[Any]
    indices: NDArray[Any]
    starts: NDArray[Any]
    shape: tuple[int, int]
    by_gene: bool

    @classmethod
    def of(cls, matrix: Any, *, genes_axis: int = 0) -> Self:
        """Wrap a sparse matrix, copying only what the core cannot read in place."""
        if matrix.format not in ("csr", "csc"):
            matrix = matrix.tocsr() if genes_axis == 0 else matrix.tocsc()
        index = np.int32 if matrix.indices.dtype == matrix.indptr.dtype == np.int32 else np.int64
        return cls(
            np.ascontiguousarray(Matrix.of(matrix.data[np.newaxis]).array[0]),
            np.ascontiguousarray(matrix.indices, index),
            np.ascontiguousarray(matrix.indptr, index),
            (matrix.shape[genes_axis], matrix.shape[1 - genes_axis]),
            (matrix.format == "csr") == (genes_axis == 0),
        )
