"""Sample sheets."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.paths import as_path
from foldwise._io.labels import key
from foldwise._io.reading.columns import typed
from foldwise._io.reading.files import container, open_text
from foldwise._io.reading.frames import as_frame, read_parquet
from foldwise._io.reading.text import Row, Text, usual_width
from foldwise.errors import InputError, listing, repeats

_SAMPLE = re.compile(r"samples?(id|name)?s?")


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
    path = as_path(path, "the sample sheet")
    if container(path) == "parquet":
        return _indexed(read_parquet(path), sample_column, path)
    sheet = _indexed(read_text_table(path, worksheet, "sample|meta|design|pheno"), sample_column, path)
    for name, cells in list(sheet.items()):
        sheet[name] = typed(cells.tolist())
    return sheet


def read_text_table(path: Path, worksheet: str | None = None, likely: str = "") -> pd.DataFrame:
    """A small table's cells as text under its header. In a workbook, `likely` matches the worksheet's name."""
    with open_text(path, worksheet, likely) as stream:
        text = Text(path, stream)
        headings, rows = _headings_and_rows(text)
    columns = zip(*(row.padded(len(headings)) for row in rows), strict=True)
    named = [(heading, cells) for heading, cells in zip(headings, columns, strict=True) if heading or any(cells)]
    table = pd.DataFrame(dict(enumerate(cells for _, cells in named)), dtype=object)
    table.columns = [heading or (f"column {i + 1}" if i else "") for i, (heading, _) in enumerate(named)]
    # R quotes its text and not its NA. Elsewhere NA among words may be a name, such as North America's.
    from_r = '"NA"' not in "".join(text.lines) and text.is_quoted(rows[0])
    return table.mask(table == "NA", "") if from_r else table


def as_sheet(samples: Any) -> pd.DataFrame:
    """A sample sheet as a DataFrame, from a path, a pandas, Polars or Arrow table, a Series or a dict of columns."""
    if isinstance(samples, str | PathLike):
        return read_samples(samples)
    sheet = pd.DataFrame(samples) if isinstance(samples, pd.Series | dict) else as_frame(samples)
    if sheet is None:
        raise InputError(f"The sample sheet must be a table or a path, not {type(samples).__name__}.")
    return sheet


def _headings_and_rows(text: Text) -> tuple[list[str], list[Row]]:
    rows = text.rows()
    width = usual_width(row for row in rows if not row.is_comment)
    wide = [i for i, row in enumerate(rows) if len(row.cells) >= width and (row.filled > 1 or not row.cells[0])]
    named = (i for i in wide if rows[i].filled >= width and _heads_samples(rows, i))
    start = next(named, next((i for i in wide if not rows[i].is_comment and 2 * rows[i].filled >= width), 0))
    headings, above = rows[start].headings, rows[start - 1] if start else None
    if above and above.size == width - 1 and _is_like_those_below(rows[start:], quoted=text.is_quoted(above)):
        # R leaves out the heading of its row names.
        start, headings = start - 1, ["", *above.cells]
    elif above and above.is_comment and start - 1 in wide and _is_like_those_below(rows[start:]):
        start, headings = start - 1, above.headings
    elif _is_like_those_below(rows[start:]) and not _heads_samples(rows, start):
        raise InputError(f"{text.path} has no header: line {rows[start].line} is a sample. Add the columns' names.")
    elif above and above.filled >= width and not above.is_comment and _is_like_those_below([above, *rows[start + 1 :]]):
        raise InputError(f"{text.path}, line {above.line} is a sample above the header. Move the header to the top.")
    body = [row for row in rows[start + 1 :] if not (row.is_comment and row.filled < max(width, 2))]
    if not body:
        raise InputError(f"{text.path} has a header and no samples below it.")
    for row in body:
        if len(row.cells) > max(len(headings), rows[start].size) or row.size < len(headings):
            raise InputError(text.wrong_width(row.line, row.size, len(headings)))
    return headings + [""] * (max(len(row.cells) for row in body) - len(headings)), body


def _heads_samples(rows: list[Row], place: int) -> bool:
    """Whether a row has a heading such as ``sample``. Beside a sample's name, that word is a value, as ``blank`` is."""
    cells, below = rows[place].cells, rows[place + 1 : place + 200]
    return any(
        i == 0 or not (any(map(str.isdigit, cells[0])) or any(row.cells[i : i + 1] == [cell] for row in below))
        for i, cell in enumerate(cells)
        if _SAMPLE.fullmatch(key(cell))
    )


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
    if repeated := repeats(sheet.columns):
        raise InputError(f"{path} has more than one column {repeated}.")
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
