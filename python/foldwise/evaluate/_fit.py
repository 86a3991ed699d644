"""Whether each gene follows the distribution that a parametric method assumes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from foldwise import _threads
from foldwise._core.normalize import transformed
from foldwise._matrix import Floats, Mask
from foldwise.analysis import fit
from foldwise.design import DesignLike
from foldwise.errors import InputError
from foldwise.libraries import Libraries, log_cpm
from foldwise.result import gene_table
from foldwise.stats import adjust

_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 5000


def normality(counts: Any, samples: Any = None, design: DesignLike | None = None, **options: Any) -> pd.DataFrame:
    """Test whether each gene's log counts per million are normal about the design's fit, as limma and t tests assume.

    The arguments are those of `foldwise.fit`. Values that came normalised are tested as they are.

    Returns
    -------
    A row for each gene: ``mean``; the ``statistic``, which is Shapiro and Francia's W' of the residuals, and one for a
    perfectly normal sample; ``pvalue`` and ``padj``.
    """
    libraries = _libraries(counts, samples, design, options)
    libraries.study.require_complete("The test of normality")
    with _threads.using(options.get("threads")):
        values = transformed(libraries.values, None if libraries.sizes is None else log_cpm(libraries.sizes))
    return _table(libraries, _residuals(values, libraries.study.design.matrix), {})


def _libraries(counts: Any, samples: Any, design: DesignLike | None, options: dict[str, Any]) -> Libraries:
    libraries = fit(counts, samples, design, method="auto", **options).prepared
    assert isinstance(libraries, Libraries)
    spare = libraries.study.design.residual_df
    if not _FEWEST_SAMPLES - 1 <= spare < _MOST_SAMPLES:
        raise InputError(
            f"A test of fit needs from {_FEWEST_SAMPLES - 1} to {_MOST_SAMPLES - 1:,} more samples than the design has "
            f"coefficients, and has {spare:,}."
        )
    return libraries


def _residuals(values: Floats, matrix: Floats) -> Floats:
    """Least-squares residuals at one variance. Samples that the design fits exactly are dropped."""
    basis = np.linalg.qr(matrix)[0]
    room = 1 - np.square(basis).sum(axis=1)
    free: Mask = room > 1e-8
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
