"""Sums over genes or samples, and the transforms that the core applies to counts as it reads them."""

from dataclasses import dataclass

import numpy as np

from foldwise._base.arrays import AnyMatrix, Floats, Matrix, Positions
from foldwise._core.normalize import gene_support as gene_support
from foldwise._core.normalize import sample_summaries as sample_summaries
from foldwise._core.normalize import transformed as transformed
from foldwise._core.normalize import weighted_sums as weighted_sums


@dataclass(frozen=True)
class Log2:
    """The transform ``log2(count + prior) + offset``, with both constants for each sample."""

    priors: Floats
    offsets: Floats


Transform = Log2 | Floats | None
"""What the core does to counts as it reads them: logarithms, counts per million of these sizes, or nothing."""


def sample_totals(counts: AnyMatrix) -> Floats:
    return sample_summaries(counts).total


def row_ranges(values: Matrix) -> tuple[Floats, Floats]:
    """Each gene's smallest and largest value, of those that are not missing."""
    summaries = sample_summaries(_transposed(values))
    lowest, highest = summaries.min.copy(), summaries.max.copy()
    if (incomplete := np.isnan(summaries.total)).any():
        rows = values.take(incomplete).dense()
        lowest[incomplete], highest[incomplete] = np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)
    return lowest, highest


def detected_genes(counts: Matrix) -> Positions:
    """How many genes have reads in each sample."""
    return gene_support(_transposed(counts), np.ones(counts.shape[0]), 0).exceeding.astype(np.intp)


def _transposed(values: Matrix) -> Matrix:
    return Matrix(values.array.T, values.columns, values.rows)


def log_cpm(sizes: Floats, prior_count: float = 2) -> Log2:
    """Log2 counts per million as edgeR's ``cpm`` has them, with the prior count scaled by library size."""
    priors = prior_count * sizes / sizes.mean(axis=-1, keepdims=True)
    return Log2(priors, -np.log2((sizes + 2 * priors) / 1e6))


def row_means(values: Matrix, divisors: Floats | None = None) -> Floats:
    """Each gene's mean, with each sample over its divisor."""
    samples = values.shape[1]
    return weighted_sums(values, np.ones((1, samples)) / samples / (1 if divisors is None else divisors))[:, 0]
