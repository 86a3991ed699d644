"""The counts and offsets, and all else that does not depend on the labels."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._design import Design
from foldwise._kernels import edger
from foldwise._kernels.negbin import CountData, GlmFit
from foldwise._kernels.size_factors import Normalization
from foldwise._kernels.sums import row_means
from foldwise._study.libraries import Libraries, prepare_offsets
from foldwise._study.study import Study

GRID = 0.1 * 2.0 ** np.arange(-10, 11)
"""The dispersions at which each gene's likelihood is found."""
USUAL_DISPERSION = 0.05
# Genes with fewer reads than this in all play no part in estimating dispersions.
_MIN_READS = 5
_ABUNDANCE_PRIOR_COUNT = 2


@dataclass(frozen=True, eq=False)
class Counts(Libraries):
    sizes: Floats
    """The library sizes that abundances go by."""
    offsets: Floats = field(kw_only=True)
    """Log effective library sizes, for each sample or for each kept gene and sample."""

    @classmethod
    def of(cls, study: Study, normalise: Normalization) -> Self:
        libraries, cell_sizes = prepare_offsets(study, normalise)
        return cls(**vars(libraries), offsets=np.log(cell_sizes))

    def data(self, design: Design) -> CountData:
        return CountData.of(self.values, self.offsets, design.matrix)

    @cached_property
    def informative(self) -> Mask:
        return row_means(self.values) * len(self.sizes) >= _MIN_READS - 1e-9

    @cached_property
    def count_parts(self) -> Floats:
        """The terms of each informative gene's likelihood on the `GRID` that do not depend on the means."""
        return edger.count_parts(self.values.take(self.informative), GRID.tolist())

    @cached_property
    def log_cpm(self) -> Floats:
        return self.abundance(USUAL_DISPERSION)

    def abundance(self, dispersion: Floats | float, weights: Matrix | None = None) -> Floats:
        """Each gene's log2 mean count per million, as ``aveLogCPM``."""
        data = CountData.of(self.values, np.log(self.sizes), np.ones((len(self.sizes), 1)), weights)
        level = coefficients(data, dispersion, prior_count=_ABUNDANCE_PRIOR_COUNT)[:, 0]
        return (level + np.log(1e6)) / np.log(2)


def coefficients(
    data: CountData, dispersion: Floats | float, start: Floats | None = None, prior_count: float = 0
) -> Floats:
    return data.coefficients(dispersion, edger.solver(prior_count), start)


def fit_glm(data: CountData, dispersion: Floats | float, start: Floats | None = None) -> GlmFit:
    """As ``glmFit``. The log-likelihood is NaN where the fit did not converge."""
    fit = data.fit(dispersion, edger.solver(), start, "likelihood")
    fit.log_likelihood[~fit.converged] = np.nan
    return fit


class Fitted:
    of = staticmethod(fit_glm)
