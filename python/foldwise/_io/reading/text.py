"""Delimited text: its separator, its first rows, and the rest through the core's reader."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd
from numpy.typing import NDArray

from foldwise._base import limits
from foldwise._core.delimited import read_rows
from foldwise._io.reading import decimals
from foldwise._io.reading.files import require_text
from foldwise.errors import InputError, notify

# In order of preference: where semicolons fit as well as commas, the commas are decimal marks.
_SEPARATORS = "\t;,| "
_HEAD_LINES, _MIN_HEAD_LINES, _HEAD_CHARACTERS = 60, 20, 1 << 16
_PIECE = 1 << 22

# The comment in which featureCounts lists a cohort's BAM files is one cell, and longer than csv takes by default.
csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_LINE))


class Row(NamedTuple):
    """Cells without the blanks around them, up to the last that is not empty."""

    cells: list[str]
    line: int
    size: int
    """The number of cells, with the empty ones at the end."""
    stray_quote: int
    """The line of a quote that has joined several rows into this one, or 0."""

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    def padded(self, width: int) -> list[str]:
        """Just so many cells."""
        return self.cells[:width] + [""] * (width - len(self.cells))

    @property
    def headings(self) -> list[str]:
        return [self.cells[0].lstrip("# "), *self.cells[1:]]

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


def _split(lines: list[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = [f"{line.strip()}\n" for line in lines]
    reader, end = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for raw in reader:
        start, end = end, reader.line_num
        joined = end > start + 1 and _joins_rows(lines[start:end], separator)
        cells = list(map(str.strip, raw))
        if not "".join(cells).isascii():
            # macOS writes an accent as a character of its own.
            cells = [unicodedata.normalize("NFC", cell) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(cells, end, len(raw), start + 1 if joined else 0)


def _joins_rows(lines: list[str], separator: str) -> bool:
    """A cell may hold line breaks. But one that has taken in rows holds their separators too, or does not end well."""
    try:
        (cells,) = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    except csv.Error:
        return True
    within = (cell.count(separator) for cell in cells if "\n" in cell)
    return any(count and count % max(len(cells) - 1, 1) == 0 for count in within)


class Text:
    """A table that is read once, from top to bottom. `head` holds its first rows that are not empty."""

    def __init__(self, path: Path, stream: IO[str]) -> None:
        self.path, self._stream = path, stream
        self.lines: list[str] = []
        self._ended = True
        characters = 0
        while len(self.lines) < (_HEAD_LINES if characters < _HEAD_CHARACTERS else _MIN_HEAD_LINES):
            if not (line := self._line()):
                break
            self.lines.append(line)
            characters += len(line)
        self.separator = self._find_separator()
        self.head = self._rows(self.lines)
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
            sizes = Counter(row.size for row in _split(lines, separator) if row.size > 1)
            # Spaces are in titles and names too, so they separate only where nothing else does.
            return max(sizes.values(), default=0) * (2 if separator == " " else 3)

        return max(present, key=fit)

    def _rows(self, lines: list[str], *, whole: bool = False) -> list[Row]:
        rows = list(_split(lines, self.separator))
        for row in rows:
            # Unless these are all the lines, the last cell may go on below them.
            if row.stray_quote and (whole or row.line < len(lines)):
                raise InputError(self._open_quote(row.stray_quote))
        return rows

    def first_rows(self, count: int) -> list[Row]:
        """So many rows, even if `head` has fewer."""
        while len(self.head) < count and (more := list(islice(iter(self._line, ""), max(count, len(self.lines))))):
            self.lines += more
            self.head = self._rows(self.lines)
        return self.head[:count]

    def rows(self) -> list[Row]:
        """Every row, for a small table of text."""
        rest = require_text(self.path, self._stream.read(limits.MAX_SHEET_CHARACTERS + 1))
        limits.require_within(len(rest), limits.MAX_SHEET_CHARACTERS, "characters in a table of text", self.path)
        return self._rows([*self.lines, *(f"{line}\n" for line in f"{rest}\n".split("\n"))], whole=True)

    def is_quoted(self, row: Row) -> bool:
        """Whether a row starts with a quote, as R's do. The last of the first lines stands for those below it."""
        return self.lines[min(row.line, len(self.lines)) - 1].startswith('"')

    def body(self, after: int, headings: Sequence[str], roles: str, decimal: str) -> tuple[NDArray[Any], list[Packed]]:
        """The numbers and text columns below line `after`. Each role is ``n``umber, ``t``ext or ``s``kip."""
        mark = self._find_decimal(after, roles) if decimal == "auto" else decimal
        pieces = self._pieces(after, len(roles))
        count, numbers, texts, fault = read_rows(pieces, self.separator, mark, roles)
        if fault:
            kind, line, column, cell = fault
            line += after + 1
            if kind != "number":
                raise InputError(
                    self._open_quote(line) if kind == "quote" else self.wrong_width(line, column, len(roles))
                )
            hint = f" {decimals.HINT}" if decimal == "auto" and decimals.MARKED_NUMBER.fullmatch(cell) else ""
            raise InputError(
                f"{self.path}, line {line}: {cell[:60]!r} in column {headings[column]!r} is not a number.{hint}"
            )
        if not count:
            raise InputError(f"{self.path} has a header and no rows below it. Is it cut off?")
        if decimal == "auto" and mark == ".":
            decimals.refuse_points_between_thousands(self.path, numbers)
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
        cells = [
            (row.line, cell)
            for row in self.head
            if row.line > after
            for cell, role in zip(row.cells, roles, strict=False)
            if role == "n"
        ]
        return decimals.decimal_mark(self.path, cells, self.separator)

    def _open_quote(self, line: int) -> str:
        return f"{self.path}, line {line}: a quote is not closed in its row. It is a stray one, or the file is cut off."

    def wrong_width(self, line: int, cells: int, columns: int) -> str:
        cause = "The file is cut off, or the line is a note that needs # before it"
        if cells > columns:
            cause = f"A heading is missing, or a cell holds {self.separator!r} without quotes around it"
        return f"{self.path}, line {line} has {cells} cells where the table has {columns} columns. {cause}."
