"""Filtering genes and sizing libraries, as edgeR, voom and the rank tests share them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._core import normalize as core
from foldwise._study.study import Study
from foldwise.errors import InputError, listing

# Groups above this size need the gene in only this share of their further samples.
_LARGE_GROUP = 10
_SHARE_OF_LARGE_GROUP = 0.7
# A group size from leverages is whole only up to rounding.
_ROUNDING = 1e-11


@dataclass(frozen=True)
class Log2:
    """The transform ``log2(count + prior) + offset``, with both constants for each sample."""

    priors: Floats
    offsets: Floats


Transform = Log2 | Floats | None
"""What the core does to counts as it reads them: logarithms, counts per million of these sizes, or nothing."""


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
        return _unbiased_counts(self.study)[0].dense() / about_one(self.sizes)


def expressed_genes(
    counts: Matrix, totals: Floats, smallest_group: float, min_count: float = 10, min_total: float = 15
) -> Mask:
    """The genes with about `min_count` reads in as many samples as the smallest group has (Chen et al., 2016)."""
    needed = min(smallest_group, _LARGE_GROUP + (smallest_group - _LARGE_GROUP) * _SHARE_OF_LARGE_GROUP)
    total, reaching, _ = core.gene_support(counts, totals, min_count / np.median(totals) * 1e6).T
    return (reaching >= needed - _ROUNDING) & (total >= min_total - _ROUNDING)


def tmm_factors(counts: Matrix) -> Floats:
    """TMM factors of genes that each have reads, in samples that each have reads."""
    totals, quartiles = core.sample_quantiles(counts, 0.75).T
    shares = quartiles / totals
    typical = int(np.argmin(np.abs(shares - shares.mean()))) if np.median(shares) > 0 else _fullest_sample(counts)
    return about_one(core.tmm(counts, totals, typical, singletons=False))


def _tmmwsp_factors(counts: Matrix) -> Floats:
    return about_one(core.tmm(counts, _totals(counts), _fullest_sample(counts), singletons=True))


def _upper_quartile_factors(counts: Matrix) -> Floats:
    totals, quartiles = core.sample_quantiles(counts, 0.75).T
    if not quartiles.all():
        raise InputError(
            f"The upper quartile is zero in the samples numbered {listing(np.flatnonzero(quartiles == 0) + 1)}, so it "
            "cannot normalise them. 'tmmwsp' is made for counts with many zeros."
        )
    return about_one(quartiles / totals)


def _rle_factors(counts: Matrix) -> Floats:
    complete = counts.take(core.gene_support(counts, np.ones(counts.shape[1]), 0)[:, 2] == counts.shape[1]).dense()
    if not len(complete):
        raise InputError("'rle' needs genes with reads in every sample, and there are none. 'tmmwsp' does not.")
    ratios = complete / np.exp(np.log(complete).mean(axis=1, keepdims=True))
    return about_one(core.sample_quantiles(ratios, 0.5)[:, 1] / _totals(counts))


NORMALIZATIONS: dict[str, Callable[[Matrix], Floats]] = {
    "tmm": tmm_factors,
    "tmmwsp": _tmmwsp_factors,
    "upperquartile": _upper_quartile_factors,
    "rle": _rle_factors,
    "none": lambda counts: np.ones(counts.shape[1]),
}


def _totals(counts: Matrix) -> Floats:
    return core.sample_summaries(counts)[:, 0]


def _fullest_sample(counts: Matrix) -> int:
    return int(np.argmax(np.sqrt(counts.dense()).sum(axis=0)))


def about_one(factors: Floats) -> Floats:
    """Scale the last axis so that it multiplies to one."""
    return factors / np.exp(np.log(factors).mean(axis=-1, keepdims=True))


def log_cpm(sizes: Floats, prior_count: float = 2) -> Log2:
    """Log2 counts per million as edgeR's ``cpm`` has them, with the prior count scaled by library size."""
    priors = prior_count * sizes / sizes.mean()
    return Log2(priors, -np.log2((sizes + 2 * priors) / 1e6))


def row_means(values: Matrix, divisors: Floats | None = None) -> Floats:
    """Each gene's mean, with each sample over its divisor."""
    samples = values.shape[1]
    return core.weighted_sums(values, np.ones((1, samples)) / samples / (1 if divisors is None else divisors))[:, 0]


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
    return Libraries(study, kept, row_means(counts, about_one(sizes)), samples, values, sizes)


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
    relative = about_one(by_cell)
    if study.lengths is not None:
        corrected = Matrix.of(values.dense() / relative[kept])
        relative *= about_one(normalise(corrected) * _totals(corrected))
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
    totals = _totals(values)
    if not totals.all():
        raise InputError(
            f"None of the {kept.sum():,} genes to test has reads in {listing(study.samples[totals == 0])}. Take such "
            "samples out of the sheet."
        )
    return kept, values, totals


def _given_factors(divisors: Floats, totals: Floats) -> Floats:
    return about_one(np.exp(np.log(np.atleast_2d(divisors)).mean(axis=0)) / totals)


def _unbiased_counts(study: Study) -> tuple[Matrix, Floats]:
    """Counts with gene-specific lengths or factors divided out, for methods without offsets, and their totals."""
    if study.lengths is not None:
        # As tximport's lengthScaledTPM.
        scaled = study.values.dense() / study.lengths * study.lengths.mean(axis=1, keepdims=True)
        return Matrix.of(scaled * (study.totals / scaled.sum(axis=0))), study.totals
    if study.factors is not None and study.factors.ndim == 2:
        scaled = study.values.dense() / about_one(about_one(study.factors).T).T
        return Matrix.of(scaled), scaled.sum(axis=0)
    return study.values, study.totals


def _require_genes(kept: Mask) -> Mask:
    if not kept.any():
        raise InputError(
            f"None of the {len(kept):,} genes is left to test. The filter wants about 10 reads in as many samples as "
            "the smallest group has; keep='all' tests every gene that has reads."
        )
    return kept
