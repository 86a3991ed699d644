"""Factors of variation that nobody recorded, from log values. Arrays of values are genes x samples."""

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats
from foldwise._kernels.steady import biweight_regression
from foldwise._kernels.tails import f_tail

_ITERATIONS = 5
# The local FDR of Leek and Storey (2008): p-values above this count the null genes,
_NULL_ABOVE = 0.8
# none is nearer to 0 or 1 than this, and their probits' density has this multiple of Silverman's bandwidth.
_MIN_PVALUE = 1e-8
_BANDWIDTHS = 1.5
_KNOTS = 1024
# Noise alone seldom puts an eigenvalue this many Tracy-Widom scales above the edge of its spectrum.
_TRACY_WIDOM_QUANTILE = 2.0


def basis(matrix: Floats) -> Floats:
    """Orthonormal columns with the span of these, which may depend on each other."""
    lengths = np.linalg.norm(matrix, axis=0)
    left, singular, _ = np.linalg.svd(matrix / np.where(lengths > 0, lengths, 1), full_matrices=False)
    return left[:, singular > 1e-8]


def leading_factors(gram: Floats, count: int) -> Floats:
    """Samples x factors: the first principal components, from the samples' cross-products."""
    return np.linalg.eigh(gram)[1][:, : -count - 1 : -1]


def residual_factors(values: Floats, full: Floats, null: Floats, count: int) -> Floats:
    """Samples x factors: the residuals' principal components, with the part of each that goes with the variable.

    Without that part the factors would shrink the variances and leave the fold changes, and half the calls would be
    false. It is the robust regression of the genes' effects on their loadings (Wang et al., 2017).
    """
    residuals, lengths = _standardised_residuals(values, basis(full))
    factors, tested = leading_factors(residuals.T @ residuals, count), _beyond(basis(full), basis(null))
    loadings, effects = residuals @ factors, values @ tested / lengths
    shifts = [biweight_regression(np.column_stack([loadings, x]), np.ones(len(values)))[0] for x in effects.T]
    return factors + tested @ np.reshape(shifts, (-1, count))


def count_factors(values: Floats, matrix: Floats) -> int:
    """How many components of the residuals stand above noise, by parallel analysis (Buja and Eyuboglu, 1992).

    Nothing is drawn at random: shuffling each gene would leave the mean eigenvalue, stretched by chance up to Marchenko
    and Pastur's edge. The last factor must also beat the noisiest sample, so that uneven depths alone make none.
    """
    fitted = basis(matrix)
    residuals = _standardised_residuals(values, fitted)[0]
    gram, genes, df = residuals.T @ residuals, len(values), len(matrix) - fitted.shape[1]
    reach = np.sqrt(genes) + np.sqrt(df)
    edge = reach * (reach + _TRACY_WIDOM_QUANTILE * (genes**-0.5 + df**-0.5) ** (1 / 3)) / genes
    eigenvalues, vectors = (part[..., ::-1][..., :df] for part in np.linalg.eigh(gram))
    # For each component, the samples' variances once the earlier ones are taken out.
    squares, room = (np.cumsum((np.square(vectors) * by)[:, ::-1], axis=1)[:, ::-1] for by in (eigenvalues, 1))
    noisiest = (squares / np.maximum(room, 1e-10)).max(axis=0)
    return int(np.flatnonzero(eigenvalues > edge * np.maximum(eigenvalues.mean(), noisiest)).max(initial=-1)) + 1


def surrogate_variables(centred: Floats, full: Floats, null: Floats, count: int) -> Floats:
    """Samples x factors, by iteratively re-weighted surrogate variable analysis (Leek and Storey, 2008).

    Each gene counts by the chance that it follows the factors, and not what the design `full` has beyond `null`. Both
    designs must span a constant, since each gene's values are `centred`.
    """
    known, tested = basis(null), basis(full)
    gram = centred.T @ centred
    gram -= gram @ tested @ tested.T
    factors = leading_factors(gram - tested @ (tested.T @ gram), count)
    total = np.einsum("gs,gs->g", centred, centred)
    about_null = total - _squares(known.T @ centred.T)
    weighted = np.empty_like(centred)
    for _ in range(_ITERATIONS):
        hidden = _beyond(factors, known)
        variable = _beyond(tested, np.hstack([known, hidden]))
        by_factors, by_variable = map(
            _squares, np.vsplit(np.hstack([hidden, variable]).T @ centred.T, [hidden.shape[1]])
        )
        df, rest = len(full) - known.shape[1] - hidden.shape[1], about_null - by_factors
        weights = 1 - _null_chance(by_factors, hidden.shape[1], rest, df)
        if rank := variable.shape[1]:
            weights *= _null_chance(by_variable, rank, rest - by_variable, df - rank)
        if not weights.any():  # No gene follows the factors, so there is nothing to refine them by.
            break
        np.multiply(centred, weights[:, None], out=weighted)
        factors = leading_factors(weighted.T @ weighted, count)
    return factors


def local_fdr(pvalues: Floats) -> Floats:
    """The chance that each gene is null: the null density of its probit over a kernel estimate of the actual one."""
    probits = special.ndtri(pvalues.clip(_MIN_PVALUE, 1 - _MIN_PVALUE))
    lowest, highest = probits.min(), probits.max()
    null_share = min(np.mean(pvalues >= _NULL_ABOVE) / (1 - _NULL_ABOVE), 1)
    if highest - lowest < 1e-6:
        return np.full_like(pvalues, null_share)
    spread, between_quartiles = probits.std(ddof=1), np.ptp(np.quantile(probits, [0.25, 0.75]))
    bandwidth = _BANDWIDTHS * 0.9 * (min(spread, between_quartiles / 1.34) or spread) * len(probits) ** -0.2
    knots, step = np.linspace(lowest, highest, _KNOTS, retstep=True)
    places = (probits - lowest) / step
    below = np.minimum(places.astype(np.intp), _KNOTS - 2)
    past = places - below
    masses = np.bincount(below, 1 - past, _KNOTS) + np.bincount(below + 1, past, _KNOTS)
    reach = min(int(7 * bandwidth / step) + 1, _KNOTS)
    bell = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) * step / bandwidth))
    density = np.convolve(masses, bell)[reach:-reach] / (len(probits) * bandwidth)
    # A smaller p-value is never more likely to be null. Stretches with no gene have no say in that.
    ratios = null_share * np.exp(-0.5 * np.square(knots)) / np.where(masses > 0, density, np.inf)
    ratios = np.maximum.accumulate(np.minimum(ratios, 1))
    return ratios[below] + past * np.diff(ratios)[below]


def _standardised_residuals(values: Floats, fitted: Floats) -> tuple[Floats, Floats]:
    """Each gene's residuals from orthonormal columns, over their length; and a column of those lengths."""
    residuals = values - values @ fitted @ fitted.T
    lengths = np.sqrt(_squares(residuals.T))
    lengths = np.where(lengths > 1e-10, lengths, np.inf)[:, None]
    residuals /= lengths
    return residuals, lengths


def _null_chance(explained: Floats, rank: int, left: Floats, df: int) -> Floats:
    return local_fdr(f_tail(explained / rank / (np.maximum(left, 1e-30) / df), rank, df))


def _beyond(columns: Floats, known: Floats) -> Floats:
    """A basis of what orthonormal columns span outside other such columns."""
    left, singular, _ = np.linalg.svd(columns - known @ (known.T @ columns), full_matrices=False)
    return left[:, singular > 1e-8]


def _squares(rows: Floats) -> Floats:
    return np.einsum("cg,cg->g", rows, rows)
