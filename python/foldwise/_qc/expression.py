"""An analysis's values on a log scale and its samples' groups, as the plots and the checks of quality see them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from foldwise._analysis.fit import Fit
from foldwise._analysis.result import Result
from foldwise._base.arrays import Floats, Positions
from foldwise._base.codes import members
from foldwise._io.columns import as_factor, require_columns
from foldwise._kernels.size_factors import scale_to_geometric_mean_one
from foldwise._study.libraries import Prepared
from foldwise._study.study import Study
from foldwise.errors import InputError

Analysis = Result | Fit

TOP_GENES = 500
# Added before taking logs, so that the noise of small counts does not dominate.
_PRIOR_COUNT = 2
_MIN_MEAN_COUNT = 10


@dataclass(frozen=True, eq=False)
class Groups:
    """The samples' groups. With no names of `columns`, they come from the rows of a design matrix, or there is one."""

    columns: tuple[str, ...]
    names: list[str]
    codes: Positions

    @classmethod
    def of(cls, analysis: Analysis, by: str | None = None) -> Self:
        """By a column of the sheet, or else by what the analysis compares."""
        design = analysis.prepared.study.design
        if by is not None:
            require_columns(design.sheet, [by])
            factor = as_factor(design.sheet[by].astype(object).where(design.sheet[by].notna(), "missing"))
            return cls((by,), list(map(str, factor.levels)), factor.codes)
        if design.formula is None and (cells := design.cells()).max() < len(cells) / 2:
            return cls((), [f"group {number + 1}" for number in range(cells.max() + 1)], cells)
        asked = analysis.hypothesis.contrast if isinstance(analysis, Result) else None
        wanted = (*asked.columns, *asked.at) if asked and asked.columns else design.variable
        columns = tuple(column for column in wanted if column in design.factors)
        codes, factors = design.groups(columns), [design.factors[column] for column in columns]
        firsts = np.unique(codes, return_index=True)[1]
        names = [", ".join(str(factor.levels[factor.codes[first]]) for factor in factors) for first in firsts]
        return cls(columns, names if columns else ["all"], codes)

    def members(self) -> list[Positions]:
        return members(self.codes)


@dataclass(frozen=True, eq=False)
class Expression:
    """The values as the method normalised them."""

    prepared: Prepared

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        if not isinstance(analysis, Analysis):
            raise InputError(f"Expected the result of compare, or a fit, not {type(analysis).__name__}.")
        if not is_expression(analysis):
            raise InputError("This needs an analysis of expression, not of methylation.")
        return cls(analysis.prepared)

    @property
    def study(self) -> Study:
        return self.prepared.study

    @cached_property
    def values(self) -> Floats:
        """All genes x samples."""
        try:
            return self.prepared.normalized()
        except InputError:  # A user's own function does not say how it normalises.
            return self.study.values.dense() / scale_to_geometric_mean_one(self.study.totals)

    def logs(self, genes: Positions) -> Floats:
        """Log2 values of these genes. A missing value stays missing."""
        logs = self.values[genes]
        return logs if self.study.scale == "log2" else np.log2(np.add(logs, self._prior, out=logs), out=logs)

    def complete_logs(self, genes: Positions) -> Floats:
        """As `logs`, less each gene's mean, which also stands in for its missing values."""
        logs = self.logs(genes)
        known = ~np.isnan(logs)
        logs -= logs.sum(axis=1, where=known, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
        logs[~known] = 0
        return logs

    @cached_property
    def expressed(self) -> Positions:
        """The tested genes, less those with few reads if that leaves enough."""
        kept = np.flatnonzero(self.prepared.kept)
        ample = kept[self.prepared.mean[kept] >= _MIN_MEAN_COUNT]
        return ample if self.study.scale == "counts" and len(ample) >= TOP_GENES else kept

    @cached_property
    def centred(self) -> Floats:
        """`complete_logs` of the `expressed` genes."""
        return self.complete_logs(self.expressed)

    @cached_property
    def _prior(self) -> float:
        if self.study.scale == "counts":
            return _PRIOR_COUNT
        # Normalised values have no unit of one read, so a low mean stands in for it.
        return float(np.quantile(self.prepared.mean[self.prepared.kept], 0.1))


def is_expression(analysis: Analysis) -> bool:
    """Methylation has two counts for each sample."""
    return analysis.prepared.study.values.shape[1] == len(analysis.prepared.study.samples)


def most_variable(centred: Floats, top: int = TOP_GENES) -> Floats:
    """The rows with the largest sums of squares."""
    return centred[np.argsort(-np.einsum("gs,gs->g", centred, centred), kind="stable")[:top]]


def best_first(table: pd.DataFrame) -> Positions:
    """The positions of a result's rows from the most significant to the untested."""
    strength = -table["statistic"].abs().to_numpy() if "statistic" in table else np.zeros(len(table))
    return np.lexsort([strength, table["pvalue"].to_numpy(), table["padj"].to_numpy()])
