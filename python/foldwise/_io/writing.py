"""Tables as CSV, TSV, Parquet or xlsx."""

import gzip
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from foldwise._base.optional import optional
from foldwise._base.paths import as_path
from foldwise._core.delimited import format_rows
from foldwise._io.core_columns import core_columns, text_cells
from foldwise._io.destination import require_writable, whole_file
from foldwise._io.labels import FORMULA_LIKE
from foldwise._io.workbook import workbook
from foldwise.errors import InputError

__all__ = ["FORMULA_LIKE", "delimited", "table_format", "whole_file", "write_table", "write_workbook"]

_SEPARATORS = {"": ",", ".csv": ",", ".tsv": "\t", ".txt": "\t", ".tab": "\t", ".rnk": "\t"}
# A table is formatted in about eight parts, within these numbers of cells, so that writing one overlaps the next.
_PARTS, _CELLS_AT_ONCE = 8, (1 << 15, 1 << 19)
_BUFFERS_AT_ONCE = 8


def write_table(table: pd.DataFrame | pd.Series, path: str | os.PathLike[str], *, index_label: str = "gene") -> None:
    """Write a table in the format that its name ends in. The file appears whole or not at all.

    Parameters
    ----------
    table
        Its index becomes the first column.
    path
        Ending in ``.csv``, ``.tsv`` or ``.txt`` (each perhaps with ``.gz``), ``.parquet``, ``.xlsx``, or ``.rnk`` for
        GSEA's list of one score a gene. Use xlsx for spreadsheets: there gene names such as ``MARCH1`` stay text.
        Missing folders are made.
    index_label
        The heading of the first column.

    Returns
    -------
    None

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.write_table(fw.read_counts("examples/counts.csv"), "results/counts.tsv.gz")
    """
    path, kind = as_path(path), table_format(path)
    table = pd.DataFrame(table)
    if kind == ".rnk" and table.shape[1] != 1:
        raise InputError(
            f"Cannot write {path}: a ranked list has one score for each gene, and this table has {table.shape[1]} "
            "columns. End the name in .csv or .tsv."
        )
    text = delimited(table, _SEPARATORS.get(kind, ""), index_label, header=kind != ".rnk")
    with whole_file(path) as file:
        if kind == ".xlsx":
            file.write(workbook({"foldwise": table}, index_label))
        elif kind == ".parquet":
            _write_parquet(table, file, index_label)
        elif path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                _write_behind(packed, text)
        else:
            _write_behind(file, text)


def write_workbook(
    tables: Mapping[Any, pd.DataFrame], path: str | os.PathLike[str], *, index_label: str | None = "gene"
) -> None:
    """Write several tables as the worksheets of one xlsx workbook. Text stays text, even if it looks like a formula.

    Parameters
    ----------
    tables
        The tables by name. A name that Excel would refuse is cut to 31 characters, gets ``_`` for ``[]:*?/\\``, and is
        numbered if it then repeats.
    path
        Ending in ``.xlsx``. Missing folders are made.
    index_label
        The heading of each first column, or None for the name of each table's index.

    Returns
    -------
    None

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.write_workbook({"counts": fw.read_counts("examples/counts.csv")}, "results/study.xlsx")
    """
    if table_format(path) != ".xlsx":
        raise InputError(f"Cannot write a workbook to {path}. End its name in .xlsx.")
    if not tables:
        raise InputError(f"There are no tables to write to {path}.")
    with whole_file(path) as file:
        file.write(workbook({name: pd.DataFrame(table) for name, table in tables.items()}, index_label))


def table_format(path: str | os.PathLike[str]) -> str:
    """The ending that decides a table's format, if it can be written. Ask before long work."""
    name = as_path(path).name.lower()
    kind = Path(name.removesuffix(".gz")).suffix
    if name.endswith(".parquet"):
        optional("pyarrow.parquet", "parquet", f"Writing {path}")
    elif kind not in _SEPARATORS and not name.endswith(".xlsx"):
        raise InputError(f"Cannot tell the format of {path}. End its name in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    require_writable(path)
    return kind


def delimited(
    table: pd.DataFrame, separator: str = ",", index_label: str = "gene", *, header: bool = True
) -> Iterator[Any]:
    """The table as UTF-8 text, a buffer at a time. Missing values are empty."""
    if header:
        yield (separator.join(_protected([index_label, *map(str, table.columns)], separator)) + "\n").encode()
    columns = [_protected(column, separator) if isinstance(column, list) else column for column in core_columns(table)]
    step = max(1, int(np.clip(table.size // _PARTS, *_CELLS_AT_ONCE)) // (table.shape[1] + 1))
    for start in range(0, len(table), step):
        yield from (piece.data for piece in format_rows([cells[start : start + step] for cells in columns], separator))


def _write_behind(file: IO[bytes] | gzip.GzipFile, text: Iterator[Any]) -> None:
    """Write each batch of buffers on another thread, while the next is formatted."""
    with ThreadPoolExecutor(1) as writer:
        written = writer.submit(file.writelines, ())
        while batch := list(islice(text, _BUFFERS_AT_ONCE)):
            written.result()
            written = writer.submit(file.writelines, batch)
        written.result()


def _protected(cells: list[str], separator: str) -> list[str]:
    """Cells that a spreadsheet would run get an apostrophe, and those with special characters get quotes."""
    joined = "\0".join(["", *cells])
    if any(start in joined and f"\0{start}" in joined for start in "=+-@ \t\r\n"):
        cells = [f"'{cell}" if FORMULA_LIKE.match(cell) else cell for cell in cells]
    special = f'{separator}"\r\n'
    if any(mark in joined for mark in special):
        cells = [_quoted(cell) if any(mark in cell for mark in special) else cell for cell in cells]
    return cells


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _write_parquet(table: pd.DataFrame, file: IO[bytes], index_label: str) -> None:
    # A column of Python objects may mix types, which Parquet cannot.
    mixed = {name: "string" for name, dtype in table.dtypes.items() if dtype == np.dtype(object)}
    table = table.astype(mixed).rename(columns=str).set_axis(pd.Index(text_cells(table.index), name=index_label))
    table.to_parquet(file)
