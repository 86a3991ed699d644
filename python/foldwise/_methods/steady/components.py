"""Variation that many genes share: the principal components of the residuals."""

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._kernels.steady import Components, gram
from foldwise._kernels.sums import weighted_sums
from foldwise._methods.steady.geometry import Geometry
from foldwise._methods.steady.variance import Variances

_MAX_COMPONENTS = 40
# With fewer genes to each, a gene's own change would pull the regression towards itself.
_GENES_PER_COMPONENT = 50
# Past this many samples the components are sought in a subspace, so that the work grows only linearly.
_MAX_DIRECT = 300
_SUBSPACE = 64
_POWER_STEPS = 2


def find_components(residuals: Floats, geometry: Geometry, variances: Variances, genes: Positions) -> Components:
    """The principal components of these genes' residuals, each gene scaled by the noise that the components leave."""
    df, count = geometry.df, min(_MAX_COMPONENTS, geometry.df, len(genes) // _GENES_PER_COMPONENT)
    scales, totals = 1 / variances.posterior[genes], np.einsum("gs,gs->g", residuals, residuals)
    if residuals.shape[1] > _MAX_DIRECT and df > _SUBSPACE:
        basis = _subspace(residuals, scales, geometry.basis)
        residuals, within = residuals @ basis, np.eye(_SUBSPACE)
    else:
        basis = within = np.linalg.qr(geometry.basis, mode="complete")[0][:, -df:]
        # A gene's own weights leave a little of its residuals in the typical gene's design.
        totals -= np.square(weighted_sums(residuals, geometry.basis.T)).sum(axis=1)

    def decompose(scales: Floats) -> tuple[Floats, Floats]:
        values, vectors = np.linalg.eigh(within.T @ gram(residuals, scales) @ within)
        values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
        noise = values[-1] if count == df else (totals @ scales - values.sum()) / (df - count)
        floor = max(noise, 1e-6 * values[0], np.finfo(float).tiny)
        return vectors, 1 - floor / np.maximum(values, floor)

    vectors, shares = decompose(scales)
    taken = weighted_sums(residuals, (within @ vectors * np.sqrt(shares)).T)
    left = (totals - np.einsum("gk,gk->g", taken, taken)) / df
    vectors, shares = decompose(1 / Variances.of(left, np.full(len(genes), df), variances.level[genes]).posterior)
    return Components((basis @ vectors).T, shares)


def _subspace(residuals: Floats, scales: Floats, design: Floats) -> Floats:
    """Orthonormal columns outside the design that hold the leading components."""
    # The start is made of sums of genes, so it is not random and does not depend on the order of the samples.
    mixtures = np.equal.outer(np.arange(len(scales)) % _SUBSPACE, np.arange(_SUBSPACE)) * np.sqrt(scales)[:, None]
    for step in range(_POWER_STEPS + 1):
        basis = residuals.T @ mixtures
        basis = np.linalg.qr(basis - design @ (design.T @ basis))[0]
        if step < _POWER_STEPS:
            mixtures = residuals @ basis * scales[:, None]
    return basis
