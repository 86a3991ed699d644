"""Differential methylation, by site or by region."""

from functools import cached_property
from numbers import Real
from os import PathLike
from typing import Annotated, Any, TypedDict, Unpack, cast

import numpy as np
import pandas as pd

from foldwise._analysis.feature_result import FeatureResult
from foldwise._analysis.fit import Fit
from foldwise._analysis.inputs import take_question
from foldwise._analysis.options import DesignOptions, QuestionOptions, RunOptions
from foldwise._base import thread_pool
from foldwise._base.arrays import Matrix
from foldwise._base.keywords import Option, spelled_out
from foldwise._design import ContrastLike, DesignLike, Question, build_design
from foldwise._design.settling import settle_design
from foldwise._io.columns import declare_levels
from foldwise._io.experiment import Experiment
from foldwise._io.matching import match_samples, require_unique_genes, sheet_of
from foldwise._io.methylation import Methylation
from foldwise._io.reading.bismark import read_bismark
from foldwise._io.values import LARGEST_COUNT, numeric_matrix
from foldwise._kernels.sums import sample_totals
from foldwise._methods import MethodLike, as_method
from foldwise._methods.edger import EdgeR
from foldwise._methylation.paired import MethylationStudy, Paired, Reads
from foldwise.errors import InputError, require_count

_UNTESTED = pd.Index(["low coverage", "never methylated", "always methylated"])


class MethylationResult(FeatureResult):
    @cached_property
    def hints(self) -> list[str]:
        """The checks of expression would judge the coverage here."""
        return []


class MethylationFit(Fit):
    """A `Fit` whose coefficients are log odds of methylation. Made by `fit_methylation`."""

    def __init__(self, study: MethylationStudy, method: Paired, row: str, **options: Any) -> None:
        super().__init__(study, method, **options)
        self._edger, self._row = method.edger, row

    def answer(self, question: Question) -> MethylationResult:
        result, reads = super().answer(question), cast(Reads, self.prepared)
        table, untested = result.table, ~reads.kept
        if untested.any():
            reasons = np.where(reads.covered[untested], 1 + (reads.mean[untested] > 0), 0)
            table.iloc[np.flatnonzero(untested), table.columns.get_loc("status")] = _UNTESTED.values.take(reasons)
        table["coverage"] = reads.coverage
        test = f"{result.test} of methylation"
        return MethylationResult(table, self._edger, None, test, result.hypothesis, reads, result.model, self._row)

    def save(self, path: str | PathLike[str]) -> None:
        raise InputError("A fit of methylation cannot be saved. Write its results' tables instead.")

    def __repr__(self) -> str:
        study = self.study
        return (
            f"<Fit of {study.design.formula or 'a design matrix'} to the methylation of {len(study.genes):,} "
            f"{self._row}s x {len(study.samples):,} samples by {self._edger!r}>"
        )


class SiteOptions(TypedDict, total=False):
    regions: Annotated[
        Any, Option(None, "Test these, not single sites: a BED file or a table, as `Methylation.by_region` takes.")
    ]
    min_coverage: Annotated[float, Option(8, "Test what has so many reads.")]
    min_samples: Annotated[int | None, Option(None, "In so many samples; by default in all.")]
    method: Annotated[MethodLike, Option("edger", "An `EdgeR`, with any test but the exact one.")]
    levels: Annotated[Any, Option(None, "The order of a column's groups, as for `fit`.")]


class MethylationOptions(SiteOptions, RunOptions, total=False):
    pass


class ComparisonOptions(DesignOptions, QuestionOptions, MethylationOptions, total=False):
    pass


@spelled_out
def fit_methylation(
    reads: Any, samples: Any, design: DesignLike, **options: Unpack[MethylationOptions]
) -> MethylationFit:
    """Fit a design to the log odds of methylation at every site, as edgeR's ``modelMatrixMeth`` (Chen et al., 2017).

    Parameters
    ----------
    reads
        A `Methylation`, or the Bismark files that `read_bismark` takes.
    samples, design
        As for `fit`.

    Returns
    -------
    Fit
        Its tests give what `compare_methylation` does.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.fit_methylation("examples/bismark", "examples/samples.csv", "~ group").coefficients
    ['Intercept', 'group[T.treated]']
    """
    return _fit(reads, samples, design, **options)


def _fit(
    reads: Any,
    samples: Any,
    design: DesignLike,
    *,
    regions: Any = None,
    min_coverage: float = 8,
    min_samples: int | None = None,
    method: MethodLike = "edger",
    levels: Any = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> MethylationFit:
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
        study = _study(reads, declare_levels(sheet, levels), design)
    return MethylationFit(
        study, Paired(edger, min_coverage, min_samples), reads.row, threads=threads, progress=progress
    ).run()


@spelled_out
def compare_methylation(
    reads: Any, samples: Any, contrast: ContrastLike | None = None, **options: Unpack[ComparisonOptions]
) -> FeatureResult:
    """Find the sites or regions whose methylation differs: `fit_methylation` and `Fit.test`.

    Parameters
    ----------
    reads
        A `Methylation`, or the Bismark files that `read_bismark` takes.
    samples, contrast
        As for `compare`.

    Returns
    -------
    Result
        In its table, ``log2fc`` is the log2 odds ratio, ``mean`` the methylated share of all reads, and ``difference``
        that share in the numerator's samples less that in the denominator's.

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare_methylation("examples/bismark", "examples/samples.csv", ("group", "treated", "control"))
    >>> len(result.table)
    500
    """
    rest = dict[str, Any](options)
    question = take_question(contrast, rest)
    with thread_pool.using(options.get("threads")):
        reads, sheet = _inputs(reads, samples)
    sheet, design, _ = settle_design(sheet, rest.pop("design", None), question, rest.pop("levels", None))
    return _fit(reads, sheet, design, **rest).answer(question)


def _inputs(given: Any, samples: Any) -> tuple[Methylation, pd.DataFrame]:
    reads = given if isinstance(given, Methylation) else read_bismark(given)
    return reads, sheet_of(Experiment(reads.methylated), samples)


def _study(reads: Methylation, sheet: pd.DataFrame, design: DesignLike) -> MethylationStudy:
    table, columns = match_samples(reads.methylated, sheet)
    if table is not reads.methylated:
        raise InputError("The reads must have a row for each site and a column for each sample. Transpose them.")
    require_unique_genes(table.index)
    halves = [numeric_matrix(half.iloc[:, columns], "reads").array for half in (reads.methylated, reads.unmethylated)]
    # Narrow integers would overflow in the sum of a sample's two counts.
    narrow = all(half.dtype == np.int32 and half.max(initial=0) < 2**30 for half in halves)
    methylated, unmethylated = halves = [np.array(half, dtype=np.int32 if narrow else float) for half in halves]
    for half in halves:
        if half.size and not 0 <= half.min() <= half.max() <= LARGEST_COUNT:
            site, sample = np.argwhere(~((half >= 0) & (half <= LARGEST_COUNT)))[0]
            raise InputError(
                f"Site {str(table.index[site])!r} has {half[site, sample]:g} reads in sample "
                f"{str(sheet.index[sample])!r}. Where a site is not covered, both counts are 0."
            )
    coverage, built = Matrix(methylated + unmethylated), build_design(design, sheet.copy())
    return MethylationStudy(
        coverage,
        table.index,
        built,
        "counts",
        sample_totals(coverage),
        False,
        annotation=reads.annotation,
        methylated=methylated,
    )
