"""Columns of text that describe samples or genes, as numbers where that is what they are."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._io.labels import is_missing, key
from foldwise._io.reading.decimals import MAYBE_THOUSANDS

# No leading zeros, and no bare exponent: 007 and the well 1E3 are ids.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"[-+]?(((0|[1-9][0-9]*)?\.[0-9]+)([eE][-+]?[0-9]+)?|[1-9][eE][-+][0-9]+)")


def typed(cells: Sequence[str]) -> NDArray[Any]:
    """A column of text as numbers if that is what all of it is, but for missing values."""
    given = {cell for cell in set(cells) if not is_missing(cell)}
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
    # Among words, NA may be North America and None a treatment. A design that uses the column judges those.
    return np.array([np.nan if cell.upper() in ("", "N/A", "#N/A") else cell for cell in cells], dtype=object)


def typed_annotation(heading: str, cells: pd.Index) -> NDArray[Any]:
    """A column about genes. Only measures become numbers, since the rest may be ids."""
    if re.search("(length|width|start|end|gc|gccontent)$", key(heading)):
        return typed(cells.tolist())
    values = cells.to_numpy(object)
    return np.where(values.astype(bool), values, np.nan)


def _merges(spellings: Collection[str]) -> bool:
    """Whether labels such as 1.1 and 1.10 would become one number. A plain 1 beside 1.0 is only loose typing."""
    distinct = {re.sub(r"\.0*$", "", spelling) for spelling in spellings}
    return len(set(map(float, distinct))) < len(distinct)
