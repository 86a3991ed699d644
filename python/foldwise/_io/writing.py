"""Tables as CSV, TSV, Parquet or xlsx. A file appears whole or not at all."""

import gzip
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from foldwise._base.optional import optional
from foldwise._base.paths import as_path
from foldwise._core.delimited import format_rows
from foldwise._core.workbook import format_workbook
from foldwise.errors import InputError

_SEPARATORS = {"": ",", ".csv": ",", ".tsv": "\t", ".txt": "\t", ".tab": "\t", ".rnk": "\t"}
_CELLS_AT_ONCE = 1 << 22
_WORKSHEET_ROWS, _WORKSHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
# A spreadsheet would run these as formulas. A lone sign, as for a strand, and a number are harmless.
_FORMULA = re.compile(r"\s*([=@]|[-+](?![\d.]*$))")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_table(table: pd.DataFrame | pd.Series, path: str | os.PathLike[str], *, index_label: str = "gene") -> None:
    """Write a table in the format that its name ends in. The file appears whole or not at all.

    Parameters
    ----------
    path
        Ending in ``.csv``, ``.tsv`` or ``.txt`` (each perhaps with ``.gz``), ``.parquet``, ``.xlsx``, or ``.rnk`` for
        GSEA's list without a header. Use xlsx for spreadsheets: there gene names such as ``MARCH1`` stay text.
    index_label
        The heading of the first column.
    """
    path, kind = as_path(path), table_format(path)
    table = pd.DataFrame(table)
    with whole_file(path) as file:
        if kind == ".xlsx":
            file.write(_workbook(table, index_label))
        elif kind == ".parquet":
            _write_parquet(table, file, index_label)
        elif path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                packed.writelines(delimited(table, _SEPARATORS[kind], index_label, header=kind != ".rnk"))
        else:
            file.writelines(delimited(table, _SEPARATORS[kind], index_label, header=kind != ".rnk"))


def table_format(path: str | os.PathLike[str]) -> str:
    """The ending that decides a table's format, if it can be written. Ask before long work."""
    name = as_path(path).name.lower()
    kind = Path(name.removesuffix(".gz")).suffix
    if name.endswith(".parquet"):
        optional("pyarrow.parquet", "parquet", f"Writing {path}")
    elif kind not in _SEPARATORS and not name.endswith(".xlsx"):
        raise InputError(f"Cannot tell the format of {path}. End its name in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    require_folder(path)
    return kind


def require_folder(path: str | os.PathLike[str]) -> None:
    if not (folder := as_path(path).parent).is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {folder}.")


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once all of it is written."""
    require_folder(path)
    path = as_path(path)
    if path.exists() and not path.is_file():
        # A pipe or a device must be written to, not replaced.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def delimited(
    table: pd.DataFrame, separator: str = ",", index_label: str = "gene", *, header: bool = True
) -> Iterator[bytes]:
    """The table as UTF-8 text, a piece at a time. Missing values are empty."""
    if header:
        yield (separator.join(_protected([index_label, *map(str, table.columns)], separator)) + "\n").encode()
    columns = _columns(table)
    step = max(1, _CELLS_AT_ONCE // (table.shape[1] + 1))
    for start in range(0, len(table), step):
        piece = _piece(columns, slice(start, start + step), lambda cells: _protected(cells, separator))
        yield from format_rows(piece, separator)


def _columns(table: pd.DataFrame) -> list[Any]:
    """Lists of text, and arrays of int64 or float64 that each hold a run of columns, since a cohort has thousands."""
    columns: list[Any] = [_text(table.index)]
    end = 0
    for dtype, run in groupby(table.dtypes):
        start, end = end, end + len(list(run))
        part = table.iloc[:, start:end]
        if dtype.kind == "f":
            # Given a value for the missing, pandas copies.
            values = part.to_numpy() if dtype == np.float64 else part.to_numpy(np.float64, na_value=np.nan)
            columns.append(np.require(values, requirements="A"))
        elif dtype.kind in "iu" and not part.isna().any(axis=None):
            columns.append(np.require(part.to_numpy(np.int64), requirements="A"))
        else:
            columns += [_text(column) for _, column in part.items()]
    return columns


def _piece(columns: list[Any], rows: slice, protect: Callable[[list[str]], list[str]]) -> list[Any]:
    return [protect(column[rows]) if isinstance(column, list) else column[rows] for column in columns]


def _text(values: pd.Series | pd.Index) -> list[str]:
    cells = values.tolist()
    if set(map(type, cells)) <= {str}:
        return cells
    return ["" if pd.isna(cell) is True else str(cell) for cell in cells]


def _protected(cells: list[str], separator: str) -> list[str]:
    joined = "\0".join(["", *cells])
    if any(f"\0{start}" in joined for start in "=+-@ \t\r\n"):
        cells = [f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells]
    special = f'{separator}"\r\n'
    if any(mark in joined for mark in special):
        cells = [_quoted(cell) if any(mark in cell for mark in special) else cell for cell in cells]
    return cells


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _write_parquet(table: pd.DataFrame, file: IO[bytes], index_label: str) -> None:
    # A column of Python objects may mix types, which Parquet cannot.
    mixed = {name: "string" for name, dtype in table.dtypes.items() if dtype == np.dtype(object)}
    table = table.astype(mixed).rename(columns=str).set_axis(pd.Index(_text(table.index), name=index_label))
    table.to_parquet(file)


def _workbook(table: pd.DataFrame, index_label: str) -> bytes:
    if len(table) >= _WORKSHEET_ROWS or table.shape[1] >= _WORKSHEET_COLUMNS:
        raise InputError(
            f"A table of {len(table):,} x {table.shape[1]:,} does not fit a worksheet. Write CSV or Parquet."
        )
    columns = _piece(_columns(table), slice(None), _for_xml)
    return format_workbook(_for_xml([index_label, *map(str, table.columns)]), columns)


def _for_xml(cells: list[str]) -> list[str]:
    if len(longest := max(cells, key=len, default="")) > _CELL_CHARACTERS:
        raise InputError(f"The text {longest[:40]!r}... does not fit a worksheet's cell. Write CSV or Parquet.")
    return [_NOT_IN_XML.sub("\ufffd", cell) for cell in cells]
