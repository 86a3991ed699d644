"""Figures that set methods side by side."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from foldwise._audit.benchmark_result import Benchmark
from foldwise.errors import InputError, require_choice
from foldwise.evaluate._overlap import overlap as shared_calls
from foldwise.plot._canvas import (
    INK,
    SMALL,
    NothingToPlotError,
    axes,
    guide,
    key,
    log_scale,
    name_groups,
    percent,
    percent_axis,
    plain,
    points,
    require_kind,
    style,
)
from foldwise.plot._tests import table_of


def fdr_curve(
    benchmark: Benchmark, *, n: int | None = None, target: float | None = None, ax: Axes | None = None
) -> Axes:
    """Each method's actual false discovery rate in a benchmark, with standard errors. Above the dashes is too high.

    By default the curves run over the sample sizes at the largest target or, if there is one size, over the targets.

    Parameters
    ----------
    benchmark
        From `foldwise.benchmark`.
    n
        Run over the targets, at this sample size.
    target
        Run over the sample sizes, at this target.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> data = ("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> benchmark = fw.benchmark(*data, methods=["voom"], sizes=[3, 6], replicates=2, truth="thinning")
    >>> ax = fw.plot.fdr_curve(benchmark, n=6)
    """
    ax, rows, along = _curves(benchmark, "fdr", "Actual FDR", n, target, ax)
    if along == "n":
        guide(ax, y=rows["target"].iloc[0], label="Target")
    else:
        targets = np.geomspace(rows["target"].min(), rows["target"].max(), 100)
        ax.plot(targets, targets, color=INK, linewidth=0.8, linestyle="--", label="Target")
    percent_axis(ax)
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
    """The share of the true genes that each method finds in a benchmark.

    Parameters
    ----------
    benchmark, n, target, ax
        As for `fdr_curve`.
    equal_fdr
        Cut each method's list where its actual FDR meets the target, so that calling too much gains nothing.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> data = ("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> benchmark = fw.benchmark(*data, methods=["voom"], sizes=[3, 6], replicates=2, truth="thinning")
    >>> ax = fw.plot.power_curve(benchmark, equal_fdr=True)
    """
    measure = ("power_at_fdr", "Power at an equal actual FDR") if equal_fdr else ("power", "Power")
    ax = _curves(benchmark, *measure, n, target, ax)[0]
    percent_axis(ax)
    key(ax)
    return ax


def held_out(
    table: pd.DataFrame, *, measure: Literal["precision", "sensitivity"] = "precision", ax: Axes | None = None
) -> Axes:
    """Boxes of how well each method's calls in a test set agree with those in the other samples (Love et al., 2014).

    Parameters
    ----------
    table
        From `foldwise.evaluate.held_out`.
    measure
        The column to show.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> data = ("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> table = fw.evaluate.held_out(*data, methods=["voom", "deseq2"], splits=3)
    >>> ax = fw.plot.held_out(table, measure="sensitivity")
    """
    require_choice("measure", measure, ["precision", "sensitivity"])
    table = table_of(table, "method", "verifier", measure)
    if table[measure].isna().all():
        raise NothingToPlotError(f"No split has a {measure}, since there were no calls to divide by.")
    title = "Calls that the verifier confirms" if measure == "precision" else "The verifier's genes that are called"
    ax = axes(ax, "Verifier, on the remaining samples", f"{title} ({measure})")
    _boxes(ax, table, measure, "verifier")
    percent_axis(ax)
    key(ax, "Method, on the test set")
    return ax


def null_splits(table: pd.DataFrame, *, alpha: float | None = None, ax: Axes | None = None) -> Axes:
    """Boxes of each method's false positive rate between halves of one condition (Love et al., 2014).

    Parameters
    ----------
    table
        From `foldwise.evaluate.null_splits`.
    alpha
        Which of its cuts of the p-value to show. By default the largest.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> data = ("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> table = fw.evaluate.null_splits(*data, methods=["voom", "deseq2"], splits=3)
    >>> ax = fw.plot.null_splits(table, alpha=0.01)
    """
    table = table_of(table, "method", "n", "alpha", "false_positive_rate")
    alpha = table["alpha"].max() if alpha is None else alpha
    if (rows := table[table["alpha"] == alpha]).empty:
        raise InputError(f"The table has no alpha of {alpha!r}. It has {table['alpha'].unique().tolist()}.")
    ax = axes(ax, "Samples a group", f"Genes with a p-value below {alpha:g}")
    _boxes(ax, rows, "false_positive_rate", "n")
    guide(ax, y=alpha, label="Expected")
    percent_axis(ax)
    key(ax)
    return ax


def overlap(results: Any, *, fdr: float = 0.05, ax: Axes | None = None) -> Axes:
    """The calls that each pair of methods or comparisons shares.

    Parameters
    ----------
    results
        The table of `foldwise.evaluate.overlap`, or what that function takes.
    fdr
        The rate at which results' genes are called.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> data = ("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> ax = fw.plot.overlap({name: fw.compare(*data, method=name) for name in ["voom", "deseq2"]})
    """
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
    table = require_kind(benchmark, Benchmark).table
    if n is not None and target is not None:
        raise InputError("Give n= or target=, not both: the curves run over the other.")
    by_size = target is not None or (n is None and table["n"].nunique() > 1)
    along, fixed, value = ("n", "target", target) if by_size else ("target", "n", n)
    value = table[fixed].max() if value is None else value
    rows = table[table[fixed] == value].sort_values(along, kind="stable")
    if rows.empty:
        raise InputError(f"The benchmark has no {fixed} of {value!r}. It has {table[fixed].unique().tolist()}.")
    xlabel = (
        f"Samples a group, at a target of {percent(value)}" if by_size else f"Target FDR, with {value} samples a group"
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
    ax.set_xticks(ticks, list(map(str if by_size else percent, ticks)))
    ax.set_xticks([], minor=True)
    return ax, rows, along


def _boxes(ax: Axes, table: pd.DataFrame, measure: str, along: str) -> None:
    """For each value of `along`, a box of each method's splits, with the splits themselves as points."""
    places, methods = pd.Index(table[along].unique()), table["method"].unique()
    width = 0.8 / len(methods)
    for number, (method, own) in enumerate(table.groupby("method", sort=False)):
        look, shift = style(number), (number + 0.5) * width - 0.4
        line = {"color": look["color"]}
        for value, splits in own.dropna(subset=measure).groupby(along, sort=False)[measure]:
            parts = {"boxprops": line, "whiskerprops": line, "medianprops": line | {"linewidth": 2}}
            where = {"positions": [places.get_loc(value) + shift], "widths": 0.8 * width, "manage_ticks": False}
            ax.boxplot(splits, showfliers=False, showcaps=False, **parts, **where)  # type: ignore[arg-type]
        x = places.get_indexer(own[along]) + shift + np.linspace(-0.25, 0.25, len(own)) * width
        points(ax, x, own[measure], plain(str(method).lstrip("_"), 36), **look, markersize=3, alpha=0.5)
    ax.set_xlim(-0.5, len(places) - 0.5)
    name_groups(ax, np.arange(len(places)), places)
