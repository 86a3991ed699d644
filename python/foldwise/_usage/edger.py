"""Usage in a negative binomial model, as edgeR's ``diffSpliceDGE``."""

from dataclasses import replace

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._kernels.negbin import CountData
from foldwise._kernels.squeeze import squeeze
from foldwise._kernels.tails import f_tail
from foldwise._methods.base import GeneStatistics
from foldwise._methods.edger.counts import USUAL_DISPERSION, Fitted, coefficients
from foldwise._methods.edger.dispersion import mean_deviance
from foldwise._methods.edger.glm import MIN_VARIANCE, GlmModel
from foldwise._usage.families import Families, UsageTests

_GENE_PRIOR_COUNT = 0.125


def glm_usage(model: GlmModel, weights: Floats, rows: Mask, families: Families) -> UsageTests:
    """Test each of the `rows` against a model in which it changes as much as its gene's total does."""
    data, gene, sizes = model.data.take(rows), families.codes, families.sizes
    overall = np.einsum("gc,c->g", _gene_coefficients(data, families), weights)
    offsets = np.outer(data.design @ weights / (weights @ weights), overall[gene]).T
    offsets += data.offsets.one_or_all_rows()
    null = replace(data, offsets=Matrix(offsets), design=model.design.reduced(weights[None]))
    lost = model.fit.log_likelihood[rows] - Fitted.of(null, model.fitted_dispersion[rows]).log_likelihood
    ratio, log2fc = np.maximum(2 * lost, 0), (np.einsum("gc,c->g", model.shrunken, weights)[rows] - overall[gene])
    log2fc, overall, total = log2fc / np.log(2), overall / np.log(2), families.total(ratio)
    if (quasi := model.quasi) is None:
        name = "likelihood ratio test of usage"
        return UsageTests(
            GeneStatistics(name, ratio, f_tail(ratio, 1, np.inf), log2fc),
            GeneStatistics(name, total, f_tail(total / sizes, sizes, np.inf), overall),
        )
    df = families.total(quasi.df[rows])
    variance = mean_deviance(families.total((quasi.variance * quasi.df)[rows]), df)
    squeezed = squeeze(variance, df, robust=np.ndim(quasi.squeezed.prior_df) > 0)
    # The prior cannot be worth more than all the genes that it came from.
    df, variance = np.minimum(df + squeezed.prior_df, df.sum()), np.maximum(squeezed.posterior, MIN_VARIANCE)
    statistic, joint = ratio / variance[gene], total / sizes / variance
    pvalue = f_tail(statistic, 1, df[gene])
    if quasi.below_poisson is not None:
        low = variance[gene] < 1
        pvalue[low] = np.maximum(pvalue[low], f_tail(ratio[low], 1, np.inf))
    name = "quasi-likelihood F test of usage"
    return UsageTests(
        GeneStatistics(name, statistic, pvalue, log2fc), GeneStatistics(name, joint, f_tail(joint, sizes, df), overall)
    )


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
