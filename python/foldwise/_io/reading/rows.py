"""Rows that are not genes, and ids that need a word."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._io.experiment import Experiment
from foldwise._io.reading.text import Packed
from foldwise.errors import InputError, listing, notify

_HTSEQ = ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
_DEXSEQ = ("_ambiguous", "_ambiguous_readpair_position", "_empty", "_lowaqual", "_notaligned")
_STAR = ("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous")
_CASES = (str, str.lower, str.upper, str.title, str.capitalize)
_TALLIES = frozenset(
    case(name) for name in (*_HTSEQ, *(f"__{name}" for name in _HTSEQ), *_DEXSEQ, *_STAR) for case in _CASES
)
_TOTALS = frozenset(case(name) for name in ("total", "totals", "sum", "grand total") for case in _CASES)
_DATE = re.compile(r"\0(\d\d?-(?:Mar|Sep|Dec|Oct|Nov|Feb|Apr)|\d{4}-\d\d-\d\d)(?=\0)")


def is_tally(name: str) -> bool:
    """Whether a row is one in which a counter tallies unassigned reads."""
    return name in _TALLIES


def is_total(name: str) -> bool:
    return name in _TOTALS


def gene_rows(ids: pd.Index, source: object, *, expect_tallies: bool = False) -> slice | NDArray[np.intp]:
    """The rows other than tallies and a total. A slice if it can be, to save a copy."""
    tallies = [name for name in _TALLIES if name in ids]
    # A sum is known by standing last, since elsewhere it could be a gene symbol.
    totals = [name for name in _TOTALS if name in ids and (name.lower() == "total" or name == ids[-1])]
    if expect_tallies and not tallies:
        notify(f"{source} does not end with HTSeq's rows such as __no_feature. Check that it is not cut off.")
    elif expect_tallies and not any(name.lower().endswith(("not_unique", "notaligned")) for name in tallies):
        raise InputError(f"{source} is cut off: it lacks the last of the rows that tally unassigned reads.")
    if not tallies and not totals:
        return slice(None)
    if totals:
        notify(f"The row of totals in {source} is not a gene, and is left out.")
    rows = np.flatnonzero(~ids.isin([*tallies, *totals]))
    if not len(rows):
        raise InputError(f"There are no genes in {source}. Is it cut off?")
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] + 1 == len(rows) else rows


def only_genes(experiment: Experiment) -> Experiment:
    """Without tallies and a total. An experiment that has none is returned as it is."""
    counts, annotation = experiment.counts, experiment.annotation
    if counts.columns.dtype.kind == "O" and not _TALLIES.isdisjoint(counts.columns.tolist()):
        return replace(experiment, counts=counts.loc[:, ~counts.columns.isin(_TALLIES)])
    if counts.index.dtype.kind != "O" or isinstance(counts.index, pd.MultiIndex):
        return experiment
    rows = gene_rows(counts.index, "the counts")
    if isinstance(rows, slice) and rows == slice(None):
        return experiment
    # HTSeq's attributes may be numbers, and have no value in its tallies.
    filled = counts[counts.index.isin(_TALLIES)].notna().any().to_numpy()
    if annotation is not None and annotation.index.equals(counts.index):
        annotation = annotation.iloc[rows]
    counts = counts.iloc[rows]
    if filled.any() and not filled.all():
        attributes, counts = counts.loc[:, ~filled], counts.loc[:, filled]
        annotation = attributes if annotation is None else pd.concat([annotation, attributes], axis=1)
    lengths = experiment.lengths
    if lengths is not None and lengths.index.equals(experiment.counts.index):
        lengths = lengths.iloc[rows]
    return replace(experiment, counts=counts, lengths=lengths, annotation=annotation)


def tallies_at_ends(ids: Packed, first: int) -> list[int]:
    """Those of so many first rows, and the last, that are no genes. This spares making a string of every id."""
    names = dict(enumerate(ids.text.split("\0", first)[:-1]))
    names[ids.text.count("\0") - 1] = ids.text[:-1].rpartition("\0")[2]
    return [row for row, name in names.items() if is_tally(name) or is_total(name)]


def check_ids(ids: Packed, path: Path) -> None:
    text = "\0" + ids.text
    if (blank := text.find("\0\0")) >= 0:
        raise InputError(f"{path}: row {text.count(chr(0), 0, blank) + 1:,} of the counts has values and no gene id.")
    if "-" in text and (dates := _DATE.findall(text)):
        notify(f"{listing(dates)} in {path} look like gene names that a spreadsheet made dates. They stay as they are.")
