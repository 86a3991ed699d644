"""Several comparisons together: named contrasts, every pair of groups, or one contrast in each cell type."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol, Self, Unpack

import numpy as np
import pandas as pd

from foldwise._analysis.options import SetOptions
from foldwise._analysis.result import Result
from foldwise._analysis.summary import printed
from foldwise._base.keywords import spelled_out
from foldwise._base.paths import as_path
from foldwise._design import Question
from foldwise._io.writing import table_format, write_table, write_workbook
from foldwise._kernels.adjustment import adjust
from foldwise.errors import InputError, notify, repeats, require_rate

if TYPE_CHECKING:
    from foldwise._sets import SetComparisons


class Answering(Protocol):
    def answer(self, question: Question) -> Result: ...


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(Mapping[Any, Result]):
    """A `Result` for each contrast, pair of groups or cell type. Print it for a summary.

    A comparison of two groups is also found under ``(numerator, denominator)``, in either order.

    Attributes
    ----------
    headings
        What the keys are: ``("contrast",)``, ``("numerator", "denominator")``, or a column's name.
    skipped
        The reason for each key that could not be tested.

    Examples
    --------
    >>> import foldwise as fw
    >>> pairs = fw.compare_pairs("examples/counts.csv", "examples/samples.csv", column="group")
    >>> pairs["control", "treated"].hypothesis.contrast.label
    'group: control vs treated'
    """

    headings: tuple[str, ...]
    results: dict[Any, Result]
    skipped: dict[Any, str]
    fits: dict[Any, Answering]
    adjusted_across: bool = False

    @classmethod
    def of(
        cls,
        headings: tuple[str, ...],
        keys: Iterable[Any],
        pose: Callable[[Any], tuple[Answering, Question]],
        adjust_across: bool,
        *,
        skip: bool = True,
    ) -> Self:
        """Answer the question that each key poses. Those that cannot be answered are skipped, unless none can."""
        results, skipped, fits = {}, {}, {}
        for key in keys:
            try:
                fits[key], question = pose(key)
                results[key] = fits[key].answer(question)
            except InputError as error:
                if not skip:
                    raise InputError(f"{cls.label(key)}: {error}") from error
                skipped[key] = str(error)
        if not results:
            reasons = {reason: f"{cls.label(key)}: {reason}" for key, reason in reversed(skipped.items())}
            raise InputError(" ".join(["None of the comparisons can be made.", *list(reasons.values())[:-4:-1]]))
        for key, reason in skipped.items():
            notify(f"{cls.label(key)} is not tested. {reason}")
        return cls(headings, _adjusted_together(results) if adjust_across else results, skipped, fits, adjust_across)

    @staticmethod
    def label(key: Any) -> str:
        """A key as text."""
        return " vs ".join(map(str, key)) if isinstance(key, tuple) else str(key)

    def __getitem__(self, key: Any) -> Result:
        if key in self.results:
            return self.results[key]
        if key in self.skipped:
            raise KeyError(f"{self.label(key)} is not tested. {self.skipped[key]}")
        found = [own for own, result in self.results.items() if (pair := _pair(result)) and key in (pair, pair[::-1])]
        if len(found) != 1:
            raise KeyError(key)
        result = self.results[found[0]]
        if key == _pair(result):
            return result
        question, column = result.hypothesis.question, result.hypothesis.contrast.columns[0]
        turned = self.fits[found[0]].answer(replace(question, contrast=(column, *key)))
        if not self.adjusted_across:
            return turned
        if question.alternative in ("greater", "less"):
            raise KeyError(f"{self.label(key)} is another one-sided test than those that were adjusted together.")
        return _with_padj(turned, result.table["padj"].to_numpy(), len(self))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The results' tables one below the other, after columns that say which contrast and method each row is of."""
        return self.stacked(lambda key: self[key].table)

    def significant(self, fdr: float = 0.05, *, min_log2fc: float = 0) -> pd.DataFrame:
        """The calls of each comparison, as from `Result.significant`, one below the other."""
        return self.stacked(lambda key: self[key].significant(fdr, min_log2fc=min_log2fc))

    def calls(self, fdr: float = 0.05) -> pd.DataFrame:
        """Genes x comparisons: 1 if called up, -1 if down, and else 0, as limma's ``decideTests``.

        A call without a fold change, by a test of several coefficients, is 1.
        """
        require_rate("fdr", fdr, or_one=True)
        tables = {self.label(key): result.table for key, result in self.items()}
        signs = {name: (table["padj"] < fdr) * np.where(table["log2fc"] < 0, -1, 1) for name, table in tables.items()}
        return pd.DataFrame(signs)

    def tally(self, fdr: float = 0.05) -> pd.DataFrame:
        """A row for each comparison: what it is, the genes ``tested``, its ``calls``, ``up`` and ``down``."""
        require_rate("fdr", fdr, or_one=True)
        rows = {}
        for key, result in self.items():
            padj = result.table["padj"]
            changes = result.table["log2fc"][padj < fdr]
            rows[self.label(key)] = {
                "contrast": result.hypothesis.contrast.label,
                "design": result.design.formula,
                "method": result.method.name,
                "tested": padj.count(),
                "fdr": fdr,
                "calls": len(changes),
                "up": (changes > 0).sum(),
                "down": (changes < 0).sum(),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("comparison")

    def ranked(self, by: str | None = None) -> dict[Any, pd.Series]:
        """Each comparison's genes from most up to most down; see `Result.ranked`."""
        return {key: result.ranked(by) for key, result in self.items()}

    @spelled_out
    def test_sets(self, sets: Any, **options: Unpack[SetOptions]) -> "SetComparisons":
        """Find the gene sets that stand out in each comparison.

        Parameters
        ----------
        sets
            What `read_gene_sets` gives or takes.

        Returns
        -------
        SetComparisons
            What `Result.test_sets` gives, by the same keys.
        """
        from foldwise._sets import test_sets_of_each

        return test_sets_of_each(self, sets, **options)

    def write(self, path: str | PathLike[str], *, fdr: float = 0.05) -> None:
        """Write the results, by the name's ending.

        Parameters
        ----------
        path
            An ``.xlsx`` workbook gets a sheet for each comparison, and then their `tally`. ``.rnk`` is
            `write_ranked`. Any other format gets `table`.
        fdr
            The rate at which the tally counts calls.
        """
        ending = table_format(path)
        if ending == ".xlsx":
            sheets = {self.label(key): self._labelled(key, result.table) for key, result in self.items()}
            write_workbook(sheets | {"All comparisons": self.tally(fdr)}, path)
        elif ending == ".rnk":
            self.write_ranked(path)
        else:
            write_table(self.table, path)

    def write_ranked(self, path: str | PathLike[str], *, by: str | None = None) -> None:
        """Write `ranked`, a file for each comparison: ``genes.rnk`` becomes ``genes.NAME.rnk``."""
        path, names = as_path(path), [re.sub(r"[^\w+-]+", "_", self.label(key)) for key in self]
        if alike := repeats(map(str.casefold, names)):
            raise InputError(f"Several comparisons would be written to the file of {alike}. Name them apart.")
        for name, scores in zip(names, self.ranked(by).values(), strict=True):
            write_table(scores, path.with_suffix(f".{name}{path.suffix}"))

    def report(
        self, path: str | PathLike[str], *, fdr: float = 0.05, title: str | None = None, sets: Any = None
    ) -> None:
        """Write one HTML file with all the comparisons, to switch between; see `Result.report`."""
        from foldwise._report.comparison import write_report

        results = {self.label(key): result for key, result in self.items()}
        write_report(results, path, fdr, title, sets, {self.label(key): why for key, why in self.skipped.items()})

    def summary(self, fdr: float = 0.05) -> str:
        """What all the comparisons share, then what is each one's own, and why any was skipped."""
        facts = {key: result.facts(fdr) for key, result in self.items()}
        shared = [
            line
            for line in next(iter(facts.values()))
            if line[0] != "Calls" and len(self) > 1 and all(line in own for own in facts.values())
        ]
        texts = {key: printed([line for line in own if line not in shared]) for key, own in facts.items()}
        texts |= {key: f"Not tested. {reason}" for key, reason in self.skipped.items()}
        parts = [f"{self.label(key)}\n{textwrap.indent(text, '  ')}" for key, text in texts.items()]
        return "\n\n".join([printed(shared), *parts] if shared else parts)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from foldwise._report.notebook import display

        facts = [(self.label(key), dict(result.facts())["Calls"]) for key, result in self.items()]
        facts += [(self.label(key), f"Not tested. {reason}") for key, reason in self.skipped.items()]
        return display(facts, self.significant().sort_values(["padj", "pvalue"]), "The calls, best first")

    def stacked(self, pick: Callable[[Any], pd.DataFrame]) -> pd.DataFrame:
        """A table for each key, one below the other, after columns that say which is which."""
        return pd.concat([self._labelled(key, pick(key)) for key in self])

    def _labelled(self, key: Any, table: pd.DataFrame) -> pd.DataFrame:
        result = self[key]
        labels = dict(zip(self.headings, key if len(self.headings) > 1 else [key], strict=True))
        for name, text in ("contrast", result.hypothesis.contrast.label), ("method", result.method.name):
            labels.setdefault(name, text)
        labels = {f"{name}_group" if name in table else name: text for name, text in labels.items()}
        return table.assign(**labels)[[*labels, *table]]


def _pair(result: Result) -> tuple[Any, ...]:
    """The numerator and the denominator, or nothing if the result does not compare two levels."""
    contrast = result.hypothesis.contrast
    return tuple(result.design.factors[contrast.columns[0]].levels[code] for code in contrast.levels or ())


def _adjusted_together(results: dict[Any, Result]) -> dict[Any, Result]:
    """As limma's ``decideTests(method="global")``."""
    first = next(iter(results.values()))
    if first.method.own_adjustment:
        raise InputError(f"{first.method.name} estimates its own error rate, so it does not take adjust_across=.")
    pvalues = np.array([each.table["pvalue"].where(each.table["padj"].notna()) for each in results.values()])
    padj = adjust(pvalues.ravel(), first.hypothesis.question.adjust).reshape(pvalues.shape)
    return {
        key: _with_padj(result, own, len(results)) for (key, result), own in zip(results.items(), padj, strict=True)
    }


def _with_padj(result: Result, padj: Any, count: int) -> Result:
    return replace(
        result,
        table=result.table.assign(padj=padj),
        record=(*result.record, f"The p-values of all {count} comparisons were adjusted together."),
        adjustments=(*result.adjustments, ("Across", f"padj holds for all {count} comparisons together")),
    )
