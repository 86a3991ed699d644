"""The figure of differential usage."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from foldwise.errors import require_rate
from foldwise.plot._canvas import GREY, SMALL, NothingToPlotError, axes, guide, key, plain, points
from foldwise.plot._names import find_genes, gene_names
from foldwise.plot._tests import call_kinds, fold_change_label, table_of

_MAX_NAMED_FEATURES = 40


def usage(result: Any, gene: Any, *, fdr: float = 0.05, ax: Axes | None = None) -> Axes:
    """The change of each exon or transcript of a gene, relative to the gene's own, as limma's ``plotSplice``.

    Parameters
    ----------
    result
        From `Fit.test_usage`, or its table. The tested features are drawn in the table's order.
    gene
        Its id or name.
    fdr
        Features with ``padj`` below this are coloured.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        What was drawn on.

    Examples
    --------
    >>> import foldwise as fw
    >>> found = fw.fit("examples/exons.csv", "examples/samples.csv", "~ group").test_usage("group")
    >>> ax = fw.plot.usage(found, found.gene_table["pvalue"].idxmin())
    """
    require_rate("fdr", fdr)
    table = table_of(result, "parent", "log2fc", "padj")
    genes = getattr(result, "gene_table", pd.DataFrame(index=table["parent"].dropna().unique()))
    names = gene_names(genes.index, genes, None)
    row = find_genes([gene], genes.index, names)[0]
    features = table[table["parent"] == genes.index[row]].dropna(subset="log2fc")
    if features.empty:
        raise NothingToPlotError(f"Gene {gene!r} was not tested: fewer than two of its features have enough reads.")
    places, log2fc = np.arange(len(features)), features["log2fc"].to_numpy()
    ax = axes(ax, "Tested features", fold_change_label(result, "log2 fold change, relative to the gene's"))
    guide(ax, y=0)
    ax.plot(places, log2fc, color=GREY, linewidth=1)
    for chosen, colour, name in call_kinds(features, fdr):
        points(ax, places[chosen], log2fc[chosen], name, color=colour, markersize=6, alpha=1)
    marked = places[:: -(-len(places) // _MAX_NAMED_FEATURES)]
    labels = [str(feature).removeprefix(f"{genes.index[row]}:") for feature in features.index[marked]]
    ax.set_xticks(marked, list(map(plain, labels)), rotation=90, fontsize=SMALL)
    ax.set_title(plain(names[row], 50))
    key(ax)
    return ax
