"""limma's tests of gene sets: camera, fry and roast."""

from typing import Any

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats
from foldwise._base.citations import cite
from foldwise._kernels.adjustment import adjust
from foldwise._kernels.sets import Membership, rotate
from foldwise._kernels.squeeze import Squeezed, squeeze
from foldwise._kernels.tails import f_tail
from foldwise._sets.base import INDEPENDENT, SetStatistics, Settings
from foldwise._sets.expression import Effects, Expression
from foldwise._sets.matching import MatchedSets, TestedSets

_CAMERA = cite(
    "Wu and Smyth, 2012",
    "Wu D, Smyth GK (2012). Camera: a competitive gene set test accounting for inter-gene correlation. Nucleic Acids "
    "Research 40:e133.",
)
_ROAST = cite(
    "Wu et al., 2010",
    "Wu D, Lim E, Vaillant F, Asselin-Labat ML, Visvader JE, Smyth GK (2010). ROAST: rotation gene set tests for "
    "complex microarray experiments. Bioinformatics 26:2176-2182.",
)
_SELF_CONTAINED = "This test asks whether a set changes at all. Where many genes change, most sets do."
_MIN_VARIANCE = 1e-8
# The share of its degrees of freedom that fry credits to a variance without its largest square.
_TRIMMED_DF = 0.92
_QUADRATURE_NODES = 128
_CELLS_AT_ONCE = 1 << 20


def camera(expression: Expression, matched: MatchedSets, settings: Settings) -> SetStatistics:
    effects = expression.effects("camera")
    sets, variance = matched.among(effects.genes), _squeezed(effects, expression, robust=False)
    total_df = min(effects.df + float(variance.prior_df), len(effects.genes) * effects.df)
    scores = _normal_scores(effects.values[:, 0] / np.sqrt(variance.posterior), total_df)
    if not isinstance(settings.correlation, str):
        return camera_of_scores(sets, scores, settings.correlation, "camera")
    sizes = sets.members.sizes
    residuals = effects.values[:, 1:] / np.sqrt(np.maximum(effects.variances, _MIN_VARIANCE))[:, None]
    inflation = sizes * np.square(sets.members.means(residuals)).mean(axis=1)
    statistic = _two_sample_t(sets.members, scores, np.maximum(inflation, 1))
    pvalue = f_tail(np.square(statistic), 1, min(effects.df, len(scores) - 2))
    sentence = f"Sets were tested by camera ({_CAMERA}), with each set's correlation estimated from the residuals."
    extra = {"correlation": (inflation - 1) / np.where(sizes > 1, sizes - 1, np.nan)}
    return SetStatistics("camera, with estimated correlations", sentence, sets, scores, statistic, pvalue, extra)


def camera_of_scores(sets: TestedSets, scores: Floats, correlation: float, name: str) -> SetStatistics:
    statistic = _two_sample_t(sets.members, scores, 1 + (sets.members.sizes - 1) * correlation)
    pvalue = f_tail(np.square(statistic), 1, len(scores) - 2)
    assumed = f"with a correlation of {correlation:g} between genes"
    sentence = f"Sets were tested by {name} ({_CAMERA}), {assumed}."
    return SetStatistics(f"{name}, {assumed}", sentence, sets, scores, statistic, pvalue, caution=INDEPENDENT)


def fry(expression: Expression, matched: MatchedSets, settings: Settings) -> SetStatistics:
    effects = expression.effects("fry")
    sets, prior = matched.among(effects.genes), _squeezed(effects, expression)
    own = _TRIMMED_DF * effects.df / (_TRIMMED_DF * effects.df + prior.prior_df)
    deviations = np.sqrt(own * _trimmed_variances(effects) + (1 - own) * prior.prior)
    standardised = np.ascontiguousarray(effects.values / deviations[:, None])
    means = sets.members.means(standardised)
    statistic = means[:, 0] / np.sqrt(np.square(means[:, 1:]).mean(axis=1))
    pvalue, extra = f_tail(np.square(statistic), 1, effects.df), {}
    if settings.undirected:
        mixed = np.where(sets.members.sizes > 1, _mixed_pvalues(sets.members, standardised), pvalue)
        extra = {"pvalue_mixed": mixed, "padj_mixed": adjust(mixed)}
    sentence = f"Sets were tested by fry, the limit of the rotation test roast ({_ROAST})."
    return SetStatistics("fry", sentence, sets, standardised[:, 0], statistic, pvalue, extra, caution=_SELF_CONTAINED)


def roast(expression: Expression, matched: MatchedSets, settings: Settings) -> SetStatistics:
    effects = expression.effects("roast")
    sets, variance = matched.among(effects.genes), _squeezed(effects, expression)
    directions = np.random.default_rng(settings.seed).standard_normal((settings.resamples, effects.df + 1))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    prior, prior_df = (np.full(len(effects.genes), part, dtype=float) for part in (variance.prior, variance.prior_df))
    rotated = rotate(sets.members, np.ascontiguousarray(effects.values), prior, prior_df, directions)

    def significance(beyond: np.ndarray[Any, Any]) -> tuple[Floats, Floats]:
        """Mid p-values are what is adjusted."""
        pvalue = (beyond + 1) / (settings.resamples + 1)
        return pvalue, np.maximum(adjust((beyond + 0.5) / (settings.resamples + 1)), pvalue)

    scores, (pvalue, padj) = rotated.scores, significance(rotated.beyond)
    extra = {
        "share_up": sets.members.means(scores > np.sqrt(2)),
        "share_down": sets.members.means(scores < -np.sqrt(2)),
    }
    if settings.undirected:
        extra["pvalue_mixed"], extra["padj_mixed"] = significance(rotated.beyond_mixed)
    name = f"roast, with {settings.resamples:,} rotations"
    sentence = f"Sets were tested by roast ({_ROAST}), with {settings.resamples:,} rotations."
    statistic = sets.members.means(scores)
    return SetStatistics(name, sentence, sets, scores, statistic, pvalue, extra, padj, caution=_SELF_CONTAINED)


def _squeezed(effects: Effects, expression: Expression, robust: bool = True) -> Squeezed:
    """With the trend and, where the test has it, the robustness that the genes' method was given."""
    method = expression.result.method
    covariate = effects.means if getattr(method, "trend", False) is True else None
    return squeeze(effects.variances, effects.df, covariate, robust=robust and getattr(method, "robust", False) is True)


def _normal_scores(t: Floats, df: float) -> Floats:
    """The z with the same tail as each t, by the expansion of Hill (1970, Algorithm 395)."""
    square = (df - 0.5) * np.log1p(np.square(t) / df)
    scale = 48 * (df - 0.5) ** 2
    remainder = np.polyval([0.4, 3.3, 24, 85.5], square) / (0.8 * np.square(square) + 100 + scale)
    return np.sign(t) * np.sqrt(square) * (1 + (square + 3 - remainder) / scale)


def _two_sample_t(sets: Membership, scores: Floats, inflation: Floats) -> Floats:
    """Of each set's scores against the others', where the variance of a set's mean is so many times the usual."""
    inside, outside, centred = sets.sizes, len(scores) - sets.sizes, scores - scores.mean()
    sums = sets.sums(centred)
    difference = sums / inside + sums / outside
    pooled = (centred @ centred - sums * difference) / (len(scores) - 2)
    return difference / np.sqrt(np.maximum(pooled, np.finfo(float).tiny) * (inflation / inside + 1 / outside))


def _trimmed_variances(effects: Effects) -> Floats:
    """From all of a gene's effects but the largest, whichever that is."""
    count, (nodes, weights) = effects.df + 1, np.polynomial.legendre.leggauss(_QUADRATURE_NODES)
    quantiles = (nodes + 1) / 2
    expected_largest = weights / 2 @ (count * quantiles**effects.df * 2 * np.square(special.erfinv(quantiles)))
    squares = np.square(effects.values)
    return (squares.sum(axis=1) - squares.max(axis=1)) / (count - expected_largest)


def _mixed_pvalues(sets: Membership, effects: Floats) -> Floats:
    """Under rotation, a set's sum of squared effects is a random mean of its eigenvalues. A beta has its moments."""
    least, most, mean, variance = np.empty((4, len(sets)))
    counts = np.minimum(sets.sizes, effects.shape[1])
    for size in np.unique(sets.sizes):
        alike = np.flatnonzero(sets.sizes == size)
        for batch in np.array_split(alike, min(len(alike), 1 + len(alike) * size * effects.shape[1] // _CELLS_AT_ONCE)):
            rows = effects[sets.genes[sets.starts[batch].astype(np.intp)[:, None] + np.arange(size)]]
            rows = rows if size < effects.shape[1] else rows.transpose(0, 2, 1)
            roots = np.linalg.eigvalsh(rows @ rows.transpose(0, 2, 1))
            least[batch], most[batch], mean[batch], variance[batch] = (
                roots[:, 0],
                roots[:, -1],
                roots.mean(1),
                roots.var(1),
            )
    span = np.where(counts > 1, most - least, np.nan)
    centre, spread = (mean - least) / span, variance / (counts / 2 + 1) / np.square(span)
    concentration = centre * (1 - centre) / spread - 1
    observed = np.clip((sets.sums(np.square(effects[:, 0])) - least) / span, 0, 1)
    return special.betaincc(concentration * centre, concentration * (1 - centre), observed)
