"""Differential methylation, by site or by region."""

from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from foldwise._analysis.entry import settle_design, take_question
from foldwise._analysis.feature_result import FeatureResult
from foldwise._analysis.fit import Fit
from foldwise._base import thread_pool
from foldwise._base.arrays import Matrix
from foldwise._design import ContrastLike, DesignLike, Question, build_design
from foldwise._io.experiment import Experiment
from foldwise._io.matching import match_samples, require_unique_genes, sheet_of
from foldwise._io.methylation import Methylation
from foldwise._io.reading.bismark import read_bismark
from foldwise._io.values import LARGEST_COUNT, numeric_matrix
from foldwise._methods import MethodLike, as_method
from foldwise._methods.edger import EdgeR
from foldwise._methylation.paired import Paired, Reads
from foldwise._study.study import Study
from foldwise.errors import InputError, require_count

_UNTESTED = pd.Index(["low coverage", "never methylated", "always methylated"])


class MethylationFit(Fit):
    """A `Fit` whose coefficients are log odds of methylation. Made by `fit_methylation`."""

    prepared: Reads

    def __init__(self, study: Study, method: Paired, row: str, threads: int | None, progress: bool | None) -> None:
        super().__init__(study, method, threads=threads, progress=progress)
        self._edger, self._row = method.edger, row

    def answer(self, question: Question) -> FeatureResult:
        result, reads = super().answer(question), self.prepared
        table, untested = result.table, ~reads.kept
        if untested.any():
            reasons = np.where(reads.covered[untested], 1 + (reads.mean[untested] > 0), 0)
            table.iloc[np.flatnonzero(untested), table.columns.get_loc("status")] = _UNTESTED.values.take(reasons)
        table["coverage"] = reads.coverage
        test = f"{result.test} of methylation"
        return FeatureResult(table, self._edger, None, test, result.hypothesis, reads, result.model, self._row)

    def save(self, path: str | PathLike[str]) -> None:
        raise InputError("A fit of methylation cannot be saved. Write its results' tables instead.")

    def __repr__(self) -> str:
        study = self.study
        return (
            f"<Fit of {study.design.formula or 'a design matrix'} to the methylation of {len(study.genes):,} "
            f"{self._row}s x {len(study.samples):,} samples by {self._edger!r}>"
        )


def fit_methylation(
    reads: Any,
    samples: Any,
    design: DesignLike,
    *,
    regions: Any = None,
    min_coverage: float = 8,
    min_samples: int | None = None,
    method: MethodLike = "edger",
    threads: int | None = None,
    progress: bool | None = None,
) -> MethylationFit:
    """Fit a design to the log odds of methylation at every site, as edgeR does with ``modelMatrixMeth``.

    Parameters
    ----------
    reads
        A `Methylation`, or the Bismark files that `read_bismark` takes.
    samples, design, threads, progress
        As in `fit`.
    regions
        Test these, not single sites: a BED file or a table, as `Methylation.by_region` takes.
    min_coverage, min_samples
        Test what has so many reads in so many samples; by default in all.
    method
        An `EdgeR`, with any test but the exact one.
    """
    edger = as_method(method)
    if not isinstance(edger, EdgeR) or edger.test == "exact" or edger.classic:
        raise InputError("Methylation is tested by EdgeR, with test='ql', 'ql-legacy' or 'lrt', and without classic.")
    if edger.normalization not in (EdgeR.normalization, "none"):
        raise InputError("Methylation takes no normalization: each sample's reads are compared with each other.")
    if not (isinstance(min_coverage, Real) and 0 <= float(min_coverage) < np.inf):
        raise InputError(f"min_coverage must be a number of reads, not {min_coverage!r}.")
    with thread_pool.using(threads):
        reads, sheet = _inputs(reads, samples)
        min_samples = len(sheet) if min_samples is None else min_samples
        require_count("min_samples", min_samples, 1, len(sheet))
        if regions is not None:
            reads = reads.by_region(regions)
        study = _study(reads, sheet, design)
    return MethylationFit(study, Paired(edger, min_coverage, min_samples), reads.row, threads, progress)


def compare_methylation(
    reads: Any, samples: Any, contrast: ContrastLike | None = None, *, design: DesignLike | None = None, **options: Any
) -> FeatureResult:
    """Find the sites or regions whose methylation differs: `fit_methylation` and `Fit.test`, with the options of both.

    In the table, ``log2fc`` is the log2 odds ratio, ``mean`` the methylated share of all reads, and ``difference`` that
    share in the numerator's samples less that in the denominator's.

    Examples
    --------
    >>> result = compare_methylation("examples/bismark", "examples/samples.csv", ("group", "treated", "control"))
    >>> len(result.table)
    500
    """
    question = take_question(contrast, options)
    with thread_pool.using(options.get("threads")):
        reads, sheet = _inputs(reads, samples)
    sheet, design, _ = settle_design(sheet, design, question)
    return fit_methylation(reads, sheet, design, **options).answer(question)


def _inputs(given: Any, samples: Any) -> tuple[Methylation, pd.DataFrame]:
    reads = given if isinstance(given, Methylation) else read_bismark(given)
    return reads, sheet_of(Experiment(reads.methylated), samples)


def _study(reads: Methylation, sheet: pd.DataFrame, design: DesignLike) -> Study:
    table, columns = match_samples(reads.methylated, sheet)
    if table is not reads.methylated:
        raise InputError("The reads must have a row for each site and a column for each sample. Transpose them.")
    require_unique_genes(table.index)
    halves = [numeric_matrix(half.iloc[:, columns], "reads").array for half in (reads.methylated, reads.unmethylated)]
    # Narrow integers would overflow in the sum of a sample's two counts.
    narrow = all(half.dtype == np.int32 and half.max(initial=0) < 2**30 for half in halves)
    values = np.hstack(halves, dtype=np.int32 if narrow else float)
    if values.size and not 0 <= values.min() <= values.max() <= LARGEST_COUNT:
        site, column = np.argwhere(~((values >= 0) & (values <= LARGEST_COUNT)))[0]
        raise InputError(
            f"Site {str(table.index[site])!r} has {values[site, column]:g} reads in sample "
            f"{str(sheet.index[column % len(sheet)])!r}. Where a site is not covered, both counts are 0."
        )
    totals = values.sum(axis=0, dtype=float).reshape(2, -1).sum(axis=0)
    built = build_design(design, sheet.copy())
    return Study(Matrix(values), table.index, built, "counts", totals, False, annotation=reads.annotation)
