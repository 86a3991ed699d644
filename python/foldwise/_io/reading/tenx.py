"""10x Genomics' matrices: a folder in the Matrix Market format, or one HDF5 file."""

import re
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from foldwise._base import limits
from foldwise._base.optional import optional
from foldwise._core.delimited import read_rows
from foldwise._io.reading.cells import Cells
from foldwise._io.reading.files import container, explained, open_text
from foldwise._io.reading.names import sample_names
from foldwise.errors import InputError, notify

_MATRIX = re.compile(r"(.*)matrix\.mtx(\.gz)?")


def matrix_files(path: Path) -> list[Path]:
    """The matrices at or below a path: the filtered ones, if there are any."""
    if not path.is_dir():
        return [path] if _MATRIX.fullmatch(path.name) else []
    for depth in range(4):
        if found := sorted(p for p in path.glob("*/" * depth + "*matrix.mtx*") if _MATRIX.fullmatch(p.name)):
            return [matrix for matrix in found if not matrix.parent.name.startswith("raw_")] or found
    return []


def read_tenx(files: list[Path]) -> Cells:
    return _join(files, [_tenx_hdf5(file) if container(file) == "hdf5" else _tenx_folder(file) for file in files])


def is_tenx_hdf5(path: Path) -> bool:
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
    def beside(*names: str) -> list[list[str]]:
        prefix = path.name.rpartition("matrix.mtx")[0]
        for file in (path.with_name(f"{prefix}{name}.tsv{end}") for name in names for end in ("", ".gz")):
            if file.exists():
                with open_text(file) as stream:
                    return [line.strip().split("\t") for line in stream if line.strip()]
        raise InputError(f"{path} needs {prefix}{names[0]}.tsv beside it.")

    barcodes, features = [row[0] for row in beside("barcodes")], beside("features", "genes")
    with open_text(path) as stream:
        matrix = _matrix_market(path, stream, len(features), len(barcodes))
    return _expression(path, matrix, barcodes, features)


def _matrix_market(path: Path, stream: IO[str], genes: int, cells: int) -> Any:
    """Cells x genes. SciPy's mmread would take 1e+05 in a file of integers for 1, and crashes on some cut-off files."""
    from scipy import sparse

    banner = stream.readline().lower().split()
    sizes = next((line.split() for line in stream if line.strip() and line[0] != "%"), [])
    if banner[2:3] + banner[4:] != ["coordinate", "general"] or not re.fullmatch(
        r"(\d{1,18} ){2}\d{1,18}", " ".join(sizes)
    ):
        raise InputError(f"{path} does not start as a general sparse matrix in the Matrix Market format does.")
    rows, columns, stored = map(int, sizes)
    limits.require_shape((rows, columns), path, stored)
    if (rows, columns) != (genes, cells):
        raise InputError(
            f"{path} is {rows:,} x {columns:,}, but beside it are {genes:,} features and {cells:,} barcodes. "
            "Is a file cut off?"
        )
    pieces = chain(iter(lambda: stream.read(1 << 22).replace("\t", " "), ""), "\n")
    body = read_rows(pieces, " ", ".", "nnn")
    if body.fault or body.count != stored:
        raise InputError(f"{path} is damaged or cut off: it announces {stored:,} values, and {body.count:,} are whole.")
    gene, cell, values = body.numbers.reshape(-1, 3).T
    for places, size in (gene, genes), (cell, cells):
        if not ((places >= 1) & (places <= size) & (places == places.round())).all():
            raise InputError(f"{path} has a value outside its {genes:,} x {cells:,} places, which count from 1.")
    return sparse.csr_matrix((values, (cell.astype(np.int32) - 1, gene.astype(np.int32) - 1)), (cells, genes))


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
