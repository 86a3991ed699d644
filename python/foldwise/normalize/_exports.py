"""Values for plots and other programs. Tests need the raw counts."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise._checks import check_values, numeric_matrix
from foldwise._matching import per_cell, per_labels
from foldwise._matrix import Floats, Matrix
from foldwise.design.columns import as_factor, require_complete
from foldwise.design.formula import from_matrix
from foldwise.errors import InputError, listing
from foldwise.experiment import Experiment
from foldwise.normalize._table import CountTable


def tpm(counts: Any, lengths: Any = None) -> Any:
    """Transcripts per million: reads per base of each gene, scaled to add up to a million in each sample.

    Parameters
    ----------
    lengths
        For each gene, or each gene and sample; matched by name where they have names. By default an experiment's
        effective lengths, or its annotation's ``length`` as from featureCounts. A gene of length 0 gets 0.

    Examples
    --------
    >>> tpm([[10], [10]], [1000, 3000])
    array([[750000.],
           [250000.]])
    """
    table = CountTable(counts)
    if lengths is None and isinstance(counts, Experiment):
        described = (
            {} if counts.annotation is None else counts.annotation.rename(columns=lambda name: str(name).lower())
        )
        lengths = described.get("length") if counts.lengths is None else counts.lengths
    if lengths is None:
        raise InputError("TPM needs the genes' lengths, and these counts came without. Give lengths= (--lengths).")
    if isinstance(lengths, pd.Series | dict):
        each = per_cell(pd.Series(lengths).to_frame("length"), table.genes, pd.Index(["length"]), "lengths=")
    elif np.ndim(lengths) == 1:
        each = per_cell(np.reshape(lengths, (-1, 1)), table.genes, pd.RangeIndex(1), "lengths=")
    else:
        each = per_cell(lengths, table.genes, table.samples, "lengths=")
    if (bad := ~(np.isfinite(each) & (each >= 0)).all(axis=1)).any():
        raise InputError(f"lengths= must be zero or positive, and is not for {listing(table.genes[bad])}.")
    rates = table.values.dense() / np.where(each > 0, each, np.inf)
    if not (totals := rates.sum(axis=0)).all():
        raise InputError(f"No gene with a length above 0 has reads in {listing(table.samples[totals == 0])}.")
    rates *= 1e6 / totals
    return table.by_cell(rates)


def remove_batch(
    values: Any, batch: Any = None, *, groups: Any = None, design: Any = None, covariates: Any = None
) -> Any:
    """Take batch effects out of log values, for plots, as limma's ``removeBatchEffect`` does.

    Do not test the result: put the batch in the design instead.

    Parameters
    ----------
    values
        Genes x samples on a log scale, as from ``cpm(log=True)`` or `vst`. Missing values stay missing.
    batch
        Each sample's batch, or a table with a column for each kind of batch. Matched by name where there are names.
    groups, design
        What must be kept: each sample's group, or a design matrix. Without either, whatever part of the groups'
        difference goes with the batches is removed too.
    covariates
        Numbers to regress out, one or more for each sample. As in R they are not centred.

    Examples
    --------
    >>> remove_batch([[1.0, 2.0, 5.0, 6.0]], ["x", "x", "y", "y"]).round(6)
    array([[3., 4., 3., 4.]])
    """
    labelled = isinstance(values, pd.DataFrame)
    matrix = numeric_matrix(values, "values") if labelled else Matrix.of(values)
    genes, samples = values.axes if labelled else map(pd.RangeIndex, matrix.shape)
    check_values(matrix, genes, samples, "log2")
    if batch is None and covariates is None:
        raise InputError("Give the batch or the covariates to remove.")
    if groups is not None and design is not None:
        raise InputError("Give groups= or design=, not both.")
    kept = np.ones((len(samples), 1))
    if design is not None:
        kept = from_matrix(design, pd.DataFrame(index=samples)).matrix
    elif groups is not None:
        kept = _indicators(_columns(groups, samples, "groups"), centred=False)
    removed = _indicators(_columns(batch, samples, "batch"), centred=True) if batch is not None else kept[:, :0]
    if covariates is not None:
        numbers = numeric_matrix(pd.concat(_columns(covariates, samples, "covariates"), axis=1), "covariates")
        removed = np.hstack([removed, numbers.dense()])
    both = np.hstack([kept, removed])
    if np.linalg.matrix_rank(both) < np.linalg.matrix_rank(kept) + np.linalg.matrix_rank(removed):
        raise InputError("The batches cannot be told apart from the groups, so removing one would remove the other.")
    given = matrix.dense()
    effects = given @ np.linalg.pinv(both)[kept.shape[1] :].T
    for gene in np.flatnonzero(np.isnan(effects).any(axis=1)):
        known = ~np.isnan(given[gene])
        effects[gene] = _estimable_effects(both[known], given[gene, known])[kept.shape[1] :]
    adjusted = given - effects @ removed.T
    return pd.DataFrame(adjusted, genes, samples, copy=False) if labelled else adjusted


def _columns(given: Any, samples: pd.Index, option: str) -> list[pd.Series]:
    if isinstance(given, pd.DataFrame):
        parts = [column for _, column in given.items()]
    else:
        parts = list(np.transpose(given)) if np.ndim(given) == 2 else [given]
    columns = [per_labels(part, samples, option).set_axis(samples) for part in parts]
    for column in columns:
        require_complete(column.rename(column.name or option))
    return columns


def _indicators(columns: list[pd.Series], *, centred: bool) -> Floats:
    """A column for each level; or, if `centred`, for effects that add up to zero over the levels."""
    blocks = [np.eye(len(factor.levels))[factor.codes] for factor in map(as_factor, columns)]
    return np.hstack([block[:, :-1] - block[:, -1:] if centred else block for block in blocks])


def _estimable_effects(matrix: Floats, values: Floats) -> Floats:
    """Least squares, with no effect for a column that those before it already account for."""
    used: list[int] = []
    for column in range(matrix.shape[1]):
        if len(values) and np.linalg.matrix_rank(matrix[:, [*used, column]]) > len(used):
            used.append(column)
    effects = np.zeros(matrix.shape[1])
    effects[used] = np.linalg.lstsq(matrix[:, used], values, rcond=None)[0]
    return effects
