"""The table that a report's reader can search and sort."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise._report.html import cell, templates

_ROWS_AT_ONCE = 1000


@dataclass(frozen=True, eq=False)
class Listing:
    """A table with its best rows first, of which the first `calls` are significant. Its index is the first column."""

    title: str
    table: pd.DataFrame
    explanation: str
    calls: int | None = None

    @property
    def columns(self) -> list[tuple[str, bool]]:
        """Each heading, and whether it heads numbers."""
        own = [(cell(str(name)), dtype.kind in "iuf") for name, dtype in self.table.dtypes.items()]
        return [(cell(str(self.table.index.name)), False), *own]

    def rows(self, most_bytes: int) -> list[Any]:
        """As many rows as fit in so much JSON."""
        rows: list[Any] = []
        for start in range(0, len(self.table), _ROWS_AT_ONCE):
            part = self.table.iloc[start : start + _ROWS_AT_ONCE]
            more = list(zip(_texts(part.index), *(_values(column) for _, column in part.items()), strict=True))
            most_bytes -= len(templates().call_filter("tojson", more).encode(errors="replace"))
            if most_bytes < 0:
                break
            rows += more
        return rows


def _texts(values: pd.Index | pd.Series) -> list[str]:
    return [cell(text) for text in values.astype(str).where(values.notna(), "").tolist()]


def _values(column: pd.Series) -> list[Any]:
    if column.dtype.kind not in "iuf":
        return _texts(column)
    return [_short(number) for number in column.to_numpy(float, na_value=np.nan).tolist()]


def _short(number: float) -> float | str | None:
    """With the digits that sorting needs. JSON has no infinity, so that goes as text that JavaScript reads as one."""
    if number != number:
        return None
    if abs(number) == np.inf:
        return "Infinity" if number > 0 else "-Infinity"
    return round(number) if abs(number) >= 1000 or not number else float(f"{number:.4g}")
