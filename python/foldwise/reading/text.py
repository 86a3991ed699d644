"""Delimited text: its separator, its first rows, and the rest through the core's reader."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise import limits
from foldwise._core.delimited import read_rows
from foldwise.errors import InputError, notify
from foldwise.reading.files import require_text

# In order of preference: where semicolons fit as well as commas, the commas are decimal marks.
_SEPARATORS = "\t;,| "
_HEAD_LINES, _FEWEST_HEAD_LINES, _HEAD_CHARACTERS = 60, 20, 1 << 16
_PIECE = 1 << 22
_MARKED_NUMBER = re.compile(r"-?\d[\d.,]*[.,]\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_HINT = 'Give decimal="." or decimal="," (--decimal) to say which mark is the decimal point'


class Row(NamedTuple):
    """Cells without the blanks around them, up to the last that is not empty."""

    cells: list[str]
    line: int
    size: int
    """The number of cells, with the empty ones at the end."""

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True)
class Packed:
    """A text column as one string, so that comparing the ids of two files makes no object per gene."""

    text: str

    @cached_property
    def index(self) -> pd.Index:
        return pd.Index(self.text.split("\0")[:-1])


def key(heading: object) -> str:
    """A heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(heading).casefold())


def usual_width(rows: Iterable[Row]) -> int:
    """The commonest number of cells, and the larger of two that are as common."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for raw in reader:
        cells = list(map(str.strip, raw))
        if not "".join(cells).isascii():
            # macOS writes an accent as a character of its own.
            cells = [unicodedata.normalize("NFC", cell) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(cells, reader.line_num, len(raw))


def _point_between_thousands(numbers: NDArray[Any]) -> float | None:
    """A value like 1.290, if the table looks like whole counts up to 999 and such values in place of larger ones."""
    if numbers.dtype.kind != "f" or (numbers[:100_000] >= 1000).any() or np.fmax.reduce(numbers) >= 1000:
        return None
    values = numbers[:1_000_000][numbers[:1_000_000] > 0]
    broken = values[values != np.floor(values)]
    three_places = (broken == broken.round(3)).all() and (broken != broken.round(2)).any()
    return broken[0] if three_places and broken.min() > 1 and len(broken) < 0.9 * len(values) else None


class Text:
    """A table that is read once, from top to bottom. `head` holds its first rows that are not empty."""

    def __init__(self, path: Path, stream: IO[str]) -> None:
        self.path, self._stream = path, stream
        self.lines: list[str] = []
        self._ended = True
        characters = 0
        while len(self.lines) < (_HEAD_LINES if characters < _HEAD_CHARACTERS else _FEWEST_HEAD_LINES):
            if not (line := self._line()):
                break
            self.lines.append(line)
            characters += len(line)
        self.separator = self._find_separator()
        self.head = list(_split(self.lines, self.separator))
        if not self.head:
            raise InputError(f"{path} is empty.")

    def _line(self) -> str:
        line = require_text(self.path, self._stream.readline(limits.LONGEST_LINE + 1))
        limits.require_within(len(line), limits.LONGEST_LINE, "characters in a line", self.path)
        return line

    def _find_separator(self) -> str:
        lines = [line for line in self.lines if line.strip() and not line.startswith("#")] or self.lines
        present = [mark for mark in _SEPARATORS if any(mark in line for line in lines)] or ["\t"]
        if len(present) == 1 or 2 * sum("\t" in line for line in lines) > len(lines):
            return present[0]

        def fit(separator: str) -> int:
            try:
                sizes = Counter(row.size for row in _split(lines, separator) if row.size > 1)
            except csv.Error:
                return 0
            # Spaces are in titles and names too, so they separate only where nothing else does.
            return max(sizes.values(), default=0) * (2 if separator == " " else 3)

        return max(present, key=fit)

    def first_rows(self, count: int) -> list[Row]:
        """So many rows, even if `head` has fewer."""
        while len(self.head) < count and (more := [line for _ in range(count) if (line := self._line())]):
            self.lines += more
            self.head = list(_split(self.lines, self.separator))
        return self.head[:count]

    def rows(self) -> list[Row]:
        """Every row, for a small table of text."""
        rest = require_text(self.path, self._stream.read(limits.MOST_SHEET_CHARACTERS + 1))
        limits.require_within(len(rest), limits.MOST_SHEET_CHARACTERS, "characters in a table of text", self.path)
        rows = list(_split([*self.lines, *(f"{line}\n" for line in rest.split("\n"))], self.separator))
        for row in rows:
            if any(cell.count("\n") > 1 and cell.count(self.separator) > 1 for cell in row.cells):
                raise InputError(f"{self.path} has a quote before line {row.line} that is not closed in its row.")
        return rows

    def body(self, after: int, headings: Sequence[str], roles: str, decimal: str) -> tuple[NDArray[Any], list[Packed]]:
        """The numbers and text columns below line `after`. Each role is ``n``umber, ``t``ext or ``s``kip."""
        mark = self._find_decimal(after, roles) if decimal == "auto" else decimal
        pieces = self._pieces(after, len(roles))
        count, numbers, texts, fault = read_rows(pieces, self.separator, mark, roles)
        if fault:
            raise InputError(self._describe(after, headings, *fault))
        if not count:
            raise InputError(f"{self.path} has a header and no rows below it. Is it cut off?")
        if decimal == "auto" and mark == "." and (value := _point_between_thousands(numbers)):
            raise InputError(f"{self.path}: values such as {value:.3f} may be fractions or thousands. {_HINT}.")
        if not self._ended:
            if roles[-1] == "n" and pd.isna(numbers[-1]):
                raise InputError(f"{self.path} is cut off: it stops before the last value of its last row.")
            notify(f"{self.path} does not end with a line break. Check that it is not cut off.")
        return numbers.reshape(count, -1), [Packed(text) for text in texts]

    def _pieces(self, after: int, width: int) -> Iterator[str]:
        lines = 0
        piece = "".join(self.lines[after:]) or self._line()
        while piece:
            # The start of a piece tells its number of lines well enough for a limit.
            lines += piece.count("\n", 0, _PIECE // 16) * max(1, len(piece) // (_PIECE // 16))
            limits.require_shape((lines, width), self.path)
            self._ended = piece.endswith("\n")
            yield piece if self._ended else piece + "\n"
            piece = require_text(self.path, self._stream.read(_PIECE))
            piece = piece if piece.endswith("\n") else piece + self._line()

    def _find_decimal(self, after: int, roles: str) -> str:
        # Only files from spreadsheets have decimal commas or points between thousands.
        start = "".join(self.lines[after:])
        if self.separator != ";" and ("," not in start or (self.separator == "," and '"' not in start)):
            return "."
        marked = [
            (row.line, cell)
            for row in self.head
            if row.line > after
            for cell, role in zip(row.cells, roles, strict=False)
            if role == "n" and not cell.isdigit() and _MARKED_NUMBER.fullmatch(cell)
        ]
        for _, cell in marked:
            if not _MAYBE_THOUSANDS.fullmatch(cell):
                last = max(".,", key=cell.rfind)
                return last if cell.count(last) == 1 else ".,".replace(last, "")
        for line, cell in marked:
            if "," in cell or self.separator == ";":
                raise InputError(f"{self.path}, line {line}: {cell!r} may be a fraction or thousands. {_HINT}.")
        return "," if self.separator == ";" else "."

    def _describe(self, after: int, headings: Sequence[str], kind: str, line: int, column: int, cell: str) -> str:
        where = f"{self.path}, line {after + line + 1}"
        if kind == "quote":
            return f"{where}: a quote is never closed. Is the file cut off?"
        if kind == "number":
            hint = f" {_HINT}." if _MARKED_NUMBER.fullmatch(cell) else ""
            return f"{where}: {cell[:60]!r} in column {headings[column]!r} is not a number.{hint}"
        cause = "The file is cut off, or the line is a note that needs # before it"
        if column > len(headings):
            cause = f"A heading is missing, or a cell holds {self.separator!r} without quotes around it"
        return f"{where} has {column} cells where the table has {len(headings)} columns. {cause}."
