"""A few weighted samples that stand for a large group, in every sum that a GLM takes over it.

Within a group, the means differ only by the offsets. Each term of the log-likelihood, the score and the information is
linear in the count and smooth in the offset. So Gaussian quadrature over the offsets gives the same sums from a few
nodes, whose counts are read off a polynomial through the real ones. Such a count may be below zero.
"""

from dataclasses import replace

import numpy as np

from foldwise._base.arrays import Floats, Matrix
from foldwise._base.codes import equal_rows, members
from foldwise._kernels.negbin import CountData
from foldwise._kernels.sums import weighted_sums

# Of each term, relative to its residual.
_ERROR = 1e-10
# With fewer samples for each node, the fits save less than condensing costs.
_MIN_SAVING = 1.5
_FEW = 6


def condensed(data: CountData) -> CountData:
    """Data with the same fits, log-likelihoods and information, though not residuals. Often the data themselves."""
    if data.weights is not None or not data.offsets.repeats_one_row:
        return data
    offsets, groups = data.offsets.one_or_all_rows(), members(equal_rows(data.design))
    sizes = [_nodes_needed(offsets[group]) for group in groups]
    if sum(sizes) * _MIN_SAVING > len(offsets):
        return data
    nodes, weights, readings = zip(*map(_quadrature, (offsets[group] for group in groups), sizes), strict=True)
    # Each group's rows are zero for the other groups' samples.
    parts = [np.zeros((len(reading), len(offsets))) for reading in readings]
    for part, group, reading in zip(parts, groups, readings, strict=True):
        part[:, group] = reading
    counts = weighted_sums(data.counts, np.vstack(parts))
    design = np.repeat(data.design[[group[0] for group in groups]], list(map(len, nodes)), axis=0)
    by_node = Matrix(np.broadcast_to(np.concatenate(weights), counts.shape))
    scale = np.exp(np.concatenate(nodes)).mean() / np.exp(offsets).mean()
    return replace(CountData.of(Matrix(counts), np.concatenate(nodes), design, by_node), prior_count_scale=scale)


def _nodes_needed(offsets: Floats) -> int:
    """The terms have poles at π from the real line, which sets how fast polynomials converge on them."""
    if len(offsets) <= _FEW or len(distinct := np.unique(offsets)) == 1:
        # For equal offsets one node would do, but would leave the group no residual degrees of freedom.
        return len(offsets)
    return min(int(np.log(1 / _ERROR) / np.arcsinh(2 * np.pi / np.ptp(distinct))) + 2, len(distinct))


def _quadrature(offsets: Floats, size: int) -> tuple[Floats, Floats, Floats]:
    """The nodes, their weights, and nodes x samples: what turns the counts into the nodes' (Golub and Welsch, 1969)."""
    if size == len(offsets):
        return offsets, np.ones(size), np.eye(size)
    scaled = (offsets - offsets.min()) * (2 / np.ptp(offsets)) - 1
    basis = np.linalg.qr(np.polynomial.chebyshev.chebvander(scaled, size - 1))[0]
    nodes, rotation = np.linalg.eigh(basis.T * offsets @ basis)
    cardinal = (basis @ rotation).T
    roots = cardinal.sum(axis=1)
    # Offsets that differ only by rounding leave nodes with no weight.
    used = np.abs(roots) > 1e-10
    return nodes[used], roots[used] ** 2, cardinal[used] / roots[used, None]
