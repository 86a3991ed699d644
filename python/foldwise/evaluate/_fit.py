"""Whether each gene follows the distribution that a parametric method assumes."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from foldwise._analysis.inputs import take_study
from foldwise._analysis.options import StudyOptions
from foldwise._analysis.tables import gene_table
from foldwise._base import special, thread_pool
from foldwise._base.arrays import Floats, Matrix
from foldwise._base.keywords import spelled_out
from foldwise._design import DesignLike
from foldwise._kernels.adjustment import adjust
from foldwise._kernels.negbin import CountData, Search, Solver
from foldwise._kernels.sums import log_cpm, transformed
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise.errors import InputError, require_count

_MIN_SAMPLES, _MAX_SAMPLES = 5, 5000
_START = 0.1
_DISPERSIONS = (1e-5, 1e3)
# Means and dispersions hardly depend on each other, so fitting them in turn settles at once.
_ROUNDS = 3
_NO_ROOM = 1e-8


@spelled_out
def goodness_of_fit(
    counts: Any,
    samples: Any = None,
    design: DesignLike | None = None,
    *,
    seed: int = 0,
    threads: int | None = None,
    **options: Unpack[StudyOptions],
) -> pd.DataFrame:
    """Test whether each gene's counts are negative binomial about the design's fit, as DESeq2 and edgeR assume.

    Each gene gets its own most likely dispersion. Its counts are turned into quantile residuals, which are normal if
    the model is right (Dunn and Smyth, 1996), and those are tested as in `normality`.

    Parameters
    ----------
    counts, samples, design, threads
        As for `foldwise.fit`.
    seed
        Fixes the residuals, which spread each count at random over its step of the distribution.

    Returns
    -------
    pandas.DataFrame
        A row for each gene: ``mean``, ``dispersion``, ``statistic``, ``pvalue`` and ``padj``.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.evaluate.goodness_of_fit("examples/counts.csv", "examples/samples.csv", "~ batch + group").shape
    (2000, 5)
    """
    require_count("seed", seed, 0)
    libraries = _libraries(counts, samples, design, {**options, "threads": threads})
    libraries.study.require_counts("The negative binomial distribution")
    assert libraries.sizes is not None
    values, matrix = np.round(libraries.values.dense()), libraries.study.design.matrix
    data = CountData.of(Matrix(values), np.log(libraries.sizes), matrix)
    dispersions = np.full(len(values), _START)
    with thread_pool.using(threads):
        for _ in range(_ROUNDS):
            coefficients = data.coefficients(dispersions, Solver())
            dispersions = data.dispersions(coefficients, dispersions, Search(bounds=_DISPERSIONS))
    means = np.exp(coefficients @ matrix.T) * libraries.sizes
    residuals = _quantile_residuals(values, means, dispersions[:, None], np.random.default_rng(seed))
    return _table(libraries, residuals[:, _room(matrix)[1] > _NO_ROOM], {"dispersion": dispersions})


def _quantile_residuals(counts: Floats, means: Floats, dispersions: Floats, rng: np.random.Generator) -> Floats:
    """Each is worked out from its nearer tail, so that an outlier keeps its size."""
    low, shape = counts < means, 1 / dispersions
    chance = np.where(low, shape, means) / (shape + means)

    def tail(edge: Floats) -> Floats:
        """The chance of a count below the edge or, on the high side, of one at or above it."""
        inside = special.betainc(np.where(low, shape, edge), np.where(low, edge, shape), chance)
        return np.where(edge > 0, inside, ~low)

    tails = tail(counts)
    tails += rng.random(counts.shape) * (tail(counts + 1) - tails)
    return np.where(low, 1, -1) * special.ndtri(np.clip(tails, 1e-300, 1 - 1e-16))


@spelled_out
def normality(
    counts: Any,
    samples: Any = None,
    design: DesignLike | None = None,
    *,
    threads: int | None = None,
    **options: Unpack[StudyOptions],
) -> pd.DataFrame:
    """Test whether each gene's log counts per million are normal about the design's fit, as limma and t tests assume.

    Values that came normalised are tested as they are.

    Parameters
    ----------
    counts, samples, design, threads
        As for `foldwise.fit`.

    Returns
    -------
    pandas.DataFrame
        A row for each gene: ``mean``; the ``statistic``, which is Shapiro and Francia's W' of the residuals, and one
        for a perfectly normal sample; ``pvalue`` and ``padj``.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.evaluate.normality("examples/counts.csv", "examples/samples.csv", "~ batch + group").shape
    (2000, 4)
    """
    libraries = _libraries(counts, samples, design, {**options, "threads": threads})
    libraries.study.require_complete("The test of normality")
    with thread_pool.using(threads):
        values = transformed(libraries.values, None if libraries.sizes is None else log_cpm(libraries.sizes))
    return _table(libraries, standardized_residuals(values, libraries.study.design.matrix), {})


def _libraries(counts: Any, samples: Any, design: DesignLike | None, options: dict[str, Any]) -> Libraries:
    with thread_pool.using(options["threads"]):
        libraries = prepare_libraries(take_study(counts, samples, design, options))
    spare = libraries.study.design.residual_df
    if not _MIN_SAMPLES - 1 <= spare < _MAX_SAMPLES:
        raise InputError(
            f"A test of fit needs from {_MIN_SAMPLES - 1} to {_MAX_SAMPLES - 1:,} more samples than the design has "
            f"coefficients, and has {spare:,}."
        )
    return libraries


def _room(matrix: Floats) -> tuple[Floats, Floats]:
    """An orthonormal basis of the design, and one less each sample's leverage."""
    basis = np.linalg.qr(matrix)[0]
    return basis, 1 - np.square(basis).sum(axis=1)


def standardized_residuals(values: Floats, matrix: Floats) -> Floats:
    """Least-squares residuals at one variance. Samples that the design fits exactly are dropped."""
    basis, room = _room(matrix)
    free = room > _NO_ROOM
    residuals = (values - values @ basis @ basis.T)[:, free] / np.sqrt(room[free])
    return np.where(np.abs(residuals) > 1e-10 * np.abs(values).max(axis=1, keepdims=True), residuals, 0)


def _table(libraries: Libraries, residuals: Floats, extra: dict[str, Floats]) -> pd.DataFrame:
    statistic, pvalue = shapiro_francia(residuals)
    columns = extra | {"statistic": statistic, "pvalue": pvalue, "padj": adjust(pvalue)}
    return pd.DataFrame(gene_table(libraries, columns), libraries.study.genes)


def shapiro_francia(values: Floats) -> tuple[Floats, Floats]:
    """Each row's squared correlation with normal scores, and its p-value by Royston (1993). NaN for a constant row."""
    count = values.shape[1]
    scores = special.ndtri((np.arange(1, count + 1) - 0.375) / (count + 0.25))
    ordered = np.sort(values - values.mean(axis=1, keepdims=True), axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        statistic = np.minimum(np.square(ordered @ scores) / np.square(ordered).sum(axis=1) / (scores @ scores), 1)
        u, v = np.log(count), np.log(np.log(count))
        z = (np.log1p(-statistic) + 1.2725 - 1.0521 * (v - u)) / (1.0308 - 0.26758 * (v + 2 / u))
    return statistic, special.ndtr(-z)
