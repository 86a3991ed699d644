"""Filtering genes and sizing libraries, as edgeR, voom and the rank tests share them."""

from dataclasses import dataclass, field

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._base.citations import cite
from foldwise._kernels.size_factors import TMM, Normalization, expressed_genes, scale_to_geometric_mean_one
from foldwise._kernels.sums import row_means, row_ranges, sample_totals
from foldwise._study.study import Study
from foldwise.errors import InputError, listing

_FILTER_PAPER = cite(
    "Chen et al., 2016",
    "Chen Y, Lun ATL, Smyth GK (2016). From reads to genes to pathways: differential expression analysis of RNA-Seq "
    "experiments using Rsubread and the edgeR quasi-likelihood pipeline. F1000Research 5:1438.",
)
# The log counts per million of a gene without reads are equal only to the last digits, of single precision at worst.
_ROUNDING = 2e-7


@dataclass(frozen=True, eq=False)
class Prepared:
    """What a method works out before it looks at the labels."""

    study: Study
    kept: Mask
    """The genes to test."""
    mean: Floats
    """The mean normalised value of every gene, tested or not."""
    samples: dict[str, Floats]
    """Columns for `Fit.samples`."""
    record: tuple[str, ...] = field(default=(), kw_only=True)
    """How the genes were filtered and the samples normalised, as sentences for a paper."""

    def normalized(self) -> Floats:
        """The values of every gene whose row means are `mean`."""
        if self.study.scale == "counts":
            raise InputError("This method has no normalised counts to give. fw.normalize.cpm has some.")
        return self.study.values.dense().copy()


@dataclass(frozen=True, eq=False)
class Libraries(Prepared):
    values: Matrix
    """The kept genes."""
    sizes: Floats | None
    """Effective library sizes, or None for values that came normalised."""
    divisors: Floats | None = None
    """For a model with offsets by gene and sample, what they divide every gene's counts by."""

    def normalized(self) -> Floats:
        if self.divisors is not None:
            return self.study.values.dense() / self.divisors
        if self.sizes is None:
            return super().normalized()
        return _unbiased_counts(self.study)[0].dense() / scale_to_geometric_mean_one(self.sizes)


def prepare_libraries(study: Study, normalise: Normalization = TMM, *, keep_constant: bool = False) -> Libraries:
    """Filter the genes, then find the effective library sizes from those that are left.

    Normalised values that are the same in every sample would ruin a prior on the variances, and are left out. A method
    that has no such prior may `keep_constant` rows of linear values, unless they are zero.
    """
    if study.scale != "counts":
        return _already_normalised(study, keep_constant)
    counts, totals = _unbiased_counts(study)
    passed, kept, totals = _filtered(study, counts, totals)
    if study.factors is not None:
        factors = _given_factors(study.factors, totals)
    elif study.control_genes is not None:
        factors = _given_factors(_sizes_by_controls(study, counts, normalise), totals)
    else:
        factors = _estimated_factors(study, counts.take(passed), normalise)
    sizes = totals * factors
    mean = row_means(counts, scale_to_geometric_mean_one(sizes))
    samples = {"library_size": totals, "norm_factor": factors}
    return Libraries(study, kept, mean, samples, counts.take(kept), sizes, record=_record(study, kept, normalise))


def prepare_offsets(study: Study, normalise: Normalization) -> tuple[Libraries, Floats]:
    """As `prepare_libraries` for a model of the raw counts, with effective sizes by sample or by kept cell.

    Lengths become offsets as in tximport's recipe for edgeR.
    """
    by_cell = study.lengths if study.lengths is not None else study.factors
    if by_cell is None or by_cell.ndim == 1:
        libraries = prepare_libraries(study, normalise)
        assert libraries.sizes is not None
        return libraries, libraries.sizes
    passed, kept, totals = _filtered(study, study.values, study.totals)
    relative = scale_to_geometric_mean_one(by_cell)
    if study.lengths is not None:
        corrected = Matrix.of(study.values.dense() / relative)
        if study.control_genes is not None:
            sizes = _sizes_by_controls(study, corrected, normalise)
        else:
            sizes = _estimated_factors(study, corrected.take(passed), normalise) * sample_totals(corrected.take(passed))
        relative *= scale_to_geometric_mean_one(sizes)
    mean = (study.values.dense() / relative).mean(axis=1)
    samples = {"library_size": totals, "norm_factor": _given_factors(relative[passed], totals)}
    record = _record(study, kept, normalise)
    libraries = Libraries(study, kept, mean, samples, study.values.take(kept), totals, relative, record=record)
    return libraries, relative[kept] * np.exp(np.log(totals).mean())


def filtering_record(study: Study, kept: Mask, own_rule: str) -> str:
    """Which genes were kept. `own_rule` is the method's, as in "had any reads"."""
    if kept.all():
        return f"All {len(kept):,} genes were kept."
    rule = own_rule if study.keep is None or study.keep.all() else "were chosen beforehand"
    return f"Of {len(kept):,} genes, the {kept.sum():,} that {rule} were kept."


def normalisation_record(study: Study, description: str) -> str:
    """How the counts were normalised. `description` is the method's way, as in "the median of ratios"."""
    if study.factors is not None:
        return "Counts were normalised by given factors."
    lengths = "" if study.lengths is None else " for each gene's effective length in each sample, and"
    controls = "" if study.control_genes is None else f", using {study.control_genes.sum():,} control genes"
    return f"Counts were normalised{lengths} by {description}{controls}."


def _record(study: Study, kept: Mask, normalise: Normalization) -> tuple[str, ...]:
    rule = f"had enough reads by the rule of filterByExpr ({_FILTER_PAPER})" if study.keep is None else "had any reads"
    if study.of_interest is not None:
        rule += " or were of interest"
    return filtering_record(study, kept, rule), normalisation_record(study, normalise.description)


def _already_normalised(study: Study, keep_constant: bool) -> Libraries:
    mean = row_means(study.values)
    if (incomplete := np.isnan(mean)).any():
        mean[incomplete] = np.ma.masked_invalid(study.values.take(incomplete).dense()).mean(axis=1).filled(np.nan)
    if keep_constant and study.scale == "linear":
        kept = mean != 0
    else:
        lowest, highest = row_ranges(study.values)
        kept = highest - lowest > _ROUNDING * np.abs(highest)
    if study.keep is not None:
        kept &= study.keep
    if not kept.any():
        raise InputError(f"None of the {len(kept):,} genes is left to test: each is left out, or the same throughout.")
    record = (
        filtering_record(study, kept, "had values to test"),
        f"The values were already normalised, on a {study.scale} scale.",
    )
    return Libraries(study, kept, mean, {}, study.values.take(kept), None, record=record)


def _filtered(study: Study, counts: Matrix, totals: Floats) -> tuple[Mask, Mask, Floats]:
    """The genes that pass the filter; those to test, with any of interest; and each sample's total of the first."""
    if study.keep is None:
        passed = _require_genes(expressed_genes(counts, totals, study.design.smallest_group()))
    else:
        passed = _require_genes(study.keep & (row_means(counts) > 0))
    totals = sample_totals(counts.take(passed))
    if not totals.all():
        raise InputError(
            f"None of the {passed.sum():,} genes to test has reads in {listing(study.samples[totals == 0])}. Take such "
            "samples out of the sheet."
        )
    kept = passed if study.of_interest is None else passed | (study.of_interest & (row_means(counts) > 0))
    return passed, kept, totals


def _estimated_factors(study: Study, counts: Matrix, normalise: Normalization) -> Floats:
    study.require_genes_to_normalise()
    return normalise(counts)


def _sizes_by_controls(study: Study, counts: Matrix, normalise: Normalization) -> Floats:
    controls = counts.take(study.control_genes)
    totals = sample_totals(controls) if controls.shape[0] else np.zeros(len(study.samples))
    if not totals.all():
        raise InputError(
            f"No control gene has reads in {listing(study.samples[totals == 0])}, so there is no size factor for them."
        )
    return totals * normalise(controls.take(row_means(controls) > 0))


def _given_factors(divisors: Floats, totals: Floats) -> Floats:
    return scale_to_geometric_mean_one(np.exp(np.log(np.atleast_2d(divisors)).mean(axis=0)) / totals)


def _unbiased_counts(study: Study) -> tuple[Matrix, Floats]:
    """Counts with gene-specific lengths or factors divided out, for methods without offsets, and their totals."""
    if study.lengths is not None:
        # As tximport's lengthScaledTPM.
        scaled = study.values.dense() / study.lengths * study.lengths.mean(axis=1, keepdims=True)
        return Matrix.of(scaled * (study.totals / scaled.sum(axis=0))), study.totals
    if study.factors is not None and study.factors.ndim == 2:
        scaled = study.values.dense() / scale_to_geometric_mean_one(scale_to_geometric_mean_one(study.factors).T).T
        return Matrix.of(scaled), scaled.sum(axis=0)
    return study.values, study.totals


def _require_genes(kept: Mask) -> Mask:
    if not kept.any():
        raise InputError(
            f"None of the {len(kept):,} genes is left to test. The filter wants about 10 reads in as many samples as "
            "the smallest group has; keep='all' tests every gene that has reads."
        )
    return kept
