"""What every test of gene sets is given, and what it gives back."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._kernels.adjustment import adjust
from foldwise._sets.matching import TestedSets
from foldwise.errors import InputError, require_choice, require_count, require_rate

_MAX_RESAMPLES = 100_000
INDEPENDENT = (
    "This test takes no account of how these genes move together, so it also finds sets between random groups."
)


@dataclass(frozen=True)
class Settings:
    """The options of single tests; see `Result.test_sets`."""

    correlation: float | str = 0.01
    rank_by: str | None = None
    gene_fdr: float = 0.05
    undirected: bool = False
    resamples: int = 1999
    seed: int = 0

    def __post_init__(self) -> None:
        given = self.correlation
        if not (given == "estimate" if isinstance(given, str) else isinstance(given, Real) and 0 <= float(given) < 1):
            raise InputError(f"correlation must be 'estimate', or a number from 0 to below 1, not {given!r}.")
        require_choice("rank_by", self.rank_by, [None, "pvalue", "statistic"])
        require_rate("gene_fdr", self.gene_fdr)
        require_choice("undirected", self.undirected, [False, True])
        require_count("resamples", self.resamples, 99, _MAX_RESAMPLES)
        require_count("seed", self.seed, 0, 2**63)


@dataclass(frozen=True, eq=False)
class SetStatistics:
    """One test of the sets."""

    test: str
    """Its name, for the summary."""
    sentence: str
    """For a paper."""
    sets: TestedSets
    scores: Floats
    """For each gene: from most up to most down is how plots and leading genes order them."""
    statistic: Floats
    """Negative for a set that is down."""
    pvalue: Floats
    extra: dict[str, np.ndarray[Any, Any]] = field(default_factory=dict)
    """The test's own columns."""
    padj: Floats | None = None
    """Set only by a test that has its own way to adjust."""
    leading: Positions | None = None
    """How many genes lead each set, if they are not those of the running score's leading edge."""
    caution: str | None = None
    directed: bool = True
    """False if the contrast is of several fold changes, and has no up and down."""

    def adjusted(self) -> Floats:
        return adjust(self.pvalue) if self.padj is None else self.padj
