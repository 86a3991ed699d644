"""The samples' values on a log scale, as the figures see them: from an analysis, or from any matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from foldwise._analysis.fit import Fit
from foldwise._analysis.result import Result
from foldwise._base.arrays import Floats, Positions
from foldwise._design import Design
from foldwise._io.experiment import Experiment
from foldwise._io.matching import match_samples, sheet_of
from foldwise._io.values import numeric_matrix
from foldwise._kernels.size_factors import scale_to_geometric_mean_one
from foldwise._methylation.paired import MethylationStudy
from foldwise._qc.groups import Groups, sheet_as_read
from foldwise._study.libraries import Prepared
from foldwise._study.study import Study
from foldwise.errors import InputError, listing, notify

Analysis = Result | Fit
Columns = str | Sequence[str] | None

TOP_GENES = 500
# Added before taking logs, so that the noise of small counts does not dominate.
_PRIOR_COUNT = 2
_MIN_MEAN_COUNT = 10
_MAX_CROSSED = 12
_MAX_LOG2 = 100
_UNITS = {"counts": "Normalised count", "linear": "Value", "log2": "log2 value"}


@dataclass(frozen=True, eq=False)
class Expression:
    values: Floats
    """All genes x samples, as the method normalised them or as they were given."""
    genes: pd.Index
    sheet: pd.DataFrame
    expressed: Positions
    """The genes that say which samples are alike."""
    prior: float | None = None
    """What to add before taking logs. None for values that are drawn as they are."""
    study: Study | None = None
    subject: tuple[str, ...] = ()
    """The columns of the sheet that the analysis is about."""

    @classmethod
    def of(cls, data: Any, samples: Any = None) -> "Expression":
        """From a result, a fit or an exploration; or from a matrix of genes x samples, and perhaps its sheet."""
        if isinstance(data, Analysis):
            require_analysis(data)
            found: Expression = cls.normalised(data.prepared, subject_of(data))
        elif isinstance(own := getattr(data, "expression", data), Expression):
            found = own
        else:
            return cls._given(data, samples)
        if samples is not None:
            raise InputError("samples= goes with a matrix. An analysis has its own sample sheet.")
        return found

    @classmethod
    def normalised(cls, prepared: Prepared, subject: tuple[str, ...] = ()) -> Self:
        """The tested genes count as expressed, less those with few reads if that leaves enough."""
        study, kept = prepared.study, np.flatnonzero(prepared.kept)
        try:
            values = prepared.normalized()
        except InputError:  # A user's own function does not say how it normalises.
            values = study.values.dense() / scale_to_geometric_mean_one(study.totals)
        prior: float | None = None
        if study.scale == "counts":
            ample = kept[prepared.mean[kept] >= _MIN_MEAN_COUNT]
            kept, prior = ample if len(ample) >= TOP_GENES else kept, _PRIOR_COUNT
        elif study.scale == "linear":
            # Normalised values have no unit of one read, so a low mean stands in for it.
            prior = float(np.quantile(prepared.mean[kept], 0.1))
        return cls(values, study.genes, sheet_as_read(study.design), kept, prior, study, subject)

    @classmethod
    def _given(cls, matrix: Any, samples: Any) -> Self:
        if not isinstance(matrix, pd.DataFrame) and np.ndim(matrix) != 2:
            raise InputError(f"Expected a result, a fit or a matrix of genes x samples, not {type(matrix).__name__}.")
        table = pd.DataFrame(matrix)
        sheet = pd.DataFrame(index=table.columns)
        if samples is not None:
            sheet = sheet_of(Experiment(table), samples)
            table, columns = match_samples(table, sheet)
            table = table.iloc[:, columns]
        values = numeric_matrix(table, "values").dense()
        if len(table) < 1 or len(sheet) < 2:
            raise InputError(f"A figure needs a gene and two samples, and the matrix has shape {values.shape}.")
        if (infinite := np.isinf(values).any(axis=1)).any():
            raise InputError(f"{listing(table.index[infinite])} have infinite values. Add a count before taking logs.")
        if (values > _MAX_LOG2).any() and not (values < 0).any():
            notify(
                "A matrix is drawn as it is, and this one is not on a log scale, so its largest genes will dominate. "
                "For counts, pass fw.explore(counts, samples) or fw.normalize.vst(counts)."
            )
        return cls(values, table.index, sheet, np.arange(len(table)))

    @property
    def samples(self) -> pd.Index:
        return self.sheet.index

    @property
    def annotation(self) -> pd.DataFrame | None:
        return self.study and self.study.annotation

    @property
    def unit(self) -> str:
        return _UNITS[self.study.scale] if self.study else "Value"

    def groups(self, by: Columns = None) -> Groups:
        """By columns of the sheet, or else by the groups that the analysis is about."""
        if by is None and self.study:
            return Groups.compared(self.study.design, self.subject)
        return Groups.of(self.sheet, as_columns(by))

    def logs(self, genes: Positions) -> Floats:
        """Log2 values of these genes. A missing value stays missing."""
        logs = self.values[genes]
        return logs if self.prior is None else np.log2(np.add(logs, self.prior, out=logs), out=logs)

    def complete_logs(self, genes: Positions) -> Floats:
        """As `logs`, less each gene's mean, which also stands in for its missing values."""
        logs = self.logs(genes)
        known = ~np.isnan(logs)
        logs -= logs.sum(axis=1, where=known, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
        logs[~known] = 0
        return logs

    @cached_property
    def centred(self) -> Floats:
        """`complete_logs` of the `expressed` genes."""
        return self.complete_logs(self.expressed)


def as_columns(columns: Columns) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns or ())


def subject_of(analysis: Analysis) -> tuple[str, ...]:
    """The columns that a result compares and where, or else a fit's variable."""
    design = analysis.prepared.study.design
    return analysis.hypothesis.contrast.about(design) if isinstance(analysis, Result) else design.variable


def related_columns(design: Design, subject: Sequence[str]) -> list[str]:
    """These columns, and those that the design crosses with them, unless they have many groups, as donors do."""
    crossed = (name for term in design.terms if set(term.columns) & set(subject) for name in term.columns)
    few = (name for name in crossed if name not in design.factors or len(design.factors[name].levels) <= _MAX_CROSSED)
    return list(dict.fromkeys([*subject, *few]))


def is_expression(analysis: Analysis) -> bool:
    return not isinstance(analysis.prepared.study, MethylationStudy)


def require_analysis(given: object) -> None:
    if not isinstance(given, Analysis):
        raise InputError(f"Expected the result of compare, or a fit, not {type(given).__name__}.")
    if not is_expression(given):
        raise InputError("This needs an analysis of expression, not of methylation.")


def by_variance(centred: Floats) -> Positions:
    """The rows from the largest sum of squares down."""
    return np.argsort(-np.einsum("gs,gs->g", centred, centred), kind="stable")


def most_variable(centred: Floats, top: int = TOP_GENES) -> Floats:
    return centred[by_variance(centred)[:top]]


def best_first(table: pd.DataFrame) -> Positions:
    """The positions of a result's rows from the most significant to the untested."""
    strength = -table["statistic"].abs().to_numpy() if "statistic" in table else np.zeros(len(table))
    return np.lexsort([strength, table["pvalue"].to_numpy(), table["padj"].to_numpy()])
