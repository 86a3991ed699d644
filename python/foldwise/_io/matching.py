"""Matching tables to the sample sheet and to each other, by name."""

import re
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._io.experiment import Experiment
from foldwise._io.ids import as_text, match_ids
from foldwise._io.reading import as_sheet
from foldwise._io.reading.header import names_ids
from foldwise._io.reading.names import sample_name
from foldwise._io.values import numeric_matrix
from foldwise.errors import InputError, listing, notify, repeats


def sheet_of(experiment: Experiment, samples: Any) -> pd.DataFrame:
    """The given sample sheet, or the experiment's own, indexed by whichever of its columns names the samples."""
    if samples is None and experiment.samples is None:
        raise InputError("Give a sample sheet: a table with a row for each sample, and a column for its group.")
    sheet = as_sheet(experiment.samples if samples is None else samples)
    numbered, counts = isinstance(sheet.index, pd.RangeIndex), experiment.counts
    if not len(sheet) or (not numbered and sheet.index[0] in counts.columns):
        return sheet
    known = {name for axis in counts.axes if not isinstance(axis, pd.RangeIndex) for name in _names(axis)}
    if not numbered and not known.isdisjoint(_names(sheet.index)):
        return sheet
    fitting: dict[tuple[str, ...], Any] = {}
    for name, column in sheet.items():
        # Numbers such as ages could be gene ids by chance. GDC's sheet names files, and featureCounts' users BAMs.
        if column.dtype.kind not in "iuf" or names_ids(name):
            names = tuple(cell if cell in known else sample_name(cell) for cell in _names(pd.Index(column)))
            if known.issuperset(names) and (numbered or len(set(names)) == len(names)):
                fitting.setdefault(names, name)
    if len(fitting) != 1:
        # Row numbers must not stand in for names that fail to match.
        called = [name for name in sheet.columns if names_ids(name)]
        return (
            sheet.set_index(called[0])
            if called and numbered and not isinstance(counts.columns, pd.RangeIndex)
            else sheet
        )
    ((names, name),) = fitting.items()
    if not numbered:
        notify(f"Matched the samples by column {name!r} of the sample sheet, which has the names in the counts.")
        sheet = sheet.reset_index(drop=sheet.index.name is None or sheet.index.name in sheet.columns)
    return sheet.drop(columns=name).set_axis(pd.Index(names, name=name))


def match_samples(counts: pd.DataFrame, sheet: pd.DataFrame) -> tuple[pd.DataFrame, Positions]:
    """The counts as genes x samples, and the column of each sample of the sheet."""
    names = _names(sheet.index)
    if repeated := repeats(names):
        raise InputError(f"The sample sheet has more than one row for {repeated}.")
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
    wanted = set(names)
    across = len(wanted.intersection(_names(counts.columns)))
    if across < len(wanted) and len(wanted.intersection(_names(counts.index))) > across:
        counts = counts.T
    columns = _names(counts.columns)
    positions = {name: position for position, name in enumerate(columns)}
    if missing := [name for name in names if name not in positions]:
        raise InputError(_mismatch(missing, [name for name in columns if name not in wanted], sheet))
    if repeated := repeats(name for name in columns if name in wanted):
        raise InputError(f"The counts have more than one column for {repeated}. Sum them, or rename them.")
    if left_out := [name for name in columns if name not in wanted]:
        notify(f"Left out, since the sample sheet does not list them: {listing(left_out)}.")
    return counts, np.array([positions[name] for name in names], dtype=np.intp)


def require_unique_genes(genes: pd.Index) -> None:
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
        if not set(_names(samples)) <= set(_names(given.columns)) and len(given) < len(given.columns):
            given = given.T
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


def _names(index: pd.Index) -> list[str]:
    return [name.strip() for name in as_text(index).tolist()]


def _locate(have: pd.Index, wanted: pd.Index, option: str, kind: str) -> Positions:
    if have.equals(wanted):
        return np.arange(len(wanted))
    names = pd.Index(_names(have))
    if names.has_duplicates:
        raise InputError(f"{option} repeats these {kind}: {repeats(names)}.")
    positions = match_ids(_names(wanted), names, versions=kind == "genes")
    if (positions < 0).any():
        raise InputError(f"{option} has nothing for these {kind}: {listing(wanted[positions < 0])}.")
    return positions


def _mismatch(missing: list[str], spare: list[str], sheet: pd.DataFrame) -> str:
    def outline(name: str) -> str:
        # R turns other characters into dots, and puts an X before a digit; spreadsheets drop leading zeros.
        return re.sub(r"^x?0*(?=\d)|[\W_]", "", name.casefold())

    message = (
        f"Sample names do not match. In the sample sheet but not the counts: {listing(missing)}. In the counts but "
        f"not the sheet: {listing(spare)}."
    )
    outlines = {outline(name): name for name in spare}
    if near := [f"{name!r} and {outlines[outline(name)]!r}" for name in missing if outline(name) in outlines]:
        return f"{message} Near misses, which differ only in punctuation, case or a prefix: {'; '.join(near[:4])}."
    for name, column in sheet.items():
        if set(_names(pd.Index(column))) <= set(spare):
            return (
                f"{message} Column {name!r} holds the names in the counts: make it the sheet's index, or its first "
                "column."
            )
    return message
