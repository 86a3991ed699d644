"""The counts and offsets, and all else that does not depend on the labels."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._core import edger as core
from foldwise._design import Design
from foldwise._kernels.negbin import CountData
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
        return core.count_parts(self.values.take(self.informative), GRID.tolist())

    @cached_property
    def log_cpm(self) -> Floats:
        return self.abundance(USUAL_DISPERSION)

    def abundance(self, dispersion: Floats | float, weights: Matrix | None = None) -> Floats:
        """Each gene's log2 mean count per million, as ``aveLogCPM``."""
        data = CountData.of(self.values, np.log(self.sizes), np.ones((len(self.sizes), 1)), weights)
        level = coefficients(data, dispersion, prior_count=_ABUNDANCE_PRIOR_COUNT)[:, 0]
        return (level + np.log(1e6)) / np.log(2)


def by_gene(values: Floats | float, data: CountData) -> Floats:
    """One column with a row for each gene, as the core takes dispersions."""
    return np.broadcast_to(np.asarray(values, dtype=float), data.counts.shape[:1])[:, None]


def coefficients(
    data: CountData, dispersion: Floats | float, start: Floats | None = None, prior_count: float = 0
) -> Floats:
    return core.fit(data, by_gene(dispersion, data), start, prior_count, scored=False)[:, :-1]


class Fitted(NamedTuple):
    coefficients: Floats
    log_likelihood: Floats
    """Without the terms that do not depend on the means. NaN where the fit did not converge."""

    @classmethod
    def of(cls, data: CountData, dispersion: Floats | float, start: Floats | None = None) -> Self:
        table = core.fit(data, by_gene(dispersion, data), start, 0, scored=True)
        return cls(table[:, :-1], table[:, -1])
