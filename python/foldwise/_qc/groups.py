"""The columns of a sample sheet as a figure shows them: groups in their order, and places along an axis."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Positions
from foldwise._base.codes import combined, members
from foldwise._design import Design
from foldwise._io.columns import as_factor, is_numeric, missing_cells, require_columns, without_missing_words

MISSING = "missing"
_MAX_NUMBERED_GROUPS = 12
_TIME = re.compile(r"(?i)(?<![a-z])(time|timepoint|min|minute|h|hr|hour|day|week|month|[hd]p[if])s?(?![a-z])")
_NUMBERED = re.compile(r"(\D*?)(-?\d+(?:\.\d+)?)(\D*)")


@dataclass(frozen=True, eq=False)
class Groups:
    """The samples' groups. With no names of `columns`, they come from the rows of a design matrix, or there is one."""

    columns: tuple[str, ...]
    names: list[str]
    codes: Positions
    numbers: Floats | None = None
    """Each group's value, if they come from one column of numbers."""

    @classmethod
    def of(cls, sheet: pd.DataFrame, columns: Sequence[str]) -> Self:
        """A group for each combination that occurs, in the order of the levels. Samples with no value come last."""
        require_columns(sheet, columns)
        if len(columns) != 1:
            parts = [cls.of(sheet, [column]) for column in columns]
            codes = combined((part.codes for part in parts), len(sheet))
            firsts = np.unique(codes, return_index=True)[1]
            names = [", ".join(part.names[part.codes[first]] for part in parts) or "all" for first in firsts]
            return cls(tuple(columns), names, codes)
        column = without_missing_words(sheet[columns[0]])
        known = ~missing_cells(column)
        factor = as_factor(column[known])
        codes, gap = np.full(len(sheet), len(factor.levels)), not known.all()
        codes[known] = factor.codes
        numbers = np.array([*factor.levels, *[np.nan] * gap], dtype=float) if is_numeric(column) else None
        return cls(tuple(columns), [*map(_name, factor.levels), *[MISSING] * gap], codes, numbers)

    @classmethod
    def compared(cls, design: Design, columns: Iterable[str]) -> Self:
        """By those of the columns that hold groups; or by the rows of a design matrix, if most have replicates."""
        if design.formula is None and (cells := design.cells()).max() < len(cells) / 2:
            return cls((), [f"group {number + 1}" for number in range(cells.max() + 1)], cells)
        sheet = sheet_as_read(design)
        return cls.of(sheet, grouping(sheet, columns))

    @property
    def title(self) -> str:
        return ", ".join(self.columns)

    @property
    def is_measurement(self) -> bool:
        """Whether these are numbers such as ages, of which there are many or few repeat."""
        most = min(max(len(self.codes) / 2, 3), _MAX_NUMBERED_GROUPS)
        return self.numbers is not None and len(self.names) > most

    def members(self) -> list[Positions]:
        return members(self.codes)

    def places(self) -> Floats | None:
        """Where each group lies on an axis, if they are numbers or rising names such as T0, T15 and T120."""
        if self.numbers is not None:
            return self.numbers
        parts = [match for name in self.names if (match := _NUMBERED.fullmatch(name))]
        if len(parts) < len(self.names) or len({(part[1], part[3]) for part in parts}) > 1:
            return None
        places = np.array([float(part[2]) for part in parts])
        # A hyphen after a word, as in day-1 and day-2, is no minus sign.
        return next((rising for rising in (places, np.abs(places)) if (np.diff(rising) > 0).all()), None)


def sheet_as_read(design: Design) -> pd.DataFrame:
    """The sheet, in which each column that the design reads as groups has the design's levels in their order."""
    sheet = design.sheet.copy()
    for name, factor in design.factors.items():
        sheet[name] = pd.Categorical.from_codes(factor.codes, list(factor.levels))
    return sheet


def grouping(sheet: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    """Those of the columns that hold groups, and not measurements."""
    return [name for name in columns if not Groups.of(sheet, [name]).is_measurement]


def time_column(sheet: pd.DataFrame, columns: Iterable[str]) -> str | None:
    """The first of these columns that is headed as a time, such as ``minute``, or holds times, such as ``24h``."""
    for column in columns:
        groups = Groups.of(sheet, [column])
        if _TIME.search(column) or (groups.places() is not None and _TIME.search(groups.names[0])):
            return column
    return None


def _name(level: Any) -> str:
    return f"{level:.12g}" if isinstance(level, float) else str(level)
