"""Usage in a negative binomial model, as edgeR's ``diffSpliceDGE``."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._kernels.negbin import CountData
from foldwise._methods.edger.counts import USUAL_DISPERSION, coefficients, fit_glm
from foldwise._methods.edger.quasi import MIN_VARIANCE
from foldwise._methods.features import Departures, Families, Features, Variances
from foldwise.errors import InputError

if TYPE_CHECKING:
    from foldwise._methods.edger.glm import GlmModel

_GENE_PRIOR_COUNT = 0.125


def glm_features(model: "GlmModel", weights: Floats) -> Features:
    """Each feature goes against a model in which it changes as much as its gene's total does."""
    if len(weights) < 2:
        raise InputError("Testing the only coefficient leaves no model to compare with, not even a mean.")

    def departures(rows: Mask, families: Families) -> Departures:
        data, gene = model.data.take(rows), families.codes
        overall = np.einsum("gc,c->g", _gene_coefficients(data, families), weights)
        offsets = np.outer(data.design @ weights / (weights @ weights), overall[gene]).T
        offsets += data.offsets.one_or_all_rows()
        null = replace(data, offsets=Matrix(offsets), design=model.design.reduced(weights[None]))
        lost = model.fit.log_likelihood[rows] - fit_glm(null, model.fitted_dispersion[rows]).log_likelihood
        ratio, change = np.maximum(2 * lost, 0), np.einsum("gc,c->g", model.shrunken, weights)[rows] - overall[gene]
        return Departures(change / np.log(2), ratio, overall / np.log(2), families.total(ratio), families.sizes)

    name, variances = "likelihood ratio test", None
    if quasi := model.quasi:
        name, robust = "quasi-likelihood F test", np.ndim(quasi.squeezed.prior_df) > 0
        variances = Variances(
            quasi.variance, quasi.df, robust, MIN_VARIANCE, poisson_bound=quasi.below_poisson is not None
        )
    return Features(name, np.ones(model.data.counts.shape[0], dtype=bool), departures, variances)


def _gene_coefficients(data: CountData, families: Families) -> Floats:
    counts = data.counts.dense()
    totals, offsets = families.total(counts), data.offsets.one_or_all_rows()
    if offsets.ndim > 1:
        # Where each feature has its own offsets, the gene's are their mean, weighted by abundance.
        sizes = np.exp(offsets)
        shares = (counts / sizes).sum(axis=1)
        offsets = np.log(families.total(sizes * shares[:, None]) / families.total(shares)[:, None])
    genes = CountData.of(Matrix(totals), offsets, data.design)
    return coefficients(genes, USUAL_DISPERSION, prior_count=_GENE_PRIOR_COUNT)
