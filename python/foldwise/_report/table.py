"""The table that a report's reader can search, sort and download."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Positions
from foldwise._qc.expression import best_first
from foldwise._report.packing import Store

MAX_ROWS = 200_000
_PREVIEW_ROWS = 25


@dataclass(frozen=True, eq=False)
class Listing:
    """A table whose index is its first column."""

    title: str
    table: pd.DataFrame
    explanation: str
    fdr: float | None = None
    """For a table of genes, which is shown best first: those with ``padj`` below this are the calls."""
    digits: int = 6

    @cached_property
    def order(self) -> Positions:
        return np.arange(len(self.table)) if self.fdr is None else best_first(self.table)

    @property
    def preview(self) -> pd.DataFrame:
        return self.table.iloc[self.order[:_PREVIEW_ROWS]]

    @property
    def shown(self) -> int:
        return min(len(self.table), MAX_ROWS)

    def packed(self, store: Store) -> dict[str, Any]:
        """The rows keep the input's order, so that columns which contrasts share are stored once."""
        table = self.table if self.shown == len(self.table) else self.table.iloc[np.sort(self.order[: self.shown])]
        columns = [{"name": str(table.index.name)} | store.texts(table.index)]
        columns += [{"name": str(name)} | self._column(column, store) for name, column in table.items()]
        # Rounded values could fall on the other side of the cut.
        called = None if self.fdr is None else store.numbers(table["padj"] < self.fdr, 4)
        return {"columns": columns, "called": called}

    def _column(self, column: pd.Series, store: Store) -> dict[str, Any]:
        if column.dtype.kind not in "iuf":
            return store.texts(column)
        values = column.to_numpy(float, na_value=np.nan)
        # Ids and positions must keep every digit.
        whole = np.array_equal(values, np.round(values), equal_nan=True)
        return store.numbers(values, None if whole else self.digits)
