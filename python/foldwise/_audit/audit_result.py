"""The result of an audit."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._analysis.result import Result
from foldwise._analysis.summary import Facts, printed
from foldwise._audit.set_audit import SetAudit, is_excessive
from foldwise._design.shuffles import Shuffles
from foldwise._methods.base import Method
from foldwise.errors import listing

_FOLD_CHANGE_EDGES = [0, 0.5, 1, 2, 4, np.inf]


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What a method calls when the labels are shuffled. Made by `foldwise.audit`; print it for a summary.

    Attributes
    ----------
    result
        The analysis of the real labels.
    fdr
        The rate at which calls were counted.
    calls
        The number of calls in each shuffle.
    genes
        A row for each input gene: ``mean``, ``log2fc``, ``pvalue`` and ``padj`` with the real labels; ``null_rate``,
        the share of shuffles that call it; and ``calibrated_fdr``, the false discovery rate that the shuffles give to
        calling it and every gene with a smaller p-value.
    sets
        With ``sets=``, the same for the gene sets: their ``calls`` in each shuffle, the number ``observed`` with the
        real labels, a ``table`` with each one's ``null_rate``, and a ``verdict``.

    Examples
    --------
    >>> import foldwise as fw
    >>> contrast = ("group", "treated", "control")
    >>> check = fw.audit("examples/counts.csv", "examples/samples.csv", contrast, permutations=20)
    >>> list(check.genes)
    ['mean', 'log2fc', 'pvalue', 'padj', 'null_rate', 'calibrated_fdr']
    """

    result: Result
    fdr: float
    calls: NDArray[np.int64]
    genes: pd.DataFrame
    shuffles: Shuffles
    sets: SetAudit | None = None

    @property
    def method(self) -> Method[Any]:
        """The method object that ran."""
        return self.result.method

    @property
    def observed(self) -> int:
        """The number of calls with the real labels."""
        return int((self.genes["padj"] < self.fdr).sum())

    @property
    def exhaustive(self) -> bool:
        """Whether the design allows so few shuffles that all were run."""
        return self.shuffles.every is not None

    @property
    def share_with_calls(self) -> float:
        """The share of shuffles with any call. If no gene differs, a sound method keeps this to `fdr`."""
        return float(np.mean(self.calls > 0))

    @property
    def share_above_observed(self) -> float:
        """The share of shuffles with more calls than the real labels."""
        return float(np.mean(self.calls > self.observed))

    @property
    def excessive(self) -> bool:
        """Whether more shuffles have calls than `fdr` allows, beyond chance."""
        return is_excessive(self.calls, self.fdr)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Samples x shuffles: the label that each sample had. Worked out again from the seed when first asked for."""
        orders = self.shuffles.orders(range(len(self.calls)))
        labels = pd.DataFrame(self.shuffles.exchange.names()[orders.T], index=self.result.design.sheet.index)
        return labels.rename_axis(columns="shuffle")

    @property
    def by_fold_change(self) -> pd.DataFrame:
        """By the real absolute log2 fold change: the ``genes``, their real ``calls`` and mean ``null_rate``."""
        genes = self.genes.dropna(subset=["log2fc", "null_rate"])
        bands = pd.cut(genes["log2fc"].abs(), _FOLD_CHANGE_EDGES, right=False).rename("abs_log2fc")
        grouped = genes.assign(called=genes["padj"] < self.fdr).groupby(bands, observed=True)
        return grouped.agg(genes=("called", "size"), calls=("called", "sum"), null_rate=("null_rate", "mean"))

    @property
    def fold_change_correlation(self) -> float:
        """Spearman's correlation of `null_rate` with the real absolute fold change; NaN if either never varies."""
        pair = self.genes[["log2fc", "null_rate"]].abs()
        return float(pair.corr(method="spearman").iloc[0, 1])

    def significant(self, fdr: float | None = None) -> pd.DataFrame:
        """The genes whose ``calibrated_fdr`` is below `fdr` (by default the audit's), best first."""
        called = self.genes[self.genes["calibrated_fdr"] < (self.fdr if fdr is None else fdr)]
        return called.sort_values(["calibrated_fdr", "pvalue"], kind="stable")

    @property
    def verdict(self) -> str:
        """What the shuffles show, and what they cannot, in plain words."""
        name, count, rate = self.method.name, len(self.calls), f"{100 * self.fdr:g}%"
        found = f"{name} made calls in {np.count_nonzero(self.calls):,} of {count:,} shuffles"
        if self.excessive:
            as_many = np.mean(self.calls >= self.observed)
            finding = f"{found}, more often than an FDR of {rate} allows"
            if not self.observed:
                finding += ", though it made none with the real labels."
            elif as_many > self.fdr:
                finding += (
                    f", and {as_many:.0%} of shuffles gave at least the {self.observed:,} of the real labels: do not "
                    "trust these calls."
                )
            else:
                finding += (
                    f". The real labels gave {self.observed:,} calls against a mean of {self.calls.mean():,.1f}, so "
                    f"the groups do seem to differ; {self._calibration}."
                )
            if self.observed and (self.exhaustive or as_many <= self.fdr):
                finding += (
                    " Shuffles that resemble the real labels, as many do with few samples, can find real effects."
                )
        elif count * self.fdr < 1:
            finding = f"{found}, but so few shuffles cannot show whether it holds an FDR of {rate}."
        else:
            finding = f"{found}, which gives no sign that it exceeds an FDR of {rate} on these data."
        if self.exhaustive and count * self.fdr < 1:
            finding += (
                " For groups this small, fw.stability (foldwise stability) shows whether the calls rest on a sample."
            )
        return f"{finding} Shuffles cannot reveal a batch or a donor that the design leaves out."

    def report(self, path: str | PathLike[str], *, title: str | None = None) -> None:
        """Write one HTML file that works offline: the verdict, the samples' quality, plots, the genes and methods."""
        from foldwise._report.checks import audit_page

        audit_page(self, title).write(path)

    def summary(self) -> str:
        """The shuffles, their calls against the real ones, and the verdict."""
        return printed(self.facts())

    def facts(self) -> Facts:
        """The lines of `summary`, each as a title and a text."""
        held, bands = self.shuffles.exchange.held, self.by_fold_change["null_rate"]
        how = "within" if self.shuffles.exchange.leaders is None else "respecting"
        lines = [
            ("Contrast", self.result.hypothesis.contrast.label),
            ("Method", f"{self.method.name}, {self.result.test}"),
            (
                "Shuffles",
                f"{len(self.calls):,}"
                + (f" {how} {listing(held)}" if held else "")
                + (", which is all that there are" if self.exhaustive else ""),
            ),
            ("Real", f"{self.observed:,} calls at {100 * self.fdr:g}%; {self._calibration}"),
            (
                "Shuffled",
                f"median {np.median(self.calls):,g} calls, mean {self.calls.mean():,.1f}, most {self.calls.max():,}; "
                f"more than the real labels in {self.share_above_observed:.0%}",
            ),
        ]
        if bands.any():
            rates = ", ".join(f"{rate:.2%} from {band.left:g}" for band, rate in bands.items())
            lines.append(("By size", f"a gene's rate of false calls by its real |log2fc|: {rates}"))
        if self.sets is not None:
            lines.append(("Sets", self.sets.verdict))
        return [*lines, ("Verdict", self.verdict), *(("Check", hint) for hint in self.result.hints)]

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from foldwise._report.notebook import display

        return display(self.facts(), self.significant(), "The calls by calibrated FDR, best first")

    @property
    def _calibration(self) -> str:
        if self.exhaustive and (len(self.calls) + 1) * self.fdr <= 1:
            return "there are too few shuffles to calibrate that rate"
        return f"the calibrated FDR keeps {len(self.significant()):,}"
