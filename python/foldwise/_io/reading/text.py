"""Delimited text: its separator, its first rows, and the rest through the core's reader."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._base import limits
from foldwise._core.delimited import read_rows, split_rows
from foldwise._io.labels import is_plain, plain
from foldwise._io.reading import decimals
from foldwise._io.reading.files import require_text
from foldwise.errors import InputError, notify

# In order of preference: where semicolons fit as well as commas, the commas are decimal marks.
_SEPARATORS = "\t;,| "
_HEAD_LINES, _MIN_HEAD_LINES, _HEAD_CHARACTERS = 60, 20, 1 << 16
_PIECE = 1 << 22


class Row(NamedTuple):
    """Cells without the blanks around them, up to the last that is not empty."""

    cells: list[str]
    line: int
    size: int
    """The number of cells, with the empty ones at the end."""
    stray_quote: int | None
    """The line of a quote that has joined several rows into this one."""

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    def padded(self, width: int) -> list[str]:
        """Just so many cells."""
        return self.cells if len(self.cells) == width else self.cells[:width] + [""] * (width - len(self.cells))

    @property
    def headings(self) -> list[str]:
        return [plain(self.cells[0].lstrip("# ")), *self.cells[1:]]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True)
class Packed:
    """A text column as one string, so that comparing the ids of two files makes no object per gene."""

    text: str

    @classmethod
    def of(cls, cells: Iterable[str]) -> Self:
        return cls("\0".join([*cells, ""]))

    @cached_property
    def index(self) -> pd.Index:
        cells = self.text.split("\0")
        return pd.Index(np.fromiter(cells, object, len(cells) - 1), copy=False)


def usual_width(rows: Iterable[Row]) -> int:
    """The commonest number of cells, and the larger of two that are as common."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _split(text: str, separator: str) -> tuple[list[Row], int | None]:
    """The rows that are not empty, and the line of a last one whose quote is not closed."""
    if separator == " ":
        text = "\n".join(map(str.strip, text.split("\n")))
    split = split_rows(f"{text}\n", separator, Row if is_plain(text) else _plain_row)
    return [row for row in split.rows if row.cells], split.open_quote


def _plain_row(cells: list[str], line: int, size: int, stray_quote: int | None) -> Row:
    cells = list(map(plain, cells))
    while cells and not cells[-1]:
        cells.pop()
    return Row(cells, line, size, stray_quote)


class Text:
    """A table that is read once, from top to bottom."""

    def __init__(self, path: Path, stream: IO[str]) -> None:
        self.path, self._stream = path, stream
        self.lines: list[str] = []
        self._ended, self._read_whole = True, False
        characters = filled = 0
        while len(self.lines) < _MIN_HEAD_LINES or (filled < _HEAD_LINES and characters < _HEAD_CHARACTERS):
            if not (line := self._line()):
                self._read_whole = True
                break
            self.lines.append(line)
            characters, filled = characters + len(line), filled + (line != "\n")

    @cached_property
    def head(self) -> list[Row]:
        """The first rows that are not empty."""
        return self._rows("".join(self.lines), whole=self._read_whole)

    def _line(self) -> str:
        line = require_text(self.path, self._stream.readline(limits.MAX_LINE_LENGTH + 1))
        limits.require_within(len(line), limits.MAX_LINE_LENGTH, "characters in a line", self.path)
        return line

    @cached_property
    def separator(self) -> str:
        lines = [line for line in self.lines if line.strip() and not line.startswith("#")] or self.lines
        present = [mark for mark in _SEPARATORS if any(mark in line for line in lines)] or ["\t"]
        if len(present) == 1 or 2 * sum("\t" in line for line in lines) > len(lines):
            return present[0]

        def fit(separator: str) -> int:
            sizes = Counter(row.size for row in _split("".join(lines), separator)[0] if row.size > 1)
            # Spaces are in titles and names too, so they separate only where nothing else does.
            return max(sizes.values(), default=0) * (2 if separator == " " else 3)

        return max(present, key=fit)

    def _rows(self, text: str, *, whole: bool = False) -> list[Row]:
        rows, open_quote = _split(text, self.separator)
        # Unless this is all the text, the last cell may go on below it.
        faults = [*(row.stray_quote for row in rows), open_quote if whole or len(rows) < 2 else None]
        if line := next(filter(None, faults), None):
            raise InputError(self._open_quote(line))
        if not rows:
            raise InputError(f"{self.path} is empty.")
        return rows

    def first_rows(self, count: int) -> list[Row]:
        """So many rows, even if `head` has fewer."""
        while len(self.head) < count and (more := list(islice(iter(self._line, ""), max(count, len(self.lines))))):
            self.lines += more
            self.head = self._rows("".join(self.lines))
        return self.head[:count]

    def whole(self) -> str:
        """All the text, for a small table."""
        rest = require_text(self.path, self._stream.read(limits.MAX_SHEET_CHARACTERS + 1))
        limits.require_within(len(rest), limits.MAX_SHEET_CHARACTERS, "characters in a table of text", self.path)
        self._stream = io.StringIO(rest)
        return "".join([*self.lines, rest])

    def rows(self) -> list[Row]:
        """Every row, for a small table."""
        return self._rows(self.whole(), whole=True)

    def last_row(self) -> Row:
        """The last row, for which all the text is read."""
        rows, _ = _split(self.whole().rstrip("\n").rpartition("\n")[2], self.separator)
        return (rows or self.head)[-1]

    def is_quoted(self, row: Row) -> bool:
        """Whether a row starts with a quote, as R's do. The last of the first lines stands for those below it."""
        return self.lines[min(row.line, len(self.lines)) - 1].startswith('"')

    def body(self, after: int, headings: Sequence[str], roles: str, decimal: str) -> tuple[NDArray[Any], list[Packed]]:
        """The numbers and text columns below line `after`. `read_rows` says what `roles` are."""
        mark = self._find_decimal(after, roles) if decimal == "auto" else decimal
        pieces = self._pieces(after, len(roles))
        body = read_rows(pieces, self.separator, mark, roles)
        count, numbers = body.count, body.numbers
        if fault := body.fault:
            line = fault.line + after + 1
            if fault.kind == "quote":
                raise InputError(self._open_quote(line))
            if fault.kind == "width":
                raise InputError(self.wrong_width(line, fault.cells, len(roles)))
            hint = f" {decimals.HINT}" if decimal == "auto" and decimals.MARKED_NUMBER.fullmatch(fault.cell) else ""
            cell = f"{fault.cell[:60]!r} in column {headings[fault.column]!r}"
            raise InputError(f"{self.path}, line {line}: {cell} is not a number.{hint}")
        if not count:
            raise InputError(f"{self.path} has a header and no rows below it. Is it cut off?")
        if decimal == "auto" and mark == ".":
            strict = [role == "n" for role in roles if role in "nl"]
            checked = numbers if all(strict) else numbers.reshape(count, -1)[:20_000, strict].ravel()
            decimals.refuse_points_between_thousands(self.path, checked)
        if not self._ended:
            if roles[-1] == "n" and pd.isna(numbers[-1]):
                raise InputError(f"{self.path} is cut off: it stops before the last value of its last row.")
            notify(f"{self.path} does not end with a line break. Check that it is not cut off.")
        texts = [Packed(t) if is_plain(t) else Packed.of(map(plain, t.split("\0")[:-1])) for t in body.texts]
        return numbers.reshape(count, -1), texts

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
        cause = "The file is cut off, or empty cells lack their separators, or the line is a note that needs # first"
        if cells > columns:
            cause = f"A heading is missing, or a cell holds {self.separator!r} without quotes around it"
        return f"{self.path}, line {line} has {cells} cells where the table has {columns} columns. {cause}."
