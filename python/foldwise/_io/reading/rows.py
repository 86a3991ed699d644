"""Rows that are not genes, and ids that need a word."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foldwise._io.reading.text import Packed
from foldwise.errors import InputError, listing, notify

_HTSEQ = ("no_feature", "ambiguous", "too_low_aqual", "not_aligned", "alignment_not_unique")
_DEXSEQ = ("_ambiguous", "_ambiguous_readpair_position", "_empty", "_lowaqual", "_notaligned")
_STAR = ("n_unmapped", "n_multimapping", "n_nofeature", "n_ambiguous")
_TOTALS = ("total", "totals", "sum", "grand total")
_NOT_GENES = frozenset([*_HTSEQ, *(f"__{name}" for name in _HTSEQ), *_DEXSEQ, *_STAR, *_TOTALS])
_DATE = re.compile(r"\0(\d\d?-(?:Mar|Sep|Dec|Oct|Nov|Feb|Apr)|\d{4}-\d\d-\d\d)(?=\0)")


def gene_rows(ids: Packed, path: Path, *, expect_tallies: bool) -> slice | NDArray[np.intp]:
    """The rows other than counters' tallies of unassigned reads and a total. A slice if it can be, to save a copy."""
    lowered = ids.text.lower().split("\0")[:-1]
    found = set(_NOT_GENES.intersection(lowered))
    # A sum is known by standing last, since elsewhere it could be a gene symbol.
    found -= set(_TOTALS) - {lowered[-1], "total"}
    tallies = {name.lstrip("_") for name in found - set(_TOTALS)}
    if expect_tallies and tallies and tallies.isdisjoint({"alignment_not_unique", "notaligned"}):
        raise InputError(f"{path} is cut off: it lacks the last of the rows that tally unassigned reads.")
    if expect_tallies and not tallies:
        notify(f"{path} does not end with HTSeq's rows such as __no_feature. Check that it is not cut off.")
    if not found:
        return slice(None)
    if not found.isdisjoint(_TOTALS):
        notify(f"The row of totals in {path} is not a gene, and is left out.")
    rows = np.flatnonzero([name not in found for name in lowered])
    if not len(rows):
        raise InputError(f"{path} has no genes. Is it cut off?")
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] + 1 == len(rows) else rows


def tallies_at_ends(ids: Packed, first: int) -> list[int]:
    """Those of so many first rows, and the last, that are no genes. This spares making a string of every id."""
    names = dict(enumerate(ids.text.split("\0", first)[:-1]))
    names[ids.text.count("\0") - 1] = ids.text[:-1].rpartition("\0")[2]
    return [row for row, name in names.items() if name.lower() in _NOT_GENES]


def check_ids(ids: Packed, path: Path) -> None:
    text = "\0" + ids.text
    if (blank := text.find("\0\0")) >= 0:
        raise InputError(f"{path}: row {text.count(chr(0), 0, blank) + 1:,} of the counts has values and no gene id.")
    if dates := _DATE.findall(text):
        notify(f"{listing(dates)} in {path} look like gene names that a spreadsheet made dates. They stay as they are.")
