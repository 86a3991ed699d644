"""Methylation as a negative binomial model of two counts a sample (Chen et al., 2017)."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._base.limits import require_within
from foldwise._design import Design, Hypothesis
from foldwise._design.matrix import MAX_COEFFICIENTS
from foldwise._kernels.sums import sample_totals, weighted_sums
from foldwise._methods.base import GeneStatistics, Method, Model
from foldwise._methods.edger import EdgeR
from foldwise._methods.edger.counts import Counts
from foldwise._study.libraries import Prepared
from foldwise._study.study import Study
from foldwise.errors import InputError, listing


@dataclass(frozen=True, eq=False)
class MethylationStudy(Study):
    """Its `values` are each site's coverage in each sample."""

    methylated: NDArray[Any] = field(kw_only=True)

    def shares(self, groups: Mask) -> Floats:
        """The methylated share of the reads, in each group of samples that a column of `groups` marks."""
        weights = np.ascontiguousarray(groups.T, dtype=float)
        return _share(weighted_sums(self.methylated, weights), weighted_sums(self.values, weights))


@dataclass(frozen=True, eq=False)
class Reads(Prepared):
    study: MethylationStudy
    counts: Counts
    """Of the kept sites: every sample's methylated reads, and then every sample's unmethylated ones."""
    coverage: Floats
    """Each site's mean number of reads."""
    covered: Mask

    def normalized(self) -> Floats:
        return _share(self.study.methylated.astype(float), self.study.values.dense())


@dataclass(frozen=True)
class Paired(Method[Reads]):
    """Each sample has a coefficient for its coverage, so the design's own describe the log odds of methylation."""

    edger: EdgeR
    min_coverage: float
    min_samples: int

    def prepare(self, study: Study) -> Reads:
        assert isinstance(study, MethylationStudy)
        methylated, coverage = study.methylated, study.values.array
        marked, reads = methylated.sum(axis=1, dtype=float), coverage.sum(axis=1, dtype=float)
        covered = np.count_nonzero(coverage >= self.min_coverage, axis=1) >= self.min_samples
        if not (kept := covered & (marked > 0) & (marked < reads)).any():
            raise InputError(
                f"None of the {len(kept):,} rows has both kinds of reads, and {self.min_coverage:g} reads in "
                f"{self.min_samples} samples. Lower min_coverage= or min_samples=, or sum the sites by regions=."
            )
        values = Matrix(np.hstack([methylated[kept], coverage[kept] - methylated[kept]]))
        # Both counts of a sample get one library size, or else a change in overall methylation would be scaled away.
        sizes = sample_totals(study.values.take(kept)) / 2
        if not sizes.all():
            raise InputError(f"None of the rows to test has reads in {listing(study.samples[sizes == 0])}.")
        basics, both = (study, kept, _share(marked, reads), {"library_size": 2 * sizes}), np.tile(sizes, 2)
        counts = Counts(*basics, values, both, offsets=np.log(both))
        return Reads(*basics, counts, reads / len(sizes), covered)

    def fit(self, prepared: Reads, design: Design) -> Model:
        if isinstance(self.edger.dispersion, str) or self.edger.test != "lrt":
            design.require_replicates()
        most = MAX_COEFFICIENTS - len(design.coefficients)
        require_within(len(design.matrix), most, "samples of methylation with this design", "The sample sheet")
        own = np.eye(len(design.matrix))
        paired = replace(
            design,
            matrix=np.block([[design.matrix, own], [np.zeros_like(design.matrix), own]]),
            coefficients=(*design.coefficients, *map(str, design.sheet.index)),
            centres=np.pad(design.centres, (0, len(own))),
        )
        return PairedModel(self.edger.fit(prepared.counts, paired), prepared)


@dataclass(frozen=True, eq=False)
class PairedModel(Model):
    model: Model
    reads: Reads

    @property
    def genes(self) -> dict[str, Floats]:
        return self.model.genes

    def test(self, hypothesis: Hypothesis) -> GeneStatistics:
        contrast, design, kept = hypothesis.contrast, self.reads.study.design, self.reads.kept
        weights, constraints = (
            np.pad(rows, [(0, 0), (0, len(design.matrix))]) for rows in (contrast.weights, hypothesis.constraints)
        )
        outcome = self.model.test(Hypothesis(hypothesis.question, replace(contrast, weights=weights), constraints))
        if contrast.levels is None or contrast.at:
            return outcome
        shares = self.reads.study.shares(design.factors[contrast.columns[0]].codes[:, None] == contrast.levels)[kept]
        difference = shares[:, 0] - shares[:, 1]
        if (unseen := np.isnan(difference)).any() and hypothesis.question.reduced is None:
            blank = {
                name: np.where(unseen, np.nan, getattr(outcome, name)) for name in ("statistic", "pvalue", "log2fc")
            }
            outcome = replace(outcome, status={"no reads in a group": unseen}, **blank)  # type: ignore[arg-type]
        return replace(outcome, extra=outcome.extra | {"difference": difference})


def _share(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.full_like(part, np.nan), where=whole > 0)
