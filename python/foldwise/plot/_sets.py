"""Figures of gene sets."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from foldwise._sets.result import SetResult
from foldwise.errors import require_count, require_rate
from foldwise.plot._canvas import BLUE, GREY, INK, RED, SMALL, axes, guide, plain

_LOOKS = {1: (RED, "^", "Up"), -1: (BLUE, "v", "Down"), 0: (INK, "o", "Changed")}
_WORM_POINTS = 200
# The share of the ranking that the worm averages over.
_WORM_SPAN = 0.3


def set_dots(
    found: SetResult, *, top: int = 20, fdr: float = 0.05, distinct: bool = True, ax: Axes | None = None
) -> Axes:
    """The best gene sets, by significance, direction and size.

    Parameters
    ----------
    found
        From `Result.test_sets`.
    top
        How many sets to show.
    fdr
        Sets that are not called at this rate are hollow.
    distinct
        Show only the best set of each group, with the number of other calls in that group.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> ax = fw.plot.set_dots(result.test_sets("examples/sets.gmt"), top=10)
    """
    require_count("top", top)
    require_rate("fdr", fdr)
    table = (found.table.drop_duplicates("group") if distinct else found.table).head(top)
    others = found.significant(fdr)["group"].value_counts().reindex(table["group"], fill_value=0) - 1
    ax, rows = axes(ax, "-log10 adjusted p-value", ""), np.arange(len(table))
    strength, largest = -np.log10(table["padj"].clip(lower=1e-300).to_numpy()), table["size"].max()
    areas, handles = 15 + 110 * table["size"].to_numpy() / largest, []
    ax.hlines(rows, 0, strength, color=GREY, linewidth=0.6, zorder=1)
    for direction, (colour, marker, name) in _LOOKS.items():
        if (own := (table["direction"] == direction).to_numpy()).any():
            faces = np.where(table["padj"][own] < fdr, colour, "white")
            ax.scatter(
                strength[own], rows[own], areas[own], faces, marker=marker, edgecolors=colour, clip_on=False, zorder=3
            )
            handles.append(Line2D([], [], linestyle="", marker=marker, color=colour, label=name))
    for size, area in sorted({(table["size"].min(), areas.min()), (largest, areas.max())}):
        handles.append(
            Line2D([], [], linestyle="", marker="^", color=GREY, markersize=np.sqrt(area), label=f"{size} genes")
        )
    guide(ax, x=-np.log10(fdr))
    labels = [
        plain(found.label(name), 48) + f" (+{more})" * (distinct and more > 0)
        for name, more in zip(table.index, others.tolist(), strict=True)
    ]
    ax.set_yticks(rows, labels, fontsize=SMALL)
    ax.set(ylim=(len(table) - 0.4, -0.6), xlim=(0, 1.1 * max(strength.max(), -np.log10(fdr))))
    look: dict[str, Any] = {"frameon": False, "fontsize": SMALL, "handletextpad": 0.1, "columnspacing": 0.8}
    ax.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=len(handles), borderaxespad=0, **look)
    return ax


def barcode(found: SetResult, name: Any = None, *, ax: Axes | None = None) -> Axes:
    """Where a set's genes lie among all, and their density against an even spread, as limma's ``barcodeplot``.

    Parameters
    ----------
    found
        From `Result.test_sets`.
    name
        The set; by default the best. Its leading genes are coloured.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> ax = fw.plot.barcode(result.test_sets("examples/sets.gmt"), "repressed")
    """
    name, count = found.table.index[0] if name is None else name, len(found.ranking.scores)
    ranks = found.ranking.members.members(found.ranking.number(name))
    places = np.linspace(0, count - 1, _WORM_POINTS)

    def density(genes: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        distances = np.abs(places[:, None] - genes) / (_WORM_SPAN / 2 * count)
        return np.mean(np.maximum(1 - distances**3, 0) ** 3, axis=1)

    worm = density(ranks) / density(np.linspace(0, count - 1, 10 * _WORM_POINTS))
    return _along_ranking(found, name, places + 1, worm, 1, "Density of the set's genes, relative to all", ax)


def running_score(found: SetResult, name: Any = None, *, ax: Axes | None = None) -> Axes:
    """GSEA's running score of a set along the ranked genes, as fgsea's ``plotEnrichment``.

    Parameters
    ----------
    found
        From `Result.test_sets`, by any method. The genes are ranked by that method's own scores.
    name
        The set; by default the best. Its leading genes are coloured.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> ax = fw.plot.running_score(result.test_sets("examples/sets.gmt", method="gsea"), "induced")
    """
    name, scores = found.table.index[0] if name is None else name, found.ranking.scores
    ranks = found.ranking.members.members(found.ranking.number(name))
    weights = np.abs(scores[ranks]) if scores[ranks].any() else np.ones(len(ranks))
    rises = weights / weights.sum()
    tops = np.cumsum(rises) - (ranks - np.arange(len(ranks))) / (len(scores) - len(ranks))
    places = np.concatenate([[0], np.repeat(ranks + 1, 2), [len(scores)]])
    heights = np.concatenate([[0], np.column_stack([tops - rises, tops]).ravel(), [0]])
    return _along_ranking(found, name, places, heights, 0, "Running enrichment score", ax)


def _along_ranking(found: SetResult, name: Any, x: Any, y: Any, level: float, ylabel: str, ax: Axes | None) -> Axes:
    """A curve around `level`, above a stroke for each of the set's genes."""
    ranking, row = found.ranking, found.table.loc[name]
    number, (colour, _, side) = ranking.number(name), _LOOKS[row["direction"]]
    order = "most up to most down" if row["direction"] else "most to least changed"
    ax = axes(ax, f"Genes, from {order}", ylabel)
    ax.plot(x, y, color=colour, linewidth=1.5)
    guide(ax, y=level)
    low, high = min(y.min(), 0), max(y.max(), level)
    ranks, room = ranking.members.members(number), high - low
    colours = np.where(np.isin(ranks, ranking.leading.members(number)), colour, INK).tolist()
    ax.vlines(ranks + 1, low - 0.22 * room, low - 0.05 * room, colours, linewidth=0.8 if len(ranks) < 150 else 0.4)
    ax.set_yticks([tick for tick in ax.get_yticks() if low - 0.03 * room <= tick <= high + 0.05 * room])
    ax.set(xlim=np.array([-0.01, 1.01]) * len(ranking.scores), ylim=(low - 0.25 * room, high + 0.05 * room))
    detail = f"{side}, {row['size']} genes, adjusted p-value {row['padj']:.2g}"
    ax.set_title(f"{plain(found.label(name), 64)}\n{detail}", loc="left", fontsize=SMALL + 2)
    return ax
