"""Regions of the genome, from a BED file or a table."""

import io
from itertools import dropwhile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.paths import as_path
from foldwise._io.headings import place_columns
from foldwise._io.labels import is_number, key
from foldwise._io.reading.decimals import MAYBE_THOUSANDS
from foldwise._io.reading.files import open_text
from foldwise._io.reading.frames import as_frame
from foldwise._io.reading.text import Text
from foldwise.errors import InputError, listing

_COLUMNS = ["chromosome", "start", "end", "name"]


def as_regions(source: Any) -> pd.DataFrame:
    """``chromosome``, ``start`` and ``end`` as in BED (from 0, without the end), indexed by name."""
    if isinstance(source, str | PathLike):
        table = _read_bed(as_path(source))
    elif (frame := as_frame(source)) is not None:
        known = dict(zip(place_columns(frame.columns), _COLUMNS, strict=False))
        table = frame.set_axis([known.get(i, key(name)) for i, name in enumerate(frame.columns)], axis=1)
        if "name" not in table and table.index.dtype.kind not in "iu":
            table = table.assign(name=table.index)
    else:
        raise InputError(f"regions= must be a BED file or a table, not {type(source).__name__}.")
    if table.empty or any(list(table.columns).count(name) != 1 for name in _COLUMNS[:3]):
        raise InputError(f"The regions need rows, and the columns {listing(_COLUMNS[:3])}; not {listing(table)}.")
    start, end = (
        pd.to_numeric(table[name], errors="coerce").to_numpy(float, na_value=np.nan) for name in _COLUMNS[1:3]
    )
    valid = (start >= 0) & (start < end) & (end < 2.0**53) & (start == np.floor(start)) & (end == np.floor(end))
    if not valid.all():
        row = table[_COLUMNS[:3]].iloc[int(np.argmin(valid))]
        raise InputError(f"Region {listing(row)} needs a whole start of 0 or more, and an end beyond it.")
    chromosomes = table["chromosome"].astype(str).to_numpy()
    regions = pd.DataFrame({"chromosome": chromosomes, "start": start.astype(np.int64), "end": end.astype(np.int64)})
    if "name" in table:
        names = table["name"].to_numpy()
        if table["name"].is_unique and table["name"].notna().all():
            return regions.set_axis(pd.Index(names, name="region").astype(str))
        regions["name"] = names
    regions = regions.drop_duplicates(_COLUMNS[:3])
    places = [f"{name}:{first + 1}-{last}" for name, first, last in regions[_COLUMNS[:3]].itertuples(index=False)]
    return regions.set_axis(pd.Index(places, name="region"))


def _read_bed(path: Path) -> pd.DataFrame:
    with open_text(path) as lines:
        table = "".join(line for line in lines if not line.startswith(("#", "track ", "track\t", "browser ")))
        rows = [row.padded(4) for row in Text(path, io.StringIO(table)).rows()]
    rows = list(dropwhile(lambda cells: not any(map(is_number, cells[1:3])), rows))
    if not rows or not all(all(cells[:3]) for cells in rows):
        raise InputError(f"{path} is not a BED file: each line needs a chromosome, a start and an end, between tabs.")
    if marked := [cell for cells in rows for cell in cells[1:3] if MAYBE_THOUSANDS.fullmatch(cell)]:
        raise InputError(f"{path} has positions such as {marked[0]!r}. Save it without marks between thousands.")
    regions = pd.DataFrame(rows, columns=_COLUMNS)
    return regions.mask(regions == "").dropna(axis=1, how="all")
