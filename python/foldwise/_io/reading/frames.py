"""Tables that are already parsed: pandas, Polars, Arrow and Parquet."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base import limits
from foldwise._base.optional import optional
from foldwise._io.experiment import Experiment
from foldwise._io.labels import MISSING_NUMBERS
from foldwise._io.reading.files import explained
from foldwise._io.reading.header import holds_counts, id_column, names_annotation, names_ids
from foldwise.errors import InputError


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


def split_frame(frame: pd.DataFrame) -> Experiment:
    """Part a table into ids, annotation and counts. One that has only numbers and an index is used as it is."""
    if isinstance(frame.index, pd.RangeIndex) and frame.shape[1] > 1:
        place = id_column(list(map(str, frame.columns)), list(map(str, frame.iloc[:20, 0])))
        ids = frame.iloc[:, place]
        if (isinstance(ids.name, str) and names_ids(ids.name)) or not _holds_numbers(ids):
            frame = frame.iloc[:, np.arange(frame.shape[1]) != place]
            frame = frame.set_axis(pd.Index(ids.astype(str).where(ids.notna()).to_numpy(), name=ids.name))
    if all(dtype.kind in "biuf" for dtype in set(frame.dtypes.to_numpy())):
        return Experiment(frame)
    counted = [not names_annotation(name) and _holds_numbers(column) for name, column in frame.items()]
    if not any(counted):
        raise InputError("The table of counts has no column of numbers.")
    described = frame.loc[:, [not flag for flag in counted]]
    return Experiment(frame.loc[:, counted].apply(_numbers), annotation=described if described.shape[1] else None)


def _holds_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf" or holds_counts([str(cell).strip() for cell in column.iloc[:100].dropna()])


def _numbers(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biuf":
        return column
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    for gene, cell in column[numbers.isna().to_numpy() & column.notna().to_numpy()].items():
        if str(cell).strip().upper() not in MISSING_NUMBERS:
            raise InputError(f"{cell!r} in row {gene!r} and column {column.name!r} of the counts is not a number.")
    return numbers
