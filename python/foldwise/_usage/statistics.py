"""The tests of usage, for any model that offers its `Features`."""

import numpy as np

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._kernels.squeeze import squeeze
from foldwise._kernels.tails import f_tail
from foldwise._methods.base import GeneStatistics
from foldwise._methods.features import Families, Features, Variances


def usage_tests(features: Features, genes: Positions, rows: Mask) -> tuple[GeneStatistics, GeneStatistics, Floats]:
    """The tests of the `rows`, and of their genes the joint test and Simes' p-value. `genes` has every feature's."""
    families = _families(genes[rows])
    found, gene, variances = features.departures(rows, families), families.codes, features.variances
    variance, df = np.ones(len(families.sizes)), np.full(len(families.sizes), np.inf)
    if variances is not None:
        variance, df = _moderated(variances, genes, features.usable if variances.lone_features_inform else rows)
    statistic, joint = found.chi_squared / variance[gene], found.joint / found.joint_df / variance
    pvalue, error = f_tail(statistic, 1, df[gene]), None
    if variances is not None and variances.poisson_bound:
        low = variance[gene] < 1
        pvalue[low] = np.maximum(pvalue[low], f_tail(found.chi_squared[low], 1, np.inf))
    if found.unscaled_error is not None:
        error = found.unscaled_error * np.sqrt(variance[gene])
        statistic = found.log2fc / error
    shown, joint_pvalue = found.joint if variances is None else joint, f_tail(joint, found.joint_df, df)
    return (
        GeneStatistics(f"{features.test} of usage", statistic, pvalue, found.log2fc, error),
        GeneStatistics(f"{features.test} of usage", shown, joint_pvalue, found.overall_log2fc),
        simes(pvalue, families),
    )


def simes(pvalues: Floats, families: Families) -> Floats:
    """Simes' p-value of each gene."""
    rising, count, sizes = np.argsort(pvalues), len(pvalues), families.sizes
    genes, places = np.divmod(np.sort(families.codes[rising] * count + np.arange(count)), count)
    starts = np.cumsum(sizes) - sizes
    penalties = sizes[genes] / (np.arange(1, count + 1) - starts[genes])
    return np.minimum.reduceat(pvalues[rising[places]] * penalties, starts)


def _families(genes: Positions) -> Families:
    return Families((np.cumsum(np.bincount(genes) > 0) - 1)[genes])


def _moderated(variances: Variances, genes: Positions, informing: Mask) -> tuple[Floats, Floats]:
    """The variance and the total degrees of freedom of each gene that has several features."""
    families, own_df = _families(genes[informing]), variances.df[informing]
    df, squares = (
        families.total(own_df),
        families.total(np.where(own_df > 0, variances.variance[informing] * own_df, 0)),
    )
    pooled, several = squares / np.where(df > 0, df, 1), families.sizes > 1
    squeezed = squeeze(pooled, df, robust=variances.robust, legacy=variances.legacy)
    # Cap the total df at the residual df pooled over all genes.
    total_df = np.minimum((df + squeezed.prior_df)[several], df[several].sum())
    return np.maximum(squeezed.posterior[several], variances.floor), total_df
