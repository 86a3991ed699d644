"""The fold change that goes with a rank test of two groups."""

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats, Matrix
from foldwise._kernels.linear import Observations
from foldwise._kernels.sums import Log2, Transform, log_cpm, weighted_sums
from foldwise._methods.rank.plan import RankPlan
from foldwise._study.libraries import Libraries


def rank_log2fc(libraries: Libraries, plan: RankPlan, z: Floats) -> Floats:
    """Adjusted as the test is, and with the sign of the test's `z`."""
    values, sizes = plan.chosen(libraries.values, libraries.sizes)
    # By Frisch and Waugh, the slope on this one column is the group's coefficient in the whole model.
    group = plan.adjusted((plan.groups == 0).astype(float)[None]).T
    logs = Observations(values, _log_transform(libraries, sizes, len(group)), group)
    plain = len(plan.block_sizes) == 1 and plan.covariates is None
    if plain and libraries.study.scale != "log2":
        log2fc = _log_ratio_of_means(values, sizes, plan)
    else:
        log2fc = logs.fit().coefficients[:, 0].copy()
    # Where ranks balance exactly, rounding must not give a direction.
    if len(against := np.flatnonzero((np.abs(z) > 1e-9) & (log2fc * z <= 0))):
        residuals = logs.take(against).log_values()
        spread = _robust_spread(residuals if plain else plan.adjusted(residuals)) / np.sqrt(plan.residual_share)
        log2fc[against] = z[against] * spread / np.linalg.norm(group)
    return log2fc


def _log_transform(libraries: Libraries, sizes: Floats | None, samples: int) -> Transform:
    if libraries.study.scale != "linear":
        return None if sizes is None else log_cpm(sizes)
    values = libraries.values.dense()
    return Log2(np.full(samples, 0.5 * values[values > 0].min()), np.zeros(samples))


def _log_ratio_of_means(values: Matrix, sizes: Floats | None, plan: RankPlan) -> Floats:
    members = np.equal.outer([0, 1], plan.groups)
    weights = members / members.sum(axis=1, keepdims=True)
    above, below = weighted_sums(values, weights if sizes is None else weights / sizes).T
    if sizes is None:
        # Normalised values have no unit of one read, so the smallest mean of any gene stands in for it.
        means = np.concatenate([above, below])
        half_read = np.full(2, 0.5 * means.min(where=means > 0, initial=1))
    else:
        half_read = 0.5 / (members * sizes).sum(axis=1)
    added = np.where(above == 0, half_read[0], np.where(below == 0, half_read[1], 0))
    return np.log2((above + added) / (below + added))


def _robust_spread(residuals: Floats) -> Floats:
    """Each row's standard deviation if it is normal, from the gaps between its sorted values.

    The outer gaps count for little, so an outlier does too; yet unlike a median's, it is zero only if all gaps are.
    """
    count = residuals.shape[1]
    shares = np.arange(1, count) / count
    weights, normal = (shares * (1 - shares)) ** 3, special.ndtri((np.arange(count) + 0.5) / count)
    rising, coefficients = np.array(residuals, order="C"), np.diff(weights, prepend=0, append=0)
    rising.sort()
    return np.einsum("gs,s->g", rising, coefficients / (normal @ coefficients))
