"""The figure of variance shares."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from foldwise.errors import InputError
from foldwise.plot._canvas import GREY, INK, NothingToPlotError, axes, plain, style

# A violin is smooth long before this many genes, and costs time in proportion.
_MAX_GENES = 2000


def variance_shares(fit: Any, *, ax: Axes | None = None) -> Axes:
    """A violin over the genes for each term's share of the variance, as variancePartition's ``plotVarPart``.

    Terms are in the order of their medians, and the residual is last. The bar joins the quartiles.

    Parameters
    ----------
    fit
        A `Fit`, or the table from its `variance_shares`.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import foldwise as fw
    >>> fit = fw.fit("examples/counts.csv", "examples/samples.csv", "~ group + (1 | batch)")
    >>> fw.plot.variance_shares(fit).get_ylabel()
    "Share of a gene's variance"
    """
    table = fit if isinstance(fit, pd.DataFrame) or not hasattr(fit, "variance_shares") else fit.variance_shares()
    if not (isinstance(table, pd.DataFrame) and "residual" in table.columns):
        raise InputError("Give a Fit, or the table that its variance_shares() returns.")
    if (table := table.dropna()).empty:
        raise NothingToPlotError("No gene has variance shares.")
    terms = [*table.drop(columns="residual").median().sort_values(ascending=False, kind="stable").index, "residual"]
    ax = axes(ax, "", "Share of a gene's variance")
    for place, term in enumerate(terms):
        shares = np.quantile(table[term], np.linspace(0, 1, min(len(table), _MAX_GENES)))
        if np.ptp(shares) > 1e-9:
            bodies: Any = ax.violinplot(shares, [place], widths=0.85, showextrema=False)["bodies"]
            bodies[0].set(facecolor=GREY if term == "residual" else style(place)["color"], alpha=0.7)
        lower, median, upper = np.quantile(shares, [0.25, 0.5, 0.75])
        ax.vlines(place, lower, upper, color=INK, linewidth=3)
        ax.plot(place, median, marker="o", markersize=5, color="white", markeredgecolor=INK)
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(terms) > 4 else {}
    ax.set_xticks(range(len(terms)), list(map(plain, terms)), **slanted)
    ax.set(xlim=(-0.6, len(terms) - 0.4), ylim=(-0.02, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax
