"""Counts that may or may not have names, and results in the same form."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise._checks import check_values, numeric_matrix
from foldwise._matrix import Matrix
from foldwise.reading import as_experiment


class CountTable:
    """Checked counts. Results are labelled if the counts were."""

    def __init__(self, counts: Any) -> None:
        if not isinstance(counts, pd.DataFrame | np.ndarray | list):
            counts = as_experiment(counts).counts
        self.labelled = isinstance(counts, pd.DataFrame)
        self.values = numeric_matrix(counts) if self.labelled else Matrix.of(counts)
        self.genes, self.samples = counts.axes if self.labelled else map(pd.RangeIndex, self.values.shape)
        self.totals, self.fractional = check_values(self.values, self.genes, self.samples, "counts")

    def by_gene(self, values: np.ndarray[Any, Any]) -> Any:
        return pd.Series(values, self.genes) if self.labelled else values

    def by_sample(self, values: np.ndarray[Any, Any], name: str) -> Any:
        return pd.Series(values, self.samples, name=name) if self.labelled else values

    def by_cell(self, values: np.ndarray[Any, Any]) -> Any:
        return pd.DataFrame(values, self.genes, self.samples, copy=False) if self.labelled else values
