"""What a model offers for a test of usage, where its rows are exons or transcripts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise._base.arrays import Floats, Mask, Positions


@dataclass(frozen=True, eq=False)
class Families:
    """Features grouped by their gene."""

    codes: Positions
    """The gene of each feature. Every number up to the largest is used."""

    @cached_property
    def sizes(self) -> Positions:
        return np.bincount(self.codes)

    def total(self, values: Floats) -> Floats:
        """Each gene's sum, of a value or of a row of values for each feature."""
        if values.ndim > 1:
            return np.array([self.total(column) for column in values.T]).T
        return np.asarray(np.bincount(self.codes, values), dtype=float)


@dataclass(frozen=True, eq=False)
class Departures:
    """How far the features' changes lie from their genes', with statistics as if the variance were one."""

    log2fc: Floats
    chi_squared: Floats
    overall_log2fc: Floats
    """For each gene, as are the joint statistic and its degrees of freedom."""
    joint: Floats
    joint_df: Positions
    unscaled_error: Floats | None = None


@dataclass(frozen=True, eq=False)
class Variances:
    """Each feature's own, which are pooled by gene and then moderated."""

    variance: Floats
    df: Floats
    robust: bool
    floor: float
    legacy: bool | None = None
    """As in `squeeze`."""
    lone_features_inform: bool = False
    """Whether genes with one feature, which are not tested, help to fit the prior."""
    poisson_bound: bool = False
    """Whether a variance below one must not make a feature's p-value smaller."""


@dataclass(frozen=True, eq=False)
class Features:
    """One contrast of every feature."""

    test: str
    """The name of the test of one feature."""
    usable: Mask
    departures: Callable[[Mask, Families], Departures]
    """Of the chosen features, which make up those families."""
    variances: Variances | None
    """None if the model takes them as known."""
