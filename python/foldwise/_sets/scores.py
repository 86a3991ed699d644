"""The default test: does a set's score in each sample follow the contrast, more than that of other genes?

A score is a mean of standardised genes, so however the genes are correlated, that shows in how the score varies between
replicates. The test allows for this variation, and for the chance of drawing genes that differ on their own.
"""

from dataclasses import dataclass

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats
from foldwise._base.citations import cite
from foldwise._kernels.sets import Membership, contrast_last
from foldwise._kernels.squeeze import squeeze
from foldwise._sets.base import SetStatistics
from foldwise._sets.expression import Expression, some_of
from foldwise._sets.matching import MatchedSets
from foldwise._sets.samples import IndependentSamples
from foldwise._study.hidden import hidden_coefficients

_LAUTER = cite(
    "Läuter, 1996",
    "Läuter J (1996). Exact t and F tests for analyzing studies with multiple endpoints. Biometrics 52:964-970.",
)
# The sets' variances come from the same few samples, so they look more alike than they are.
_MAX_PRIOR_DF = 10
_MIN_VARIANCE = 1e-20
_NODES = 64


@dataclass(frozen=True, eq=False)
class _Contrasted:
    genes: Floats
    statistic: Floats
    pvalue: Floats


def set_scores(expression: Expression, matched: MatchedSets) -> SetStatistics:
    genes, values = expression.log_values()
    sets, design, contrasts = matched.among(genes), expression.design, expression.contrasts
    roots, hidden = np.sqrt(expression.sample_weights), hidden_coefficients(design)
    values = values * roots if np.ptp(roots) else values

    def test(contrast: Floats) -> _Contrasted:
        found = _test(values, sets.members, contrast_last(design.matrix, contrast), roots, expression)
        if not hidden or np.abs(contrast[hidden]).max() > 1e-8:
            return found
        # Hidden factors are fitted to the very variation that sets share, and leave too little of it as error.
        known = contrast_last(np.delete(design.matrix, hidden, axis=1), np.delete(contrast, hidden))
        plain = _test(values, sets.members, known, roots, expression)
        pvalue = np.where(found.statistic * plain.statistic > 0, np.maximum(found.pvalue, plain.pvalue), 1)
        return _Contrasted(found.genes, found.statistic, pvalue)

    each = [test(contrast) for contrast in contrasts]
    sentence = (
        f"Each set was scored in each sample by the mean of its standardised log expression ({_LAUTER}) less that of "
        "all genes, and the scores were tested in the same design, with moderated variances and an allowance for the "
        "spread of the changes among genes."
    )
    if hidden:
        sentence += " A set was given the larger of its p-values with and without the hidden factors."
    if len(each) == 1:
        return SetStatistics("set scores", sentence, sets, each[0].genes, each[0].statistic, each[0].pvalue)
    sentence += f" The least p-value of the {len(each)} fold changes was multiplied by their number."
    scores = np.abs([one.genes for one in each]).max(axis=0)
    statistic = np.abs([one.statistic for one in each]).max(axis=0)
    pvalue = np.minimum(len(each) * np.min([one.pvalue for one in each], axis=0), 1)
    return SetStatistics("set scores", sentence, sets, scores, statistic, pvalue, directed=False)


def _test(values: Floats, sets: Membership, matrix: Floats, roots: Floats, expression: Expression) -> _Contrasted:
    matrix = matrix * roots[:, None]
    samples = expression.related(matrix, roots) if expression.random else IndependentSamples(matrix)
    standardised = _standardised(values, matrix[:, :-1])
    scores, gene_effects = sets.means(standardised), standardised @ samples.contrast
    effects = scores @ samples.contrast
    between_samples, df = _moderated(samples.variances(scores).guarded, samples.df, sets)
    noise = samples.variances(some_of(standardised)).unbiased.mean()
    true_spread = np.maximum(_spread_at(effects, gene_effects) - noise, 0)
    between_genes = true_spread * (1 / sets.sizes - 1 / sets.universe)
    statistic = effects / np.sqrt(between_samples + between_genes)
    return _Contrasted(gene_effects, statistic, normal_plus_t_tails(effects, between_genes, between_samples, df))


def _standardised(values: Floats, null_matrix: Floats) -> Floats:
    """Each gene's residuals without the contrast, over their own size, less the mean of all genes.

    No rotation of the samples changes that size, so a t test of any mean of such genes is exact.
    """
    basis = np.linalg.qr(null_matrix)[0]
    residuals = values - values @ basis @ basis.T
    sizes = np.sqrt(np.einsum("gs,gs->g", residuals, residuals) / (len(basis) - basis.shape[1]))
    residuals /= np.where(sizes > 1e-10 * np.abs(values[:, 0]), sizes, np.inf)[:, None]
    residuals -= residuals.mean(axis=0)
    return residuals


def _moderated(variances: Floats, df: float, sets: Membership) -> tuple[Floats, float]:
    """Raise small variances towards those of sets of like size. A large one may be true, and is left."""
    variances = np.maximum(variances, _MIN_VARIANCE)
    # Sets that hold the same genes tell each other nothing.
    others = np.count_nonzero(np.bincount(sets.genes)) / sets.sizes.mean() - 1
    if len(sets) < 3 or others <= 0:
        return variances, df
    fitted = squeeze(variances, df, np.log(sets.sizes) if np.ptp(sets.sizes) else None)
    prior_df = 1 / (1 / float(fitted.prior_df) + 1 / _MAX_PRIOR_DF + 1 / others)
    return np.maximum(variances, (df * variances + prior_df * fitted.prior) / (df + prior_df)), df + prior_df


def _spread_at(means: Floats, effects: Floats) -> Floats:
    """The variance of normal genes whose mean would reach each of `means` as rarely as a mean of `effects` does.

    A few genes that change greatly make far means likelier than their variance says. This matches Cramér's rate.
    """
    if (variance := effects.var()) < _MIN_VARIANCE:
        return np.zeros_like(means)
    counts, edges = np.histogram(effects, 512)
    points = edges[:-1] + np.diff(edges) / 2
    points -= np.average(points, weights=counts)
    slopes = np.geomspace(0.01, 200, 48) / np.abs(points).max()
    slopes = np.concatenate([-slopes[::-1], slopes])
    tilted = np.exp(np.outer(slopes, points)) * (counts / counts.sum())
    reached = tilted @ points / tilted.sum(axis=1)
    rates = slopes * reached - np.log(tilted.sum(axis=1))
    return np.maximum(np.interp(means, reached, np.square(reached) / (2 * rates)), variance)


def normal_plus_t_tails(values: Floats, known: Floats, estimated: Floats, df: float) -> Floats:
    """Two-sided p-values of sums of two errors: one of `known` variance, and one whose variance is `estimated`.

    This is the Behrens-Fisher distribution. The normal tail is averaged over the log of the estimate's error.
    """
    width = np.sqrt(2 / df)
    # Beyond a reach of 1500 / df the p-value is too small for a float.
    low = -np.minimum(np.log1p(np.square(values) / estimated / df), 1500 / df) - 6 * width - 30 / df
    step = (np.log1p(7 * width + 25 / df) - low) / (_NODES - 1)
    logs = low[:, None] + step[:, None] * np.arange(_NODES)
    ratios = np.exp(logs)
    densities = np.exp(df / 2 * (logs - ratios + 1))
    tails = special.erfc(np.abs(values)[:, None] / np.sqrt(2 * (known[:, None] + estimated[:, None] / ratios)))
    return np.minimum(np.einsum("sn,sn->s", tails, densities) / densities.sum(axis=1), 1)
