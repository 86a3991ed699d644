"""Adding up columns of counts: lanes into samples, and cells into pseudobulk samples."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from foldwise._base import limits
from foldwise._base.arrays import Floats, Matrix, Positions
from foldwise._base.keywords import spelled_out
from foldwise._io.columns import as_factor, require_columns, require_complete, require_distinct_levels
from foldwise._io.experiment import Experiment
from foldwise._io.matching import match_samples, per_cell, sheet_of
from foldwise._io.names import Names
from foldwise._io.reading import as_experiment, as_sheet
from foldwise._io.reading.cells import Cells
from foldwise._io.reading.counts import as_cells
from foldwise._io.reading.options import Keywords
from foldwise._io.values import SMALLEST_TOP_COUNT, check_values, numeric_matrix
from foldwise.errors import InputError, listing, notify


@spelled_out
def sum_replicates(
    counts: Any, samples: Any = None, *, by: str | Sequence[str], **reading: Unpack[Keywords]
) -> Experiment:
    """Add up the lanes or technical replicates of each sample, as DESeq2's ``collapseReplicates`` does.

    Parameters
    ----------
    counts, samples
        As for `fit`, with a row of the sheet for each lane.
    by
        The column, or columns, whose values the lanes of one sample share.

    Returns
    -------
    An experiment for `fit` or `compare`. Its sheet keeps the columns that are the same in all the lanes of a sample.
    Effective lengths are averaged, weighted by the lanes' depths.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.sum_replicates("examples/counts.csv", "examples/samples.csv", by=["group", "batch"]).counts.shape
    (2000, 4)
    """
    samples = None if samples is None else as_sheet(samples)
    experiment = as_experiment(counts, sheet=samples, **reading)
    sheet = sheet_of(experiment, samples)
    if sheet.index.name in ([by] if isinstance(by, str) else by) and sheet.index.name not in sheet:
        # The counts are by sample already, though the sheet may list their runs.
        sheet = sheet.assign(**{sheet.index.name: sheet.index}).rename_axis(None)
    columns = _columns(sheet, by)
    for name in columns:
        require_complete(sheet[name])
    table, positions = match_samples(experiment.counts, sheet)
    lanes = numeric_matrix(table.iloc[:, positions])
    depths, _ = check_values(lanes, table.index, sheet.index, "linear")
    codes, groups = _groups(sheet, columns)
    summed = _counts(_sum(codes, len(groups), lanes.array.T), table.index, groups.index)
    lengths = None
    if experiment.lengths is not None:
        each = per_cell(experiment.lengths, table.index, sheet.index, "lengths=")
        # A length of zero stands for an unknown one.
        weights = (each > 0) * (depths + 1)
        total, weight = (_sum(codes, len(groups), values.T).T for values in (each * weights, weights))
        lengths = pd.DataFrame(total / np.maximum(weight, 1), table.index, groups.index)
    return Experiment(summed, lengths, experiment.annotation if table is experiment.counts else None, groups)


@spelled_out
def pseudobulk(
    cells: Any, samples: Any = None, *, by: str | Sequence[str], min_cells: int = 10, **reading: Unpack[Keywords]
) -> Experiment:
    """Add up the counts of the cells of each sample and cell type, so that samples, not cells, are the replicates.

    Parameters
    ----------
    cells
        An AnnData (dense, sparse, backed or lazy), the path of an h5ad file or of 10x output, or genes x cells.
    samples
        A row for each cell, or for each value of a column in `by`. By default the AnnData's ``obs``.
    by
        The columns that tell the sums apart, as in ``["donor", "condition", "cell_type"]``.
    min_cells
        Sums of fewer cells are left out, and named in a notice.

    Returns
    -------
    An experiment for `compare_each`. Its sheet has ``n_cells``, and the columns that are the same within every sum.

    Examples
    --------
    >>> import foldwise as fw
    >>> import pandas as pd
    >>> cells = pd.DataFrame({"donor": ["a", "a", "b"]}, ["c1", "c2", "c3"])
    >>> counts = pd.DataFrame([[1, 2, 4]], ["CD3E"], cells.index)
    >>> fw.pseudobulk(counts, cells, by="donor", min_cells=1).counts.to_dict()
    {'a': {'CD3E': 3}, 'b': {'CD3E': 4}}
    """
    samples = None if samples is None else as_sheet(samples)
    # Rows are joined after the cells, when the matrix is small.
    later: Keywords = {
        "tx2gene": reading.pop("tx2gene", None),
        "repeated_genes": reading.pop("repeated_genes", "error"),
    }
    with as_cells(cells, **reading) as source:
        if samples is not None and samples.index.dtype.kind == "O" and samples.index.isin(source.genes.index).all():
            source = Cells(source.matrix.T, source.genes, source.cells[[]])
        sheet, rows = _sheet_of_cells(source, samples, [by] if isinstance(by, str) else list(by))
        columns = _columns(sheet, by)
        labelled = ~(sheet[columns].isna() | sheet[columns].astype(object).eq("")).any(axis=1).to_numpy()
        if not labelled.any():
            raise InputError(f"No cell has a value in each of {listing(columns)}.")
        if not labelled.all():
            notify(f"{(~labelled).sum():,} cells have no label in {listing(columns)}, and join no group.")
        codes, groups = _groups(sheet[labelled], columns)
        limits.require_room((len(source.genes), len(groups)), f"The table of sums by {listing(columns)}")
        every = np.full(len(source.cells), -1)
        every[rows[labelled]] = codes
        sums = _sum_cells(source, every, len(groups))
    sizes = np.bincount(codes)
    enough = (sizes >= min_cells) & sums.any(axis=1)
    if not enough.any():
        raise InputError(f"No sum by {listing(columns)} has reads from min_cells={min_cells} cells or more.")
    if not enough.all():
        notify(f"Left out for having no reads or fewer than min_cells={min_cells}: {listing(groups.index[~enough])}.")
    groups = groups.assign(n_cells=sizes)[enough]
    for name in columns:
        if lost := set(sheet[name][labelled].unique()) - set(groups[name]):
            notify(
                f"Too few cells in every sample, so not tested, in column {name!r}: "
                f"{listing(sorted(map(str, lost)), 100)}."
            )
    counts = _counts(sums[enough], source.genes.index, groups.index)
    return as_experiment(Experiment(counts, None, source.genes if source.genes.shape[1] else None, groups), **later)


def _columns(sheet: pd.DataFrame, by: str | Sequence[str]) -> list[str]:
    columns = [by] if isinstance(by, str) else list(dict.fromkeys(by))
    if not columns:
        raise InputError("by= needs a column of the sample sheet.")
    require_columns(sheet, columns)
    return columns


def _sheet_of_cells(source: Cells, given: pd.DataFrame | None, by: list[str]) -> tuple[pd.DataFrame, Positions]:
    """A row about each cell that is used, and that cell's place in the matrix."""
    own, every = source.cells, np.arange(len(source.cells))
    if given is None:
        return own, every
    for column in by:
        if column not in own or not given.index.is_unique:
            continue
        codes, values = pd.factorize(own[column])
        rows = np.append(Names(given.index).find(values), -1)[codes]
        if (listed := rows >= 0).any():
            if not listed.all():
                notify(
                    f"Left out, since the sample sheet does not list them: {listing(own[column][~listed].unique())}."
                )
            about = given.iloc[rows[listed]].set_axis(own.index[listed])
            return own[listed].assign(**dict(about.items())), every[listed]
    named = Experiment(pd.DataFrame(np.empty((0, len(own))), columns=own.index))
    sheet = sheet_of(named, given)
    return sheet, match_samples(named.counts, sheet)[1]


def _groups(sheet: pd.DataFrame, columns: list[str]) -> tuple[Positions, pd.DataFrame]:
    """Number the rows' groups, and describe each by what its rows have in common."""
    codes, labels = np.zeros(len(sheet), dtype=np.intp), {}
    for name in columns:
        inner, distinct = pd.factorize(sheet[name])
        factor = as_factor(pd.Series(distinct))
        require_distinct_levels(sheet[name], factor)
        labels[name] = np.array(factor.levels, dtype=object)[factor.codes[inner]]
        codes = pd.factorize(codes * len(factor.levels) + factor.codes[inner])[0]
    first = np.unique(codes, return_index=True)[1]

    def shared(column: pd.Series) -> bool:
        values = pd.factorize(column)[0]
        return bool((values == values[first][codes]).all())

    kept = np.array([name in columns or shared(column) for name, column in sheet.items()])
    if dropped := [name for name, dtype in sheet.dtypes[~kept].items() if dtype.kind not in "iuf"]:
        notify(f"The sums mix different values of {listing(dropped)}. To compare by such a column, sum by it too.")
    keys = list(zip(*(labels[name][first] for name in columns), strict=True))
    names = pd.Index(["_".join(map(str, key)) for key in keys])
    return codes, sheet.iloc[first, kept].set_axis(names if names.is_unique else list(map(str, keys)))


def _sum(codes: Positions, groups: int, rows: Any) -> Floats:
    """Add up the rows of each group, in float64 whatever their own type. Rows with the code -1 join none."""
    from scipy import sparse

    members = np.flatnonzero(codes >= 0)
    sums = sparse.csr_matrix((np.ones(len(members)), (codes[members], members)), (groups, len(codes))) @ rows
    return sums if isinstance(sums, np.ndarray) else sums.toarray()


def _sum_cells(source: Cells, codes: Positions, groups: int) -> Floats:
    sums, largest, fractional = np.zeros((groups, len(source.genes))), 0.0, False
    for rows, block in source.blocks():
        values = block if isinstance(block, np.ndarray) else block.data
        if not (values.min(initial=0) >= 0 and np.isfinite(values.max(initial=0))):
            full = block if isinstance(block, np.ndarray) else block.toarray()
            check_values(Matrix.of(full.T), source.genes.index, source.cells.index[rows], "linear")
        largest = max(largest, float(values.max(initial=0)))
        fractional = fractional or (values.dtype.kind == "f" and bool((values != np.floor(values)).any()))
        present, local = np.unique(codes[rows], return_inverse=True)
        sums[present[present >= 0]] += _sum(local, len(present), block)[present >= 0]
    if fractional and largest < SMALLEST_TOP_COUNT:
        raise InputError(
            f"The values look like logarithms: they are fractional, and the largest is {largest:.3g}. Only raw counts "
            "can be summed; layer= (--layer) says where they are."
        )
    if fractional:
        notify("The cells' values have fractions. If they are normalised, give the raw counts by layer= (--layer).")
    return sums


def _counts(sums: Floats, genes: pd.Index, samples: pd.Index) -> pd.DataFrame:
    whole = sums.max(initial=0) < 2**53 and (sums == np.floor(sums)).all()
    return pd.DataFrame((sums.astype(np.int64) if whole else sums).T, genes, samples, copy=False)
