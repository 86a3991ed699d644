"""Figures of a few genes' values in each sample."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from foldwise._analysis.result import Result
from foldwise._qc.expression import Analysis, Expression, Groups, best_first
from foldwise.errors import InputError
from foldwise.plot._canvas import INK, SMALL, NothingToPlotError, axes, by_style, log_scale, plain, points
from foldwise.plot._names import Genes, Names, choose_genes, find_genes, gene_names
from foldwise.plot._samples import name_samples

_GOLDEN_RATIO = 0.6180339887
_MAX_NAMED_GENES, _MAX_NAMED_GROUPS = 60, 40


def gene_counts(
    analysis: Analysis, gene: Any, *, by: str | None = None, names: Names = None, ax: Axes | None = None
) -> Axes:
    """One gene's normalised counts in each group, with a bar at the median.

    Parameters
    ----------
    analysis
        A result or a fit.
    gene
        Its id or name.
    by
        The column of the sample sheet to group by. By default, what is compared.
    names
        As for `volcano`.
    """
    expression, groups = Expression.of(analysis), Groups.of(analysis, by)
    study = expression.study
    known = gene_names(study.genes, study.annotation, names)
    row = find_genes([gene], study.genes, known)[0]
    values = expression.values[row]
    unit = {"counts": "Normalised count", "linear": "Value", "log2": "log2 value"}[study.scale]
    ax = axes(ax, ", ".join(groups.columns), unit)
    grouped = pd.Series(values).groupby(groups.codes)
    spread = (grouped.cumcount().to_numpy() * _GOLDEN_RATIO + 0.5) % 1 - 0.5
    for members, look in by_style(groups.codes):
        x = groups.codes[members] + 0.45 * spread[members]
        points(ax, x, values[members], **look, markersize=6 if len(values) < 200 else 3, alpha=0.8)
    medians = grouped.median().dropna()
    ax.hlines(medians, medians.index - 0.3, medians.index + 0.3, color=INK, zorder=3)
    if study.scale != "log2":
        log_scale(ax, "y", with_zero=not values.all())
    ax.set(title=plain(known[row], 50), xlim=(-0.6, len(groups.names) - 0.4))
    _name_groups(ax, np.arange(len(groups.names)), groups, "right")
    return ax


def heatmap(
    result: Result, genes: Genes = 25, *, by: str | None = None, names: Names = None, ax: Axes | None = None
) -> Axes:
    """The best genes' log2 values in each sample, in standard deviations from the gene's mean.

    Samples are in order of group, and genes of the group in which they are highest.

    Parameters
    ----------
    genes
        How many of the best, called or not; or their ids or names.
    by, names
        As for `gene_counts`.
    """
    if not isinstance(result, Result):
        raise InputError(f"Expected the result of a test, not {type(result).__name__}.")
    expression, groups, table = Expression.of(result), Groups.of(result, by), result.table
    known, best = gene_names(table.index, table, names), best_first(table)
    rows = choose_genes(genes, best[table["padj"].notna().to_numpy()[best]], table.index, known)
    if not len(rows):
        raise NothingToPlotError("There are no genes to plot.")
    scores, members = expression.complete_logs(rows), groups.members()
    scores /= np.maximum(scores.std(axis=1, ddof=1, keepdims=True), 1e-9)
    down = np.argsort(np.argmax([scores[:, group].mean(axis=1) for group in members], axis=0), kind="stable")
    scores[np.isnan(expression.logs(rows))] = np.nan
    across, sizes = np.concatenate(members), np.bincount(groups.codes)
    ax = axes(ax, "", "")
    image = ax.imshow(scores[down][:, across], cmap="RdBu_r", vmin=-3, vmax=3, aspect="auto", interpolation="nearest")
    ax.set_facecolor("#777777")
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0.25, 0.03, 0.5)), extend="both")
    bar.set_label("Standard deviations", fontsize=SMALL + 1)
    labels = list(map(plain, known[rows[down]])) if len(rows) <= _MAX_NAMED_GENES else []
    ax.set_yticks(range(len(labels)), labels, fontsize=min(SMALL, 190 / len(rows)))
    name_samples(ax, expression.study.samples[across])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if 1 < len(sizes) <= _MAX_NAMED_GROUPS:
        ax.vlines(np.cumsum(sizes)[:-1] - 0.5, -0.5, len(rows) - 0.5, color=INK, linewidth=1)
        _name_groups(ax.secondary_xaxis("top"), np.cumsum(sizes) - sizes / 2 - 0.5, groups, "left")
    return ax


def _name_groups(ax: Any, places: Any, groups: Groups, slanted_from: str) -> None:
    names = list(map(plain, groups.names)) if len(places) <= _MAX_NAMED_GROUPS else []
    crowded = len(names) * max(map(len, names), default=0) > 45
    look = {"rotation": 40, "ha": slanted_from, "rotation_mode": "anchor", "fontsize": SMALL} if crowded else {}
    ax.set_xticks(places[: len(names)], names, **look)
