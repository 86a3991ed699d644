"""Sample sheets."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.paths import as_path
from foldwise._io.headings import names_samples
from foldwise._io.labels import key
from foldwise._io.names import Names
from foldwise._io.reading.columns import typed
from foldwise._io.reading.files import container, open_text
from foldwise._io.reading.frames import as_frame, read_parquet
from foldwise._io.reading.geo import is_series_matrix, series_samples
from foldwise._io.reading.header import find_text_header
from foldwise._io.reading.text import Text
from foldwise._io.reading.workbook import Worksheet
from foldwise.errors import InputError, listing, repeats


def read_samples(
    path: str | PathLike[str], *, sample_column: str | None = None, worksheet: str | None = None
) -> pd.DataFrame:
    """Read a sample sheet: a row for each sample, and a column for each thing known about it.

    Parameters
    ----------
    path
        Delimited text (compressed or not), an xlsx workbook, Parquet, or a GEO series matrix.
    sample_column
        The column that names the samples. By default one called ``sample``, ``sample_id`` or ``sample_name`` whose
        names are all different, or else the first.
    worksheet
        The worksheet of a workbook, if it has several.

    Returns
    -------
    A table indexed by sample. Names stay text as typed. A column of numbers becomes numeric, unless they are ids such
    as ``007``. Empty cells and ``n/a`` are missing, and so are ``NA`` and the like among numbers.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.read_samples("examples/samples.csv")["group"].unique().tolist()
    ['control', 'treated']
    """
    path = as_path(path, "the sample sheet")
    if container(path) == "parquet":
        return _indexed(read_parquet(path), sample_column, path)
    option = 'worksheet="{0}" of read_samples (--sample-worksheet "{0}")'
    with open_text(path, Worksheet(worksheet, "sample|meta|design|pheno", option)) as stream:
        text = Text(path, stream)
        if is_series_matrix(text):
            return _indexed(series_samples(text).reset_index(), sample_column or "geo_accession", path)
        sheet = _indexed(_text_cells(text), sample_column, path)
    for name, cells in list(sheet.items()):
        sheet[name] = typed(cells.tolist())
    return sheet


def read_text_table(path: Path, worksheet: str | None = None, likely: str = "") -> pd.DataFrame:
    """A small table's cells as text under its header. In a workbook, `likely` matches the worksheet's name."""
    with open_text(path, Worksheet(worksheet, likely)) as stream:
        return _text_cells(Text(path, stream))


def as_sheet(samples: Any) -> pd.DataFrame:
    """A sample sheet as a DataFrame, from a path, a pandas, Polars or Arrow table, a Series or a dict of columns."""
    if isinstance(samples, str | PathLike):
        return read_samples(samples)
    sheet = pd.DataFrame(samples) if isinstance(samples, pd.Series | dict) else as_frame(samples)
    if sheet is None:
        raise InputError(f"The sample sheet must be a table or a path, not {type(samples).__name__}.")
    return sheet


def _text_cells(text: Text) -> pd.DataFrame:
    rows = text.rows()
    header = find_text_header(text, rows)
    width = max((i + 1 for i, heading in enumerate(header.cells) if heading), default=1)
    body = [row for row in rows if row.line > header.line and not (row.is_comment and row.filled < max(width, 2))]
    if not body:
        raise InputError(f"{text.path} has a header and no samples below it.")
    for row in body:
        if len(row.cells) > len(header.cells) or row.size < width:
            raise InputError(text.wrong_width(row.line, row.size, width))
    columns = zip(*(row.padded(len(header.cells)) for row in body), strict=True)
    named = [(heading, cells) for heading, cells in zip(header.cells, columns, strict=True) if heading or any(cells)]
    table = pd.DataFrame(dict(enumerate(cells for _, cells in named)), dtype=object)
    table.columns = [heading or (f"column {i + 1}" if i else "") for i, (heading, _) in enumerate(named)]
    if key(table.columns[0]) == "sourcename":
        # ArrayExpress's SDRF repeats headings such as Protocol REF, once for each step.
        times = table.columns.to_series().groupby(level=0).cumcount()
        table.columns = [f"{heading} {time + 1}" if time else heading for heading, time in times.items()]
    # R quotes its text and not its NA. Elsewhere NA among words may be a name, such as North America's.
    from_r = '"NA"' not in "".join(text.lines) and text.is_quoted(body[0])
    return table.mask(table == "NA", "") if from_r else table


def _indexed(sheet: pd.DataFrame, column: str | None, path: Path) -> pd.DataFrame:
    if repeated := repeats(sheet.columns):
        raise InputError(f"{path} has more than one column {repeated}.")
    if column is not None:
        if (place := Names(sheet.columns).find([column])[0]) < 0:
            raise InputError(f"{path} has no column {column!r}, only {listing(sheet.columns)}.")
        column = sheet.columns[place]
    if column is None and not isinstance(sheet.index, pd.RangeIndex):
        return sheet
    if column is None:
        called = (name for name in sheet if names_samples(name) and sheet[name].is_unique)
        column = next(called, sheet.columns[0])
    names = sheet[column].fillna("").astype(str)
    if (names == "").any():
        raise InputError(f"{path}: sample number {np.argmax(names == '') + 1} has no name in column {column!r}.")
    # A first column without a heading is R's or pandas' row numbers, if another one names the samples.
    return sheet.drop(columns=[column, ""], errors="ignore").set_axis(pd.Index(names.tolist(), name=column or None))
