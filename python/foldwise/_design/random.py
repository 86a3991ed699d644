"""Random effects in lme4's syntax, such as ``(1 | donor)``. No part of their text is ever run."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Positions
from foldwise._base.codes import combined, indicators
from foldwise._io.columns import (
    as_factor,
    is_numeric,
    quoted,
    require_columns,
    require_complete,
    require_distinct_levels,
)
from foldwise.errors import InputError

INTERCEPT = "Intercept"
# The variances and covariances of a term grow with the square of its effects, and a gene has to inform them all.
MAX_EFFECTS = 6

_BACKTICKED = r"`(?:\\[`\\]|[^`])*+`"
_QUOTED = rf"{_BACKTICKED}|'[^']*'|\"[^\"]*\""
_NAME = rf"{_BACKTICKED}|[^\W\d][\w.]*"
_COLUMN = re.compile(rf"({_NAME})")
_GROUPING = re.compile(rf"({_NAME})|(?:C|factor|as\.factor)\(\s*({_NAME})\s*\)")


@dataclass(frozen=True)
class RandomTerm:
    """Effects that vary from one level of a grouping to the next, with a covariance of their own.

    A term only names columns, so it holds for any sheet that has them: a saved one, or a shuffled one.
    """

    grouping: tuple[str, ...]
    """Each combination of these columns is a level."""
    slopes: tuple[str, ...] = ()
    intercept: bool = True

    def __str__(self) -> str:
        effects = " + ".join([str(int(self.intercept)), *map(quoted, self.slopes)])
        return f"({effects} | {':'.join(map(quoted, self.grouping))})"

    def levels(self, sheet: pd.DataFrame) -> Positions:
        """Number each sample's level, from zero."""
        return combined((as_factor(sheet[name]).codes for name in self.grouping), len(sheet))

    def effects(self, sheet: pd.DataFrame) -> dict[str, Floats]:
        """What each effect is multiplied by in each sample. Groups are coded as in the fixed terms."""
        effects, has_baseline = {INTERCEPT: np.ones(len(sheet))} if self.intercept else {}, self.intercept
        for name in self.slopes:
            if is_numeric(sheet[name]):
                effects[name] = sheet[name].to_numpy(dtype=float)
                continue
            factor = as_factor(sheet[name])
            coded = list(zip(factor.levels, indicators(factor.codes).T, strict=True))[has_baseline:]
            effects |= {f"{name}[{level}]": column for level, column in coded}
            has_baseline = True
        return effects


def split_random(formula: str) -> tuple[str, tuple[RandomTerm, ...]]:
    """The formula without its random terms, and those terms. A formula that has none comes back as it is."""
    if "|" not in formula:
        return formula, ()
    start = next((found.end() for found in re.finditer(rf"{_QUOTED}|~", formula) if found[0] == "~"), 0)
    head, body = formula[:start], formula[start:]
    fixed, terms = [], list[RandomTerm]()
    for sign, part in _split(body, "+-"):
        if len(_split(part, "|")) > 1:
            raise InputError(
                f"In the design {formula!r}, put each random term in parentheses: '~ group + (1 | donor)'."
            )
        if not _is_random(part):
            if any(_is_random(factor) for _, factor in _split(part, "*:/")):
                raise InputError(f"In the design {formula!r}, a random term can only be added, as in '+ (1 | donor)'.")
            fixed.append(f"{sign} {part}".strip())
        elif sign == "-":
            raise InputError(f"In the design {formula!r}, the random term {part} can only be added, not taken away.")
        else:
            terms += _parsed(part)
    if not terms:
        return formula, ()
    return f"{head} {' '.join(fixed).removeprefix('+').strip() or 1}".strip(), tuple(dict.fromkeys(terms))


def random_columns(terms: Iterable[RandomTerm]) -> tuple[str, ...]:
    """The columns of the sheet that these terms read."""
    return tuple(dict.fromkeys(name for term in terms for name in (*term.grouping, *term.slopes)))


def checked_random(terms: tuple[RandomTerm, ...], sheet: pd.DataFrame) -> tuple[RandomTerm, ...]:
    """The terms, if the sheet has a value of each of their columns for each sample."""
    require_columns(sheet, random_columns(terms))
    for name in random_columns(terms):
        require_complete(sheet[name])
        if not is_numeric(sheet[name]):
            require_distinct_levels(sheet[name], as_factor(sheet[name]))
    for term in terms:
        for name in term.slopes:
            if len(as_factor(sheet[name]).levels) < 2:
                raise InputError(
                    f"Column {name!r} is the same in every sample, so it has no slope. Drop it from {term}."
                )
        if (count := len(term.effects(sheet))) > MAX_EFFECTS:
            raise InputError(
                f"A random term can have at most {MAX_EFFECTS} effects, and {term} has {count}. For one variance that "
                f"they all share, use {RandomTerm((*term.grouping, term.slopes[-1]))}."
            )
    return terms


def _split(text: str, operators: str) -> list[tuple[str, str]]:
    """Cut at the operators that are outside brackets and quotes. Each part comes with the operator before it."""
    parts, depth, start, before = [], 0, 0, ""
    for found in re.finditer(rf"{_QUOTED}|[][(){{}}]|[{re.escape(operators)}]+", text):
        token = found[0]
        depth += (token in "([{") - (token in ")]}")
        if depth == 0 and token[0] in operators:
            parts.append((before, text[start : found.start()].strip()))
            start, before = found.end(), token
    return [*parts, (before, text[start:].strip())]


def _is_random(part: str) -> bool:
    enclosed = part.startswith("(") and part.endswith(")") and len(_split(part, "*:/")) == 1
    return enclosed and (len(_split(part[1:-1], "|")) > 1 or _is_random(part[1:-1].strip()))


def _parsed(text: str) -> Iterator[RandomTerm]:
    """The terms that one pair of parentheses stands for."""
    sides = _split(text[1:-1], "|")
    if len(sides) == 1:
        yield from _parsed(sides[0][1])
        return
    if len(sides) > 2 or len(sides[1][0]) > 2:
        raise InputError(f"The random term {text} should have one '|', as in (1 | donor).")
    (_, effects), (bar, groupings) = sides
    intercept, slopes = _effects(effects, text)
    grouping: tuple[str, ...] = ()
    for _, inner in _split(groupings, "/"):
        grouping = tuple(dict.fromkeys([*grouping, *(_column(_GROUPING, x, text) for _, x in _split(inner, ":"))]))
        if bar == "|":
            yield RandomTerm(grouping, slopes, intercept)
        else:
            yield from [RandomTerm(grouping)] * intercept
            yield from (RandomTerm(grouping, (slope,), intercept=False) for slope in slopes)


def _effects(text: str, term: str) -> tuple[bool, tuple[str, ...]]:
    intercept, slopes = True, []
    for sign, part in _split(text, "+-"):
        if part in ("0", "1"):
            intercept = (part == "1") != (sign == "-")
        elif part or sign:
            slopes.append(_column(_COLUMN, f"-{part}" if sign == "-" else part, term))
    if not text or not (intercept or slopes):
        raise InputError(f"The random term {term} has no effect left of its '|'. For an intercept, write 1 there.")
    return intercept, tuple(dict.fromkeys(slopes))


def _column(pattern: re.Pattern[str], text: str, term: str) -> str:
    if not (found := pattern.fullmatch(text)):
        raise InputError(
            f"A random term takes plain columns, as in (1 + time | site/donor), and {term} has {text!r}. Put what it "
            "stands for in a column of the sample sheet."
        )
    name = found[found.lastindex or 0]
    return re.sub(r"\\([`\\])", r"\1", name[1:-1]) if name.startswith("`") else name
