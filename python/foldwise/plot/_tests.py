"""Figures of a result's table: every gene is a point."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from foldwise._analysis.result import Result
from foldwise._base import special
from foldwise._base.arrays import Floats, Mask
from foldwise._kernels.adjustment import adjust
from foldwise._kernels.pi0 import null_share
from foldwise._qc.expression import best_first, is_expression
from foldwise.errors import InputError, require_count, require_rate
from foldwise.plot._canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    NothingToPlotError,
    axes,
    guide,
    key,
    log_scale,
    percent,
    points,
)
from foldwise.plot._labels import label_points
from foldwise.plot._names import Genes, Names, choose_genes, gene_names

MEANS = {"counts": "Mean normalised count", "linear": "Mean", "log2": "Mean log2 value"}
_NAMED: dict[str, Any] = {"markeredgecolor": INK, "markeredgewidth": 0.6, "markersize": 4.5, "alpha": 1, "zorder": 3}


def volcano(result: Any, *, fdr: float = 0.05, label: Genes = 10, names: Names = None, ax: Axes | None = None) -> Axes:
    """Each gene's significance against its fold change, as limma's ``volcanoplot``.

    P-values too small for a float are triangles at the top.

    Parameters
    ----------
    result
        A result, or its table.
    fdr
        Genes with ``padj`` below this are coloured.
    label
        How many of the best calls to name, or the ids or names of the genes to name.
    names
        A column of the annotation, or a mapping from ids to names. By default the annotation's names or symbols.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> len(fw.plot.volcano(result, label=5).texts)
    5
    """
    table = table_of(result, "log2fc", "pvalue", "padj")
    column = "padj" if table["pvalue"].isna().all() else "pvalue"
    height, beyond = _heights(table[column].to_numpy())
    labels = fold_change_label(result), "-log10 p-value" if column == "pvalue" else "-log10 padj"
    ax = _draw_genes(ax, labels, table, _log2fc(table), height, fdr, label, names, beyond)
    reach = max(map(abs, ax.get_xlim()))
    ax.set_xlim(-reach, reach)
    key(ax)
    return ax


def mean_difference(
    result: Any, *, fdr: float = 0.05, label: Genes = 0, names: Names = None, ax: Axes | None = None
) -> Axes:
    """Each gene's fold change against its mean, as DESeq2's ``plotMA`` and limma's ``plotMD``.

    Parameters
    ----------
    result, fdr, label, names, ax
        As for `volcano`.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> ax = fw.plot.mean_difference(result, label=["gene0010"])
    """
    table = table_of(result, "mean", "log2fc", "pvalue", "padj")
    mean, log2fc = table["mean"].to_numpy(), _log2fc(table)
    scale = result.prepared.study.scale if isinstance(result, Result) else "log2" if (mean < 0).any() else "linear"
    xlabel = MEANS[scale]
    if isinstance(result, Result) and not is_expression(result):
        scale, xlabel = "share", "Methylated share of the reads"
    if scale in ("counts", "linear"):
        mean = np.where(mean > 0, mean, np.nan)
    ax = _draw_genes(ax, (xlabel, fold_change_label(result)), table, mean, log2fc, fdr, label, names)
    if scale in ("counts", "linear"):
        log_scale(ax, "x")
    guide(ax, y=0)
    key(ax)
    return ax


def pvalue_histogram(result: Any, *, bins: int = 40, fdr: float = 0.05, ax: Axes | None = None) -> Axes:
    """The p-values. A sound test gives a flat floor, and real differences a peak at zero.

    The floor's expected height is π₀, the share of genes that do not differ (Storey and Tibshirani, 2003).

    Parameters
    ----------
    result
        A result, or its table. Only the p-values that were adjusted are shown.
    bins
        The number of bars.
    fdr
        The largest p-value that Benjamini and Hochberg's rule calls at this rate is marked.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> ax = fw.plot.pvalue_histogram(result, bins=20)
    """
    require_count("bins", bins)
    require_rate("fdr", fdr)
    pvalues = adjusted_pvalues(result)
    level, pi0 = len(pvalues) / bins, null_share(pvalues)
    ax = axes(ax, "p-value", "Genes")
    heights, edges = np.histogram(pvalues, bins, (0, 1))
    ax.stairs(heights, edges, fill=True, color=BLUE)
    guide(ax, y=level, label="If no gene differed")
    ax.axhline(pi0 * level, color=ORANGE, label=f"Genes that do not differ: π₀ = {pi0:.2f}")
    if len(called := pvalues[adjust(pvalues, "bh") < fdr]):
        ax.vlines(
            called.max(), 0, heights.max(), color=RED, label=f"BH's cut at {percent(fdr)}: p = {called.max():.2g}"
        )
    ax.set_xlim(-0.01, 1)
    key(ax)
    return ax


def qq(result: Any, *, fdr: float = 0.05, ax: Axes | None = None) -> Axes:
    """The sorted p-values against those expected by chance, with their 95% band.

    Benjamini and Hochberg (1995) call the leftmost gene above their line, and every gene to its right.

    Parameters
    ----------
    result
        A result, or its table. Only the p-values that were adjusted are shown.
    fdr
        The rate for which the line is drawn.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> ax = fw.plot.qq(result, fdr=0.1)
    """
    require_rate("fdr", fdr)
    pvalues = np.sort(adjusted_pvalues(result))
    count = len(pvalues)
    expected = -np.log10(np.arange(1, count + 1) / (count + 1))
    height, beyond = _heights(pvalues)
    ax = axes(ax, "Expected -log10 p-value", "Observed -log10 p-value")
    ranks = np.unique(np.geomspace(1, count, 100).round().astype(int))
    low, high = (-np.log10(special.betaincinv(ranks, count + 1 - ranks, tail)) for tail in (0.025, 0.975))
    ax.fill_between(expected[ranks - 1], low, high, color=GREY, alpha=0.5, linewidth=0, label="95% band")
    ax.plot([0, expected[0]], [0, expected[0]], color=INK, linewidth=0.8, linestyle="--", label="Chance")
    points(ax, expected[~beyond], height[~beyond], f"Genes: π₀ = {null_share(pvalues):.2f}", color=BLUE, markersize=3.5)
    points(ax, expected[beyond], height[beyond], color=BLUE, marker="^", markersize=6)
    ax.plot(expected[ranks - 1], -np.log10(fdr * ranks / count), color=RED, label=f"BH's line at {percent(fdr)}")
    key(ax)
    return ax


def table_of(given: Any, *columns: str) -> pd.DataFrame:
    """A table with these columns: the given one, or that of a result."""
    table = given if isinstance(given, pd.DataFrame) else getattr(given, "table", None)
    if not isinstance(table, pd.DataFrame) or not set(columns) <= set(table.columns):
        raise InputError(
            f"Expected a result or a table with {', '.join(columns)}, and this {type(given).__name__} is not."
        )
    return table


def call_kinds(table: pd.DataFrame, fdr: float) -> list[tuple[Mask, str, str]]:
    """The rows that are not called, down and up, each with a colour and a name."""
    signs = np.sign(table["log2fc"]).where(table["padj"] < fdr).to_numpy()
    down, up = signs < 0, signs > 0
    return [
        (~down & ~up, GREY, f"Not called at {percent(fdr)}"),
        (down, BLUE, f"Down ({down.sum():,})"),
        (up, RED, f"Up ({up.sum():,})"),
    ]


def adjusted_pvalues(result: Any) -> Floats:
    """Those that were adjusted. The rest are of genes with a read or two, whose few possible values make spikes."""
    table = table_of(result, "pvalue")
    pvalues = table.dropna(subset=table.columns.intersection(["pvalue", "padj"]))["pvalue"].to_numpy()
    if not len(pvalues):
        raise NothingToPlotError("There are no p-values to plot.")
    return pvalues


def _log2fc(table: pd.DataFrame) -> Floats:
    if table["log2fc"].isna().all():
        raise NothingToPlotError("This test gives no single fold change to plot. Compare two groups.")
    return table["log2fc"].to_numpy()


def fold_change_label(result: Any, title: str = "log2 fold change") -> str:
    """The title of an axis, and below it what a positive value means."""
    contrast = getattr(getattr(result, "hypothesis", None), "contrast", None)
    if contrast is None or contrast.meaning is None:
        return title
    return "\n".join([title, *textwrap.wrap(f"Positive: {contrast.meaning}", 54, max_lines=2, placeholder="…")])


def _heights(pvalues: Floats) -> tuple[Floats, Mask]:
    """-log10 of the p-values, with those that are zero a little above the rest; and which those are."""
    zero = pvalues == 0
    heights = -np.log10(np.where(zero, 1, pvalues))
    return np.where(zero, 1.05 * heights.max(where=heights > 0, initial=1), heights), zero


def _draw_genes(
    ax: Axes | None,
    titles: tuple[str, str],
    table: pd.DataFrame,
    x: Floats,
    y: Floats,
    fdr: float,
    label: Genes,
    names: Names,
    beyond: Mask | None = None,
) -> Axes:
    require_rate("fdr", fdr)
    called = (table["padj"] < fdr).to_numpy()
    shown, best, known = np.isfinite(x) & np.isfinite(y), best_first(table), gene_names(table.index, table, names)
    named = choose_genes(label, best[(called & shown)[best]], table.index, known)
    named = named[shown[named]]
    beyond = np.zeros(len(x), dtype=bool) if beyond is None else beyond
    ax = axes(ax, *titles)
    for genes, colour, name in call_kinds(table, fdr):
        within = genes & shown & ~beyond
        points(ax, x[within], y[within], name, color=colour, markersize=2.5 if within.sum() > 1000 else 4)
        points(ax, x[genes & beyond], y[genes & beyond], color=colour, marker="^", markersize=6)
        own = named[within[named]]
        points(ax, x[own], y[own], color=colour, **_NAMED)
    label_points(ax, x[named], y[named], known[named])
    return ax
