"""Figures of the audit, the benchmark and the evaluations."""

from typing import Any, TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from foldwise._audit.audit_result import Audit
from foldwise._audit.benchmark_result import Benchmark
from foldwise.errors import InputError, require_rate
from foldwise.evaluate._overlap import overlap as shared_calls
from foldwise.plot._canvas import BLUE, INK, RED, SMALL, NothingToPlotError, axes, guide, key, log_scale, plain, style
from foldwise.plot._tests import table_of

T = TypeVar("T")
_BINS = 30


def shuffle_calls(audit: Audit, *, ax: Axes | None = None) -> Axes:
    """The number of calls in an audit's shuffles, all of them false, against the number with the real labels."""
    calls = _require(audit, Audit).calls
    most = max(calls.max(), audit.observed, 10)
    edges = np.append(-0.5, np.unique(np.geomspace(1, most + 1, _BINS).round()) - 0.5)
    ax = axes(ax, f"Genes called at an FDR of {100 * audit.fdr:g}%", "Shuffles")
    ax.stairs(*np.histogram(calls, edges), fill=True, color=BLUE, label=f"{len(calls):,} shuffles")
    ax.axvline(audit.observed, color=RED, linewidth=2, label=f"Real labels: {audit.observed:,}")
    log_scale(ax, "x", with_zero=True)
    ax.set_xlim(-0.6, 1.5 * most)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    key(ax)
    # The line would otherwise run through the legend.
    ax.get_lines()[-1].set_ydata([0, 0.9])
    return ax


def false_calls(audit: Audit, *, ax: Axes | None = None) -> Axes:
    """How often an audit's shuffles call a gene, by the size of its fold change with the real labels.

    Bars that rise to the right mean that the genes which look most interesting are the likeliest to be false.
    """
    bands = _require(audit, Audit).by_fold_change
    if bands.empty:
        raise NothingToPlotError("This audit's test gives no single fold change to plot.")
    ax = axes(ax, "Absolute log2 fold change with the real labels", "Shuffles that call a gene, on average")
    bars = ax.bar(range(len(bands)), bands["null_rate"], color=BLUE, width=0.7)
    ax.bar_label(bars, [_percent(rate) for rate in bands["null_rate"]], fontsize=SMALL + 1, padding=2)
    names = [f"{band.left:g} to {band.right:g}".replace("to inf", "or more") for band in bands.index]
    ax.set_xticks(range(len(bands)), [f"{name}\n{n:,} genes" for name, n in zip(names, bands["genes"], strict=True)])
    ax.tick_params(axis="x", labelsize=SMALL + 1)
    ax.set_ylim(0, 1.15 * bands["null_rate"].max() or 0.01)
    ax.yaxis.set_major_formatter(FuncFormatter(_percent))
    return ax


def goodness_of_fit(
    table: pd.DataFrame, audit: Audit | None = None, *, null_rate: float = 0.01, ax: Axes | None = None
) -> Axes:
    """The share of genes that fit the model at least so badly, against the share that chance would give.

    Parameters
    ----------
    table
        From `foldwise.evaluate.goodness_of_fit` or `foldwise.evaluate.normality`.
    audit, null_rate
        Draw apart the genes that this audit called in at least this share of its shuffles.
    """
    require_rate("null_rate", null_rate)
    pvalues = table_of(table, "pvalue")["pvalue"].dropna()
    if pvalues.empty:
        raise NothingToPlotError("There are no p-values to plot.")
    sets = {"All genes": pvalues}
    if audit is not None:
        often = _require(audit, Audit).genes["null_rate"].reindex(pvalues.index) >= null_rate
        sets = {"Other genes": pvalues[~often], f"Called in ≥ {_percent(null_rate)} of shuffles": pvalues[often]}
    ax = axes(ax, "p-value of the test of fit", "Genes with a smaller p-value")
    grid = np.geomspace(np.clip(pvalues.min(), 1e-12, 1e-3), 1, 300)
    for (name, own), colour, dashes in zip(sets.items(), [BLUE, RED], ["-", "-."], strict=False):
        if len(own):
            shares = np.searchsorted(np.sort(own), grid, side="right") / len(own)
            ax.plot(grid, shares, color=colour, linestyle=dashes, label=f"{name} ({len(own):,})")
    ax.plot(grid, grid, color=INK, linewidth=0.8, linestyle="--", label="If the model fitted")
    log_scale(ax, "x")
    _percent_axis(ax)
    key(ax)
    return ax


def fdr_curve(
    benchmark: Benchmark, *, n: int | None = None, target: float | None = None, ax: Axes | None = None
) -> Axes:
    """Each method's actual false discovery rate in a benchmark, with standard errors. Above the dashes is too high.

    With `n`, the curves run over the targets at that sample size. With `target`, they run over the sample sizes. By
    default they run over the sizes at the largest target or, if there is one size, over the targets.
    """
    ax, rows, along = _curves(benchmark, "fdr", "Actual FDR", n, target, ax)
    if along == "n":
        guide(ax, y=rows["target"].iloc[0], label="Target")
    else:
        targets = np.geomspace(rows["target"].min(), rows["target"].max(), 100)
        ax.plot(targets, targets, color=INK, linewidth=0.8, linestyle="--", label="Target")
    _percent_axis(ax)
    key(ax)
    return ax


def power_curve(
    benchmark: Benchmark,
    *,
    n: int | None = None,
    target: float | None = None,
    equal_fdr: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """The share of the true genes that each method finds in a benchmark, laid out as `fdr_curve`.

    `equal_fdr` cuts each method's list where its actual FDR meets the target, so that calling too much gains nothing.
    """
    measure = ("power_at_fdr", "Power at an equal actual FDR") if equal_fdr else ("power", "Power")
    ax = _curves(benchmark, *measure, n, target, ax)[0]
    _percent_axis(ax)
    key(ax)
    return ax


def overlap(results: Any, *, fdr: float = 0.05, ax: Axes | None = None) -> Axes:
    """The calls that each pair of methods shares, from `foldwise.evaluate.overlap`'s table or its arguments."""
    if isinstance(results, pd.DataFrame):
        if not results.index.equals(results.columns):
            raise InputError("Expected the table of evaluate.overlap, or several results.")
        table = results
    else:
        table = shared_calls(results, fdr=fdr)
    if table.empty:
        raise NothingToPlotError("There are no results to compare.")
    counts, names = table.to_numpy(), list(map(plain, table.index))
    shares = counts / np.maximum(np.diag(counts), 1)[:, None]
    ax = axes(ax, "Also called by", "Calls of")
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    for (row, column), count in np.ndenumerate(counts):
        share = shares[row, column]
        text = f"{count:,}" if row == column or not count else f"{count:,}\n{share:.0%}"
        ax.text(column, row, text, ha="center", va="center", fontsize=SMALL + 1, color="white" if share > 0.6 else INK)
    ax.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(names)), names)
    ax.spines[:].set_visible(False)
    return ax


def _curves(
    benchmark: Benchmark, measure: str, title: str, n: int | None, target: float | None, ax: Axes | None
) -> tuple[Axes, pd.DataFrame, str]:
    """A line for each method, the rows that they show, and the column that they run along."""
    table = _require(benchmark, Benchmark).table
    if n is not None and target is not None:
        raise InputError("Give n= or target=, not both: the curves run over the other.")
    by_size = target is not None or (n is None and table["n"].nunique() > 1)
    along, fixed, value = ("n", "target", target) if by_size else ("target", "n", n)
    value = table[fixed].max() if value is None else value
    rows = table[table[fixed] == value].sort_values(along, kind="stable")
    if rows.empty:
        raise InputError(f"The benchmark has no {fixed} of {value!r}. It has {table[fixed].unique().tolist()}.")
    xlabel = (
        f"Samples a group, at a target of {_percent(value)}" if by_size else f"Target FDR, with {value} samples a group"
    )
    ax = axes(ax, xlabel, title)
    for number, (method, own) in enumerate(rows.groupby("method", sort=False)):
        look = style(number)
        # A little apart, so that no method hides another.
        x = own[along] * (rows[along].max() / rows[along].min()) ** (
            0.008 * (number - (rows["method"].nunique() - 1) / 2)
        )
        ax.plot(x, own[measure], label=plain(str(method).lstrip("_"), 36), markersize=5, alpha=0.85, **look)
        errors = own[f"{measure}_se"].fillna(0)
        ax.vlines(x, own[measure] - errors, own[measure] + errors, color=look["color"], linewidth=1)
    log_scale(ax, "x")
    ticks = rows[along].unique()
    ax.set_xticks(ticks, list(map(str if by_size else _percent, ticks)))
    ax.set_xticks([], minor=True)
    return ax, rows, along


def _percent(share: float, _: object = None) -> str:
    return f"{100 * share:.3g}%"


def _percent_axis(ax: Axes) -> None:
    """Mark shares from zero, and none above the whole in the room that the legend takes."""
    top = ax.get_ylim()[1]
    ax.set_ylim(-0.02 * top, top)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: _percent(share) if share < 1.001 else ""))


def _require(given: object, kind: type[T]) -> T:
    if not isinstance(given, kind):
        raise InputError(f"Expected the result of {kind.__name__.lower()}, not {type(given).__name__}.")
    return given
