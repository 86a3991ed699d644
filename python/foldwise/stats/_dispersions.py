"""Negative binomial dispersions on plain arrays."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foldwise._base import thread_pool
from foldwise._base.arrays import Floats, Matrix
from foldwise._design import build_design
from foldwise._kernels.negbin import CountData, Search
from foldwise._kernels.sums import sample_summaries, weighted_sums
from foldwise.errors import InputError

_START = 0.1


def dispersions(
    counts: ArrayLike,
    design: ArrayLike | None = None,
    *,
    offsets: ArrayLike = 0.0,
    weights: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    prior_variance: float = 1.0,
    threads: int | None = None,
) -> Floats:
    """Each gene's negative binomial dispersion, by the Cox-Reid adjusted likelihood (McCarthy et al., 2012).

    The variance is ``mean + dispersion * mean**2``. The model and the dispersion are fitted in turn until both settle.
    This is the true maximum, between 1e-8 and 1e4, where DESeq2's gene-wise estimate may stop short. A gene with no
    reads gets NaN.

    Parameters
    ----------
    counts
        Genes x samples.
    design
        Samples x coefficients. By default, one group.
    offsets
        The natural logs of the size factors, for each sample or for each gene and sample.
    weights
        Positive weights on the log-likelihood of each count.
    prior_mean, prior_variance
        With a `prior_mean`, the mode under a normal prior on the log dispersion, centred on the log of that.
    threads
        By default, all cores.

    Returns
    -------
    numpy.ndarray
        A dispersion for each gene. R has no one function for this; edgeR's ``adjustedProfileLik`` is what is maximised.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.stats.dispersions([[10, 30, 5, 45], [20, 21, 19, 20]]).round(2)
    array([0.73, 0.  ])
    """
    values = Matrix.of(counts)
    genes, samples = values.shape
    summaries = sample_summaries(values)
    totals, lowest = summaries.total, summaries.min
    if not np.isfinite(totals).all() or (lowest < 0).any():
        raise InputError(
            "Counts must be finite and not negative, and are not in column "
            f"{np.argmax(~np.isfinite(totals) | (lowest < 0))}."
        )
    model = build_design(np.ones((samples, 1)) if design is None else design, pd.DataFrame(index=range(samples)))
    model.require_replicates()
    if not prior_variance > 0:
        raise InputError(f"prior_variance must be positive, not {prior_variance!r}.")
    centre = _broadcast("prior_mean", _START if prior_mean is None else prior_mean, (genes,), 0)
    cell_weights = None if weights is None else Matrix(_broadcast("weights", weights, values.shape, 0))
    data = CountData.of(values, _broadcast("offsets", offsets, values.shape, -np.inf), model.matrix, cell_weights)
    search = Search(prior_variance=np.inf if prior_mean is None else prior_variance)
    with thread_pool.using(threads):
        has_reads = weighted_sums(values, np.ones((1, samples)))[:, 0] > 0
        estimates = np.full(genes, np.nan)
        estimates[has_reads] = data.take(has_reads).dispersions(None, centre[has_reads], search, centre[has_reads])
    return estimates


def _broadcast(name: str, given: ArrayLike, shape: tuple[int, ...], above: float) -> Floats:
    values = np.asarray(given, dtype=float)
    if not (np.isfinite(values) & (values > above)).all():
        raise InputError(f"{name} must be finite{' and positive' * (above == 0)}.")
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise InputError(f"{name} has shape {values.shape}, which does not fit {shape}.") from None
