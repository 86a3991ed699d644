"""Refusing values that cannot be what the user says they are."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from foldwise._base import limits
from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._io.rates import sign_of_rates
from foldwise._kernels.sums import sample_summaries
from foldwise.errors import InputError, listing, require_choice

LARGEST_COUNT = 2.0**53
# No instrument spans more than about 2^40, and no count table with fractions stays below 2^5.
_LARGEST_LOG2 = 100
SMALLEST_TOP_COUNT = 30


def numeric_matrix(table: pd.DataFrame, what: str = "counts") -> Matrix:
    """The table's own memory, where it is all of one numeric type."""
    limits.require_shape(table.shape, f"The table of {what}")
    values = table.to_numpy()
    if values.dtype.kind in "biuf":
        return Matrix.of(values)
    numbers = table.apply(pd.to_numeric, errors="coerce")
    rows, columns = np.nonzero((numbers.isna() & table.notna()).to_numpy())
    if len(rows):
        row, column = rows[0], columns[0]
        raise InputError(
            f"The {what} must be numbers, but row {table.index[row]!r}, column {table.columns[column]!r} holds "
            f"{table.iat[row, column]!r}."
        )
    return Matrix.of(numbers.to_numpy(dtype=float, na_value=np.nan))


def check_values(
    values: Matrix, genes: pd.Index, samples: pd.Index, scale: str, *, strict: bool = True
) -> tuple[Floats, bool]:
    """Check genes x samples on this scale. Returns each sample's total, and whether any value is fractional.

    Unless `strict`, rates such as TPM pass as counts.
    """
    require_choice("scale", scale, ["counts", "linear", "log2"])
    if not all(values.shape):
        raise InputError(f"There is nothing to analyse: {values.shape[0]} genes and {values.shape[1]} samples.")
    summaries = sample_summaries(values)
    totals, least, most, fractional = summaries.total, summaries.min, summaries.max, summaries.fractional

    def refuse(faulty_samples: Mask, is_faulty: Callable[[Floats], Mask], problem: str) -> None:
        if faulty_samples.any():
            sample = int(np.argmax(faulty_samples))
            column = values.take(columns=np.array([sample])).dense()[:, 0]
            gene = int(np.argmax(is_faulty(column)))
            raise InputError(
                f"Gene {str(genes[gene])!r} has {column[gene]:g} in sample {str(samples[sample])!r}. {problem}"
            )

    refuse(~np.isfinite(totals) & ((least == -np.inf) | (most == np.inf)), np.isinf, "Values must be finite.")
    if scale == "log2":
        refuse(
            most > _LARGEST_LOG2,
            lambda x: x > _LARGEST_LOG2,
            "That looks like a count, not the logarithm that scale='log2' promises.",
        )
        return totals, bool(fractional.any())
    refuse(np.isnan(totals), np.isnan, "A missing value is not a count: fill it in, or drop the gene or the sample.")
    refuse(least < 0, lambda x: x < 0, "Counts cannot be negative. For values on a log scale, pass scale='log2'.")
    if scale == "counts":
        refuse(most > LARGEST_COUNT, lambda x: x > LARGEST_COUNT, "Counts can be at most 2^53.")
        if not totals.all():
            raise InputError(
                f"There are no reads at all in {listing(samples[totals == 0])}. Take such samples out of the sheet."
            )
        if most.max() < SMALLEST_TOP_COUNT and fractional.sum() > 0.2 * len(genes) * len(samples):
            raise InputError(
                f"The values look like logarithms: they are fractional, and the largest is {most.max():.3g}. "
                "The methods for counts need raw counts; for values on a log scale, pass scale='log2'."
            )
        if strict and (evidence := sign_of_rates(values, totals, fractional.sum() > 0)):
            raise InputError(
                f"The values look like TPM, FPKM or CPM: {evidence}. The methods for counts need raw counts, since "
                "they take each value's precision from its size. For normalised values, pass scale='linear' "
                "(--scale linear)."
            )
    return totals, bool(fractional.any())
