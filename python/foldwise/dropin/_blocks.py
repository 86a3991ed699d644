"""A matrix of cells x genes, wherever it is kept, as blocks of genes that fit in memory."""

import pickle
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
from scipy import sparse

from foldwise._base.arrays import Matrix
from foldwise._base.sparse import Compressed

# A block has about this many values, zeros included.
BLOCK_VALUES = 2**25


def gene_blocks(matrix: Any) -> Iterator[tuple[int, Matrix | Compressed]]:
    """Yield each block's first gene, and the block as genes x cells. A matrix in memory is one block."""
    start = 0
    for block in _blocks(matrix):
        yield start, Compressed.of(block, genes_axis=1) if sparse.issparse(block) else Matrix.of(block.T)
        start += block.shape[1]


def _blocks(matrix: Any) -> Iterator[Any]:
    if sparse.issparse(matrix) or isinstance(matrix, np.ndarray):
        yield matrix
        return
    cells, genes = matrix.shape
    width = max(1, BLOCK_VALUES // cells)
    # The smallest part that can be read alone: a Dask array's chunk, or a row of a CSR matrix on disk.
    rows, columns = getattr(matrix, "chunksize", (1, genes if getattr(matrix, "format", None) == "csr" else 1))
    band = _whole(width, columns)
    for start in range(0, genes, band):
        if band <= width or genes <= width:
            yield loaded(matrix[:, start : start + band])
            continue
        wanted = slice(None) if band >= genes else slice(start, start + band)
        height = _whole(BLOCK_VALUES // band, rows)
        yield from _regrouped((loaded(matrix[top : top + height, wanted]) for top in range(0, cells, height)), width)


def _whole(length: int, unit: int) -> int:
    """As many whole units as fit in the length, and at least one."""
    return max(1, length // unit) * unit


def loaded(part: Any) -> Any:
    return part.compute() if hasattr(part, "compute") else part


def _regrouped(row_parts: Iterator[Any], width: int) -> Iterator[Any]:
    """Turn parts with all genes into blocks with all cells, through a temporary file: the source is read only once."""
    offsets: dict[int, list[int]] = {}
    with SpooledTemporaryFile(BLOCK_VALUES) as spill:
        for part in row_parts:
            columns = sparse.csc_array(part) if sparse.issparse(part) else part
            for start in range(0, part.shape[1], width):
                offsets.setdefault(start, []).append(spill.tell())
                pickle.dump(columns[:, start : start + width], spill, pickle.HIGHEST_PROTOCOL)

        def piece(offset: int) -> Any:
            spill.seek(offset)
            return pickle.load(spill)

        stack = sparse.vstack if sparse.issparse(columns) else np.vstack
        for pieces in offsets.values():
            yield stack([piece(offset) for offset in pieces])
