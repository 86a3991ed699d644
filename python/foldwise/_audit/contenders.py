"""The methods under test: foldwise's own, or a user's function."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, fields, is_dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from foldwise._analysis.result import Result
from foldwise._base.arrays import Floats
from foldwise._design import Design, Hypothesis
from foldwise._kernels.sums import row_means
from foldwise._methods import MethodLike, as_method
from foldwise._methods.base import GeneStatistics, Method, Model, PerContrast
from foldwise._study.libraries import Prepared
from foldwise._study.study import Study
from foldwise.errors import InputError, listing

Contender: TypeAlias = MethodLike | Callable[[pd.DataFrame, pd.DataFrame], Any]
Contenders: TypeAlias = Contender | Iterable[Contender] | Mapping[str, Contender]
USUAL_METHODS = ("auto", "wilcoxon", "voom", "edger", "deseq2")


@dataclass(frozen=True, eq=False)
class Function(Method[Prepared]):
    """A user's ``function(counts, samples)``, which gives p-values, a table of them, or a `Result`."""

    function: Callable[[pd.DataFrame, pd.DataFrame], Any]
    thread_safe = False
    takes_random_effects = True

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def describe(self, test: str) -> list[str]:
        return [f"Genes were tested by the function {self.name}."]

    def prepare(self, study: Study) -> Prepared:
        if study.design.formula is None:
            raise InputError(f"{self.name} reads its labels from the sample sheet, so give a formula, not a matrix.")
        kept = np.ones(len(study.genes), dtype=bool) if study.keep is None else study.keep
        return Prepared(study, kept, row_means(study.values), {})

    def fit(self, prepared: Prepared, design: Design) -> Model:
        study = prepared.study
        whole = study.scale == "counts" and not study.fractional
        # Copies, since the function may write to them.
        values = study.values.take(prepared.kept).dense().astype(np.int64 if whole else float)
        counts = pd.DataFrame(values, study.genes[prepared.kept], study.samples)
        outcome = self._outcome(self.function(counts, design.sheet.copy()), study.genes[prepared.kept])
        return PerContrast(partial(_whatever_is_asked, outcome))

    def _outcome(self, answer: Any, genes: pd.Index) -> GeneStatistics:
        table = answer.table if isinstance(answer, Result) else answer
        if not isinstance(table, pd.DataFrame | pd.Series):
            if np.shape(table) != genes.shape:
                raise InputError(
                    f"{self.name} must give a p-value for each of the {len(genes):,} genes, or a table with a column "
                    f"'pvalue', not {type(answer).__name__} of shape {np.shape(table)}."
                )
            table = pd.Series(table, genes)
        if isinstance(table, pd.Series):
            table = table.to_frame("pvalue")
        if not {"pvalue", "padj"} & set(table.columns):
            raise InputError(f"The table from {self.name} needs a column 'pvalue'. It has {listing(table.columns)}.")
        if isinstance(table.index, pd.RangeIndex) and len(table) == len(genes) and not table.index.isin(genes).all():
            table = table.set_axis(genes)
        if len(strays := table.index[~table.index.isin(genes) | table.index.duplicated()]):
            raise InputError(f"{self.name} must give one row for each gene, by its id, and gave {listing(strays)}.")
        table = table.reindex(genes)
        pvalue, padj, log2fc = (
            table[name].to_numpy(float, na_value=np.nan) if name in table else None
            for name in ("pvalue", "padj", "log2fc")
        )
        if any(values is not None and ((values < 0) | (values > 1)).any() for values in (pvalue, padj)):
            raise InputError(f"{self.name} gave p-values outside 0 to 1.")
        missing = np.full(len(genes), np.nan)
        return GeneStatistics("your function", missing, missing if pvalue is None else pvalue, log2fc, padj=padj)


def _whatever_is_asked(outcome: GeneStatistics, hypothesis: Hypothesis) -> GeneStatistics:
    return outcome


def as_contender(method: Contender) -> MethodLike:
    if callable(method) and not isinstance(method, type):
        return Function(method)
    return as_method(method) or "auto"  # type: ignore[arg-type]


def by_name(methods: Contenders) -> dict[str, MethodLike]:
    """The methods by the names that they get in tables."""
    if isinstance(methods, Mapping):
        named = [(str(name), as_contender(method)) for name, method in methods.items()]
    else:
        several = methods if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods]
        named = [(name_of(method), method) for method in map(as_contender, several)]
    if not named or len(dict(named)) < len(named):
        raise InputError(
            f"methods needs one method or more, with different names, and has {listing(name for name, _ in named)}. "
            "A mapping from names to methods can name them."
        )
    return dict(named)


def are_thread_safe(methods: Iterable[MethodLike]) -> bool:
    return all(isinstance(method, str) or method.thread_safe for method in methods)


def donor_columns(methods: Iterable[MethodLike]) -> list[str]:
    """The columns outside the design by which any of the methods ties samples together."""
    return sorted({column for method in methods if isinstance(method, Method) for column in method.modelled_columns})


def ranking(table: pd.DataFrame) -> Floats:
    """What orders the genes of a result's table."""
    return evidence(table["pvalue"].to_numpy(), table["padj"].to_numpy())


def evidence(pvalue: Floats, padj: Floats) -> Floats:
    """What orders the genes: their p-values or, for a method that has none, its adjusted values."""
    return padj if np.isnan(pvalue).all() else pvalue


def name_of(method: MethodLike) -> str:
    if isinstance(method, str | Function):
        return method if isinstance(method, str) else method.name
    options: tuple[Field[Any], ...] = fields(method) if is_dataclass(method) else ()
    changed = [f"{one.name}={value!r}" for one in options if (value := getattr(method, one.name)) != one.default]
    return type(method).__name__.lower() + (f"({', '.join(changed)})" if changed else "")
