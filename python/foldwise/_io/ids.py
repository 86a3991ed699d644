"""Matching the ids of genes and transcripts: as integers or text, with or without versions."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from foldwise._base.arrays import Positions

_VERSION = re.compile(r"\.\d+(?=(_PAR_Y)?$)")
_ACCESSION = r"(?:ENS[A-Z]*|[NX][MR]_)\d"


def as_text(ids: Iterable[Any]) -> pd.Index:
    """Ids as text, empty where missing. pandas holds integers with gaps as floats, so 7.0 is ``"7"``."""
    index = ids if isinstance(ids, pd.Index) else pd.Index(ids if hasattr(ids, "dtype") else list(ids))
    cells = index.to_numpy(object)
    if infer_dtype(cells, skipna=False) == "string":
        return index if index.dtype == object else pd.Index(cells, dtype=object)
    cells = np.where(pd.isna(cells), "", cells)
    if infer_dtype(cells, skipna=False) != "string":
        cells = np.fromiter(map(_spelled, cells), object, len(cells))
    return pd.Index(cells, dtype=object)


def _spelled(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def match_ids(wanted: Iterable[Any], known: Iterable[Any]) -> Positions:
    """The position in `known` of each wanted id (the first, if it repeats), or -1.

    Ids are matched as they are, then without GENCODE's ``|`` fields, with the version taken off one side, and with it
    taken off both.
    """
    ours, theirs = as_text(wanted), as_text(known)
    first = np.flatnonzero(~theirs.duplicated() & theirs.to_numpy().astype(bool))
    theirs = theirs if len(first) == len(theirs) else theirs[first]
    rows = theirs.get_indexer(ours)
    text = "".join([*ours[rows < 0].tolist(), *theirs.tolist()]) if (rows < 0).any() else ""
    if "." in text or "|" in text:
        ours, theirs = (pd.Index([name.partition("|")[0] for name in ids.tolist()]) for ids in (ours, theirs))
        our_stems, their_stems = _stems(ours), _stems(theirs)
        for keys, targets in (ours, theirs), (ours, their_stems), (our_stems, theirs):
            rows = np.where(rows < 0, _find(keys, targets), rows)
        # Where ids differ in their last number alone, as those of worms and of clones do, that number is no version.
        numbered = any(ids.nunique() > stems.nunique() for ids, stems in ((ours, our_stems), (theirs, their_stems)))
        versioned = our_stems.str.match(_ACCESSION) if numbered else True
        rows = np.where((rows < 0) & versioned, _find(our_stems, their_stems), rows)
    return np.append(first, -1)[rows]


def _stems(ids: pd.Index) -> pd.Index:
    return pd.Index([_VERSION.sub("", name) if "." in name else name for name in ids.tolist()], dtype=object)


def _find(keys: pd.Index, targets: pd.Index) -> Positions:
    """The target that each key is, where there is just one."""
    single = np.flatnonzero(~targets.duplicated(keep=False))
    return np.append(single, -1)[targets[single].get_indexer(keys)]


def count_matches(wanted: pd.Index, known: Iterable[Any]) -> int:
    """How many of a spread of the wanted ids are known: enough to tell which column of a table holds them."""
    return int((match_ids(wanted[:: max(1, len(wanted) // 2000)], known) >= 0).sum())
