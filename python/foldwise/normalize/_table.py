"""Values that may or may not have names, and results in the same form."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Matrix
from foldwise._io.reading import as_experiment
from foldwise._io.values import check_values, numeric_matrix


class Table:
    """Genes x samples. Results are labelled if the values were."""

    def __init__(self, values: Any, what: str = "values") -> None:
        self.labelled = isinstance(values, pd.DataFrame)
        self.values = numeric_matrix(values, what) if self.labelled else Matrix.of(values)
        self.genes, self.samples = values.axes if self.labelled else map(pd.RangeIndex, self.values.shape)

    def by_gene(self, values: np.ndarray[Any, Any]) -> Any:
        return pd.Series(values, self.genes) if self.labelled else values

    def by_sample(self, values: np.ndarray[Any, Any], name: str) -> Any:
        return pd.Series(values, self.samples, name=name) if self.labelled else values

    def by_cell(self, values: np.ndarray[Any, Any]) -> Any:
        return pd.DataFrame(values, self.genes, self.samples, copy=False) if self.labelled else values


class CountTable(Table):
    """Checked counts, which may also be an experiment or a path."""

    def __init__(self, counts: Any) -> None:
        in_memory = isinstance(counts, pd.DataFrame | np.ndarray | list)
        super().__init__(counts if in_memory else as_experiment(counts).counts, "counts")
        self.totals, self.fractional = check_values(self.values, self.genes, self.samples, "counts")
