"""Values that may or may not have names, and results in the same form."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Matrix
from foldwise._io.reading import as_experiment
from foldwise._io.values import check_values, numeric_matrix
from foldwise._study.study import checked_factors, checked_lengths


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
        self.experiment = None if in_memory else as_experiment(counts)
        super().__init__(counts if self.experiment is None else self.experiment.counts, "counts")
        self.totals, self.fractional = check_values(self.values, self.genes, self.samples, "counts")

    @cached_property
    def lengths(self) -> Floats | None:
        """The experiment's effective lengths, genes x samples."""
        given = None if self.experiment is None else self.experiment.lengths
        return None if given is None else checked_lengths(given, self.genes, self.samples)

    def factors(self, given: Any) -> Floats:
        """What ``factors=`` says to divide the counts by: for each sample, or genes x samples."""
        return checked_factors(given, self.genes, self.samples, self.totals)
