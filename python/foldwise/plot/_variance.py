"""Figures of how variability follows expression, and of what a method made of it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from foldwise._base.arrays import Floats
from foldwise._kernels.linear import Observations
from foldwise._qc.expression import Analysis, require_analysis
from foldwise.plot._canvas import BLUE, INK, RED, NothingToPlotError, axes, guide, key, log_scale, points

_CURVE_POINTS = 400
_LOG_CPM = "Mean log2 counts per million"
# Estimates at the method's floor would otherwise take most of the axis.
_MIN_SHOWN_DISPERSION = 1e-4


def dispersion(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """The dispersions against the mean count, as DESeq2's ``plotDispEsts``. Those below 0.0001 are drawn there.

    Parameters
    ----------
    analysis
        A result or a fit of DESeq2 or edgeR.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> fit = fw.fit("examples/counts.csv", "examples/samples.csv", "~ group", method="deseq2")
    >>> ax = fw.plot.dispersion(fit)
    """
    genes = _estimates(analysis, "dispersions", "DESeq2 or EdgeR", "dispersion")
    # edgeR's trend is smooth in its own measure of the mean.
    mean = 2 ** genes["log_cpm"] * _millions(analysis) if "log_cpm" in genes else genes["mean"]
    mean = np.where(mean > 0, mean, np.nan)
    final = np.maximum(genes["dispersion"], _MIN_SHOWN_DISPERSION)
    ax = axes(ax, "Mean normalised count", "Dispersion")
    if "genewise_dispersion" in genes:
        points(ax, mean, np.maximum(genes["genewise_dispersion"], _MIN_SHOWN_DISPERSION), "Gene-wise")
    points(ax, mean, final, "Final", color=BLUE, markersize=2)
    if (outlier := genes.get("dispersion_outlier")) is not None and outlier.any():
        points(ax, mean[outlier], final[outlier], "Outlier", color=INK, marker="x", markeredgewidth=0.6, markersize=3)
    _trend(ax, mean, np.maximum(genes["trend_dispersion"], _MIN_SHOWN_DISPERSION))
    log_scale(ax, "x")
    log_scale(ax, "y")
    key(ax)
    return ax


def bcv(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """The biological coefficient of variation, the dispersion's square root, as edgeR's ``plotBCV``.

    edgeR's default test uses one dispersion for all genes, and models the rest by `quasi_dispersion`;
    ``EdgeR(test="lrt")`` has one for each gene.

    Parameters
    ----------
    analysis
        A result or a fit of edgeR or DESeq2.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> fit = fw.fit("examples/counts.csv", "examples/samples.csv", "~ group", method=fw.EdgeR(test="lrt"))
    >>> ax = fw.plot.bcv(fit)
    """
    genes = _estimates(analysis, "dispersions", "EdgeR or DESeq2", "dispersion")
    x = genes["log_cpm"] if "log_cpm" in genes else np.log2((genes["mean"] + 2) / _millions(analysis))
    ax = axes(ax, _LOG_CPM, "Biological coefficient of variation")
    points(ax, x, np.sqrt(genes.get("tagwise_dispersion", genes["dispersion"])), "Genes")
    _trend(ax, x, np.sqrt(genes["trend_dispersion"]))
    if "common_dispersion" in genes:
        guide(ax, y=np.sqrt(genes["common_dispersion"][0]), label="Common")
    ax.set_ylim(bottom=0)
    key(ax)
    return ax


def quasi_dispersion(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """The quasi-likelihood dispersions, raw and squeezed, as edgeR's ``plotQLDisp``.

    Parameters
    ----------
    analysis
        A result or a fit of edgeR, with its default test.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> fit = fw.fit("examples/counts.csv", "examples/samples.csv", "~ group", method="edger")
    >>> ax = fw.plot.quasi_dispersion(fit)
    """
    genes = _estimates(analysis, "quasi-likelihood dispersions", "EdgeR(test='ql')", "log_cpm", "moderated_variance")
    ax = axes(ax, _LOG_CPM, "Quarter-root mean deviance")
    points(ax, genes["log_cpm"], genes["variance"] ** 0.25, "Raw")
    points(ax, genes["log_cpm"], genes["moderated_variance"] ** 0.25, "Squeezed", color=BLUE, markersize=2)
    _trend(ax, genes["log_cpm"], genes["prior_variance"] ** 0.25)
    key(ax)
    return ax


def voom_trend(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """The trend from which voom took its weights (Law et al., 2014), as ``voom(plot=TRUE)``.

    Parameters
    ----------
    analysis
        A result or a fit of a method that uses voom's weights.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> fit = fw.fit("examples/counts.csv", "examples/samples.csv", "~ group", method="voom")
    >>> ax = fw.plot.voom_trend(fit)
    """
    require_analysis(analysis)
    observations = analysis.model.observations
    if observations is None or (weights := observations.voom) is None:
        raise NothingToPlotError(f"{analysis.method.name} has no voom trend. Use method='voom'.")
    fit = Observations(observations.values, observations.transform, observations.matrix).fit()
    ax = axes(ax, "Mean log2 count", "Square root of the standard deviation")
    points(ax, fit.mean - weights.offsets.mean(), fit.variance**0.25, "Genes")
    _trend(ax, weights.knots, weights.heights)
    key(ax)
    return ax


def variance_shrinkage(analysis: Analysis, *, ax: Axes | None = None) -> Axes:
    """Each gene's variance, before and after empirical Bayes drew it towards the prior (Smyth, 2004).

    This is limma's ``plotSA``, with the moderated variances added.

    Parameters
    ----------
    analysis
        A result or a fit of a moderated linear model, such as voom or limma.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> fit = fw.fit("examples/counts.csv", "examples/samples.csv", "~ group", method="voom")
    >>> ax = fw.plot.variance_shrinkage(fit)
    """
    genes = _estimates(analysis, "moderated variances", "Limma or Voom", "log_expression", "moderated_variance")
    mean = genes["log_expression"]
    ax = axes(ax, "Mean log2 expression", "Square root of the residual standard deviation")
    points(ax, mean, genes["variance"] ** 0.25, "Raw")
    points(ax, mean, genes["moderated_variance"] ** 0.25, "Moderated", color=BLUE, markersize=2)
    _trend(ax, mean, genes["prior_variance"] ** 0.25, f"Prior, worth {np.nanmedian(genes['prior_df']):.3g} df")
    key(ax)
    return ax


def _estimates(analysis: Analysis, what: str, methods: str, *needed: str) -> dict[str, Any]:
    """The model's columns for the tested genes."""
    require_analysis(analysis)
    prepared, genes = analysis.prepared, analysis.model.genes
    if not set(needed) <= set(genes):
        raise NothingToPlotError(f"This {analysis.method.name} fit has no {what}. Use {methods}.")
    return {"mean": prepared.mean[prepared.kept]} | genes


def _millions(analysis: Analysis) -> float:
    return analysis.prepared.study.totals.mean() / 1e6


def _trend(ax: Axes, x: Floats, y: Floats, label: str = "Trend") -> None:
    order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
    # Even steps in rank would leave too few points where genes are sparse, at the ends.
    steps = (1 - np.cos(np.linspace(0, np.pi, _CURVE_POINTS))) / 2
    chosen = order[np.unique((steps * (len(order) - 1)).round().astype(int))]
    ax.plot(x[chosen], y[chosen], color=RED, linewidth=1.8, label=label)
