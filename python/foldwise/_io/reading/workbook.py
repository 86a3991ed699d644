"""A worksheet of an xlsx workbook, as the text that the other readers take."""

import csv
import io
import re
from datetime import date
from pathlib import Path
from typing import IO, Any, NamedTuple

from foldwise._base import limits
from foldwise._base.optional import optional
from foldwise.errors import InputError, listing, notify


class Worksheet(NamedTuple):
    """Which worksheet of a workbook to read."""

    name: str | None = None
    likely: str = ""
    """Matches the name of the one to take if none is named."""
    option: str = ""
    """How a user names one, with ``{0}`` for the name. Empty where there is no way."""


def worksheet_text(path: Path, file: IO[bytes], wanted: Worksheet) -> IO[str]:
    """The named worksheet, the only one, or the likely one, with tabs between its cells."""
    openpyxl = optional("openpyxl", "xlsx", f"Reading the workbook {path}")
    text = io.StringIO()
    try:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheet = book[_choose_worksheet(path, book, wanted)]
        # Some programs record a wrong size, by which openpyxl would cut the table short.
        sheet.reset_dimensions()
        writer, width = csv.writer(text, delimiter="\t", lineterminator="\n"), 0
        for row in sheet.iter_rows(values_only=True):
            width = max(width, len(row))
            writer.writerow([*map(_as_shown, row), *[""] * (width - len(row))])
            limits.require_within(text.tell(), limits.MAX_SHEET_CHARACTERS, "characters in a worksheet", path)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(f"{path} is cut off or is no xlsx workbook ({error}). If it is a zip, unpack it.") from error
    text.seek(0)
    return text


def _choose_worksheet(path: Path, book: Any, wanted: Worksheet) -> str:
    name, likely, option = wanted
    if name in book.sheetnames:
        return str(name)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    used = [sheet.title for sheet in visible if any(map(any, sheet.iter_rows(max_row=50, values_only=True)))]
    tables = [title for title in used if not re.search("read ?me|note|about|legend", title, re.IGNORECASE)] or used
    fitting = [title for title in tables if re.search(likely, title, re.IGNORECASE)] or tables or book.sheetnames[:1]
    if name is not None or len(fitting) > 1:
        way = f"Name one, as in {option.format(fitting[0])}" if option else "Save the right one as a file of its own"
        raise InputError(f"{path} has the worksheets {listing(used)}. {way}.")
    if len(used) > 1:
        other = f" {option.format(next(title for title in used if title != fitting[0]))} reads another." * bool(option)
        notify(f"Read the worksheet {fitting[0]!r} of {path}.{other}")
    return fitting[0]


def _as_shown(value: Any) -> Any:
    return str(value).removesuffix(" 00:00:00") if isinstance(value, date) else value
