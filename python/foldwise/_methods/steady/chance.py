"""Taking from a contrast what the residuals' components explain by chance, unless its changes are broad."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._kernels.steady import Components, biweight_regression, central_variance, normal_scores
from foldwise._kernels.tails import f_tail
from foldwise._methods.steady.variance import Estimate

# The changes are broad if the bulk of the adjusted scores has more than this times the variance of a null.
_MAX_CHANCE_VARIANCE = 1.45
# In a few pairs, a real effect that varies in strength gives a large shift, which must not excuse any variance.
_ENOUGH_SAMPLES, _MAX_LEEWAY = 8, 1.6
# They are also broad if they run along a leading component further than chance would in this share of studies.
_ALONG_COMPONENT = 0.002
# Of broad changes, a part is still taken out while the residuals have so few degrees of freedom that it is small.
_FEW_DF, _MANY_DF = 4, 12
# The bulk's variance is believed as if the residuals' own scale were worth this many degrees of freedom.
_BULK_DF, _MIN_BULK = 3, 0.85
# The scale that all genes share is an estimate too, so one over the degrees of freedom grows by this share.
_TAIL_ALLOWANCE, _MAX_ALLOWANCE = 0.15, 0.01


@dataclass(frozen=True)
class Removal:
    """What was done to one contrast."""

    broad: bool
    share: float
    """How much was taken out of what the components explain."""
    inflation: float = 1.0
    """What the variances were multiplied by, to fit the bulk of the genes."""


def without_chance(
    plain: Estimate,
    adjusted: Estimate,
    loadings: Floats,
    components: Components,
    crowd: Positions,
    complete: Mask,
    df: int,
) -> tuple[Estimate, Removal]:
    """`plain` less its regression on the genes' `loadings`. `adjusted` has the variances that the components leave."""
    table = np.vstack([loadings.T.take(crowd, axis=1), plain.log2fc[crowd] / plain.unscaled[crowd]])
    table /= np.sqrt(adjusted.variance[crowd])
    start = 1 / (1 + np.square(plain.log2fc[crowd] / plain.error[crowd]) / 4)
    shift, scores = biweight_regression(table.T, start)
    bulk = central_variance(normal_scores(scores, 1 / adjusted.inverse_df[crowd]))
    removal = _removal(bulk, shift, components, df)
    if not removal.share:
        return plain, removal

    if not removal.broad:
        inverse_df = np.maximum(plain.inverse_df, adjusted.inverse_df)
        inverse_df += np.minimum(_TAIL_ALLOWANCE * inverse_df, _MAX_ALLOWANCE)
        adjusted = replace(adjusted, variance=adjusted.variance * removal.inflation, inverse_df=inverse_df)
    # A gene with missing values has no loadings to go by.
    share = removal.share * complete
    weight = share * (2 - share)
    return Estimate(
        plain.log2fc - share * plain.unscaled * np.einsum("gk,k->g", loadings, shift),
        plain.unscaled,
        plain.variance + weight * (adjusted.variance - plain.variance),
        plain.inverse_df + weight * (adjusted.inverse_df - plain.inverse_df),
    ), removal


def _removal(bulk: float, shift: Floats, components: Components, df: int) -> Removal:
    """Real effects run along the components too, so they are taken out whole only if the changes are sparse."""
    eigenvalues, samples = 1 / (1 - components.shares), components.directions.shape[1]
    leading = shift[eigenvalues >= min(eigenvalues.mean(), eigenvalues.max())]
    if len(leading) * f_tail(np.square(leading).max() * df, 1, df) < _ALONG_COMPONENT:
        return Removal(broad=True, share=0.0)
    # Few residuals give noisy loadings, which leave more behind the larger the shift is.
    leverage, scarcity = 1 + float(shift @ shift), _FEW_DF / df
    leeway = max(scarcity, 1) ** 0.5 * leverage ** min(scarcity**1.5, 1.5)
    if bulk > _MAX_CHANCE_VARIANCE * (leeway if samples < _ENOUGH_SAMPLES else min(leeway, _MAX_LEEWAY)):
        return Removal(broad=True, share=float(np.interp(df, [_FEW_DF, _MANY_DF], [1, 0])) / leverage)
    # With fewer residuals yet, the bulk is the better guide to the scale even where it is the narrower.
    floor, df = (1, df) if df >= _FEW_DF else (_MIN_BULK, _FEW_DF)
    return Removal(broad=False, share=1.0, inflation=max(bulk, floor) ** (df / (df + _BULK_DF)))
