"""Size factors, and the counts that DESeq2 models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._io.matching import gene_mask
from foldwise._kernels import deseq
from foldwise._kernels.size_factors import scale_to_geometric_mean_one
from foldwise._kernels.sums import row_means
from foldwise._study.libraries import Prepared, filtering_record, normalisation_record
from foldwise._study.study import Study
from foldwise.errors import InputError, listing, notify

SIZE_FACTORS = {"ratio": "the median of ratios", "poscounts": "the median of ratios of positive counts"}


@dataclass(frozen=True, eq=False)
class SizedCounts(Prepared):
    counts: Matrix
    """Whole counts of the kept genes."""
    offsets: Matrix
    """The logs of what they are divided by."""
    divisors: Floats
    """Size factors for each sample, or for each sample and every gene."""

    def normalized(self) -> Floats:
        return np.rint(self.study.values.dense()) / self.divisors

    @property
    def all_zero_genes(self) -> int:
        """How many of the genes asked for have no reads."""
        return int((~self.kept if self.study.keep is None else self.study.keep & ~self.kept).sum())


def size_counts(study: Study, method: str, control_genes: Any = None) -> SizedCounts:
    if control_genes is not None:
        if study.factors is not None or study.control_genes is not None:
            raise InputError("DESeq2(control_genes=) goes with neither factors= nor the fit's control_genes=.")
        study = replace(study, control_genes=gene_mask(control_genes, study.genes, "control_genes"))
    study.require_genes_to_normalise()
    counts, divisors = whole_counts(study.values, study.fractional), study.factors
    if divisors is None:
        divisors, method = size_factors(counts, study.samples, method, study.control_genes, study.lengths)
    mean = normalized_means(counts, divisors)
    kept = mean > 0 if study.keep is None else (mean > 0) & study.keep
    if not kept.any():
        raise InputError(f"None of the {len(kept):,} genes is left to test: those chosen have no reads.")
    offsets = np.log(divisors)
    samples = {"library_size": study.totals, "size_factor": np.exp(np.atleast_2d(offsets).mean(axis=0))}
    record = filtering_record(study, kept, "had any reads"), normalisation_record(study, SIZE_FACTORS[method])
    by_cell = Matrix(np.broadcast_to(offsets, counts.shape))
    return SizedCounts(study, kept, mean, samples, counts.take(kept), by_cell.take(kept), divisors, record=record)


def normalized_means(counts: Matrix, divisors: Floats) -> Floats:
    return row_means(counts, divisors) if divisors.ndim == 1 else (counts.dense() / divisors).mean(axis=1)


def whole_counts(counts: Matrix, fractional: bool) -> Matrix:
    if not fractional:
        return counts
    notify("DESeq2 models whole counts, so the fractional counts were rounded.")
    return Matrix(np.rint(counts.dense()))


def size_factors(
    counts: Matrix, samples: pd.Index, method: str, controls: Mask | None = None, lengths: Floats | None = None
) -> tuple[Floats, str]:
    """Each sample's median ratio to the genes' geometric means, and the method that it came to.

    With `lengths` there is a factor for each gene and sample, as R's ``normalizationFactors``.
    """
    relative = None if lengths is None else scale_to_geometric_mean_one(lengths)
    adjusted = counts if relative is None else Matrix(counts.dense() / relative)
    # Lengths multiply to one along a gene, so they leave its geometric mean as it is.
    means = deseq.log_geometric_means(counts)
    positive = means.positive if controls is None else means.positive * controls
    genes = "gene" if controls is None else "control gene"
    if method == "ratio" and not (positive == len(samples)).any():
        notify(f"Every {genes} has a zero in some sample, so the size factors are by the 'poscounts' method.")
        method = "poscounts"
    used = positive == len(samples) if method == "ratio" else positive > 0
    factors = deseq.median_ratios(adjusted.take(used), np.exp(means.log_mean[used]))
    if np.isnan(factors).any():
        raise InputError(
            f"No {genes} has reads in {listing(samples[np.isnan(factors)])}, so there is no size factor for them."
        )
    if relative is not None:
        return relative * scale_to_geometric_mean_one(factors), method
    return factors if method == "ratio" else scale_to_geometric_mean_one(factors), method
