"""Looking at a study's samples before any model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from foldwise._analysis.inputs import take_inputs, take_study
from foldwise._base import special, thread_pool
from foldwise._base.arrays import Floats
from foldwise._base.keywords import spelled_out
from foldwise._io.columns import missing_cells, quoted, require_columns
from foldwise._io.reading import as_experiment
from foldwise._io.reading.options import Keywords
from foldwise._kernels.size_factors import expressed_genes
from foldwise._qc.components import Components
from foldwise._qc.exploration import Exploration
from foldwise._qc.expression import Expression
from foldwise._qc.groups import Groups
from foldwise._qc.quality import quality_table
from foldwise._study.hints import column_basis
from foldwise._study.libraries import prepare_libraries

_COMPONENTS = 8
# The groups are not known yet, so a gene counts if it is on in a small one.
_MIN_GROUP, _MIN_SHARE_OF_SAMPLES = 2, 0.1
_MAX_COLOURS, _MAX_SHAPES = 12, 6


@spelled_out
def explore(
    counts: Any,
    samples: Any = None,
    *,
    by: str | None = None,
    shape: str | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    annotation: Any = None,
    scale: Literal["counts", "linear", "log2"] = "counts",
    lengths: Any = None,
    factors: Any = None,
    control_genes: Any = None,
    threads: int | None = None,
    **reading: Unpack[Keywords],
) -> Exploration:
    """Look at the samples before any model: their depths, which are alike, and what in the sheet goes with that.

    Parameters
    ----------
    counts
        As for `fit`: a table, an `Experiment`, AnnData or a path.
    samples
        The sample sheet, or its path. Without one, all samples are taken.
    by
        The column to colour by, among whose groups swaps are looked for. By default, of the columns with few groups,
        the one that explains the most of the components; swaps are then not looked for.
    shape
        The column to choose markers by. By default, the next such column.
    levels, annotation, scale, lengths, factors, control_genes, threads
        As for `fit`.

    Returns
    -------
    Exploration
        Print it for a summary, or write its ``report``.

    Examples
    --------
    >>> import foldwise as fw
    >>> look = fw.explore("examples/counts.csv", "examples/samples.csv")
    >>> look.by
    'group'
    >>> look.report("samples.html", title="My samples")
    """
    options = {"levels": levels, "scale": scale, "lengths": lengths, "factors": factors, "control_genes": control_genes}
    with thread_pool.using(threads):
        if samples is None:
            counts, reading = as_experiment(counts, **reading), {}
            samples = pd.DataFrame(index=counts.counts.columns) if counts.samples is None else None
        experiment, sheet = take_inputs(counts, samples, {**reading, "annotation": annotation})
        require_columns(sheet, [name for name in (by, shape) if name is not None])
        study = take_study(experiment, sheet, _design_for(sheet, by), options)
        if study.scale == "counts":
            smallest = max(_MIN_GROUP, _MIN_SHARE_OF_SAMPLES * len(sheet))
            study = replace(study, keep=expressed_genes(study.values, study.totals, smallest))
        prepared = prepare_libraries(study)
        quality = quality_table(prepared, study.design.variable)
    expression = Expression.normalised(prepared)
    found = Components.principal(expression.centred)
    names = [f"PC{number + 1}" for number in range(min(found.count, _COMPONENTS))]
    scores = found.scores[:, : len(names)]
    shares, pvalues, explained = _associations(expression, scores)
    order = explained.sort_values(ascending=False, kind="stable").index
    on_components = (shares @ found.shares[: len(names)]).sort_values(ascending=False, kind="stable")
    by, shape = _colour_and_shape(expression.sheet, on_components.index, by, shape)
    return Exploration(
        quality,
        pd.DataFrame(scores, expression.samples, names),
        pd.Series(found.shares[: len(names)], names),
        shares.loc[order].set_axis(names, axis=1),
        pvalues.loc[order].set_axis(names, axis=1),
        explained[order],
        by,
        shape,
        replace(expression, subject=() if by is None else (by,)),
        prepared.record[-1],
    )


def _design_for(sheet: pd.DataFrame, by: str | None) -> str:
    """The groups among which to look for swaps, if they were named and each sample has one."""
    if by is None or (groups := Groups.of(sheet, [by])).is_measurement or missing_cells(sheet[by]).any():
        return "~ 1"
    return f"~ C({quoted(by)})" if 1 < len(groups.names) <= len(sheet) / 2 else "~ 1"


def _associations(expression: Expression, scores: Floats) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """By column: the adjusted R² of each component, its p-value, and the adjusted R² of all expressed genes."""
    shares, pvalues, explained = {}, {}, {}
    logs, total_df = expression.centred, len(scores) - 1
    total = np.einsum("gs,gs->", logs, logs) or 1
    for name, column in expression.sheet.items():
        if (basis := column_basis(column)) is not None and (residual_df := total_df - basis.shape[1]) > 0:
            left = np.clip(1 - np.square(basis.T @ scores).sum(axis=0) / np.square(scores).sum(axis=0), 0, 1)
            shares[name] = np.maximum(1 - left * total_df / residual_df, 0)
            pvalues[name] = special.betainc(residual_df / 2, basis.shape[1] / 2, left)
            explained[name] = max(1 - (1 - np.square(logs @ basis).sum() / total) * total_df / residual_df, 0)
    components = range(scores.shape[1])
    return pd.DataFrame(shares, components).T, pd.DataFrame(pvalues, components).T, pd.Series(explained, dtype=float)


def _colour_and_shape(
    sheet: pd.DataFrame, ranked: pd.Index, by: str | None, shape: str | None
) -> tuple[str | None, str | None]:
    """Those not given are the first columns that have few groups. A shape must tell apart samples of one colour."""
    sizes = {name: len(Groups.of(sheet, [name]).names) for name in ranked if name != shape}
    if by is None:
        by = min(sizes, key=lambda name: sizes[name] > _MAX_COLOURS, default=None)
    if shape is None and by is not None:
        colours = len(Groups.of(sheet, [by]).names)
        few = (name for name, size in sizes.items() if size <= _MAX_SHAPES and name != by)
        shape = next((name for name in few if len(Groups.of(sheet, [by, name]).names) > colours), None)
    return by, shape
