"""Columns of text that describe samples or genes, as numbers where that is what they are."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise._io.reading.decimals import MAYBE_THOUSANDS
from foldwise._io.reading.header import MISSING

# No leading zeros, and no bare exponent: 007 and the well 1E3 are ids.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"[-+]?(((0|[1-9][0-9]*)?\.[0-9]+)([eE][-+]?[0-9]+)?|[1-9][eE][-+][0-9]+)")


def typed(cells: Sequence[str]) -> NDArray[Any]:
    """A column of text as numbers if that is what all of it is. Empty cells are missing."""
    given = {cell for cell in cells if cell not in MISSING and cell != "NaN"}
    if given and all(map(_INTEGER.fullmatch, given)) and given.issuperset(cells) and not _merges(given):
        return np.array(cells, dtype=object).astype(np.int64)
    # 1,234 may be a fraction or thousands, so it stays text unless another cell settles that.
    commas = any("," in cell and not MAYBE_THOUSANDS.fullmatch(cell) for cell in given)
    pointed = {cell: cell.replace(",", ".") if commas else cell for cell in given}
    if (
        given
        and all(_INTEGER.fullmatch(cell) or _DECIMAL.fullmatch(cell) for cell in pointed.values())
        and not _merges(pointed.values())
    ):
        return np.array([float(pointed.get(cell, "nan")) for cell in cells])
    return np.array([cell or np.nan for cell in cells], dtype=object)


def _merges(spellings: Collection[str]) -> bool:
    """Whether labels such as 1.1 and 1.10 would become one number. A plain 1 beside 1.0 is only loose typing."""
    distinct = {re.sub(r"\.0*$", "", spelling) for spelling in spellings}
    return len(set(map(float, distinct))) < len(distinct)
