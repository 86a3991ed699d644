"""Contrasts as arithmetic on names, as in limma's ``makeContrasts``. The text is parsed, and never run."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from typing import Any

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._design.syntax import unquoted
from foldwise._io.columns import suggestion
from foldwise.errors import InputError, listing

MAX_LENGTH = 20_000
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_WORD_END = re.compile(r"(?<![\w.])|(?![\w.])")
_QUOTED = re.compile(r"`(?:\\[`\\]|[^`])*`|'[^']*'|\"[^\"]*\"")

Name = tuple[str, ...]
"""One name, or several that colons join into a cell."""


class Vocabulary:
    """The names of levels and coefficients, as foldwise and R spell them."""

    def __init__(self, levels: Mapping[str, Sequence[Any]], coefficients: Sequence[str] = ()) -> None:
        self.levels, self.coefficients = levels, coefficients
        # For each spelling: whose it is, where None stands for the coefficients; and its place there.
        self.spellings: dict[str, dict[str | None, int]] = defaultdict(dict)
        owned = [(None, coefficients), *levels.items()]
        for owner, names in owned:
            for place, name in enumerate(names):
                self.spellings[str(name)].setdefault(owner, place)
        for owner, names in owned:
            for place, name in enumerate(names):
                for alias in _coefficient_aliases(name) if owner is None else _level_aliases(owner, name):
                    self.spellings[alias].setdefault(owner, place)
        self.folded: dict[str, list[str]] = defaultdict(list)
        for spelling in self.spellings:
            self.folded[spelling.casefold()].append(spelling)
        self.longest = max(map(len, self.spellings), default=0)

    def owners(self, name: str) -> dict[str | None, int]:
        """What a name can mean. In another letter case, that is whatever it matches without doubt."""
        if name in self.spellings:
            return self.spellings[name]
        meanings = {found for x in self.folded.get(name.casefold(), []) for found in self.spellings[x].items()}
        return dict(meanings) if len(dict(meanings)) == len(meanings) else {}

    def unknown(self, name: str, text: str) -> InputError:
        known = [*(str(level) for levels in self.levels.values() for level in levels), *self.coefficients]
        levels = "; ".join(f"{listing(levels)} in {owner!r}" for owner, levels in list(self.levels.items())[:8])
        coefficients = f" The coefficients are {listing(self.coefficients, 20)}." if self.coefficients else ""
        return InputError(
            f"In the contrast {text!r}, {name!r} is no column, level or coefficient.{suggestion(name, known)}"
            f"{f' The levels are {levels}.' if levels else ''}{coefficients}"
        )


def _syntactic(name: str) -> str:
    """As R's ``make.names``, which ``makeContrasts`` asks for."""
    return "X" * (not re.match(r"[^\W\d_]|\.(?!\d)", name)) + re.sub(r"[^\w.]", ".", name)


def _level_aliases(column: str, level: Any) -> list[str]:
    name = f"{level:g}" if isinstance(level, float) else str(level)
    return [name, _syntactic(name), f"{column}{name}", _syntactic(f"{column}{name}"), f"{column}[{name}]"]


def _coefficient_aliases(name: str) -> Iterator[str]:
    if name == "Intercept":
        yield from ["(Intercept)", "X.Intercept."]
    parts = [re.sub(r"\[(?:T\.)?(.*)\]$", r"\1", part) for part in re.split(r"(?<!:):(?!:)", name)]
    # R orders the parts of an interaction by their first appearance in the formula.
    for order in permutations(parts) if len(parts) <= 3 else [parts]:
        joined = ":".join(order)
        for spelled in (joined, joined.replace("=", " = "), joined.replace("factor(", "as.factor("), f"{joined}TRUE"):
            yield from [spelled, _syntactic(spelled)]


@dataclass(frozen=True)
class Combination:
    """A weighted sum of names."""

    text: str
    title: str | None
    """What came before ``=``."""
    weights: dict[Name, float]
    vocabulary: Vocabulary

    def on_coefficients(self) -> Floats | None:
        """The weights on the coefficients, if each name is one."""
        weights = np.zeros(len(self.vocabulary.coefficients))
        for name, weight in self.weights.items():
            if (place := self.vocabulary.owners(":".join(name)).get(None)) is None:
                return None
            weights[place] += weight
        return weights

    def on_cells(self) -> tuple[tuple[str, ...], dict[tuple[int, ...], float]]:
        """The columns whose levels are named, and the weight on each cell, as the codes of those levels."""
        readings = [self._readings(name) for name in self.weights]
        shared = set.intersection(*map(set, readings))
        if not shared:
            raise InputError(
                f"The contrast {self.text!r} must name either levels or cells of the same columns throughout, or only "
                "coefficients."
            )
        columns = min(shared)
        if len(shared) > 1 or any(len(reading[columns]) > 1 for reading in readings):
            example = f"{columns[0]}[{self.vocabulary.levels[columns[0]][0]}]"
            raise InputError(
                f"The levels in the contrast {self.text!r} could be those of {listing(sorted(set().union(*shared)))}. "
                f"Write each with its column, as in {example}."
            )
        cells: dict[tuple[int, ...], float] = defaultdict(float)
        for reading, weight in zip(readings, self.weights.values(), strict=True):
            cells[reading[columns][0]] += weight
        order = self._first_order(readings[0][columns][0], columns)
        places = [columns.index(column) for column in order]
        return tuple(order), {tuple(cell[i] for i in places): x for cell, x in cells.items() if abs(x) > 1e-12}

    def _first_order(self, cell: tuple[int, ...], columns: tuple[str, ...]) -> list[str]:
        """The columns in the order in which the first name has them."""
        parts = [self.vocabulary.owners(part) for part in next(iter(self.weights))]
        codes = dict(zip(columns, cell, strict=True))
        return sorted(columns, key=lambda x: next(i for i, owners in enumerate(parts) if owners.get(x) == codes[x]))

    def _readings(self, name: Name) -> dict[tuple[str, ...], list[tuple[int, ...]]]:
        """For each set of columns that the parts of a name could belong to, their codes."""
        choices = [[(x, code) for x, code in self.vocabulary.owners(part).items() if x is not None] for part in name]
        readings: dict[tuple[str, ...], list[tuple[int, ...]]] = defaultdict(list)
        if np.prod([float(len(choice)) for choice in choices]) > MAX_LENGTH:
            raise InputError(f"In the contrast {self.text!r}, write each level with its column, as in group[a].")
        for reading in map(dict, map(sorted, product(*choices))):
            if len(reading) == len(name):
                readings[tuple(reading)].append(tuple(reading.values()))
        return readings


def parse_combination(text: str, vocabulary: Vocabulary) -> Combination:
    if len(text) > MAX_LENGTH:
        raise InputError(f"A contrast can have at most {MAX_LENGTH:,} characters. Give weights in a mapping.")
    titled = re.fullmatch(r"\s*([\w.]+)\s*=([^=].*)", text, re.DOTALL)
    title, body = (titled[1], titled[2].strip()) if titled and not vocabulary.owners(text) else (None, text.strip())
    tokens = _with_numbers(list(_tokens(body, vocabulary)), vocabulary)
    try:
        weights = _Parser(tokens).whole()
    except (SyntaxError, RecursionError) as error:
        raise InputError(f"The contrast {text!r} is not a weighted sum of names: {error}.") from None
    return Combination(body, title, weights, vocabulary)


def _tokens(text: str, vocabulary: Vocabulary) -> Iterator[str | Name]:
    """Signs, and names. The longest known name wins, so that ``C57BL/6J - DBA/2J`` needs no quotes."""
    place = 0
    while place < len(text):
        ends = range(min(len(text), place + vocabulary.longest), place, -1)
        end = next((end for end in ends if _WORD_END.match(text, end) and vocabulary.owners(text[place:end])), place)
        number, quoted = _NUMBER.match(text, place), _QUOTED.match(text, place)
        if number and _WORD_END.match(text, number.end()):
            end = max(end, number.end())
        # A level such as "+" or "-" must be quoted.
        if text[place:end].strip("+-*/(): "):
            yield (text[place:end],)
        elif quoted:
            end, name = quoted.end(), unquoted(quoted[0]) if quoted[0][0] == "`" else quoted[0][1:-1]
            if not vocabulary.owners(name):
                raise vocabulary.unknown(name, text)
            yield (name,)
        elif text[place] in "+-*/():\N{MINUS SIGN}" or text[place].isspace():
            end = place + 1
            yield from text[place].replace("\N{MINUS SIGN}", "-").strip()
        else:
            raise vocabulary.unknown(re.split(r"[-+*/():]", text[place:])[0].strip(), text)
        place = end


def _with_numbers(tokens: list[str | Name], vocabulary: Vocabulary) -> list[str | Name | float]:
    """Join the parts of cells, and tell weights from levels that are numbers, as in ``(15 + 30) / 2 - 0``."""
    joined: list[Any] = []
    for token in tokens:
        if isinstance(token, tuple) and joined[-1:] == [":"] and isinstance(joined[-2:][0], tuple):
            joined[-2:] = [joined[-2] + token]
        else:
            joined.append(token)
    numbers = [isinstance(x, tuple) and len(x) == 1 and bool(_NUMBER.fullmatch(x[0])) for x in joined]
    if all(number for number, token in zip(numbers, joined, strict=True) if isinstance(token, tuple)):
        for place, token in enumerate(joined):
            scales = joined[place - 1 : place] == ["/"] or joined[place + 1 : place + 2] == ["*"]
            numbers[place] = numbers[place] and (scales or not vocabulary.owners(token[0]))
    for token in (token for number, token in zip(numbers, joined, strict=True) if not number):
        if isinstance(token, tuple) and (unknown := [part for part in token if not vocabulary.owners(part)]):
            raise vocabulary.unknown(unknown[0], ":".join(token))
    return [float(token[0]) if number else token for number, token in zip(numbers, joined, strict=True)]


class _Parser:
    """Recursive descent. A value is a mapping from names to weights, in which a plain number has the empty name."""

    def __init__(self, tokens: list[str | Name | float]) -> None:
        self.tokens = tokens[::-1]

    def accept(self, signs: Collection[str]) -> Any:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in signs else None

    def whole(self) -> dict[Name, float]:
        weights = self.sum()
        if self.tokens:
            raise SyntaxError("a sign is missing, or a parenthesis is one too many")
        if () in weights:
            raise SyntaxError("a number that is no level can only multiply or divide")
        return weights

    def sum(self) -> dict[Name, float]:
        total = defaultdict(float, self.product())
        while sign := self.accept(("+", "-")):
            for name, weight in self.product().items():
                total[name] += weight if sign == "+" else -weight
        return dict(total)

    def product(self) -> dict[Name, float]:
        left = self.operand()
        while sign := self.accept(("*", "/")):
            right = self.operand()
            if sign == "*" and set(left) == {()}:
                left, right = right, left
            if set(right) != {()} or (sign == "/" and not right[()]):
                raise SyntaxError(
                    "names can be multiplied or divided only by a number, and on a log scale a ratio is '-'"
                )
            left = {name: weight * right[()] if sign == "*" else weight / right[()] for name, weight in left.items()}
        return left

    def operand(self) -> dict[Name, float]:
        if sign := self.accept(("+", "-")):
            return {name: weight if sign == "+" else -weight for name, weight in self.operand().items()}
        if self.accept(("(",)):
            inner = self.sum()
            if not self.accept((")",)):
                raise SyntaxError("a parenthesis is not closed")
            return inner
        token = self.tokens.pop() if self.tokens else ""
        if isinstance(token, str):
            raise SyntaxError(f"a name was expected {f'in place of {token!r}' if token else 'at its end'}")
        return {(): token} if isinstance(token, float) else {token: 1.0}
