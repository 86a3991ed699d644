"""A table's columns as the core's writers take them."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype


def core_columns(table: pd.DataFrame) -> list[Any]:
    """Lists of text, and arrays of int64 or float64 that each hold a run of columns, since a cohort has thousands."""
    columns: list[Any] = [text_cells(table.index)]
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
            columns += [text_cells(column) for _, column in part.items()]
    return columns


def text_cells(values: pd.Series | pd.Index) -> list[str]:
    """Each value as text, and empty if it is missing."""
    cells = values.to_numpy(object)
    if infer_dtype(cells, skipna=False) != "string":
        cells = np.where(pd.isna(cells), "", cells)
    return cells.tolist() if infer_dtype(cells, skipna=False) == "string" else list(map(str, cells))
