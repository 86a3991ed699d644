"""Matrices that may be sparse or on disk: AnnData's above all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._base import limits
from foldwise._io.experiment import Experiment
from foldwise._io.values import numeric_matrix
from foldwise.errors import InputError, listing, notify

_VALUES_AT_ONCE = 1 << 26


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells (or samples) x genes, as AnnData has them, with a row about each cell and each gene."""

    matrix: Any
    cells: pd.DataFrame
    genes: pd.DataFrame

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        counts = experiment.counts
        matrix = counts.sparse.to_coo().T.tocsr() if is_sparse(counts) else numeric_matrix(counts).array.T
        cells = pd.DataFrame(index=counts.columns) if experiment.samples is None else experiment.samples
        genes = pd.DataFrame(index=counts.index) if experiment.annotation is None else experiment.annotation
        return cls(matrix, cells.reindex(counts.columns), genes.reindex(counts.index))

    def blocks(self) -> Iterator[tuple[slice, Any]]:
        """Runs of cells with their values in memory, dense or in CSR form."""
        by_gene = getattr(self.matrix, "format", None) == "csc"
        step = max(1, len(self.cells) if by_gene else _VALUES_AT_ONCE // max(1, len(self.genes)))
        for start in range(0, len(self.cells), step):
            rows = slice(start, start + step)
            yield rows, _in_memory(self.matrix[rows])

    def experiment(self, *, sparse: bool) -> Experiment:
        """Genes x cells. Unless `sparse`, in full, in the narrowest type that is exact."""
        if isinstance(self.matrix, np.ndarray):
            counts = pd.DataFrame(np.asarray(self.matrix).T, self.genes.index, self.cells.index, copy=False)
        elif sparse and hasattr(self.matrix, "format"):
            counts = _sparse_frame(_in_memory(self.matrix[:]), self.genes.index, self.cells.index)
        else:
            limits.require_room(self.matrix.shape, "Without summing cells by fw.pseudobulk, the matrix")
            counts = pd.DataFrame(dense(_in_memory(self.matrix[:])).T, self.genes.index, self.cells.index, copy=False)
        genes, cells = (table if table.shape[1] else None for table in (self.genes, self.cells))
        return Experiment(counts, annotation=genes, samples=cells)


def is_sparse(table: pd.DataFrame) -> bool:
    return table.shape[1] > 0 and all(
        isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in table.dtypes.to_numpy()
    )


def dense(matrix: Any) -> NDArray[Any]:
    """A sparse matrix in full. Small counts take two bytes each."""
    if isinstance(matrix, np.ndarray):
        return matrix
    limits.require_room(matrix.shape, "In full, the sparse matrix")
    matrix = matrix.tocsr(copy=True)
    matrix.sum_duplicates()
    small = _are_counts(matrix.data) and matrix.data.max(initial=0) <= np.iinfo(np.uint16).max
    return (matrix.astype(np.uint16) if small else matrix).toarray()


def _sparse_frame(matrix: Any, genes: pd.Index, cells: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame.sparse.from_spmatrix(matrix.T, genes, cells)
    # From pandas 3 on, the cells that a float matrix does not store would be NaN.
    return frame.fillna(0) if frame.shape[1] and pd.isna(frame.dtypes.iloc[0].fill_value) else frame


def _in_memory(values: Any) -> Any:
    values = values.compute() if hasattr(values, "compute") else values
    return values.tocsr() if hasattr(values, "tocsr") else np.asarray(values)


def _are_counts(values: NDArray[Any]) -> bool:
    return bool((values >= 0).all() and (values.dtype.kind in "biu" or (values == np.floor(values)).all()))


def is_anndata(source: Any) -> bool:
    return all(hasattr(source, name) for name in ("obs", "var", "layers"))


def from_anndata(data: Any, layer: str | None) -> Cells:
    """Take the named layer, or else the matrix that holds raw counts."""
    places = {name: data.layers[name] for name in data.layers if name is not None}
    if (main := _main_matrix(data)) is not None:
        places["X"] = main
    if data.raw is not None:
        places.setdefault("raw", data.raw.X)
    if layer is None:
        likely = sorted(name for name in places if re.search("count|raw|umi", name, re.IGNORECASE))
        order = [name for name in ("counts", "X", *likely) if name in places]
        layer = next((name for name in order if _starts_with_counts(places[name])), order[0] if order else "X")
        if layer != "X":
            notify(f"Took the counts from the AnnData's {layer!r}, not from X. layer= (--layer) chooses another.")
    if layer not in places:
        raise InputError(f"The AnnData has no matrix {layer!r}. layer= (--layer) can be {listing(places)}.")
    genes = data.raw.var if layer == "raw" and "raw" not in data.layers else data.var
    # A lazy AnnData keeps even its tables on disk.
    return Cells(places[layer], _loaded(data.obs), _loaded(genes))


def _loaded(table: Any) -> pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else table.to_memory()


def _main_matrix(data: Any) -> Any:
    try:
        return data.X
    except KeyError:  # A backed file need not have one.
        return None


def _starts_with_counts(matrix: Any) -> bool:
    start = _in_memory(matrix[:, :2000] if getattr(matrix, "format", None) == "csc" else matrix[:200])
    values = start if isinstance(start, np.ndarray) else start.data
    return _are_counts(values[~np.isnan(values)])
