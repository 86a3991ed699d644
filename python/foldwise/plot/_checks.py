"""Figures of the audit, and of the tests of fit."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from foldwise._audit.audit_result import Audit
from foldwise.errors import require_rate
from foldwise.plot._canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    SMALL,
    NothingToPlotError,
    axes,
    key,
    log_scale,
    percent,
    percent_axis,
    points,
    require_kind,
)
from foldwise.plot._labels import label_points
from foldwise.plot._names import Genes, Names, choose_genes, gene_names
from foldwise.plot._tests import table_of

_BINS = 30


def shuffle_calls(audit: Audit, *, ax: Axes | None = None) -> Axes:
    """The number of calls in an audit's shuffles, all false, against the number with the real labels.

    Parameters
    ----------
    audit
        From `foldwise.audit`.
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
    >>> audit = fw.audit(*data, method="deseq2", permutations=20)
    >>> ax = fw.plot.shuffle_calls(audit)
    """
    calls = require_kind(audit, Audit).calls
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


def null_rates(audit: Audit, *, label: Genes = 8, names: Names = None, ax: Axes | None = None) -> Axes:
    """How often an audit's shuffles call each gene (Li et al., 2022).

    A gene that many shuffles call is called for its distribution, such as an outlier, and not for the labels.

    Parameters
    ----------
    audit
        From `foldwise.audit`.
    label
        How many of the most often called to name, or the ids or names of the genes to name.
    names, ax
        As for `volcano`.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> data = ("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> audit = fw.audit(*data, method="deseq2", permutations=20)
    >>> ax = fw.plot.null_rates(audit, label=3)
    """
    genes = require_kind(audit, Audit).genes
    rates, called = genes["null_rate"].fillna(0).to_numpy(), (genes["padj"] < audit.fdr).to_numpy()
    if not rates.any():
        raise NothingToPlotError("No shuffle of this audit called any gene.")
    order = np.argsort(-rates, kind="stable")
    ranks, known = np.argsort(order) + 1.0, gene_names(genes.index, audit.result.table, names)
    named = choose_genes(label, order[: np.count_nonzero(rates)], genes.index, known)
    ax = axes(
        ax, f"The {np.count_nonzero(rates):,} genes that any shuffle calls, in order", "Shuffles that call the gene"
    )
    for own, colour, name in [(~called, GREY, "Not called"), (called, RED, "Called")]:
        own = own & (rates > 0)
        points(ax, ranks[own], rates[own], f"{name} with the real labels ({own.sum():,})", color=colour, markersize=5)
    log_scale(ax, "x")
    percent_axis(ax)
    key(ax)
    label_points(ax, ranks[named].astype(float), rates[named], known[named])
    return ax


def false_calls(audit: Audit, *, ax: Axes | None = None) -> Axes:
    """How often an audit's shuffles call a gene, by the size of its fold change with the real labels.

    Bars that rise to the right mean that the genes which look most interesting are the likeliest to be false.

    Parameters
    ----------
    audit
        From `foldwise.audit`.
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
    >>> audit = fw.audit(*data, method="deseq2", permutations=20)
    >>> ax = fw.plot.false_calls(audit)
    """
    bands = require_kind(audit, Audit).by_fold_change
    if bands.empty:
        raise NothingToPlotError("This audit's test gives no single fold change to plot.")
    ax = axes(ax, "Absolute log2 fold change with the real labels", "Shuffles that call a gene, on average")
    bars = ax.bar(range(len(bands)), bands["null_rate"], color=BLUE, width=0.7)
    ax.bar_label(bars, [percent(rate) for rate in bands["null_rate"]], fontsize=SMALL + 1, padding=2)
    names = [f"{band.left:g} to {band.right:g}".replace("to inf", "or more") for band in bands.index]
    ax.set_xticks(range(len(bands)), [f"{name}\n{n:,} genes" for name, n in zip(names, bands["genes"], strict=True)])
    ax.tick_params(axis="x", labelsize=SMALL + 1)
    ax.set_ylim(0, 1.15 * bands["null_rate"].max() or 0.01)
    ax.yaxis.set_major_formatter(FuncFormatter(percent))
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
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> table = fw.evaluate.normality("examples/counts.csv", "examples/samples.csv", "~ group")
    >>> ax = fw.plot.goodness_of_fit(table)
    """
    require_rate("null_rate", null_rate)
    pvalues = table_of(table, "pvalue")["pvalue"].dropna()
    if pvalues.empty:
        raise NothingToPlotError("There are no p-values to plot.")
    sets = {"All genes": pvalues}
    if audit is not None:
        often = require_kind(audit, Audit).genes["null_rate"].reindex(pvalues.index) >= null_rate
        sets = {"Other genes": pvalues[~often], f"Called in ≥ {percent(null_rate)} of shuffles": pvalues[often]}
    ax = axes(ax, "p-value of the test of fit", "Genes with a smaller p-value")
    grid = np.geomspace(np.clip(pvalues.min(), 1e-12, 1e-3), 1, 300)
    for (name, own), colour, dashes in zip(sets.items(), [BLUE, RED], ["-", "-."], strict=False):
        if len(own):
            shares = np.searchsorted(np.sort(own), grid, side="right") / len(own)
            ax.plot(grid, shares, color=colour, linestyle=dashes, label=f"{name} ({len(own):,})")
    ax.plot(grid, grid, color=INK, linewidth=0.8, linestyle="--", label="If the model fitted")
    log_scale(ax, "x")
    percent_axis(ax)
    key(ax)
    return ax
