"""The filter, factors and counts per million of the edgeR and limma workflow."""

from typing import Any

import pandas as pd

from foldwise._core.normalize import transformed
from foldwise._matching import per_labels, per_sample
from foldwise.design.formula import from_matrix
from foldwise.design.model import effective_group_size
from foldwise.errors import InputError
from foldwise.libraries import expressed_genes, log_cpm, row_means, tmm_factors
from foldwise.normalize._table import CountTable


def filter_by_expression(
    counts: Any, groups: Any = None, *, design: Any = None, min_count: float = 10, min_total: float = 15
) -> Any:
    """Mark the genes that have enough reads to be tested, as edgeR's ``filterByExpr`` does.

    A gene needs the counts per million that `min_count` reads make in the median library, in as many samples as the
    smallest group has, and `min_total` reads in all.

    Parameters
    ----------
    groups
        Each sample's group. A Series is matched by name.
    design
        A design matrix, whose leverages stand in for the group sizes. With neither, the samples are one group.

    Examples
    --------
    >>> filter_by_expression([[50, 60, 0, 0], [30, 0, 0, 0], [900, 900, 900, 900]], ["a", "a", "b", "b"])
    array([ True, False,  True])
    """
    table = CountTable(counts)
    if groups is not None:
        smallest = float(per_labels(groups, table.samples, "groups").astype(str).value_counts().min())
    elif design is not None:
        smallest = effective_group_size(from_matrix(design, pd.DataFrame(index=table.samples)).matrix)
    else:
        smallest = len(table.samples)
    return table.by_gene(expressed_genes(table.values, table.totals, smallest, min_count, min_total))


def tmm(counts: Any) -> Any:
    """Normalisation factors by the trimmed mean of M-values (Robinson and Oshlack, 2010), as edgeR's ``normLibSizes``.

    They multiply to one. A sample's effective library size is its total times its factor.

    Examples
    --------
    >>> tmm([[10, 20], [20, 40], [30, 60], [40, 680]]).round(2)
    array([2. , 0.5])
    """
    table = CountTable(counts)
    return table.by_sample(tmm_factors(table.values.take(row_means(table.values) > 0)))


def cpm(counts: Any, factors: Any = None, *, log: bool = False, prior_count: float = 2) -> Any:
    """Counts per million reads, as edgeR's ``cpm``.

    Parameters
    ----------
    factors
        Normalisation factors, as from `tmm`. Without them the library sizes are the plain totals.
    log, prior_count
        Give log2 values, after adding this count (scaled by library size) so that zeros stay finite.

    Examples
    --------
    >>> cpm([[1, 3], [3, 3]])
    array([[250000., 500000.],
           [750000., 500000.]])
    """
    table = CountTable(counts)
    sizes = table.totals * (1 if factors is None else per_sample(factors, table.samples, "factors"))
    if log and not prior_count > 0:
        raise InputError(f"prior_count must be positive, not {prior_count!r}.")
    return table.by_cell(transformed(table.values, log_cpm(sizes, prior_count) if log else sizes))
