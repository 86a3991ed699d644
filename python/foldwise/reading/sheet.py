"""Sample sheets."""

import re
from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.errors import InputError, listing, notify
from foldwise.reading.files import container, open_text
from foldwise.reading.frames import as_frame, read_parquet
from foldwise.reading.header import MISSING
from foldwise.reading.text import Row, Text, key, usual_width

_SAMPLE = re.compile(r"samples?(id|name)?s?")
# No leading zeros, and no bare exponent: 007 and the well 1E3 are ids.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"[-+]?(((0|[1-9][0-9]*)?\.[0-9]+)([eE][-+]?[0-9]+)?|[1-9][eE][-+][0-9]+)")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


def read_samples(
    path: str | PathLike[str], *, sample_column: str | None = None, worksheet: str | None = None
) -> pd.DataFrame:
    """Read a sample sheet: a row for each sample, and a column for each thing known about it.

    Parameters
    ----------
    path
        Delimited text (compressed or not), an xlsx workbook or Parquet.
    sample_column
        The column that names the samples. By default one called ``sample``, ``sample_id`` or ``sample_name`` whose
        names are all different, or else the first.
    worksheet
        The worksheet of a workbook, if it has several.

    Returns
    -------
    A table indexed by sample. Names stay text as typed. A column of numbers becomes numeric, unless they are ids such
    as ``007``. Empty cells are missing.
    """
    if not isinstance(path, str | PathLike):
        raise InputError(f"Give the path of the sample sheet, not {type(path).__name__}.")
    path = Path(path).expanduser()
    if container(path) == "parquet":
        return _indexed(read_parquet(path), sample_column, path)
    with open_text(path, worksheet, "sample|meta|design|pheno") as stream:
        text = Text(path, stream)
        headings, rows = _headings_and_rows(text)
    columns = zip(*(row.cells + [""] * (len(headings) - len(row.cells)) for row in rows), strict=True)
    named = [(heading, cells) for heading, cells in zip(headings, columns, strict=True) if heading or any(cells)]
    sheet = pd.DataFrame(dict(enumerate(cells for _, cells in named)), dtype=object)
    sheet.columns = [heading or (f"column {i + 1}" if i else "") for i, (heading, _) in enumerate(named)]
    sheet = _indexed(sheet, sample_column, path)
    # R quotes its text and not its NA. Elsewhere NA among words may be a name, such as North America's.
    whole = "".join(text.lines)
    from_r = '"NA"' not in whole and text.lines[rows[0].line - 1 if rows[0].line <= len(text.lines) else -1][:1] == '"'
    for name, cells in list(sheet.items()):
        sheet[name] = typed(["" if from_r and cell == "NA" else cell for cell in cells])
        if sheet[name].dtype.kind == "O" and (words := _words_among_numbers(sheet[name].dropna().unique())):
            notify(f"Column {name!r} of {path} is read as groups, not numbers, since it has {listing(words)}.")
        elif "NA" in sheet[name].tolist():
            notify(f"Column {name!r} of {path} has 'NA', which is read as a name. Leave a cell empty if it is unknown.")
    return sheet


def as_sheet(samples: Any) -> pd.DataFrame:
    """A sample sheet as a DataFrame, from a path, a pandas, Polars or Arrow table, a Series or a dict of columns."""
    if isinstance(samples, str | PathLike):
        return read_samples(samples)
    sheet = pd.DataFrame(samples) if isinstance(samples, pd.Series | dict) else as_frame(samples)
    if sheet is None:
        raise InputError(f"The sample sheet must be a table or a path, not {type(samples).__name__}.")
    return sheet


def typed(cells: Sequence[str]) -> NDArray[Any]:
    """A column of text as numbers if that is what all of it is. Empty cells are missing."""
    given = {cell for cell in cells if cell not in MISSING and cell != "NaN"}
    if given and all(map(_INTEGER.fullmatch, given)) and given.issuperset(cells) and not _merges(given):
        return np.array(cells, dtype=object).astype(np.int64)
    # 1,234 may be a fraction or thousands, so it stays text unless another cell settles that.
    commas = any("," in cell and not _THOUSANDS.fullmatch(cell) for cell in given)
    pointed = {cell: cell.replace(",", ".") if commas else cell for cell in given}
    if (
        given
        and all(_INTEGER.fullmatch(cell) or _DECIMAL.fullmatch(cell) for cell in pointed.values())
        and not _merges(pointed.values())
    ):
        return np.array([float(pointed.get(cell, "nan")) for cell in cells])
    return np.array([cell or np.nan for cell in cells], dtype=object)


def _merges(spellings: Collection[str]) -> bool:
    """Whether labels such as 1.1 and 1.10 would become one number. A plain 1 beside 1.0 is only loose typing."""
    distinct = {re.sub(r"\.0*$", "", spelling) for spelling in spellings}
    return len(set(map(float, distinct))) < len(distinct)


def _words_among_numbers(cells: Sequence[str]) -> list[str]:
    words = [cell for cell in cells if not re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", cell)]
    return words if 4 * len(words) <= len(cells) else []


def _headings_and_rows(text: Text) -> tuple[list[str], list[Row]]:
    rows = text.rows()
    width = usual_width(row for row in rows if not row.is_comment)
    wide = [i for i, row in enumerate(rows) if len(row.cells) >= width and (row.filled > 1 or not row.cells[0])]
    named = (i for i in wide if any(_SAMPLE.fullmatch(key(cell)) for cell in rows[i].cells) and rows[i].filled >= width)
    start = next(named, next((i for i in wide if not rows[i].is_comment and 2 * rows[i].filled >= width), 0))
    headings = [rows[start].cells[0].lstrip("# "), *rows[start].cells[1:]]
    if (
        start
        and rows[start - 1].size == width - 1
        and _is_like_those_below(rows[start:], quoted=text.lines[0][0] == '"')
    ):
        # R leaves out the heading of its row names.
        start -= 1
        headings = ["", *rows[start].cells]
    elif start and rows[start - 1].is_comment and start - 1 in wide and _is_like_those_below(rows[start:]):
        start -= 1
        headings = [rows[start].cells[0].lstrip("# "), *rows[start].cells[1:]]
    elif _is_like_those_below(rows[start:]) and not any(_SAMPLE.fullmatch(key(cell)) for cell in headings):
        raise InputError(f"{text.path} has no header: line {rows[start].line} is a sample. Add the columns' names.")
    body = [row for row in rows[start + 1 :] if not (row.is_comment and row.filled < max(width, 2))]
    if not body:
        raise InputError(f"{text.path} has a header and no samples below it.")
    for row in body:
        if len(row.cells) > max(len(headings), rows[start].size) or row.size < len(headings):
            cause = "The file is cut off, or the line is a note that needs # before it"
            if row.size > len(headings):
                cause = f"A heading is missing, or a cell holds {text.separator!r} without quotes around it"
            raise InputError(
                f"{text.path}, line {row.line} has {row.size} cells where the header has {len(headings)}. {cause}."
            )
    return headings + [""] * (max(len(row.cells) for row in body) - len(headings)), body


def _is_like_those_below(rows: list[Row], *, quoted: bool = False) -> bool:
    """Whether the first row is a sample: its values recur in their columns, or are numbers above numbers."""
    first, *below = rows[:200]
    # A heading may recur below it, as "treatment" does, but that of the names has no digit.
    if not any(map(str.isdigit, first.cells[0])) and not quoted:
        return False
    alike = [
        any(row.cells[i : i + 1] == [cell] for row in below) or cell.replace(".", "", 1).isdigit()
        for i, cell in enumerate(first.cells)
        if i and cell
    ]
    return 2 * sum(alike) >= max(len(alike), 1)


def _indexed(sheet: pd.DataFrame, column: str | None, path: Path) -> pd.DataFrame:
    if sheet.columns.has_duplicates:
        raise InputError(f"{path} has more than one column {listing(sheet.columns[sheet.columns.duplicated()])}.")
    if column is not None and column not in sheet:
        raise InputError(f"{path} has no column {column!r}, only {listing(sheet.columns)}.")
    if column is None and not isinstance(sheet.index, pd.RangeIndex):
        return sheet
    if column is None:
        called = (name for name in sheet if _SAMPLE.fullmatch(key(name)) and sheet[name].is_unique)
        column = next(called, sheet.columns[0])
    names = sheet[column].fillna("").astype(str)
    if (names == "").any():
        raise InputError(f"{path}: sample number {np.argmax(names == '') + 1} has no name in column {column!r}.")
    # A first column without a heading is R's or pandas' row numbers, if another one names the samples.
    return sheet.drop(columns=[column, ""], errors="ignore").set_axis(pd.Index(names.tolist(), name=column or None))
