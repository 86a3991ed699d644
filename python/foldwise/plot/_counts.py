"""Figures of one gene's values in each sample."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from foldwise._base import special
from foldwise._base.arrays import Floats
from foldwise._qc.expression import Analysis, Columns, Expression, related_columns, require_analysis
from foldwise._qc.groups import grouping, time_column
from foldwise.errors import InputError, listing
from foldwise.evaluate._fit import standardized_residuals
from foldwise.plot._canvas import (
    BLUE,
    INK,
    NothingToPlotError,
    axes,
    by_style,
    key,
    log_scale,
    name_groups,
    plain,
    points,
    style,
)
from foldwise.plot._labels import label_points
from foldwise.plot._names import Names, find_genes, gene_names
from foldwise.plot._samples import group_key

_GOLDEN_RATIO = 0.6180339887
_MAX_MARKED_TIMES = 12
_MAX_NAMED_OUTLIERS, _OUTLYING = 5, 3


def gene_counts(analysis: Any, gene: Any, *, by: Columns = None, names: Names = None, ax: Axes | None = None) -> Axes:
    """One gene's normalised counts in each group, with a bar at the median, as DESeq2's ``plotCounts``.

    Parameters
    ----------
    analysis
        A result, a fit or an exploration.
    gene
        Its id or name.
    by
        The column of the sample sheet to group by, or several. By default, what is compared.
    names, ax
        As for `volcano`.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> fit = fw.fit("examples/counts.csv", "examples/samples.csv", "~ group")
    >>> fw.plot.gene_counts(fit, "gene0010", by=["group", "batch"]).get_title()
    'gene0010'
    """
    expression = Expression.of(analysis)
    groups, (row, name) = expression.groups(by), _find(expression, gene, names)
    values = expression.values[row]
    ax = axes(ax, groups.title, expression.unit)
    grouped = pd.Series(values).groupby(groups.codes)
    spread = (grouped.cumcount().to_numpy() * _GOLDEN_RATIO + 0.5) % 1 - 0.5
    for members, look in by_style(groups.codes):
        x = groups.codes[members] + 0.45 * spread[members]
        points(ax, x, values[members], **look, markersize=6 if len(values) < 200 else 3, alpha=0.8)
    medians = grouped.median().dropna()
    ax.hlines(medians, medians.index - 0.3, medians.index + 0.3, color=INK, zorder=3)
    _finish(ax, expression, values, name)
    ax.set_xlim(-0.6, len(groups.names) - 0.4)
    name_groups(ax, np.arange(len(groups.names)), groups.names)
    return ax


def time_course(
    analysis: Any,
    gene: Any,
    *,
    time: str | None = None,
    by: Columns = None,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """One gene's normalised counts against time, with a line through the medians of each group.

    Parameters
    ----------
    analysis, gene
        As for `gene_counts`.
    time
        The column of times, or of doses. Numbers, and names such as T0, T15 and T120, are drawn to scale; other names
        in their order. By default the column that is headed as a time, such as ``minute`` or ``day``.
    by
        The column whose groups each get a line, or several. By default, what is compared other than time.
    names, ax
        As for `volcano`.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> samples = fw.read_samples("examples/samples.csv").assign(hour=[0, 0, 6, 6, 24, 24] * 2)
    >>> fit = fw.fit("examples/counts.csv", samples, "~ group * hour")
    >>> fw.plot.time_course(fit, "gene0010").get_xlabel()
    'hour'
    """
    expression = Expression.of(analysis)
    sheet, (row, name) = expression.sheet, _find(expression, gene, names)
    time = time or time_column(sheet, [*expression.subject, *map(str, sheet.columns)])
    if time is None:
        raise InputError(f"Name the column of times with time=. The sample sheet has {listing(sheet.columns, 20)}.")
    times, values = expression.groups(time), expression.values[row]
    if by is None:
        related = related_columns(expression.study.design, expression.subject) if expression.study else []
        by = [name for name in grouping(sheet, related) if name != time]
    groups = expression.groups(by)
    places = np.arange(len(times.names)) if (scaled := times.places()) is None else scaled
    ax = axes(ax, time, expression.unit)
    for members, look in by_style(groups.codes):
        points(ax, places[times.codes[members]], values[members], **look, markersize=5 if len(values) < 200 else 3)
    handles = ax.get_lines()[-len(groups.names) :]
    for number, members in enumerate(groups.members()):
        medians = pd.Series(values[members]).groupby(times.codes[members]).median().dropna()
        ax.plot(places[medians.index], medians, color=style(number)["color"], linewidth=1.8)
    _finish(ax, expression, values, name)
    if scaled is None:
        name_groups(ax, places, times.names)
    elif len(places) <= _MAX_MARKED_TIMES and np.diff(places).min(initial=np.inf) > np.ptp(places) / 16:
        ax.set_xticks(places, map(plain, times.names))
    group_key(ax, groups, handles)
    return ax


def gene_qq(analysis: Analysis, gene: Any, *, names: Names = None, ax: Axes | None = None) -> Axes:
    """One gene's residuals against those of a normal distribution, as R's ``qqnorm`` and ``qqline``.

    They are the residuals of its log2 values from the design. Points that leave the line at an end are outliers or a
    heavy tail, which parametric tests do not expect; `foldwise.evaluate.normality` tests every gene for that.

    Parameters
    ----------
    analysis
        A result or a fit.
    gene
        Its id or name.
    names, ax
        As for `volcano`.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> ax = fw.plot.gene_qq(fw.fit("examples/counts.csv", "examples/samples.csv", "~ group"), "gene0010")
    """
    require_analysis(analysis)
    expression, matrix = Expression.of(analysis), analysis.prepared.study.design.matrix
    row, name = _find(expression, gene, names)
    logs = expression.logs(np.array([row]))[0]
    known = ~np.isnan(logs)
    residuals = standardized_residuals(logs[None, known], matrix[known])[0]
    if len(residuals) < 3 or not residuals.any():
        raise NothingToPlotError(f"Gene {gene!r} has no residuals to plot: the design fits it exactly.")
    order, count = np.argsort(residuals), len(residuals)
    offset = 3 / 8 if count <= 10 else 1 / 2  # As R's ppoints.
    expected = special.ndtri((np.arange(1, count + 1) - offset) / (count + 1 - 2 * offset))
    low, high = np.quantile(residuals, [0.25, 0.75])
    slope, middle = (high - low) / (2 * special.ndtri(0.75)), (low + high) / 2
    ax = axes(ax, "Quantile of a normal distribution", "Residual log2 value")
    points(ax, expected, residuals[order], "Samples", color=BLUE, markersize=6 if count < 200 else 3, alpha=0.8)
    ends = expected[[0, -1]]
    ax.plot(ends, middle + slope * ends, color=INK, linewidth=0.8, linestyle="--", label="If they were normal")
    ax.set_title(plain(name, 50))
    key(ax)
    if count == known.sum():  # Otherwise some samples have no residual, and the rest are not known by name.
        distance = np.abs(residuals[order] - middle)
        far = [i for i in np.argsort(-distance)[:_MAX_NAMED_OUTLIERS] if distance[i] > _OUTLYING * slope]
        label_points(ax, expected[far], residuals[order][far], expression.samples[known][order][far])
    return ax


def _find(expression: Expression, gene: Any, names: Names) -> tuple[int, object]:
    known = gene_names(expression.genes, expression.annotation, names)
    row = int(find_genes([gene], expression.genes, known)[0])
    return row, known[row]


def _finish(ax: Axes, expression: Expression, values: Floats, name: object) -> None:
    if expression.prior is not None:
        log_scale(ax, "y", with_zero=not values.all())
    ax.set_title(plain(name, 50))
