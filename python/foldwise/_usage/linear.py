"""Usage in a linear model, as limma's ``diffSplice``."""

import numpy as np

from foldwise._base.arrays import Floats, Mask
from foldwise._kernels.linear import LinearFit
from foldwise._kernels.squeeze import squeeze
from foldwise._kernels.tails import f_tail
from foldwise._methods.base import GeneStatistics
from foldwise._usage.families import Families, UsageTests


def linear_usage(
    fit: LinearFit, estimates: tuple[Floats, Floats], usable: Mask, everyone: Families, robust: bool
) -> UsageTests:
    """Test each feature's fold change against the precision-weighted mean of the others in its gene.

    `everyone` groups the `usable` features. Genes with only one are not tested, but help to fit the prior.
    """
    own_df = np.broadcast_to(fit.df, len(usable))[usable]
    df, squares = everyone.total(own_df), everyone.total(np.where(own_df > 0, fit.variance[usable] * own_df, 0))
    squeezed = squeeze(squares / np.maximum(df, 1), df, robust=robust, legacy=False)
    several = everyone.sizes > 1
    rows, families = everyone.of_genes(several)
    # The prior cannot be worth more than all the genes that it came from.
    df = np.minimum((df + squeezed.prior_df)[several], df[several].sum())
    variance = np.maximum(squeezed.posterior[several], np.finfo(float).eps ** 2)
    change, unscaled = (values[usable][rows] for values in estimates)
    gene, others, precision = families.codes, families.sizes - 1, unscaled**-2
    pooled = families.total(precision)
    overall = families.total(change * precision) / pooled
    away, rest = change - overall[gene], 1 - precision / pooled[gene]
    log2fc, error = away / rest, unscaled * np.sqrt(variance[gene] / rest)
    t, joint = log2fc / error, families.total(away**2 * precision) / others / variance
    return UsageTests(
        GeneStatistics("moderated t test of usage", t, f_tail(t**2, 1, df[gene]), log2fc, error),
        GeneStatistics("moderated F test of usage", joint, f_tail(joint, others, df), overall),
    )
