"""How much of each gene's variance each term accounts for (Hoffman and Schadt, 2016)."""

from collections.abc import Sequence

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._design import Design
from foldwise._design.random import RandomTerm
from foldwise._kernels.mixed import MixedFit

RESIDUAL = "residual"


def random_variances(fit: MixedFit, design: Design, fitted: Sequence[RandomTerm]) -> dict[str, Floats]:
    """By term, which goes by its grouping's name unless another term does. One that changes nothing has none."""
    found, variances = dict(zip(fitted, fit.term_variances(), strict=True)), {}
    taken = {RESIDUAL, *(term.name for term in design.terms)}
    for term in design.random:
        name = ":".join(term.grouping)
        variances[str(term) if name in taken or name in variances else name] = found.get(term, 0 * fit.variance)
    return variances


def variance_shares(fit: MixedFit, design: Design, fitted: Sequence[RandomTerm]) -> dict[str, Floats]:
    """The fixed terms, the random ones and the residual. NaN for a gene whose fit failed."""
    variances = _fixed_variances(fit, design) | random_variances(fit, design, fitted) | {RESIDUAL: fit.variance}
    total = np.sum(list(variances.values()), axis=0)
    return {name: part / np.where(fit.converged & (total > 0), total, np.nan) for name, part in variances.items()}


def _fixed_variances(fit: MixedFit, design: Design) -> dict[str, Floats]:
    """The variance of the fitted values, split in proportion to that of each term's own part of them."""
    covariance = np.atleast_2d(np.cov(design.matrix, rowvar=False, bias=True))

    def variance(columns: list[int]) -> Floats:
        coefficients = fit.coefficients[:, columns]
        return np.maximum(np.einsum("ga,ga->g", coefficients @ covariance[np.ix_(columns, columns)], coefficients), 0)

    columns = {term.name: list(term.coefficients) for term in design.terms}
    if design.formula is None:
        columns = {name: [i] for i, name in enumerate(design.coefficients) if i != design.intercept}
    parts = {f"{name} (fixed)" if name == RESIDUAL else name: variance(own) for name, own in columns.items()}
    scale = variance(list(range(len(covariance)))) / np.maximum(sum(parts.values()), np.finfo(float).tiny)
    return {name: part * scale for name, part in parts.items()}
