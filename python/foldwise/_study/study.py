"""Counts aligned with their sample sheet and design: what every method starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._design import Design, DesignLike, build_design
from foldwise._design.formula import formula_columns
from foldwise._io.annotation import align_annotation
from foldwise._io.columns import declare_levels, find_column, is_numeric, missing_cells, without_missing_words
from foldwise._io.experiment import Experiment
from foldwise._io.matching import gene_mask, match_samples, per_cell, per_sample, require_unique_genes, size_factors_of
from foldwise._io.values import check_values, numeric_matrix
from foldwise._kernels.sums import row_means, sample_summaries
from foldwise._study.selection import MIN_GENES_TO_NORMALISE, is_filter
from foldwise.errors import InputError, listing, notify, require_choice


@dataclass(frozen=True, eq=False)
class Study:
    values: Matrix
    """Genes x samples, in the sheet's order. Only log2 values may be missing."""
    genes: pd.Index
    design: Design
    scale: str
    totals: Floats
    """The sum of each sample."""
    fractional: bool
    keep: Mask | None = None
    """A filter of the genes, in place of the method's own rule."""
    lengths: Floats | None = None
    """Effective lengths, genes x samples, all positive."""
    factors: Floats | None = None
    """What to divide the counts by, in place of estimated factors: for each sample, or genes x samples."""
    annotation: pd.DataFrame | None = None
    of_interest: Mask | None = None
    """The only genes to show and to adjust for. The analysis is that of all genes, and its filter lets these pass."""
    control_genes: Mask | None = None
    """The genes to normalise by, in place of all."""
    weights: Matrix | None = None
    """Precision weights, genes x samples, zero or positive."""
    strict: bool = True
    """False for a saved fit, which opens even if a later check would refuse its values."""

    @property
    def samples(self) -> pd.Index:
        return self.design.sheet.index

    def require_unchanged(self) -> None:
        """The values may be the caller's own array, which is not copied."""
        now = sample_summaries(self.values).total
        if not np.allclose(now, self.totals, rtol=1e-12, atol=0, equal_nan=True):
            raise InputError(
                "The counts were changed in place after the fit, which reads them without a copy. Fit again."
            )

    def require_counts(self, method: str) -> None:
        if self.scale != "counts":
            raise InputError(
                f"{method} models raw counts, and these values have scale={self.scale!r}. Use Limma or Wilcoxon."
            )

    def require_genes_to_normalise(self) -> None:
        """Refuse to estimate the samples' sizes from a handful of genes, which may all have changed."""
        if not self.strict or self.factors is not None or self.control_genes is not None:
            return
        # A long table is nearly always settled by its first rows.
        for rows in (np.arange(min(len(self.genes), 50 * MIN_GENES_TO_NORMALISE)), None):
            if (genes := np.count_nonzero(row_means(self.values.take(rows)))) >= MIN_GENES_TO_NORMALISE:
                return
        raise InputError(
            f"The table has reads in only {genes} gene{'s' * int(genes != 1)}, too few to normalise by: a change that "
            "they share would be taken for a difference in depth. Give the whole table and name these genes in keep= "
            "(--keep), or give the samples' size factors in factors= (--factors), or name genes that do not change in "
            "control_genes= (--control-genes)."
        )

    def require_complete(self, method: str) -> None:
        if (incomplete := np.isnan(self.totals)).any():
            raise InputError(
                f"{method} cannot take the missing values in {listing(self.samples[incomplete])}. Limma can."
            )


def align(
    experiment: Experiment,
    sheet: pd.DataFrame,
    design: DesignLike | Design,
    *,
    variable: str | None = None,
    keep: Any = "auto",
    lengths: Any = None,
    factors: Any = None,
    control_genes: Any = None,
    weights: Any = None,
    scale: str = "counts",
    levels: Mapping[str, Sequence[Any]] | None = None,
    missing: str = "refuse",
    modelled: Sequence[str] = (),
    strict: bool = True,
) -> Study:
    """Match everything by name, and check it. `modelled` are the columns that the method reads outside the design."""
    require_choice("missing", missing, ["refuse", "drop"])
    if len(sheet) < 2:
        raise InputError(f"A comparison needs two samples or more, and the sample sheet lists {listing(sheet.index)}.")
    counts, columns = match_samples(experiment.counts, sheet)
    genes, turned = counts.index, counts is not experiment.counts
    sheet, complete = declare_levels(sheet, levels), np.ones(len(sheet), dtype=bool)
    if missing == "drop":
        sheet, complete = _complete_samples(sheet, [*formula_columns(design, sheet), *modelled])
        factors, lengths, weights = (_of_samples(given, complete) for given in (factors, lengths, weights))
    samples, columns = sheet.index, columns[complete]
    require_unique_genes(genes)
    if len(columns) < counts.shape[1] and counts.dtypes.nunique() > 1:
        # Columns that are no samples may hold text.
        counts, columns = counts.iloc[:, columns], np.arange(len(columns))
    values = numeric_matrix(counts).take(columns=columns)
    totals, fractional = check_values(values, genes, samples, scale, strict=strict)
    if lengths is False:
        lengths = None
    elif lengths is None and factors is None and scale == "counts":
        lengths = experiment.lengths
    if lengths is not None and factors is not None:
        raise InputError("Give lengths= or factors=, not both: factors are taken to hold every correction.")
    if factors is not None and control_genes is not None:
        raise InputError("Give factors= or control_genes=, not both: each says how to normalise.")
    if scale != "counts" and not (lengths is None and factors is None and control_genes is None):
        raise InputError(
            f"lengths=, factors= and control_genes= normalise counts, and these values have scale={scale!r}."
        )
    # In a table with samples as rows, the columns of text describe samples and not genes.
    annotation = None if experiment.annotation is None or turned else align_annotation(experiment.annotation, genes)
    if isinstance(keep, str):
        require_choice("keep", keep, ["auto", "all"])
        keep = None if keep == "auto" else np.ones(len(genes), dtype=bool)
    built = design if isinstance(design, Design) else build_design(design, sheet.copy(), variable)
    chosen = None if keep is None else gene_mask(keep, genes, "keep=")
    if chosen is not None and not chosen.any():
        raise InputError(f"None of the {len(genes):,} genes is left to test: keep= chooses none.")
    filters = chosen is None or is_filter(chosen, values, totals, scale, built.smallest_group())
    return Study(
        values=values,
        genes=genes,
        design=built,
        scale=scale,
        totals=totals,
        fractional=fractional,
        keep=chosen if filters else None,
        lengths=None if lengths is None else checked_lengths(lengths, genes, samples),
        factors=None if factors is None else checked_factors(factors, genes, samples, totals),
        annotation=annotation,
        of_interest=None if filters else chosen,
        control_genes=None if control_genes is None else gene_mask(control_genes, genes, "control_genes="),
        weights=None if weights is None else _weights(weights, genes, samples),
        strict=strict,
    )


def _complete_samples(sheet: pd.DataFrame, names: Sequence[str]) -> tuple[pd.DataFrame, Mask]:
    """The sheet of the samples that have a value in each of these columns, and which they are."""
    sheet, complete = sheet.copy(), np.ones(len(sheet), dtype=bool)
    names = [find_column(sheet, name) for name in names]
    for name in names:
        sheet[name] = without_missing_words(sheet[name])
        if (lacking := missing_cells(sheet[name]) & complete).any():
            notify(f"Left out, since column {name!r} has no value for them: {listing(sheet.index[lacking])}.")
            complete &= ~lacking
    if complete.sum() < 2:
        raise InputError(f"Fewer than two samples have a value in each of {listing(names)}.")
    # Gaps made floats of whole numbers, which as levels would be called 1.0 and 2.0.
    gapped = [name for name in names if is_numeric(sheet[name]) and sheet[name].isna().any()]
    whole = {name: np.int64 for name in gapped if not (sheet[name][complete] % 1).any()}
    return sheet[complete].astype(whole), complete


def _of_samples(given: Any, chosen: Mask) -> Any:
    """Values that are in the sheet's order, for the chosen samples. Those with names are matched later."""
    is_in_order = isinstance(given, np.ndarray | list | tuple) and np.shape(given)[-1:] == chosen.shape
    return np.asarray(given)[..., chosen] if is_in_order else given


def checked_lengths(given: Any, genes: pd.Index, samples: pd.Index) -> Floats:
    lengths = per_cell(given, genes, samples, "lengths=")
    _require_all(np.isfinite(lengths) & (lengths >= 0), "lengths= must be zero or positive", genes, samples)
    if lengths.all():
        return lengths
    known = lengths > 0
    notify(
        "An effective length of 0 was replaced by the gene's mean length in the other samples, for "
        f"{listing(genes[~known.all(axis=1)])}."
    )
    means = lengths.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    return np.where(known, lengths, np.where(means > 0, means, 1))


def checked_factors(given: Any, genes: pd.Index, samples: pd.Index, totals: Floats) -> Floats:
    if np.ndim(given) < 2:
        return size_factors_of(given, samples, totals, "factors=")
    factors = per_cell(given, genes, samples, "factors=")
    _require_all(np.isfinite(factors) & (factors > 0), "factors= must be positive", genes, samples)
    return factors


def _weights(given: Any, genes: pd.Index, samples: pd.Index) -> Matrix:
    if np.ndim(given) < 2:
        return Matrix(np.broadcast_to(per_sample(given, samples, "weights="), (len(genes), len(samples))))
    weights = per_cell(given, genes, samples, "weights=")
    _require_all(np.isfinite(weights) & (weights >= 0), "weights= must be zero or positive", genes, samples)
    return Matrix.of(weights)


def _require_all(valid: Mask, need: str, genes: pd.Index, samples: pd.Index) -> None:
    if not valid.all():
        gene, sample = np.argwhere(~valid)[0]
        raise InputError(f"{need}, and is not for gene {str(genes[gene])!r} in sample {str(samples[sample])!r}.")
