"""Matrices that may be sparse or on disk: AnnData, h5ad and 10x Genomics' files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise import limits
from foldwise._checks import numeric_matrix
from foldwise._optional import optional
from foldwise.errors import InputError, listing, notify
from foldwise.experiment import Experiment
from foldwise.reading.files import container, explained, open_text
from foldwise.reading.names import sample_names
from foldwise.reading.options import Options

_VALUES_AT_ONCE = 1 << 26
_MATRIX = re.compile(r"(.*)matrix\.mtx(\.gz)?")


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells (or samples) x genes, as AnnData has them, with a row about each cell and each gene."""

    matrix: Any
    cells: pd.DataFrame
    genes: pd.DataFrame

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        counts = experiment.counts
        sparse = all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in set(counts.dtypes))
        matrix = counts.sparse.to_coo().T.tocsr() if sparse else numeric_matrix(counts).array.T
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
            limits.require_shape(self.matrix.shape, "Without summing cells by fw.pseudobulk, the matrix")
            counts = pd.DataFrame(dense(_in_memory(self.matrix[:])).T, self.genes.index, self.cells.index, copy=False)
        genes, cells = (table if table.shape[1] else None for table in (self.genes, self.cells))
        return Experiment(counts, annotation=genes, samples=cells)


def dense(matrix: Any) -> NDArray[Any]:
    """A sparse matrix in full. Small counts take two bytes each."""
    if isinstance(matrix, np.ndarray):
        return matrix
    limits.require_shape(matrix.shape, "In full, the sparse matrix")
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
    return Cells(places[layer], data.obs, genes)


def _main_matrix(data: Any) -> Any:
    try:
        return data.X
    except KeyError:  # A backed file need not have one.
        return None


def _starts_with_counts(matrix: Any) -> bool:
    start = _in_memory(matrix[:, :2000] if getattr(matrix, "format", None) == "csc" else matrix[:200])
    values = start if isinstance(start, np.ndarray) else start.data
    return _are_counts(values[~np.isnan(values)])


def holds_cells(path: Path) -> bool:
    return bool(_matrices(path)) or container(path) == "hdf5"


def _matrices(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if _MATRIX.fullmatch(path.name) else []
    for depth in range(4):
        if found := sorted(p for p in path.glob("*/" * depth + "*matrix.mtx*") if _MATRIX.fullmatch(p.name)):
            return [matrix for matrix in found if not matrix.parent.name.startswith("raw_")] or found
    return []


@contextmanager
def open_cells(paths: list[Path], options: Options) -> Iterator[Cells]:
    """An h5ad file, whose matrix stays on disk, or 10x Genomics' output for one or more samples."""
    files = [file for path in paths for file in _matrices(path) or [path]]
    if container(files[0]) == "hdf5" and not _is_tenx_hdf5(files[0]):
        if len(files) > 1:
            raise InputError("Give one h5ad file. anndata.concat joins several.")
        anndata = optional("anndata", "anndata", f"Reading {files[0]}")
        with explained(files[0], KeyError, ValueError, TypeError):
            data = anndata.read_h5ad(files[0], backed="r")
        try:
            yield from_anndata(data, options.layer)
        finally:
            data.file.close()
    else:
        yield _join(files, [_tenx_hdf5(file) if container(file) == "hdf5" else _tenx_folder(file) for file in files])


def _is_tenx_hdf5(path: Path) -> bool:
    with explained(path), optional("h5py", "anndata", f"Reading {path}").File(path) as file:
        if "matrix/barcodes" not in file and not ("obs" in file and "var" in file):
            raise InputError(f"{path} is HDF5, but neither h5ad nor Cell Ranger's. For kallisto, give abundance.tsv.")
        return "matrix/barcodes" in file


def _tenx_hdf5(path: Path) -> Cells:
    from scipy import sparse

    with explained(path, KeyError, ValueError), optional("h5py", "anndata", f"Reading {path}").File(path) as file:
        group = file["matrix"]
        genes, cells = group["shape"][:]
        limits.require_shape((genes, cells), path, len(group["data"]))
        matrix = sparse.csr_matrix((group["data"][:], group["indices"][:], group["indptr"][:]), (cells, genes))
        matrix.check_format()
        features = zip(*(group["features"][name].asstr()[:] for name in ("id", "name", "feature_type")), strict=True)
        return _expression(path, matrix, list(group["barcodes"].asstr()[:]), [list(row) for row in features])


def _tenx_folder(path: Path) -> Cells:
    from scipy.io import mminfo, mmread

    def beside(*names: str) -> list[list[str]]:
        prefix = path.name.rpartition("matrix.mtx")[0]
        for file in (path.with_name(f"{prefix}{name}.tsv{end}") for name in names for end in ("", ".gz")):
            if file.exists():
                with open_text(file) as stream:
                    return [line.strip().split("\t") for line in stream if line.strip()]
        raise InputError(f"{path} needs {prefix}{names[0]}.tsv beside it.")

    barcodes, features = [row[0] for row in beside("barcodes")], beside("features", "genes")
    with explained(path, ValueError, OverflowError):
        rows, columns, stored, *_ = mminfo(path)
        limits.require_shape((rows, columns), path, stored)
        if (rows, columns) != (len(features), len(barcodes)):
            raise InputError(
                f"{path} is {rows:,} x {columns:,}, but beside it are {len(features):,} features and "
                f"{len(barcodes):,} barcodes. Is a file cut off?"
            )
        return _expression(path, mmread(path).T.tocsr(), barcodes, features)


def _expression(path: Path, matrix: Any, barcodes: list[str], features: list[list[str]]) -> Cells:
    kept = [i for i, row in enumerate(features) if row[2:3] in ([], ["Gene Expression"])]
    if len(kept) < len(features):
        notify(f"Left out {len(features) - len(kept):,} features of {path} that are not Gene Expression.")
        matrix = matrix[:, kept]
    if re.search(r"raw_(feature|gene)_bc", str(path)):
        notify(f"{path} includes empty droplets. Cell Ranger's filtered matrix has only the cells.")
    ids = pd.Index([features[i][0] for i in kept], name="gene")
    genes = pd.DataFrame({"gene_name": [features[i][:2][-1] for i in kept]}, ids)
    return Cells(matrix, pd.DataFrame(index=pd.Index(barcodes)), genes)


def _join(files: list[Path], parts: list[Cells]) -> Cells:
    """Barcodes repeat from sample to sample, so each gets its sample's name before it."""
    from scipy import sparse

    if len(parts) == 1:
        return parts[0]
    for file, part in zip(files, parts, strict=True):
        if not part.genes.index.equals(parts[0].genes.index):
            raise InputError(f"{file} and {files[0]} list different genes. Count both with one reference.")
    names = sample_names([re.sub(r"[._-]?matrix\.mtx(\.gz)?$", "", str(file.absolute())) for file in files])
    cells = [
        pd.DataFrame({"sample": name}, f"{name}_" + part.cells.index) for name, part in zip(names, parts, strict=True)
    ]
    return Cells(sparse.vstack([part.matrix for part in parts], "csr"), pd.concat(cells), parts[0].genes)
