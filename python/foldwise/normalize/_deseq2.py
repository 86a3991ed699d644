"""DESeq2's size factors, and its two transforms for plots and clustering."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats
from foldwise._design import DesignLike, build_design
from foldwise._design.matrix import MAX_COEFFICIENTS
from foldwise._io.matching import gene_mask
from foldwise._kernels.negbin import CountData
from foldwise._methods.deseq2 import sizes
from foldwise._methods.deseq2.dispersion import WIDE_VARIANCE, GeneWise, irls
from foldwise._methods.deseq2.shrink import matched_variance, precisions
from foldwise._methods.deseq2.trend import TRENDS, Local, Trend, fit_trend
from foldwise.errors import InputError, require_choice, require_count
from foldwise.normalize._table import CountTable

# The quick trend is fitted to genes above this mean count.
_WELL_READ = 5


def size_factors(counts: Any, method: str = "ratio", *, control_genes: Any = None) -> Any:
    """Size factors by the median of ratios (Anders and Huber, 2010), as DESeq2's ``estimateSizeFactors``.

    Parameters
    ----------
    counts
        Genes x samples: a table, an array, an `Experiment` or a path.
    method
        ``"ratio"`` uses the genes with no zeros. ``"poscounts"`` uses all, and is taken with a notice if each has one.
    control_genes
        Use only these genes: their ids, or a mask.

    Returns
    -------
    pandas.Series or numpy.ndarray
        What to divide each sample's counts by, labelled if the counts were.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.normalize.size_factors([[10, 40], [20, 80], [5, 900]])
    array([0.5, 2. ])
    """
    require_choice("method", method, sizes.SIZE_FACTORS)
    table = CountTable(counts)
    controls = None if control_genes is None else gene_mask(control_genes, table.genes, "control_genes")
    return table.by_sample(
        sizes.size_factors(sizes.whole_counts(table.values, table.fractional), table.samples, method, controls)[0],
        "size_factor",
    )


def vst(
    counts: Any,
    *,
    design: DesignLike | None = None,
    factors: Any = None,
    trend: str = "parametric",
    subset: int | None = 1000,
) -> Any:
    """The variance stabilising transformation (Anders and Huber, 2010), as DESeq2's ``vst``.

    It is like log2, but low counts are no noisier than high ones.

    Parameters
    ----------
    counts
        Genes x samples: a table, an array, an `Experiment` or a path.
    design
        A design matrix, so that the differences it explains do not count as noise (R's ``blind = FALSE``).
    factors
        Size factors, for each sample or for each gene and sample. By default, those of `size_factors`, with the
        effective lengths of an `Experiment` that has them.
    trend
        As for `foldwise.DESeq2`.
    subset
        Fit the trend to this many genes, spread evenly over the means above 5. With None, or with too few such genes,
        all are used, as in ``varianceStabilizingTransformation``.

    Returns
    -------
    pandas.DataFrame or numpy.ndarray
        Genes x samples on a log2 scale, labelled if the counts were.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.normalize.vst(fw.read_counts("examples/counts.csv")).shape
    (2000, 12)
    """
    table = CountTable(counts)
    data, mean, curve = _with_trend(table, design, factors, trend, subset)
    offsets = np.atleast_2d(data.offsets.one_or_all_rows())
    values = data.counts.dense() / np.exp(offsets)
    if isinstance(curve, Local):
        return table.by_cell(_integrated(curve, values, mean, np.exp(offsets.mean(axis=0))))
    # The integral of one over the standard deviation, shifted to meet log2 at high counts.
    base = (1 + curve.extra_poisson) / curve.asymptote
    return table.by_cell(2 * np.log2((np.sqrt(values) + np.sqrt(values + base)) / 2))


def rlog(counts: Any, *, design: DesignLike | None = None, factors: Any = None, trend: str = "parametric") -> Any:
    """The regularised log2 (Love et al., 2014), as DESeq2's ``rlog``.

    Each sample's value is shrunken towards its gene's mean. A gene with no reads is 0 throughout.

    Parameters
    ----------
    counts, design, factors, trend
        As for `vst`.

    Returns
    -------
    pandas.DataFrame or numpy.ndarray
        Genes x samples on a log2 scale, labelled if the counts were.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.normalize.rlog(fw.read_counts("examples/counts.csv")).shape
    (2000, 12)
    """
    table = CountTable(counts)
    samples = len(table.samples)
    if samples >= MAX_COEFFICIENTS:
        raise InputError(f"rlog takes fewer than {MAX_COEFFICIENTS:,} samples, not {samples:,}. Use vst.")
    data, mean, curve = _with_trend(table, design, factors, trend, None)
    read = mean > 0
    data, mean = replace(data.take(read), design=np.column_stack([np.ones(samples), np.eye(samples)])), mean[read]
    dispersion = curve(mean)
    ratios = np.log2((data.counts.dense() / np.exp(data.offsets.one_or_all_rows()) + 0.5) / (mean[:, None] + 0.5))
    variance = matched_variance(ratios.ravel(), np.repeat(precisions(mean, dispersion), samples))
    solver = irls(np.array([WIDE_VARIANCE, *[variance] * samples]), tolerance=1e-4)
    coefficients = data.coefficients(dispersion, solver, np.outer(np.log(mean), np.arange(samples + 1) == 0))
    values = np.zeros(table.values.shape)
    values[read] = (coefficients[:, :1] + coefficients[:, 1:]) / np.log(2)
    return table.by_cell(values)


def _with_trend(
    table: CountTable, given: DesignLike | None, factors: Any, kind: str, subset: int | None
) -> tuple[CountData, Floats, Trend]:
    """The counts of all genes with their offsets, their normalised means, and the dispersion trend."""
    require_choice("trend", kind, TRENDS)
    if subset is not None:
        require_count("subset", subset)
    if isinstance(given, str):
        raise InputError(
            "Without a sample sheet, design= must be a matrix, such as pandas.get_dummies(samples['group'])."
        )
    design = build_design(
        np.ones((len(table.samples), 1)) if given is None else given, pd.DataFrame(index=table.samples)
    )
    design.require_replicates()
    counts = sizes.whole_counts(table.values, table.fractional)
    if factors is None:
        factors = sizes.size_factors(counts, table.samples, "ratio", lengths=table.lengths)[0]
    else:
        factors = table.factors(factors)
    data, mean = CountData.of(counts, np.log(factors), design.matrix), sizes.normalized_means(counts, factors)
    genes, well_read = np.flatnonzero(mean > 0), np.flatnonzero(mean > _WELL_READ)
    if subset and len(well_read) >= subset:
        rising = well_read[np.argsort(mean[well_read], kind="stable")]
        genes = rising[np.linspace(1, len(rising), subset).round().astype(int) - 1]
    genewise = GeneWise.of(data.take(genes), design.cells())
    return data, mean, fit_trend(genewise.mean, genewise.dispersion, kind)


def _integrated(curve: Local, values: Floats, mean: Floats, factors: Floats) -> Floats:
    """The transform of a trend with no formula, by the trapezium rule, scaled to meet log2 among the highest means."""
    from scipy.interpolate import CubicSpline

    grid = np.sinh(np.linspace(0, np.arcsinh(values.max()), 1000))[1:]
    slopes = 1 / np.sqrt(curve(grid) * grid**2 + np.mean(1 / factors) * grid)
    spline = CubicSpline(
        np.arcsinh((grid[1:] + grid[:-1]) / 2), np.cumsum(np.diff(grid) * (slopes[1:] + slopes[:-1]) / 2)
    )
    anchors = np.quantile(mean, [0.95, 0.999])
    low, high = spline(np.arcsinh(anchors))
    return np.log2(anchors[0]) + (spline(np.arcsinh(values)) - low) * (np.log2(anchors[1] / anchors[0]) / (high - low))
