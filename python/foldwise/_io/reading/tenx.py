"""10x Genomics' matrices: a folder in the Matrix Market format, or one HDF5 file."""

import os
import re
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from foldwise._base import limits
from foldwise._base.optional import optional
from foldwise._core.delimited import read_rows
from foldwise._io.names import sample_names
from foldwise._io.reading.cells import Cells
from foldwise._io.reading.files import container, explained, open_text
from foldwise._io.reading.folders import walk
from foldwise.errors import InputError, listing, notify

_MATRIX = re.compile(r".*matrix\.mtx(\.gz)?|.*_bc_matri.*\.h5")
_STAGE = re.compile(r"(?<![a-z])(raw|unfiltered|filtered)(?![a-z])", re.IGNORECASE)
# Below these folders, Cell Ranger multi and STARsolo keep several matrices of the same cells.
_VIEWS = re.compile(r"/(multi/count|per_sample_outs|Gene|GeneFull\w*|SJ|Velocyto)/")
_TELLING_CELLS = 10


def matrix_files(path: Path) -> list[Path]:
    """The matrices at or below a path."""
    return walk(path, _MATRIX) if path.is_dir() else [path] * bool(_MATRIX.fullmatch(path.name))


def one_for_each_run(files: list[Path]) -> list[Path]:
    """Of a run's matrices, those that hold each cell once: filtered before raw, and by sample before pooled."""
    runs: dict[str, dict[Path, tuple[bool, ...]]] = defaultdict(dict)
    for file in files:
        path = Path(os.path.abspath(file)).as_posix()
        # Only the last names can be the pipeline's. Above them, raw_data is the user's word.
        near = len(Path(path).parent.parent.parent.as_posix())
        stage = None if file.suffix == ".h5ad" else [None, *_STAGE.finditer(path, near)][-1]
        view = [None, *_VIEWS.finditer(path)][-1] if stage else None
        run = path[: view.start() + 1] if view else path[: stage.start()] if stage else path
        raw, kind = stage is not None and stage[1].lower() != "filtered", view[1] if view else ""
        runs[run][file] = (raw, kind not in ("per_sample_outs", "Gene"), kind != "GeneFull", file.suffix == ".h5")
    kept = [file for ranks in runs.values() for file, rank in ranks.items() if rank == min(ranks.values())]
    if left_out := [file for file in files if file not in kept]:
        notify(f"Took {listing(kept, 2)}, and not {listing(left_out, 2)}, which would count the same cells again.")
    if unfiltered := [file for ranks in runs.values() for file in kept if file in ranks and ranks[file][0]]:
        notify(f"{listing(unfiltered, 2)} may include empty droplets. A filtered matrix has only the cells.")
    return kept


def read_tenx(files: list[Path]) -> Cells:
    return _join(files, [_tenx_hdf5(file) if container(file) == "hdf5" else _tenx_folder(file) for file in files])


def is_tenx_hdf5(path: Path) -> bool:
    with explained(path), optional("h5py", "anndata", f"Reading {path}").File(path) as file:
        if not _matrix_groups(file) and not ("obs" in file and "var" in file):
            raise InputError(f"{path} is HDF5, but neither h5ad nor Cell Ranger's. For kallisto, give abundance.tsv.")
        return "obs" not in file


def _matrix_groups(file: Any) -> list[str]:
    """``matrix``; or, before Cell Ranger 3, one for each genome."""
    return [name for name in file if f"{name}/barcodes" in file and f"{name}/indptr" in file]


def _tenx_hdf5(path: Path) -> Cells:
    from scipy import sparse

    with explained(path, KeyError, ValueError), optional("h5py", "anndata", f"Reading {path}").File(path) as file:
        if len(genomes := _matrix_groups(file)) != 1:
            raise InputError(f"{path} has the genomes {listing(genomes)}. Give the matrix folder of one of them.")
        group = file[genomes[0]]
        genes, cells = group["shape"][:]
        limits.require_shape((genes, cells), path, len(group["data"]))
        matrix = sparse.csr_matrix((group["data"][:], group["indices"][:], group["indptr"][:]), (cells, genes))
        matrix.check_format()
        fields = (
            ("genes", "gene_names") if "genes" in group else ("features/id", "features/name", "features/feature_type")
        )
        features = zip(*(group[name].asstr()[:] for name in fields), strict=True)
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
    _require_different_cells(files, parts)
    names = sample_names([re.sub(r"[._-]?matrix\.mtx(\.gz)?$", "", str(file.absolute())) for file in files])
    cells = [
        pd.DataFrame({"sample": name}, f"{name}_" + part.cells.index) for name, part in zip(names, parts, strict=True)
    ]
    return Cells(sparse.vstack([part.matrix for part in parts], "csr"), pd.concat(cells), parts[0].genes)


def _require_different_cells(files: list[Path], parts: list[Cells]) -> None:
    """Whatever their folders are called, matrices of one run have the same fullest cells."""
    seen: dict[frozenset[tuple[str, float]], tuple[Path, int]] = {}
    for file, part in zip(files, parts, strict=True):
        totals = np.ravel(part.matrix.sum(axis=1))
        fullest = np.argsort(-totals, kind="stable")[:_TELLING_CELLS]
        telling = frozenset(zip(part.cells.index[fullest], totals[fullest].tolist(), strict=True))
        first, cells = seen.setdefault(telling, (file, len(totals)))
        if cells != len(totals):
            raise InputError(f"{first} and {file} hold the same cells, filtered differently. Give one for each run.")
        if first != file:
            notify(f"{first} and {file} seem to be copies, and their cells count twice.")
