"""The counts and offsets, and all else that does not depend on the labels."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Self, TypeVar, cast

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._design import Design
from foldwise._kernels import edger
from foldwise._kernels.negbin import CountData, GlmFit
from foldwise._kernels.size_factors import Normalization
from foldwise._kernels.sums import weighted_sums
from foldwise._methods.edger.condensed import condensed
from foldwise._study.libraries import Libraries, prepare_offsets
from foldwise._study.study import Study

GRID = 0.1 * 2.0 ** np.arange(-10, 11)
"""The dispersions at which each gene's likelihood is found."""
USUAL_DISPERSION = 0.05
# Genes with fewer reads than this in all play no part in estimating dispersions.
_MIN_READS = 5
_ABUNDANCE_PRIOR_COUNT = 2

_Value = TypeVar("_Value")


def _remembered(method: Callable[["Counts"], _Value]) -> Callable[["Counts"], _Value]:
    @wraps(method)
    def once(counts: "Counts") -> _Value:
        if method.__name__ not in counts.memo:
            counts.memo[method.__name__] = method(counts)
        return cast(_Value, counts.memo[method.__name__])

    return once


@dataclass(frozen=True, eq=False)
class Counts(Libraries):
    sizes: Floats
    """The library sizes that abundances go by."""
    offsets: Floats = field(kw_only=True)
    """Log effective library sizes, for each sample or for each kept gene and sample."""
    memo: dict[str, Any] = field(default_factory=dict, kw_only=True)
    """What has been worked out so far. An audit's copies of these counts share it."""

    @classmethod
    def of(cls, study: Study, normalise: Normalization) -> Self:
        libraries, cell_sizes = prepare_offsets(study, normalise)
        return cls(**vars(libraries), offsets=np.log(cell_sizes))

    def data(self, design: Design) -> CountData:
        return CountData.of(self.values, self.offsets, design.matrix)

    @_remembered
    def informative(self) -> Mask:
        pooled = self._pooled()
        shares = np.ones(len(pooled.design)) if pooled.weights is None else pooled.weights.one_or_all_rows()
        return weighted_sums(pooled.counts, shares[None])[:, 0] >= _MIN_READS - 1e-9

    @_remembered
    def count_parts(self) -> Floats:
        """The terms of each informative gene's likelihood on the `GRID` that do not depend on the means."""
        return edger.count_parts(self.values.take(self.informative()), GRID.tolist())

    @_remembered
    def log_cpm(self) -> Floats:
        return self.abundance(USUAL_DISPERSION)

    def abundance(self, dispersion: Floats | float, weights: Matrix | None = None) -> Floats:
        """Each gene's log2 mean count per million, as ``aveLogCPM``."""
        data = self._pooled() if weights is None else self._one_group(weights)
        level = coefficients(data, dispersion, prior_count=_ABUNDANCE_PRIOR_COUNT)[:, 0]
        return (level + np.log(1e6)) / np.log(2)

    @_remembered
    def _pooled(self) -> CountData:
        return condensed(self._one_group(None))

    def _one_group(self, weights: Matrix | None) -> CountData:
        return CountData.of(self.values, np.log(self.sizes), np.ones((len(self.sizes), 1)), weights)


def coefficients(
    data: CountData, dispersion: Floats | float, start: Floats | None = None, prior_count: float = 0
) -> Floats:
    return data.coefficients(dispersion, edger.solver(prior_count * data.prior_count_scale), start)


def fit_glm(data: CountData, dispersion: Floats | float, start: Floats | None = None) -> GlmFit:
    """As ``glmFit``. The log-likelihood is NaN where the fit did not converge."""
    fit = data.fit(dispersion, edger.solver(), start, "likelihood")
    fit.log_likelihood[~fit.converged] = np.nan
    return fit
