"""Figures of the samples."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from foldwise._base.arrays import Floats, Positions
from foldwise._qc.expression import TOP_GENES, Analysis, Expression, Groups, most_variable
from foldwise.errors import InputError, listing, require_count
from foldwise.plot._canvas import SMALL, NothingToPlotError, axes, by_style, guide, key, plain, points
from foldwise.plot._labels import label_points

MAX_NAMED_SAMPLES = 24
# Choosing the genes for each pair apart takes time in the square of this.
_MAX_FOR_PAIRWISE = 150


def pca(
    analysis: Analysis,
    *,
    by: str | None = None,
    components: tuple[int, int] = (1, 2),
    top: int = TOP_GENES,
    label: bool | Iterable[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The samples by principal components of the log2 values of the most variable genes.

    Parameters
    ----------
    analysis
        A result or a fit.
    by
        The column of the sample sheet to colour by. By default, what is compared.
    components
        The two to show, counted from one.
    top
        The number of genes.
    label
        Whether to name the samples, or which. By default all, if they are few.
    """
    require_count("top", top)
    logs = most_variable(Expression.of(analysis).centred, top)
    return _map(analysis, *_principal(logs), "PC", by, components, label, ax)


def mds(
    analysis: Analysis,
    *,
    by: str | None = None,
    components: tuple[int, int] = (1, 2),
    top: int = TOP_GENES,
    label: bool | Iterable[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The samples, each pair as far apart as the root mean square of its `top` log2 fold changes.

    This is limma's ``plotMDS``. Above 150 samples the most variable genes serve for every pair, as with its
    ``gene.selection="common"``. The options are those of `pca`.
    """
    require_count("top", top)
    logs = Expression.of(analysis).centred
    top, count = min(top, len(logs)), logs.shape[1]
    if count > _MAX_FOR_PAIRWISE:
        variances, vectors = _principal(most_variable(logs, top) / np.sqrt(top))
    else:
        rows, squares = np.ascontiguousarray(logs.T), np.zeros((count, count))
        for sample in range(1, count):
            changes = np.square(rows[:sample] - rows[sample])
            changes.partition(-top, axis=1)
            squares[sample, :sample] = squares[:sample, sample] = changes[:, -top:].mean(axis=1)
        products = (squares.mean(axis=0) + squares.mean(axis=1, keepdims=True) - squares - squares.mean()) / 2
        variances, vectors = (part[..., ::-1] for part in np.linalg.eigh(products))
    return _map(analysis, np.maximum(variances, 0), vectors, "Leading log2 fold change ", by, components, label, ax)


def library_sizes(analysis: Analysis, *, by: str | None = None, ax: Axes | None = None) -> Axes:
    """The reads of each sample of a result or a fit, by group or `by` another column."""
    study, groups = Expression.of(analysis).study, Groups.of(analysis, by)
    if study.scale != "counts":
        raise NothingToPlotError(f"Values with scale={study.scale!r} have no library sizes.")
    order = np.argsort(groups.codes, kind="stable")
    ax = axes(ax, "" if len(order) <= MAX_NAMED_SAMPLES else f"{len(order):,} samples", "Reads in genes")
    for places, look in by_style(groups.codes[order]):
        reads = study.totals[order[places]]
        ax.vlines(
            places, 0, reads, color=look["color"], linewidth=min(2, 150 / len(order)), rasterized=len(order) > 1000
        )
        points(ax, places, reads, **look, markersize=7 if len(order) < 50 else 4, alpha=1)
    handles = ax.get_lines()[-len(groups.names) :]
    guide(ax, y=float(np.median(study.totals)))
    name_samples(ax, study.samples[order])
    ax.yaxis.set_major_formatter(EngFormatter(sep=""))
    ax.set_ylim(bottom=0)
    _group_key(ax, groups, handles)
    return ax


def name_samples(ax: Axes, samples: Any) -> None:
    """Mark the horizontal axis with the samples' names, if they fit."""
    names = list(map(plain, samples)) if len(samples) <= MAX_NAMED_SAMPLES else []
    ax.set_xticks(range(len(names)), names, rotation=90, fontsize=SMALL)


def _principal(logs: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of the samples' inner products, without a matrix of samples x samples."""
    _, singular, vectors = np.linalg.svd(logs, full_matrices=False)
    return singular**2, vectors.T


def _map(
    analysis: Analysis,
    variances: Floats,
    vectors: Floats,
    title: str,
    by: str | None,
    components: tuple[int, int],
    label: bool | Iterable[Any] | None,
    ax: Axes | None,
) -> Axes:
    """Place the samples by the eigenvectors of their centred inner products, the largest first."""
    samples, groups = analysis.prepared.study.samples, Groups.of(analysis, by)
    if np.shape(components) != (2,) or not set(components) <= set(range(1, len(samples) + 1)):
        raise InputError(f"components must be two numbers from 1 to {len(samples)}, not {components!r}.")
    named = _named(samples, label)
    chosen = [int(number) - 1 for number in components]
    # With few genes, the later components are flat.
    flat = max(max(chosen) + 1 - len(variances), 0)
    variances, vectors = np.pad(variances, (0, flat)), np.pad(vectors, [(0, 0), (0, flat)])
    places = vectors[:, chosen] * np.sqrt(variances[chosen])
    # An eigenvector's sign is arbitrary, and differs between machines.
    x, y = (places * np.where(places[0] > 0, -1, 1)).T
    shares = variances[chosen] / (variances.sum() or 1)
    ax = axes(ax, *(f"{title}{number} ({share:.0%})" for number, share in zip(components, shares, strict=True)))
    for members, look in by_style(groups.codes):
        points(ax, x[members], y[members], **look, markersize=7 if len(x) < 200 else 4, alpha=0.85)
    ax.margins(0.1)
    _group_key(ax, groups, ax.get_lines()[-len(groups.names) :])
    label_points(ax, x[named], y[named], samples[named])
    return ax


def _named(samples: Any, label: bool | Iterable[Any] | None) -> Positions:
    if label is None or isinstance(label, bool):
        return np.arange(len(samples) * (len(samples) <= MAX_NAMED_SAMPLES if label is None else label))
    wanted = [label] if isinstance(label, str) else list(label)
    if unknown := [name for name in wanted if name not in samples]:
        raise InputError(f"There is no sample {listing(unknown)} to label. There are {listing(samples)}.")
    return samples.get_indexer(wanted)


def _group_key(ax: Axes, groups: Groups, handles: list[Any]) -> None:
    if len(groups.names) > 1:
        key(ax, ", ".join(groups.columns), list(map(plain, groups.names)), handles)
