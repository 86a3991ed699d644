"""Matching tables to the sample sheet and to each other, by name."""

from collections.abc import Iterable
from itertools import product
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._io.experiment import Experiment
from foldwise._io.headings import names_ids, names_runs
from foldwise._io.ids import as_text, match_ids
from foldwise._io.names import Names, may_name_samples, mismatch
from foldwise._io.reading import as_sheet
from foldwise._io.values import numeric_matrix
from foldwise.errors import InputError, listing, notify, repeats


def sheet_of(experiment: Experiment, samples: Any) -> pd.DataFrame:
    """The given sample sheet, or the experiment's own, indexed by whichever of its columns names the samples."""
    if samples is None and experiment.samples is None:
        raise InputError("Give a sample sheet: a table with a row for each sample, and a column for its group.")
    sheet = as_sheet(experiment.samples if samples is None else samples)
    return _merge_runs(_indexed_as(sheet, experiment.counts))


def _indexed_as(sheet: pd.DataFrame, counts: pd.DataFrame) -> pd.DataFrame:
    numbered = isinstance(sheet.index, pd.RangeIndex)
    if not len(sheet) or (not numbered and sheet.index[0] in counts.columns):
        return sheet
    axes = [Names(axis) for axis in counts.axes[::-1] if not isinstance(axis, pd.RangeIndex)]
    if not numbered and any((axis.find(sheet.index) >= 0).any() for axis in axes):
        return sheet
    may_repeat = numbered or any(map(names_runs, [sheet.index.name, *sheet.columns]))
    fitting: dict[tuple[str, ...], Any] = {}
    for (heading, column), axis in product(sheet.items(), axes):
        possible = may_name_samples(heading, column) and (may_repeat or column.is_unique)
        if possible and ((places := axis.find(column)) >= 0).all():
            fitting.setdefault(tuple(axis.names[place] for place in places), heading)
    if len(fitting) != 1:
        # Row numbers must not stand in for names that fail to match.
        called = [name for name in sheet.columns if names_ids(name)]
        named_counts = not isinstance(counts.columns, pd.RangeIndex)
        return sheet.set_index(called[0]) if called and numbered and named_counts else sheet
    ((names, heading),) = fitting.items()
    if not numbered:
        notify(f"Matched the samples by column {heading!r} of the sample sheet, which has the names in the counts.")
        sheet = sheet.reset_index(drop=sheet.index.name is None or sheet.index.name in sheet.columns)
    return sheet.drop(columns=heading).set_axis(pd.Index(names, name=heading))


def _merge_runs(sheet: pd.DataFrame) -> pd.DataFrame:
    """One row for each sample of a table that has one for each run, as SRA's and nf-core's do."""
    if sheet.index.is_unique or sheet.index.hasnans or not sheet.columns.is_unique:
        return sheet
    runs = [heading for heading in sheet if names_runs(heading)]
    if not runs or sheet[runs].reset_index(allow_duplicates=True).duplicated().any():
        return sheet
    differ = sheet.groupby(level=0, sort=False, observed=True).nunique() > 1
    merged = sheet.groupby(level=0, sort=False, observed=True).first().mask(differ)
    notify(
        f"The sample sheet has a row for each run, so its {len(sheet):,} rows were merged into {len(merged):,} "
        f"samples. Where a sample's runs differ, it has no value: in {listing(sheet.columns[differ.any()])}."
    )
    return merged


def match_samples(counts: pd.DataFrame, sheet: pd.DataFrame) -> tuple[pd.DataFrame, Positions]:
    """The counts as genes x samples, and the column of each sample of the sheet."""
    names = Names(sheet.index).names
    if repeated := repeats(names):
        raise InputError(f"The sample sheet has more than one row for {repeated}. Give each sample one row.")
    if isinstance(counts.columns, pd.RangeIndex) and isinstance(counts.index, pd.RangeIndex):
        if counts.shape[1] != len(sheet):
            raise InputError(
                f"Counts without names must be genes x samples, in the sheet's order, but {len(sheet)} samples do not "
                f"fit shape {counts.shape}."
            )
        if (
            sheet.index.dtype.kind in "iu"
            and set(sheet.index) == set(counts.columns)
            and not sheet.index.is_monotonic_increasing
        ):
            raise InputError(
                "The counts have no sample names, and the sheet's rows are numbered out of order, so it is unclear "
                "which column is which. Name the samples, or use sort_index() or reset_index(drop=True) on the sheet."
            )
        return counts, np.arange(len(sheet))
    table, columns, places = _by_sample(counts, names)
    used = {columns[place] for place in places.tolist() if place >= 0}
    spare = [name for name in columns if name not in used]
    if missing := [name for name, place in zip(names, places, strict=True) if place < 0]:
        raise InputError(mismatch(missing, spare) + _other_column(sheet, columns))
    if repeated := repeats(name for name in columns if name in used):
        raise InputError(f"The counts have more than one column for {repeated}. Sum them, or rename them.")
    if loose := [(name, columns[place]) for name, place in zip(names, places, strict=True) if name != columns[place]]:
        more = f", and {len(loose) - 1:,} more alike" if loose[1:] else ""
        notify(f"Matched {loose[0][0]!r} in the sample sheet to {loose[0][1]!r} in the counts{more}.")
    if spare:
        notify(f"Left out, since the sample sheet does not list them: {listing(spare)}.")
    return (table if table is counts else _without_descriptions(table, places, sheet)), places


def _without_descriptions(turned: pd.DataFrame, places: Positions, sheet: pd.DataFrame) -> pd.DataFrame:
    """A table with a row for each sample may hold the sheet's columns too. Those of numbers would pass for genes."""
    shared = [
        name
        for name in sheet.columns.drop_duplicates(keep=False)
        if name in turned.index and turned.loc[name].ndim == 1
    ]
    if copied := [name for name in shared if as_text(turned.loc[name].iloc[places]).equals(as_text(sheet[name]))]:
        notify(f"Left out of the genes, since the sample sheet has the same columns: {listing(copied)}.")
    return turned.drop(copied) if copied else turned


def _by_sample(table: pd.DataFrame, samples: Iterable[Any]) -> tuple[pd.DataFrame, list[str], Positions]:
    """The table turned so that the samples are its columns, the names of those, and each sample's place or -1."""
    columns = Names(table.columns)
    places = columns.find(samples)
    if (places < 0).any() and ((down := (rows := Names(table.index)).find(samples)) >= 0).sum() > (places >= 0).sum():
        return table.T, rows.names, down
    return table, columns.names, places


def _other_column(sheet: pd.DataFrame, names: list[str]) -> str:
    known = Names(names)
    for heading, column in sheet.items():
        if column.is_unique and (known.find(column) >= 0).all():
            return (
                f" Column {heading!r} holds the names in the counts: make it the sheet's index, or give "
                f'--sample-column "{heading}".'
            )
    return ""


def require_unique_genes(genes: pd.Index) -> None:
    if genes.has_duplicates and as_text(genes[genes.duplicated()]).str.fullmatch(r"(?i)chr(\d+|[IVXYMT]+)").all():
        raise InputError(
            f"The rows are named by chromosome: {repeats(genes)}. Give them a column of ids, or the columns 'chr', "
            "'start' and 'end'."
        )
    if genes.has_duplicates:
        raise InputError(
            f"Some gene ids occur more than once: {repeats(genes)}. Sum them with "
            'repeated_genes="sum" (--repeated-genes sum), or keep them apart with repeated_genes="keep".'
        )


def gene_mask(given: Any, genes: pd.Index, option: str) -> Mask:
    """Genes chosen by a mask (a Series is matched by name) or by a list of ids."""
    if getattr(given, "shape", None) == genes.shape and given.dtype.kind in "iuf" and np.isin(given, [0, 1]).all():
        given = given.astype(bool)
    if isinstance(given, pd.Series) and given.dtype.kind == "b":
        given = given.to_numpy(dtype=bool)[_locate(given.index, genes, option, "genes")]
    chosen = np.asarray(list(given) if isinstance(given, set | frozenset) else given)
    if chosen.dtype == bool and chosen.shape == (len(genes),):
        return chosen
    if chosen.dtype == bool or chosen.ndim != 1:
        raise InputError(
            f"{option} needs a list of gene ids, or True or False for each of the {len(genes):,} genes, not shape "
            f"{chosen.shape}."
        )
    ids = as_text(chosen)
    rows = match_ids(ids, genes)
    if (rows < 0).any():
        raise InputError(f"{option} names genes that the counts do not have: {listing(ids[rows < 0].unique())}.")
    return genes.isin(genes[rows])


def per_cell(given: Any, genes: pd.Index, samples: pd.Index, option: str) -> Floats:
    """Numbers for each gene and sample. A table is matched by name, in either orientation."""
    if isinstance(given, pd.DataFrame):
        if len(given) < len(given.columns):
            given = _by_sample(given, samples)[0]
        rows, columns = _locate(given.index, genes, option, "genes"), _locate(given.columns, samples, option, "samples")
        return numeric_matrix(given, option).take(rows, columns).dense()
    if isinstance(given, str | PathLike):
        raise InputError(f"{option} takes a table, not a path. Read it first, with read_counts.")
    values = np.asarray(given, dtype=float)
    if values.shape != (len(genes), len(samples)):
        raise InputError(f"{option} needs {len(genes):,} genes x {len(samples):,} samples, not shape {values.shape}.")
    return values


def per_labels(given: Any, samples: pd.Index, option: str) -> pd.Series:
    """A value for each sample. A Series or a mapping is matched by name, where the samples have names."""
    series = pd.Series(given)
    if isinstance(given, pd.Series | dict) and not isinstance(samples, pd.RangeIndex):
        series = series.iloc[_locate(series.index, samples, option, "samples")]
    if len(series) != len(samples):
        raise InputError(f"{option} needs a value for each of the {len(samples):,} samples, not {len(series):,}.")
    return series


def per_sample(given: Any, samples: pd.Index, option: str) -> Floats:
    """A positive number for each sample."""
    values = pd.to_numeric(per_labels(given, samples, option), errors="coerce").to_numpy(dtype=float, copy=True)
    if (bad := ~(np.isfinite(values) & (values > 0))).any():
        raise InputError(f"{option} must be positive, and is not for {listing(samples[bad])}.")
    return values


def size_factors_of(given: Any, samples: pd.Index, totals: Floats, option: str) -> Floats:
    """What to divide each sample by. Factors named ``norm_factor``, such as TMM's, do not yet hold the library size."""
    factors, depths = per_sample(given, samples, option), np.log(totals) - np.log(totals).mean()
    name = getattr(given, "name", None)
    if name == "norm_factor":
        return factors * np.exp(depths)
    if name != "size_factor" and np.ptp(depths) > np.log(1.5) and np.ptp(np.log(factors)) < np.ptp(depths) / 3:
        notify(
            f"{option} holds size factors, which the counts are divided by, but these vary far less than the library "
            "sizes do. If they are TMM factors, multiply them by the library sizes."
        )
    return factors


def _locate(have: pd.Index, wanted: pd.Index, option: str, kind: str) -> Positions:
    if have.equals(wanted):
        return np.arange(len(wanted))
    if have.has_duplicates:
        raise InputError(f"{option} repeats these {kind}: {repeats(have)}.")
    positions = match_ids(wanted, have) if kind == "genes" else Names(have).find(wanted)
    if (positions < 0).any():
        raise InputError(f"{option} has nothing for these {kind}: {listing(wanted[positions < 0])}.")
    return positions
