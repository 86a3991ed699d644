"""The result of a benchmark."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike

import pandas as pd

from foldwise._analysis.fit import Fit
from foldwise._audit.scenarios import SCENARIOS
from foldwise.errors import InputError

_MEASURES = ["fdr", "power", "power_at_fdr", "spoilt"]


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark:
    """Each method's errors on data with a known truth. Made by `foldwise.benchmark`; print it for a summary.

    Attributes
    ----------
    runs
        A row for each ``method``, ``n`` (samples a group), ``target`` and ``replicate``: the ``calls`` at that target;
        ``fdr``, the share of them that is false; ``power``, the share of the true genes among them; and
        ``power_at_fdr``, the power of the longest list of top genes whose actual share of false ones is within the
        target, which compares methods at an equal actual FDR. A replicate is ``spoilt`` if it has ten false calls or
        more, and they are over a fifth of its calls.
    truth
        How the true genes were made: ``"real"`` differences that were kept, or ``"thinning"``.
    scenario
        The kind of study that thinning imitated, if one was asked for.
    true_genes
        The number of true genes in each replicate.
    contrast
        What was compared.
    source
        The data from which the sets were made.

    Examples
    --------
    >>> import foldwise as fw
    >>> inputs = "examples/counts.csv", "examples/samples.csv", ("group", "treated", "control")
    >>> scores = fw.benchmark(*inputs, methods="voom", scenario="one-way", replicates=2, targets=[0.05])
    >>> scores.table[["method", "n", "target"]].to_numpy().tolist()
    [['voom', 6, 0.05]]
    """

    runs: pd.DataFrame
    truth: str
    scenario: str | None
    true_genes: int
    contrast: str
    source: Fit

    @property
    def replicates(self) -> int:
        return int(self.runs["replicate"].nunique())

    @cached_property
    def table(self) -> pd.DataFrame:
        """The means of `runs` over replicates, and their standard errors: ``fdr``, ``fdr_se``, ``power`` and so on."""
        grouped = self.runs.groupby(["method", "n", "target"], sort=False)
        columns = {name + end: (name, how) for name in _MEASURES for end, how in [("", "mean"), ("_se", "sem")]}
        return grouped.agg(**columns, calls=("calls", "mean")).reset_index()

    def summary(self, target: float | None = None) -> str:
        """The actual FDR and the power at one of the targets, by default the largest."""
        targets = self.table["target"]
        target = targets.max() if target is None else target
        rows = self.table[targets == target]
        if rows.empty:
            raise InputError(f"The benchmark has no target {target!r}. It has {targets.unique().tolist()}.")
        shown = rows[["method", "n"]].copy()
        for name, title in zip(
            _MEASURES, ["FDR %", "power %", "power at that actual FDR %", "spoilt studies %"], strict=True
        ):
            shown[title] = [f"{100 * a:.1f} +- {100 * b:.1f}" for a, b in rows[[name, f"{name}_se"]].to_numpy()]
        return (
            f"{self.contrast}. {self.replicates} replicates, in each of which {self._true}.\n"
            f"At a target of {100 * target:g}%, with standard errors:\n{shown.to_string(index=False)}"
        )

    def facts(self) -> list[tuple[str, str]]:
        """What was run, as titles and texts."""
        return [("Contrast", self.contrast), ("Replicates", str(self.replicates)), ("Truth", f"{self._true} in each")]

    def report(self, path: str | PathLike[str], *, title: str | None = None) -> None:
        """Write one HTML file that works offline: the finding, the samples' quality, curves, scores and methods."""
        from foldwise._report.checks import benchmark_page

        benchmark_page(self, title).write(path)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from foldwise._report.notebook import display

        rows = self.table[self.table["target"] == self.table["target"].max()].set_index("method")
        return display(self.facts(), rows, "The scores at the largest target", len(rows))

    @property
    def _true(self) -> str:
        made = "keep their real difference" if self.truth == "real" else "differ by thinning"
        how = SCENARIOS[self.scenario].description if self.scenario else ""
        return f"{self.true_genes:,} genes {made}{', ' * bool(how)}{how}"
