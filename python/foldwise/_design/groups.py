"""Groups within a formula: R's functions that make them, and the codings that turn them into columns."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._base.codes import Factor, combined
from foldwise._design.splines import polynomial
from foldwise._io.columns import find_level, natural_key


@dataclass(frozen=True)
class Groups(Factor):
    """The value of a variable that is not numeric. A sample in no group has the code -1."""

    column: str | None = None
    """The column of the sheet whose own levels these are, in whatever order."""
    coding: str = "treatment"

    @classmethod
    def of(cls, values: Any) -> "Groups":
        if isinstance(values, Groups):
            return values
        cells = np.asarray(values).tolist()
        levels = sorted({cell for cell in cells if cell == cell}, key=natural_key)
        places = {level: code for code, level in enumerate(levels)}
        return cls(tuple(levels), np.array([places.get(cell, -1) for cell in cells], dtype=np.intp))

    def values(self) -> Any:
        return np.array([*self.levels, None], dtype=object)[self.codes]

    def find(self, level: Any) -> int:
        return find_level(self.column or "of groups", self, level)

    def reordered(self, order: list[int]) -> "Groups":
        """With only these levels, in this order."""
        places = np.full(len(self.levels) + 1, -1)
        places[order] = np.arange(len(order))
        return replace(self, levels=tuple(self.levels[code] for code in order), codes=places[self.codes])

    def coded(self, full: bool) -> tuple[list[str], Floats]:
        """The endings of its coefficients' names, and levels x coefficients. `full` gives each level its own."""
        count, levels = len(self.levels), self.levels
        rows, columns = np.arange(count)[:, None], np.arange(count - 1)
        if full:
            return [f"[{level}]" for level in levels], np.eye(count)
        if self.coding == "sum":
            return [f"[S.{level}]" for level in levels[:-1]], (rows == columns) - 1.0 * (rows == count - 1)
        if self.coding == "helmert":
            return [f"[H.{level}]" for level in levels[1:]], (rows == columns + 1) * (columns + 1.0) - (rows <= columns)
        if self.coding == "diff":
            return [f"[D.{level}]" for level in levels[1:]], (columns + 1) / count - (rows <= columns)
        if self.coding == "poly":
            scores = np.arange(float(count))
            names = ["[.L]", "[.Q]", "[.C]", *(f"[^{degree}]" for degree in range(4, count))]
            return names[: count - 1], polynomial(scores, scores, count - 1)
        return [""] if self.coding == "logical" else [f"[T.{level}]" for level in levels[1:]], np.eye(count)[:, 1:]


@dataclass(frozen=True)
class Coding:
    """Such as ``contr.sum`` or ``contr.treatment("wt")``."""

    kind: str
    base: Any = None

    def __call__(self, base: Any = None, reference: Any = None) -> "Coding":
        return replace(self, base=reference if base is None else base)


CODINGS = {f"contr.{kind}": Coding(kind) for kind in ("treatment", "SAS", "sum", "helmert", "diff", "poly")} | {
    kind.capitalize(): Coding(kind) for kind in ("treatment", "sum", "helmert", "poly")
}


def factor(x: Any, *given: Any, contrasts: Any = None, levels: Any = None, labels: Any = None) -> Groups:
    """Both ``factor(x, levels, labels)`` and ``C(x, contrasts)``."""
    groups, lists = Groups.of(x), [one for one in given if not isinstance(one, Coding)]
    coding = contrasts or next((one for one in given if isinstance(one, Coding)), CODINGS["Treatment"])
    if levels is None and lists:
        levels = lists.pop(0)
    if levels is not None:
        # As in R, a listed level that no sample has is dropped.
        spelled = {str(level).casefold() for level in groups.levels}
        found = [level in groups.levels or str(level).casefold() in spelled for level in levels]
        groups = groups.reordered(
            list(dict.fromkeys(groups.find(x) for x, has in zip(levels, found, strict=True) if has))
        )
    if (labels := lists[0] if lists else labels) is not None:
        groups = _labelled(groups.codes, labels if levels is None else np.array(labels)[found], len(groups.levels))
    base = groups.levels[-1] if coding.kind == "SAS" and coding.base is None else coding.base
    return replace(groups if base is None else relevel(groups, base), coding=coding.kind)


def relevel(x: Any, ref: Any) -> Groups:
    groups = Groups.of(x)
    first = groups.find(ref)
    return groups.reordered([first, *(code for code in range(len(groups.levels)) if code != first)])


def interaction(*parts: Any, sep: str = ".", drop: Any = True) -> Groups:
    """A group for each combination that occurs, whatever `drop` says. The first part varies fastest."""
    every = [Groups.of(part) for part in parts]
    codes = combined((groups.codes + 1 for groups in reversed(every)), len(every[0].codes))
    firsts = np.unique(codes, return_index=True)[1]
    names = [sep.join(str(groups.levels[groups.codes[first]]) for groups in every) for first in firsts]
    return _labelled(np.where(np.min([groups.codes for groups in every], axis=0) < 0, -1, codes), names, len(names))


def cut(
    x: Floats, fitted: Floats, breaks: Any, labels: Any = None, include_lowest: Any = False, right: Any = True
) -> Groups:
    """Intervals between `breaks`, or that many of equal width."""
    if np.ndim(breaks) == 0:
        if not 2 <= breaks <= len(fitted):
            raise ValueError(f"cut needs from 2 to {len(fitted)} intervals, not {breaks:g}")
        breaks = np.linspace(fitted.min(), fitted.max(), int(breaks) + 1)
        breaks[[0, -1]] += np.ptp(fitted) / 1000 * np.array([-1, 1])
    edges = np.sort(np.asarray(breaks, dtype=float))
    if len(edges) < 2 or not np.diff(edges).all():
        raise ValueError("the breaks of cut must all differ")
    codes, count = np.searchsorted(edges, x, "left" if right else "right") - 1, len(edges) - 1
    closed = 0 if right else count - 1
    if include_lowest:
        codes[x == edges[0 if right else -1]] = closed
    if labels is None:
        for digits in range(3, 18):
            if len(set(shown := [f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges])) == len(edges):
                break
        labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(shown)]
        if include_lowest:
            labels[closed] = f"[{labels[closed][1:-1]}]"
    return _labelled(np.where(codes < count, codes, -1), labels, count)


def _labelled(codes: Positions, labels: Any, count: int) -> Groups:
    names = tuple(map(str, labels))
    if len(set(names)) != count or len(names) != count:
        raise ValueError(f"{count} groups need as many different labels")
    return Groups(names, codes)
