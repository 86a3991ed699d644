"""Scores every group of cells on every gene, and lays the results out as scanpy does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from foldwise._base import progress_bar
from foldwise._base.arrays import Floats, Positions
from foldwise._base.limits import require_shape
from foldwise._kernels import markers as kernels
from foldwise._kernels.tails import f_tail
from foldwise.dropin._blocks import gene_blocks, loaded
from foldwise.dropin._groups import CellLabels
from foldwise.errors import InputError, notify

# Tables are converted this many values at a time, which keeps the temporary arrays small.
_STEP_VALUES = 2**18
# No count is as large as e or 2 to this power.
_MAX_LOG = 30
# So many cells show whether all have the same total.
_CELLS_TO_TOTAL = 20


@dataclass(frozen=True, eq=False)
class Plan:
    """What the core needs to know of a comparison."""

    labels: NDArray[np.uint32]
    method: str
    correct_ties: bool
    reference: bool
    log_base: float
    mean_in_log_space: bool


@dataclass(frozen=True, eq=False)
class Selection:
    """A matrix of cells x genes, the genes to test, and the names of those and of the cells."""

    matrix: Any
    genes: Positions
    names: pd.Index
    cells: pd.Index
    logged: bool
    """Whether scanpy has recorded a ``log1p``."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Each is genes x groups. Without `pvalues`, the statistic is standard normal."""

    statistic: Floats
    log2fc: NDArray[np.float32]
    pvalues: Floats | None
    expressing: Floats


def score(selection: Selection, plan: Plan, groups: int, *, count_cells: bool, progress: bool | None) -> Scores:
    genes = len(selection.genes)
    require_shape((genes, groups), "A table of genes x groups")
    statistic, log2fc = np.empty((genes, groups)), np.empty((genes, groups), np.float32)
    df = np.empty((genes, 0 if plan.method == "wilcoxon" else groups))
    expressing = np.empty((genes, groups + 1 if count_cells else 0))
    lowest, highest, whole = 0.0, 0.0, True
    with progress_bar.bar(selection.matrix.shape[1], "gene", progress) as advance:
        for start, block in gene_blocks(selection.matrix):
            rows = slice(*np.searchsorted(selection.genes, [start, start + block.shape[0]]))
            outputs = statistic[rows], log2fc[rows], df[rows], expressing[rows]
            seen = kernels.compare(block, (selection.genes[rows] - start).astype(np.uintp), plan, outputs)
            if seen.faulty_gene is not None:
                gene, cell = selection.names[rows][seen.faulty_gene], selection.cells[seen.faulty_cell]
                raise InputError(f"Gene {gene!r} has a missing or infinite value in cell {cell!r}.")
            lowest, highest, whole = min(lowest, seen.min), max(highest, seen.max), whole and seen.whole
            advance(block.shape[0])
    _tell_if_not_logs(selection, lowest, highest, whole)
    if not df.size:
        return Scores(statistic, log2fc, None, expressing)
    for rows in _steps(df):
        df[rows] = f_tail(np.square(statistic[rows]), 1, df[rows])
    return Scores(statistic, log2fc, df, expressing)


def _tell_if_not_logs(selection: Selection, lowest: float, highest: float, whole: bool) -> None:
    if lowest < 0:
        looks, remedy = "scaled, since some are negative", "Test the values from before scaling, by use_raw= or layer="
    elif whole:
        looks, remedy = "like raw counts", "Run normalize_total and log1p first, or the tests follow sequencing depth"
    elif highest > _MAX_LOG:
        looks, remedy = f"like raw counts or unlogged ones, since they reach {highest:,.0f}", "Run log1p first"
    elif not selection.logged and _has_equal_totals(selection.matrix):
        looks, remedy = "unlogged, since the cells have equal totals", "Run log1p first"
    else:
        return
    notify(
        f"The values look {looks}. rank_genes_groups needs logarithms of normalised counts, and on these the fold "
        f"changes mean nothing. {remedy}."
    )


def _has_equal_totals(matrix: Any) -> bool:
    if getattr(matrix, "format", None) == "csc" and not sparse.issparse(matrix):
        return False  # A few cells of such a file cost as much to read as all.
    totals = np.asarray(loaded(matrix[:_CELLS_TO_TOTAL]).sum(axis=1))
    return bool(np.ptp(totals) < 1e-4 * totals.max())


def shares(scores: Scores, groups: CellLabels, names: pd.Index) -> dict[str, pd.DataFrame]:
    """The share of each group's cells that express each gene, and that of the rest."""
    cells, sizes = scores.expressing, groups.sizes
    if groups.reference is not None:
        table = pd.DataFrame(cells / sizes, names, [*groups.tested, groups.reference], copy=False)
        return {"pts": table[groups.listed]}
    rest = (cells.sum(axis=1, keepdims=True) - cells[:, :-1]) / (sizes.sum() - sizes[:-1])
    tables = {"pts": cells[:, :-1] / sizes[:-1], "pts_rest": rest}
    return {key: pd.DataFrame(table, names, groups.tested, copy=False) for key, table in tables.items()}


def best_genes(scores: Scores, listed: int, *, absolute: bool, correction: str) -> dict[str, NDArray[Any]]:
    """Tables of ranks x groups, under scanpy's keys. `names` holds the genes' numbers."""
    types = {"names": "uint32", "scores": "float32", "pvals": "f8", "pvals_adj": "f8", "logfoldchanges": "float32"}
    tables = {key: np.empty((listed, scores.statistic.shape[1]), dtype) for key, dtype in types.items()}
    kernels.tabulate((scores.statistic, scores.log2fc), scores.pvalues, absolute, correction, tuple(tables.values()))
    return tables


def as_records(tables: dict[str, NDArray[Any]], genes: pd.Index, groups: list[str]) -> dict[str, Any]:
    """Record arrays with a field for each group, on the tables' own memory."""
    numbers, known = tables["names"], genes.to_numpy(object)
    names = np.empty(numbers.shape, object)
    for rows in _steps(numbers):
        known.take(numbers[rows], out=names[rows], mode="clip")

    def records(table: Any) -> Any:
        return np.recarray(len(table), np.dtype({"names": groups, "formats": [table.dtype] * len(groups)}), buf=table)

    return {key: records(table) for key, table in (tables | {"names": names}).items()}


def _steps(table: NDArray[Any]) -> list[slice]:
    step = max(1, _STEP_VALUES // table.shape[1])
    return [slice(start, start + step) for start in range(0, len(table), step)]
