"""Figures of the samples."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from foldwise._base.arrays import Positions
from foldwise._qc.components import Components
from foldwise._qc.expression import TOP_GENES, Columns, Expression, as_columns
from foldwise._qc.groups import Groups
from foldwise.errors import InputError, listing, require_count
from foldwise.plot._canvas import (
    GREY,
    INK,
    MARKERS,
    NothingToPlotError,
    axes,
    by_style,
    colours,
    guide,
    key,
    name_samples,
    plain,
    points,
)
from foldwise.plot._labels import label_points

MAX_LABELLED_SAMPLES = 24
Label = bool | Iterable[Any] | None


def pca(
    analysis: Any,
    samples: Any = None,
    *,
    by: Columns = None,
    shape: str | None = None,
    components: tuple[int, int] = (1, 2),
    top: int = TOP_GENES,
    label: Label = None,
    ax: Axes | None = None,
) -> Axes:
    """The samples by principal components of the most variable genes, as DESeq2's ``plotPCA``.

    Parameters
    ----------
    analysis
        A result, a fit or an exploration, whose log2 normalised values are used. Or any matrix of genes x samples,
        such as that of `foldwise.normalize.vst`, which is used as it is.
    samples
        The sample sheet of a matrix, or its path.
    by
        The column of the sheet to colour by, or several. By default, what is compared.
    shape
        A column whose groups get different markers.
    components
        The two to show, counted from one.
    top
        The number of genes.
    label
        Whether to name the samples, or which. By default all, if they are few.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> values = fw.normalize.vst(fw.read_counts("examples/counts.csv"))
    >>> ax = fw.plot.pca(values, "examples/samples.csv", by="group", shape="batch")
    >>> ax.get_xlabel()[:3]
    'PC1'
    """
    require_count("top", top)
    expression = Expression.of(analysis, samples)
    return _map(expression, Components.principal(expression.centred, top), "PC", by, shape, components, label, ax)


def mds(
    analysis: Any,
    samples: Any = None,
    *,
    by: Columns = None,
    shape: str | None = None,
    components: tuple[int, int] = (1, 2),
    top: int = TOP_GENES,
    label: Label = None,
    ax: Axes | None = None,
) -> Axes:
    """The samples, each pair as far apart as the root mean square of its largest log2 fold changes.

    This is limma's ``plotMDS``. Above 150 samples the most variable genes serve for every pair, as with its
    ``gene.selection="common"``.

    Parameters
    ----------
    analysis, samples, by, shape, components, label, ax
        As for `pca`.
    top
        The number of fold changes.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> ax = fw.plot.mds(fw.fit("examples/counts.csv", "examples/samples.csv", "~ group"), shape="batch")
    """
    require_count("top", top)
    expression = Expression.of(analysis, samples)
    scaled = Components.leading_fold_changes(expression.centred, top)
    return _map(expression, scaled, "Leading log2 fold change ", by, shape, components, label, ax)


def library_sizes(analysis: Any, *, by: Columns = None, ax: Axes | None = None) -> Axes:
    """The reads of each sample, and their median.

    Parameters
    ----------
    analysis
        A result, a fit or an exploration of counts.
    by, ax
        As for `pca`.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> ax = fw.plot.library_sizes(fw.explore("examples/counts.csv", "examples/samples.csv"), by="batch")
    """
    expression = Expression.of(analysis)
    study, groups = expression.study, expression.groups(by)
    if study is None or study.scale != "counts":
        raise NothingToPlotError("Library sizes need an analysis or an exploration of counts.")
    order = np.argsort(groups.codes, kind="stable")
    ax = axes(ax, "", "Reads in genes")
    for places, look in by_style(groups.codes[order]):
        reads = study.totals[order[places]]
        _stems(ax, places, 0, reads, look["color"], 2, len(order))
        points(ax, places, reads, **look, markersize=7 if len(order) < 50 else 4, alpha=1)
    handles = ax.get_lines()[-len(groups.names) :]
    guide(ax, y=float(np.median(study.totals)))
    name_samples(ax, study.samples[order])
    ax.yaxis.set_major_formatter(EngFormatter(sep=""))
    ax.set_ylim(bottom=0)
    group_key(ax, groups, handles)
    return ax


def distributions(
    analysis: Any, samples: Any = None, *, by: Columns = None, relative: bool = False, ax: Axes | None = None
) -> Axes:
    """A box for the expressed genes of each sample: their median, their middle half, and their middle 90%.

    Parameters
    ----------
    analysis, samples, by, ax
        As for `pca`.
    relative
        Take each gene's median over the samples from it first, as EDASeq's ``plotRLE`` does. A well normalised sample
        then has a narrow box about zero.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> ax = fw.plot.distributions(fw.explore("examples/counts.csv", "examples/samples.csv"), relative=True)
    """
    expression = Expression.of(analysis, samples)
    groups, logs = expression.groups(by), expression.logs(expression.expressed)
    if relative:
        logs -= pd.DataFrame(logs).median(axis=1).to_numpy()[:, None]
    order = np.argsort(groups.codes, kind="stable")
    least, low, median, high, most = pd.DataFrame(logs).quantile([0.05, 0.25, 0.5, 0.75, 0.95]).to_numpy()[:, order]
    unit = expression.unit if expression.prior is None else f"log2 {expression.unit.lower()}"
    ax = axes(ax, "", f"{unit}, less the gene's median" if relative else unit)
    for places, look in by_style(groups.codes[order]):
        _stems(ax, places, least[places], most[places], look["color"], 1, len(order))
        _stems(ax, places, low[places], high[places], look["color"], 12, len(order))
        size = min(6, 300 / len(order) + 1)
        points(
            ax,
            places,
            median[places],
            **look,
            markersize=size,
            alpha=1,
            markeredgecolor="white",
            markeredgewidth=size / 7,
        )
    handles = ax.get_lines()[-len(groups.names) :]
    guide(ax, y=float(np.nanmedian(median)))
    name_samples(ax, expression.samples[order])
    group_key(ax, groups, handles)
    return ax


def group_key(ax: Axes, groups: Groups, handles: list[Any]) -> None:
    if len(groups.names) > 1:
        key(ax, groups.title, list(map(plain, groups.names)), handles)


def _stems(ax: Axes, places: Positions, low: Any, high: Any, colour: str, width: float, among: int) -> None:
    ax.vlines(places, low, high, color=colour, linewidth=min(width, 70 * width**0.5 / among), rasterized=among > 1000)


def _map(
    expression: Expression,
    found: Components,
    title: str,
    by: Columns,
    shape: str | None,
    components: tuple[int, int],
    label: Label,
    ax: Axes | None,
) -> Axes:
    samples, groups = expression.samples, expression.groups(by)
    if np.shape(components) != (2,) or not set(components) <= set(range(1, len(samples) + 1)):
        raise InputError(f"components must be two numbers from 1 to {len(samples)}, not {components!r}.")
    named, shapes = _named(samples, label), expression.groups(as_columns(shape))
    if len(shapes.names) > len(MARKERS):
        raise InputError(f"{shape!r} has {len(shapes.names)} groups, and there are {len(MARKERS)} shapes. Use by=.")
    (x, across), (y, up) = (found.component(int(number) - 1) for number in components)
    ax = axes(ax, f"{title}{components[0]} ({across:.0%})", f"{title}{components[1]} ({up:.0%})")
    ax.margins(0.1)
    size = 7 if len(x) < 200 else 4
    if shape is None and not groups.is_measurement:
        for members, look in by_style(groups.codes):
            points(ax, x[members], y[members], **look, markersize=size, alpha=0.85)
        group_key(ax, groups, ax.get_lines()[-len(groups.names) :])
    else:
        _by_colour_and_shape(ax, x, y, groups, shapes, size)
    label_points(ax, x[named], y[named], samples[named])
    return ax


def _by_colour_and_shape(ax: Axes, x: Any, y: Any, groups: Groups, shapes: Groups, size: float) -> None:
    palette = colours(len(groups.names))
    entries: list[tuple[str, dict[str, Any]]] = []
    if groups.is_measurement and groups.numbers is not None:
        tints, scale = groups.numbers[groups.codes], {"vmin": groups.numbers[0], "vmax": np.nanmax(groups.numbers)}
    else:
        tints, scale = np.array(palette)[groups.codes], {}
        if len(groups.names) > 1:
            entries += [
                (groups.title, {}),
                *zip(groups.names, ({"color": c, "marker": "o"} for c in palette), strict=True),
            ]
    for members, marker in zip(shapes.members(), MARKERS, strict=False):
        look = {"marker": marker, "s": size**2, "linewidths": 0, "alpha": 0.85, "plotnonfinite": True}
        drawn = ax.scatter(x[members], y[members], c=tints[members], **look, **scale)  # type: ignore[arg-type]
        drawn.set_cmap(drawn.get_cmap().with_extremes(bad=GREY))
    if scale:
        ax.figure.colorbar(drawn, ax=ax, label=plain(groups.title), shrink=0.7)
    if shapes.columns:
        marked = ({"color": INK, "marker": marker} for marker in MARKERS)
        entries += [(shapes.title, {}), *zip(shapes.names, marked, strict=False)]
    handles = [Line2D([], [], linestyle="", markeredgewidth=0, **look) for _, look in entries]
    key(ax, None, [plain(name) for name, _ in entries], handles, beside=not scale)
    if legend := ax.get_legend():
        for text, (_, look) in zip(legend.get_texts(), entries, strict=True):
            text.set_fontweight("normal" if look else "bold")


def _named(samples: Any, label: Label) -> Positions:
    if label is None or isinstance(label, bool):
        return np.arange(len(samples) * (len(samples) <= MAX_LABELLED_SAMPLES if label is None else label))
    wanted = [label] if isinstance(label, str) else list(label)
    if unknown := [name for name in wanted if name not in samples]:
        raise InputError(f"There is no sample {listing(unknown)} to label. There are {listing(samples)}.")
    return samples.get_indexer(wanted)
