"""Filtering genes and sizing libraries, as edgeR, voom and the rank tests share them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._kernels.size_factors import expressed_genes, scale_to_geometric_mean_one, tmm_factors
from foldwise._kernels.sums import row_means, sample_totals
from foldwise._study.study import Study
from foldwise.errors import InputError, listing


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


def prepare_libraries(study: Study, normalise: Callable[[Matrix], Floats] = tmm_factors) -> Libraries:
    """Filter the genes, then find the effective library sizes from those that are left."""
    if study.scale != "counts":
        mean = row_means(study.values)
        if (incomplete := np.isnan(mean)).any():
            mean[incomplete] = np.ma.masked_invalid(study.values.take(incomplete).dense()).mean(axis=1).filled(np.nan)
        nonzero = (mean != 0) | (study.scale == "log2")
        if not (kept := nonzero if study.keep is None else nonzero & study.keep).any():
            raise InputError(f"None of the {len(kept):,} genes is left to test: each is left out, or zero throughout.")
        return Libraries(study, kept, mean, {}, study.values.take(kept), None)
    counts, totals = _unbiased_counts(study)
    kept, values, totals = _filtered(study, counts, totals)
    factors = normalise(values) if study.factors is None else _given_factors(study.factors, totals)
    sizes = totals * factors
    samples = {"library_size": totals, "norm_factor": factors}
    return Libraries(study, kept, row_means(counts, scale_to_geometric_mean_one(sizes)), samples, values, sizes)


def prepare_offsets(study: Study, normalise: Callable[[Matrix], Floats]) -> tuple[Libraries, Floats]:
    """As `prepare_libraries` for a model of the raw counts, with effective sizes by sample or by kept cell.

    Lengths become offsets as in tximport's recipe for edgeR.
    """
    by_cell = study.lengths if study.lengths is not None else study.factors
    if by_cell is None or by_cell.ndim == 1:
        libraries = prepare_libraries(study, normalise)
        assert libraries.sizes is not None
        return libraries, libraries.sizes
    kept, values, totals = _filtered(study, study.values, study.totals)
    relative = scale_to_geometric_mean_one(by_cell)
    if study.lengths is not None:
        corrected = Matrix.of(values.dense() / relative[kept])
        relative *= scale_to_geometric_mean_one(normalise(corrected) * sample_totals(corrected))
    samples = {"library_size": totals, "norm_factor": _given_factors(relative[kept], totals)}
    libraries = Libraries(
        study, kept, (study.values.dense() / relative).mean(axis=1), samples, values, totals, relative
    )
    return libraries, relative[kept] * np.exp(np.log(totals).mean())


def _filtered(study: Study, counts: Matrix, totals: Floats) -> tuple[Mask, Matrix, Floats]:
    """The genes to test, their counts, and each sample's total of those."""
    if study.keep is None:
        kept = _require_genes(expressed_genes(counts, totals, study.design.smallest_group()))
    else:
        kept = _require_genes(study.keep & (row_means(counts) > 0))
    values = counts.take(kept)
    totals = sample_totals(values)
    if not totals.all():
        raise InputError(
            f"None of the {kept.sum():,} genes to test has reads in {listing(study.samples[totals == 0])}. Take such "
            "samples out of the sheet."
        )
    return kept, values, totals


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
