"""Features grouped by their gene, and what a test of usage gives for both."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._methods.base import GeneStatistics


@dataclass(frozen=True, eq=False)
class Families:
    codes: Positions
    """The gene of each feature. Every number up to the largest is used."""

    @cached_property
    def sizes(self) -> Positions:
        return np.bincount(self.codes)

    def total(self, values: Floats | float) -> Floats:
        """Each gene's sum, of a value or of a row of values for each feature."""
        if np.ndim(values) < 2:
            return np.asarray(np.bincount(self.codes, np.broadcast_to(values, self.codes.shape)), dtype=float)
        count = len(self.codes)
        return sparse.csc_array((np.ones(count), self.codes, np.arange(count + 1))) @ values

    def of_genes(self, chosen: Mask) -> tuple[Mask, "Families"]:
        """The features of the chosen genes, and their families, numbered anew."""
        features = chosen[self.codes]
        return features, Families((np.cumsum(chosen) - 1)[self.codes[features]])

    def simes(self, pvalues: Floats) -> Floats:
        """Simes' p-value of each gene."""
        rising, count = np.argsort(pvalues), len(pvalues)
        genes, places = np.divmod(np.sort(self.codes[rising] * count + np.arange(count)), count)
        starts = np.cumsum(self.sizes) - self.sizes
        penalties = self.sizes[genes] / (np.arange(1, count + 1) - starts[genes])
        return np.minimum.reduceat(pvalues[rising[places]] * penalties, starts)


@dataclass(frozen=True, eq=False)
class UsageTests:
    """For the genes that have two features or more, and for those features."""

    features: GeneStatistics
    genes: GeneStatistics
    """Its fold change is that of the gene as a whole."""
