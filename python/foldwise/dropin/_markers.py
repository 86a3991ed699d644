"""Scores every group of cells on every gene, and lays the results out as scanpy does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._base import progress_bar
from foldwise._base.arrays import Floats, Positions
from foldwise._core import markers as core
from foldwise._kernels.tails import f_tail
from foldwise.dropin._blocks import gene_blocks
from foldwise.dropin._groups import Groups
from foldwise.errors import InputError, notify

# Tables are converted this many values at a time, which keeps the temporary arrays small.
_STEP_VALUES = 2**18


@dataclass(frozen=True, eq=False)
class Plan:
    """What the core needs to know of a comparison."""

    labels: NDArray[np.uint32]
    method: str
    correct_ties: bool
    reference: bool
    log_base: float


@dataclass(frozen=True, eq=False)
class Selection:
    """A matrix of cells x genes, the genes to test, and the names of those and of the cells."""

    matrix: Any
    genes: Positions
    names: pd.Index
    cells: pd.Index


@dataclass(frozen=True, eq=False)
class Scores:
    """Each is genes x groups. Without `pvalues`, the statistic is standard normal."""

    statistic: Floats
    log2fc: NDArray[np.float32]
    pvalues: Floats | None
    expressing: Floats


def score(selection: Selection, plan: Plan, groups: int, *, count_cells: bool, progress: bool | None) -> Scores:
    genes = len(selection.genes)
    statistic, log2fc = np.empty((genes, groups)), np.empty((genes, groups), np.float32)
    df = np.empty((genes, 0 if plan.method == "wilcoxon" else groups))
    expressing = np.empty((genes, groups + 1 if count_cells else 0))
    like_counts = True
    with progress_bar.bar(selection.matrix.shape[1], "gene", progress) as advance:
        for start, block in gene_blocks(selection.matrix):
            rows = slice(*np.searchsorted(selection.genes, [start, start + block.shape[0]]))
            outputs = statistic[rows], log2fc[rows], df[rows], expressing[rows]
            counts, fault = core.compare(block, (selection.genes[rows] - start).astype(np.uintp), plan, outputs)
            if fault:
                gene, cell = selection.names[rows][fault[0]], selection.cells[fault[1]]
                raise InputError(f"Gene {gene!r} has a missing or infinite value in cell {cell!r}.")
            like_counts &= counts
            advance(block.shape[0])
    if like_counts:
        notify(
            "The values look like raw counts, but rank_genes_groups needs logarithms of normalised counts: the tests "
            "will follow sequencing depth, and the fold changes mean nothing. Run normalize_total and log1p first."
        )
    if not df.size:
        return Scores(statistic, log2fc, None, expressing)
    for rows in _steps(df):
        df[rows] = f_tail(np.square(statistic[rows]), 1, df[rows])
    return Scores(statistic, log2fc, df, expressing)


def shares(scores: Scores, groups: Groups, names: pd.Index) -> dict[str, pd.DataFrame]:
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
    core.tabulate((scores.statistic, scores.log2fc), scores.pvalues, absolute, correction, tuple(tables.values()))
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
