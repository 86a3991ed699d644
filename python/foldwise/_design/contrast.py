"""A contrast in the terms of one design, and the forms in which users give one."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_scalar

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._base.codes import combined
from foldwise._design.cells import Axis, Case, axis_of
from foldwise._design.formula import columns_of
from foldwise._design.model import Design
from foldwise._io.columns import find_level, matching_name

ContrastLike: TypeAlias = str | Sequence[Any] | Mapping[str, float] | pd.Series | pd.DataFrame | np.ndarray[Any, Any]


@dataclass(frozen=True, eq=False)
class Contrast:
    label: str
    weights: Floats
    """A row for each combination of the coefficients of `Design.matrix`."""
    columns: tuple[str, ...] = ()
    """The columns of the sheet, where two of their levels or their whole term are compared. Otherwise empty."""
    levels: tuple[int, int] | None = None
    """The codes of the numerator and the denominator, where two levels are compared."""
    at: Case = field(default_factory=dict)
    meaning: str | None = None
    """Follows "A positive log2 fold change means". None for several rows."""
    axes: tuple[str, ...] = ()
    """The columns or terms whose groups are compared, however the contrast was written."""
    cells: tuple[tuple[int, ...], ...] | None = None
    """The compared groups, each as a code for each axis. None for all that there are."""

    def about(self, design: Design) -> tuple[str, ...]:
        """The columns of the sheet that the contrast goes by, or else the design's variable."""
        own = self.columns or [column for name in self.axes for column in columns_of(design, name)]
        return tuple(dict.fromkeys([*own, *self.at])) or design.variable

    def samples(self, design: Design) -> Mask:
        """The samples that are compared. The others only inform the variances and the other terms."""
        return self.groups(design)[0] >= 0

    def group_sizes(self, design: Design) -> dict[str, int]:
        """How many samples each compared group has. It is empty where the contrast compares no groups."""
        codes, names = self.groups(design)
        return dict(zip(names, np.bincount(codes[codes >= 0], minlength=len(names)).tolist(), strict=False))

    def describe_samples(self, design: Design) -> str:
        """Such as ``12: 4 b, 4 a, 4 in other groups (c)``."""
        total, within = len(design.matrix), self._within(design)
        parts = [f"{size} {name}" for name, size in self.group_sizes(design).items()]
        parts = (
            [textwrap.shorten(", ".join(parts), 200)] if parts else [f"{within.sum()} compared"] * (not within.all())
        )
        if (others := within & ~self.samples(design)).any():
            axes = [axis_of(design, name) for name in self.axes]
            cells = sorted(set(zip(*(axis.codes[others].tolist() for axis in axes), strict=True)))
            names = textwrap.shorten(", ".join(_cell_name(axes, cell) for cell in cells), 100)
            parts.append(f"{others.sum()} in other groups ({names})")
        if not within.all():
            parts.append(
                f"{(~within).sum()} at other values of {' or '.join(x for x in self.at if x in design.factors)}"
            )
        return f"{total}: {', '.join(parts)}" if parts else str(total)

    def _within(self, design: Design) -> Mask:
        within = np.ones(len(design.matrix), dtype=bool)
        for name, value in self.at.items():
            if factor := design.factors.get(name):
                within &= factor.codes == find_level(name, factor, value)
        return within

    def groups(self, design: Design) -> tuple[Positions, list[str]]:
        """Each sample's place among the compared groups, or -1; and their names."""
        axes, within = [axis_of(design, name) for name in self.axes], self._within(design)
        if not axes:
            return np.where(within, 0, -1), []
        joint = combined((axis.codes for axis in axes), len(within))
        present = [tuple(int(axis.codes[x]) for axis in axes) for x in np.unique(joint, return_index=True)[1]]
        places = {cell: place for place, cell in enumerate(self.cells or present)}
        codes = np.array([places.get(cell, -1) for cell in present])[joint]
        return np.where(within, codes, -1), [_cell_name(axes, cell) for cell in places]


def _cell_name(axes: Sequence[Axis], cell: tuple[int, ...]) -> str:
    if len(axes) == 1:
        return axes[0].named(cell[0])
    return ":".join(str(axis.levels[code]) for axis, code in zip(axes, cell, strict=True))


def is_pair(contrast: object) -> bool:
    """Whether this is ``(column, numerator, denominator)``, each of them one name."""
    return names_levels(contrast) and all(map(is_scalar, contrast))  # type: ignore[call-overload]


def names_levels(contrast: object) -> bool:
    """Whether this is ``(column, numerator, denominator)``, where either may be a list of groups."""
    return (
        isinstance(contrast, tuple | list)
        and len(contrast) == 3
        and isinstance(contrast[0], str)
        and all(is_scalar(x) or (is_list_like(x) and not isinstance(x, Mapping | pd.DataFrame)) for x in contrast)
        and (isinstance(contrast, tuple) or not any(map(is_pair, contrast)))
        and all(is_scalar(x) or all(map(is_scalar, x)) for x in contrast)
    )


def names_columns(name: str, sheet: pd.DataFrame) -> bool:
    """Whether this is a column of the sheet, or several that colons join."""
    parts = [name] if matching_name(name, sheet.columns) else [part.strip(" `") for part in name.split(":")]
    return all(matching_name(part, sheet.columns) is not None for part in parts)
