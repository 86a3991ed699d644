"""Figures in which colour is the value."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.spatial.distance import pdist, squareform

from foldwise._analysis.result import Result
from foldwise._base.arrays import Positions
from foldwise._qc.components import pair_distances
from foldwise._qc.exploration import CHANCE, Exploration
from foldwise._qc.expression import Columns, Expression, as_columns, best_first, by_variance
from foldwise._qc.groups import Groups
from foldwise.plot import _margins
from foldwise.plot._canvas import (
    INK,
    MAX_IN_KEY,
    MAX_NAMED_SAMPLES,
    SMALL,
    NothingToPlotError,
    axes,
    name_groups,
    name_samples,
    plain,
    require_kind,
)
from foldwise.plot._names import Genes, Names, choose_genes, gene_names

_MAX_NAMED_GENES, _MAX_COLUMNS = 60, 20
# Clustering needs the distance of every pair.
_MAX_CLUSTERED = 5000


def heatmap(
    result: Any,
    genes: Genes = 25,
    *,
    samples: Any = None,
    by: Columns = None,
    bars: Columns = None,
    cluster: bool = False,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Genes' log2 values in each sample, in standard deviations from the gene's mean, as ``pheatmap(scale="row")``.

    Parameters
    ----------
    result
        A result, a fit or an exploration; or any matrix of genes x samples on a log scale.
    genes
        Their ids or names, or how many: the best of a result, called or not, and otherwise the most variable.
    samples
        The sample sheet of a matrix, or its path.
    by
        The column of the sheet that has the groups, or several. By default, what is compared.
    bars
        Columns of the sheet to show as coloured bars above the samples. With `cluster`, by default those of `by`.
    cluster
        Order genes and samples by complete linkage of their Euclidean distances, and draw the trees. Otherwise
        samples are in order of group, and genes of the group in which they are highest.
    names, ax
        As for `volcano`.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> ax = fw.plot.heatmap(result, 30, cluster=True, bars=["group", "batch"])
    >>> ax.images[0].get_array().shape
    (30, 12)
    """
    expression = Expression.of(result, samples)
    groups, known = expression.groups(by), gene_names(expression.genes, expression.annotation, names)
    rows = choose_genes(genes, _ranking(result, expression), expression.genes, known)
    if not len(rows):
        raise NothingToPlotError("There are no genes to plot.")
    scores, members = expression.complete_logs(rows), groups.members()
    scores /= np.maximum(scores.std(axis=1, ddof=1, keepdims=True), 1e-9)
    columns = _bars(expression, groups if cluster else None, bars)
    if cluster:
        _require_few(max(scores.shape))
        (down, gene_tree), (across, sample_tree) = _margins.cluster(pdist(scores)), _margins.cluster(pdist(scores.T))
    else:
        down = np.argsort(np.argmax([scores[:, group].mean(axis=1) for group in members], axis=0), kind="stable")
        across = np.concatenate(members)
    scores[np.isnan(expression.logs(rows))] = np.nan
    ax = axes(ax, "", "")
    image = ax.imshow(scores[down][:, across], cmap="RdBu_r", vmin=-3, vmax=3, aspect="auto", interpolation="nearest")
    ax.set_facecolor("#777777")
    _name_rows(ax, known[rows[down]], _MAX_NAMED_GENES)
    name_samples(ax, expression.samples[across])
    margins, sizes = _margins.Margins(ax), np.bincount(groups.codes)
    margins.bars(columns, across)
    if cluster:
        margins.tree(across, sample_tree)
        margins.tree(down, gene_tree, of_rows=True)
    elif 1 < len(sizes) <= MAX_IN_KEY:
        ax.vlines(np.cumsum(sizes)[:-1] - 0.5, -0.5, len(rows) - 0.5, color=INK, linewidth=min(1, 12 / len(sizes)))
        if not columns:
            name_groups(ax.secondary_xaxis("top"), np.cumsum(sizes) - sizes / 2 - 0.5, groups.names, "left")
    margins.finish(image, "Standard deviations", "both")
    return ax


def sample_distances(analysis: Any, samples: Any = None, *, bars: Columns = None, ax: Axes | None = None) -> Axes:
    """The distance between every two samples, clustered, as ``pheatmap`` of ``dist``.

    A distance is the root mean square of the differences between the expressed genes' log2 values.

    Parameters
    ----------
    analysis, samples, ax
        As for `pca`.
    bars
        Columns of the sheet to show as coloured bars. By default, what is compared.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> ax = fw.plot.sample_distances(fw.explore("examples/counts.csv", "examples/samples.csv"), bars="batch")
    """
    expression = Expression.of(analysis, samples)
    _require_few(len(expression.samples))
    columns, distances = _bars(expression, expression.groups(), bars), pair_distances(expression.centred)
    pairs = squareform(distances, checks=False)
    order, tree = _margins.cluster(pairs)
    ax = axes(ax, "", "")
    # The scale starts at the nearest pair, since the zeros of the diagonal would wash out the rest.
    image = ax.imshow(distances[order][:, order], cmap="Blues_r", vmin=pairs.min(), aspect="auto", interpolation="none")
    _name_rows(ax, expression.samples[order], MAX_NAMED_SAMPLES)
    ax.set(xticks=[], xlabel=f"{len(order):,} samples, in the same order both ways")
    margins = _margins.Margins(ax)
    margins.bars(columns, order)
    margins.tree(order, tree)
    margins.finish(image, "Typical log2 difference")
    return ax


def associations(exploration: Exploration, *, ax: Axes | None = None) -> Axes:
    """How much of each principal component each column of the sample sheet explains. Stars mark p < 0.01.

    Parameters
    ----------
    exploration
        From `foldwise.explore`. The numbers are its ``associations``.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> ax = fw.plot.associations(fw.explore("examples/counts.csv", "examples/samples.csv"))
    """
    shares = require_kind(exploration, Exploration, "explore").associations.head(_MAX_COLUMNS)
    if shares.empty:
        raise NothingToPlotError("No column of the sample sheet has groups or numbers to go with the components.")
    ax = axes(ax, "Principal component, and its share of the variance", "")
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    for (row, column), share in np.ndenumerate(shares.to_numpy()):
        if (clear := exploration.association_pvalues.iat[row, column] < CHANCE) or share >= 0.1:
            look = {"color": "white" if share > 0.6 else INK, "fontweight": "bold" if clear else "normal"}
            ax.text(column, row, f"{share:.0%}{'*' * int(clear)}", look, ha="center", va="center", fontsize=SMALL)
    names = [f"{name}\n{exploration.variance[name]:.0%}" for name in shares.columns]
    ax.set_xticks(range(len(names)), names, fontsize=SMALL + 1)
    ax.set_yticks(range(len(shares)), map(plain, shares.index))
    _margins.Margins(ax).finish(image, "Share of the component explained")
    return ax


def _ranking(data: Any, expression: Expression) -> Positions:
    if not isinstance(data, Result):
        return expression.expressed[by_variance(expression.centred)]
    best = best_first(data.table)
    return best[data.table["padj"].notna().to_numpy()[best]]


def _bars(expression: Expression, default: Groups | None, bars: Columns) -> list[Groups]:
    if bars is None and default is not None:
        return [expression.groups(name) for name in default.columns] or [default] * (len(default.names) > 1)
    return [expression.groups(name) for name in as_columns(bars)]


def _name_rows(ax: Axes, names: Any, most: int) -> None:
    labels = list(map(plain, names)) if len(names) <= most else []
    ax.set_yticks(
        range(len(labels)), labels, fontsize=min(SMALL, 42 * ax.figure.bbox.height / ax.figure.dpi / len(names))
    )


def _require_few(count: int) -> None:
    if count > _MAX_CLUSTERED:
        raise NothingToPlotError(f"At most {_MAX_CLUSTERED:,} genes or samples can be clustered, not {count:,}.")
