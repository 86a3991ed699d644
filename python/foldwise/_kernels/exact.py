"""The exact negative binomial test."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from foldwise._base import thread_pool
from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._core import edger as core
from foldwise._kernels.edger import solver
from foldwise._kernels.negbin import CountData
from foldwise._kernels.tails import f_tail
from foldwise.errors import InputError, require_choice

# Above this, a float can no longer count in steps of one.
_MAX_SUM = 2.0**52


def nb_exact(
    x: ArrayLike,
    y: ArrayLike,
    dispersion: ArrayLike,
    *,
    library_sizes: ArrayLike | None = None,
    alternative: str = "two-sided",
    approximate_above: float = 900,
    threads: int | None = None,
) -> Floats:
    """Each gene's p-value in the exact test of Robinson and Smyth (2008), as edgeR's ``exactTestDoubleTail``.

    Parameters
    ----------
    x, y
        The counts of the two groups, genes x samples, or of one gene. Each group's sum is rounded.
    dispersion
        For all genes or for each. Zero means Poisson.
    library_sizes
        Of the samples of `x`, then of `y`. The counts are first adjusted to one size, as in ``exactTest``.
    alternative
        ``"two-sided"``, which doubles the tail, or ``"greater"`` or ``"less"`` for `x` against `y`.
    approximate_above
        Where both sums exceed this, a beta distribution stands in, as in R. With ``np.inf`` every tail is summed.
    threads
        By default, all cores.

    Returns
    -------
    numpy.ndarray
        A p-value for each gene.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.stats.nb_exact([[0, 0], [30, 50]], [[1, 2], [10, 12]], 0.1).round(4)
    array([0.2683, 0.0015])
    """
    require_choice("alternative", alternative, ["two-sided", "greater", "less"])
    require_limit(approximate_above)
    first, second = _numbers(x, "x"), _numbers(y, "y")
    if first.ndim not in (1, 2) or first.ndim != second.ndim or first.shape[:-1] != second.shape[:-1]:
        raise InputError(f"x and y must be genes x samples, of the same genes, not {first.shape} and {second.shape}.")
    shape, samples = first.shape[:-1], (first.shape[-1], second.shape[-1])
    if not all(samples):
        raise InputError("Each group needs a sample.")
    dispersions = _numbers(dispersion, "dispersion")
    if dispersions.shape not in ((), shape):
        raise InputError(f"dispersion must be one number or one for each gene, not of shape {dispersions.shape}.")
    dispersions = np.broadcast_to(dispersions, shape).reshape(-1)
    with thread_pool.using(threads):
        if library_sizes is None:
            sums = np.column_stack([first.sum(axis=-1), second.sum(axis=-1)])
        else:
            sizes = _numbers(library_sizes, "library_sizes")
            if sizes.shape != (sum(samples),) or not sizes.all():
                raise InputError(f"library_sizes must hold a positive number for each of the {sum(samples)} samples.")
            counts = Matrix.of(np.atleast_2d(np.concatenate([first, second], axis=-1)))
            data = CountData.of(counts, np.log(sizes), np.ones((len(sizes), 1)))
            sums = equalized_sums(data, dispersions, np.repeat([False, True], samples))
        return exact_pvalues(sums, samples, dispersions, alternative, approximate_above).reshape(shape)


def require_limit(approximate_above: object) -> None:
    if not (isinstance(approximate_above, Real) and float(approximate_above) >= 0):
        raise InputError(f"approximate_above must be zero, positive or infinite, not {approximate_above!r}.")


def equalized_sums(data: CountData, dispersions: Floats, in_second: Mask) -> Floats:
    """Genes x two groups: the sums of the counts, once adjusted to one library size under the model of `data`."""
    coefficients = data.coefficients(dispersions, solver())
    return core.equalized(data, coefficients, dispersions[:, None], in_second.astype(int).tolist())


def exact_pvalues(
    sums: Floats, samples: tuple[int, int], dispersions: Floats, alternative: str, approximate_above: float
) -> Floats:
    """The test on genes x two groups' sums, of libraries that are all of one size."""
    first, second = np.round(sums).T
    # Adjusted sums can fall just below zero.
    total = np.maximum(first + second, 0)
    first = np.clip(first, 0, total)
    if total.max(initial=0) > _MAX_SUM:
        raise InputError(f"The exact test takes sums up to {_MAX_SUM:.1e}, and one is {total.max():.1e}.")
    large = (first > approximate_above) & (total - first > approximate_above)
    lower, upper = np.empty((2, len(total)))
    summed = core.exact_tails(np.column_stack([first, total - first, dispersions])[~large], samples)
    lower[~large], upper[~large] = summed.lower, summed.upper
    lower[large], upper[large] = _beta_tails(sums[large], samples, dispersions[large]).T
    if alternative != "two-sided":
        return lower if alternative == "less" else upper
    expected = samples[0] * (total / sum(samples))
    beyond = np.select([large, first < expected, first > expected], [np.minimum(lower, upper), lower, upper], 1.0)
    return np.minimum(2 * beyond, 1)


def _beta_tails(sums: Floats, samples: tuple[int, int], dispersions: Floats) -> Floats:
    """Each group's chance of a share this small, if the counts were gamma variables with the same moments."""
    mean = sums.sum(axis=1) / sum(samples)
    df = 2 * np.outer(mean / (1 + dispersions * mean), samples)
    ratio = (sums[:, ::-1] - 0.5) / (sums + 0.5) * np.divide(samples, samples[::-1])
    return f_tail(ratio, df[:, ::-1], df)


def _numbers(given: ArrayLike, name: str) -> Floats:
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from error
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        place = tuple(np.argwhere(bad)[0].tolist())
        raise InputError(f"{name} must be finite and not negative, but holds {values[place]} at position {place}.")
    return values
