"""Taking batch effects out of log values."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Mask
from foldwise._base.codes import indicators
from foldwise._design.matrix import from_matrix, require_size
from foldwise._io.columns import as_factor, require_complete
from foldwise._io.matching import per_labels
from foldwise._io.values import check_values, numeric_matrix
from foldwise.errors import InputError
from foldwise.normalize._table import Table

# A column with less than this share of its length left over follows from the others, as in R.
_NEGLIGIBLE = 1e-7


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
        Numbers to regress out, one or more for each sample. As in R they are centred, so the level is kept.

    Returns
    -------
    DataFrame or ndarray
        The corrected values, labelled if `values` is.

    Examples
    --------
    >>> remove_batch([[1.0, 2.0, 5.0, 6.0]], ["x", "x", "y", "y"]).round(6)
    array([[3., 4., 3., 4.]])
    """
    table = Table(values)
    samples = table.samples
    check_values(table.values, table.genes, samples, "log2")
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
        removed = np.hstack([removed, numbers.dense() - numbers.dense().mean(axis=0)])
    both = np.hstack([kept, removed])
    own = kept.shape[1]
    if np.linalg.matrix_rank(both) < np.linalg.matrix_rank(kept) + np.linalg.matrix_rank(removed):
        raise InputError("The batches cannot be told apart from the groups, so removing one would remove the other.")
    given = table.values.dense()
    effects = given @ np.linalg.pinv(both)[own:].T
    for gene in np.flatnonzero(np.isnan(effects).any(axis=1)):
        known = ~np.isnan(given[gene])
        used, estimates = _independent(both[known]), np.zeros(both.shape[1])
        estimates[used] = np.linalg.lstsq(both[np.ix_(known, used)], given[gene, known], rcond=None)[0]
        effects[gene] = estimates[own:]
    return table.by_cell(given - effects @ removed.T)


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
    factors = list(map(as_factor, columns))
    require_size(sum(len(factor.levels) for factor in factors))
    blocks = [indicators(factor.codes) for factor in factors]
    return np.hstack([block[:, :-1] - block[:, -1:] if centred else block for block in blocks])


def _independent(matrix: Floats) -> Mask:
    """The columns that those before them do not already account for."""
    rest, used = np.array(np.linalg.qr(matrix, mode="r")), np.zeros(matrix.shape[1], dtype=bool)
    for column, length in enumerate(np.linalg.norm(matrix, axis=0)):
        if (left := np.linalg.norm(rest[:, column])) > _NEGLIGIBLE * length:
            used[column], direction = True, rest[:, column] / left
            rest[:, column:] -= np.outer(direction, direction @ rest[:, column:])
    return used
