"""Tables that are already parsed: pandas, Polars, Arrow and Parquet."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base import limits
from foldwise._base.optional import optional
from foldwise._io.experiment import Experiment
from foldwise._io.headings import PLACE, names_ids
from foldwise._io.ids import as_text
from foldwise._io.labels import MISSING_NUMBERS, key
from foldwise._io.reading.files import explained
from foldwise._io.reading.roles import holds_counts, id_columns, place_ids, value_roles
from foldwise.errors import InputError, listing


def as_frame(table: Any) -> pd.DataFrame | None:
    """A pandas, Polars or Arrow table in pandas, and None for anything else."""
    if isinstance(table, pd.DataFrame):
        return table
    library = type(table).__module__.partition(".")[0]
    if library == "pyarrow" and hasattr(table, "schema"):
        return table.to_pandas()
    if library == "polars" and hasattr(table, "collect_schema"):
        # Polars' own to_pandas needs pyarrow.
        return pd.DataFrame({column.name: column.to_numpy() for column in table.lazy().collect()})
    return None


def read_parquet(path: Path) -> pd.DataFrame:
    parquet = optional("pyarrow.parquet", "parquet", f"Reading the Parquet file {path}")
    # pyarrow passes on whatever pandas raises at a damaged description of the table.
    with explained(path, Exception), parquet.ParquetFile(path) as file:
        limits.require_shape((file.metadata.num_rows, file.metadata.num_columns), path)
        return file.read(use_pandas_metadata=True).to_pandas()


def split_frame(frame: pd.DataFrame, sheet: pd.DataFrame | None) -> Experiment:
    """Part a table into ids, annotation and counts. One that has only counts and an index is used as it is."""
    if PLACE["chromosome"].fullmatch(key(frame.index.names[0])):
        frame = frame.reset_index(allow_duplicates=True)
    if isinstance(frame.index, pd.RangeIndex) and frame.shape[1] > 1:
        frame = _indexed(frame)
    numeric = [dtype.kind in "biuf" for dtype in frame.dtypes.tolist()]
    cells = [() if typed else _first_cells(frame.iloc[:, i]) for i, typed in enumerate(numeric)]
    roles = value_roles(frame.columns.tolist(), cells, sheet)
    # A table of lengths has nothing else to read.
    if all(numeric) and ("t" not in roles or "n" not in roles):
        return Experiment(frame)
    if "n" not in roles:
        raise InputError(f"The table of counts has no column of numbers, only {listing(frame.columns)}.")
    counted = np.array([role != "t" for role in roles])
    counts = frame.loc[:, counted].copy(deep=False)
    for place, column in enumerate(np.flatnonzero(counted)):
        if not numeric[column]:
            counts.isetitem(place, _numbers(frame.iloc[:, column], lenient=roles[column] == "l"))
    return Experiment(counts, annotation=None if counted.all() else frame.loc[:, ~counted])


def _indexed(frame: pd.DataFrame) -> pd.DataFrame:
    """By its ids, if any of its columns holds them."""
    top = frame.iloc[:20].to_numpy(object).T
    keys = id_columns(list(map(str, frame.columns)), [list(map(str, cells)) for cells in top])
    if len(keys) > 1:
        return frame.set_axis(pd.Index(place_ids(*(pd.Index(frame.iloc[:, i]) for i in keys)), name="gene"))
    ids = frame.iloc[:, keys[0]]
    if not (isinstance(ids.name, str) and names_ids(ids.name)) and holds_counts(_first_cells(ids)):
        return frame
    index = as_text(ids).where(ids.notna().to_numpy()).rename(ids.name)
    return frame.iloc[:, np.arange(frame.shape[1]) != keys[0]].set_axis(index)


def _first_cells(column: pd.Series) -> list[str]:
    return [] if column.dtype.kind in "biuf" else [str(cell).strip() for cell in column.iloc[:100].dropna()]


def _numbers(column: pd.Series, *, lenient: bool) -> pd.Series:
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    for gene, cell in column[numbers.isna().to_numpy() & column.notna().to_numpy()].items():
        if not lenient and str(cell).strip().upper() not in MISSING_NUMBERS:
            raise InputError(f"{cell!r} in row {gene!r} and column {column.name!r} of the counts is not a number.")
    return numbers
