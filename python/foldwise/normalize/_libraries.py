"""The filter, factors and counts per million of the edgeR and limma workflow."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Matrix
from foldwise._design.matrix import from_matrix
from foldwise._design.model import effective_group_size
from foldwise._io.matching import per_labels, per_sample
from foldwise._kernels.size_factors import NORMALIZATIONS, expressed_genes, scale_to_geometric_mean_one
from foldwise._kernels.sums import gene_support, log_cpm, row_means, transformed
from foldwise.errors import InputError, require_choice, require_count
from foldwise.normalize._table import CountTable


def filter_by_expression(
    counts: Any, groups: Any = None, *, design: Any = None, min_count: float = 10, min_total: float = 15
) -> Any:
    """Mark the genes that have enough reads to be tested, as edgeR's ``filterByExpr`` (Chen et al., 2016).

    A gene needs the counts per million that `min_count` reads make in the median library, in as many samples as the
    smallest group has, and `min_total` reads in all.

    Parameters
    ----------
    counts
        Genes x samples: a DataFrame, an array, an `Experiment` or a path.
    groups
        Each sample's group. A Series is matched by name.
    design
        A design matrix, whose leverages stand in for the group sizes. With neither, the samples are one group.
    min_count, min_total
        The reads needed in a sample of median depth, and in all samples together.

    Returns
    -------
    Series or ndarray
        True for each gene to keep, as ``keep=`` takes it. It is labelled if the counts were.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.normalize.filter_by_expression([[50, 60, 0, 0], [30, 0, 0, 0], [900, 900, 900, 900]], ["a", "a", "b", "b"])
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


def filter_by_cpm(counts: Any, min_samples: int = 3, *, cutoff: float | None = None) -> Any:
    """Mark the genes whose counts per million exceed a cutoff in at least `min_samples` samples (Chen et al., 2016).

    Parameters
    ----------
    counts
        Genes x samples: a DataFrame, an array, an `Experiment` or a path.
    min_samples
        Usually the size of the smallest group.
    cutoff
        By default 10 / L, where L is the smallest library in millions: what 10 reads make there.

    Returns
    -------
    Series or ndarray
        True for each gene to keep, as ``keep=`` takes it. It is labelled if the counts were.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.normalize.filter_by_cpm([[50, 60, 70, 0], [30, 0, 0, 30], [900, 900, 900, 900]])
    array([ True, False,  True])
    """
    table = CountTable(counts)
    require_count("min_samples", min_samples, 1, len(table.samples))
    if cutoff is None:
        cutoff = 10 * 1e6 / table.totals.min()
    elif not (isinstance(cutoff, Real) and cutoff >= 0):
        raise InputError(f"cutoff must be zero or a positive number, not {cutoff!r}.")
    return table.by_gene(gene_support(table.values, table.totals, cutoff).exceeding >= min_samples)


def tmm(counts: Any) -> Any:
    """Normalisation factors by the trimmed mean of M-values (Robinson and Oshlack, 2010), as edgeR's ``normLibSizes``.

    They multiply to one. A sample's effective library size is its total times its factor. An experiment's effective
    lengths are divided out first.

    Parameters
    ----------
    counts
        Genes x samples: a DataFrame, an array, an `Experiment` or a path.

    Returns
    -------
    Series or ndarray
        A factor for each sample. It is labelled if the counts were.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.normalize.tmm([[10, 20], [20, 40], [30, 60], [40, 680]]).round(2)
    array([2. , 0.5])
    """
    return library_factors(counts, "tmm")


def library_factors(counts: Any, method: str = "tmm") -> Any:
    """Normalisation factors by any method of edgeR's ``normLibSizes``. They multiply to one.

    Parameters
    ----------
    counts
        Genes x samples: a DataFrame, an array, an `Experiment` or a path.
    method
        ``"tmm"``; ``"tmmwsp"``, its variant for counts with many zeros; ``"upperquartile"`` (Bullard et al., 2010);
        ``"rle"``, the median ratio to the genes' geometric means (Anders and Huber, 2010); or ``"none"``.

    Returns
    -------
    Series or ndarray
        A factor for each sample. It is labelled if the counts were.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.normalize.library_factors([[10, 20], [20, 40], [30, 60], [40, 680]], "rle").round(2)
    array([2. , 0.5])
    """
    require_choice("method", method, NORMALIZATIONS)
    table = CountTable(counts)
    values = table.values
    if table.lengths is not None:
        values = Matrix.of(values.dense() / scale_to_geometric_mean_one(table.lengths))
    return table.by_sample(NORMALIZATIONS[method](values.take(row_means(values) > 0)), "norm_factor")


def cpm(counts: Any, factors: Any = None, *, log: bool = False, prior_count: float = 2) -> Any:
    """Counts per million reads, as edgeR's ``cpm``.

    Parameters
    ----------
    counts
        Genes x samples: a DataFrame, an array, an `Experiment` or a path.
    factors
        Normalisation factors, as from `tmm`, or the Series that `size_factors` gives; or genes x samples of what to
        divide the counts by, as edgeR's offsets. Without them the library sizes are the plain totals. An experiment's
        effective lengths are divided out too, unless the factors are for each gene.
    log, prior_count
        Give log2 values, after adding this count (scaled by library size) so that zeros stay finite.

    Returns
    -------
    DataFrame or ndarray
        Genes x samples, labelled if the input was.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.normalize.cpm([[1, 3], [3, 3]])
    array([[250000., 500000.],
           [750000., 500000.]])
    """
    if log and not prior_count > 0:
        raise InputError(f"prior_count must be positive, not {prior_count!r}.")
    table = CountTable(counts)
    sizes = _library_sizes(table, factors)
    if sizes.ndim == 1:
        return table.by_cell(transformed(table.values, log_cpm(sizes, prior_count) if log else sizes))
    if not log:
        return table.by_cell(table.values.dense() / sizes * 1e6)
    logs = log_cpm(sizes, prior_count)
    return table.by_cell(np.log2(table.values.dense() + logs.priors) + logs.offsets)


def _library_sizes(table: CountTable, factors: Any) -> Floats:
    """The effective size of each library, or genes x samples of them."""
    typical = np.exp(np.log(table.totals).mean())
    if np.ndim(factors) == 2:
        return scale_to_geometric_mean_one(table.factors(factors)) * typical
    sizes = table.totals * (1 if factors is None else per_sample(factors, table.samples, "factors"))
    if getattr(factors, "name", None) == "size_factor":  # These already hold the library size.
        sizes /= scale_to_geometric_mean_one(table.totals)
    if table.lengths is None:
        return sizes
    relative = scale_to_geometric_mean_one(table.lengths)
    if getattr(factors, "name", None) != "size_factor":
        sizes *= (table.values.dense() / relative).sum(axis=0) / table.totals
    return relative * sizes
