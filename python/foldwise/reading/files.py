"""Opening a file by what its first bytes say it is."""

import csv
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from foldwise import limits
from foldwise._optional import optional
from foldwise.errors import InputError, listing, notify

_SIGNATURES = {
    b"\x1f\x8b": "gzip",
    b"BZh91AY": "bz2",
    b"\xfd7zXZ": "lzma",
    b"PK\x03\x04": "xlsx",
    b"PAR1\x15": "parquet",
    b"\x89HDF": "hdf5",
    b"\xd0\xcf\x11\xe0": "xls",
}
_SAVE_AS_UTF8 = "Save it as UTF-8 (in Excel, 'CSV UTF-8'); an R object must first be written out with write.csv."


def container(path: Path) -> str:
    """The kind of file: ``"text"`` or one of the signatures above. A pipe, which cannot be read twice, is text."""
    if not path.is_file():
        return "text"
    with explained(path), path.open("rb") as file:
        return _signed(file.read(8))


def _signed(start: bytes) -> str:
    return next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), "text")


@contextmanager
def explained(path: Path, *also: type[Exception]) -> Iterator[None]:
    """Turn the ways in which reading fails into messages."""
    failures: tuple[type[Exception], ...] = (OSError, zlib.error, csv.Error, *also)
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        byte = error.object[error.start]
        raise InputError(f"{path} is not UTF-8 encoded text (it has the byte {byte:#04x}). {_SAVE_AS_UTF8}") from None
    except EOFError:
        raise InputError(f"{path} is cut off: its compressed data ends early. Copy or download it again.") from None
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except failures as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or cut off ({error})"
        raise InputError(f"Cannot read {path}: {reason}.") from error


@contextmanager
def open_text(path: Path, worksheet: str | None = None, likely: str = "count") -> Iterator[IO[str]]:
    """A file's text, with every line end as ``\\n``.

    A workbook gives one worksheet as tab-separated text: the named one, the only one, or the one that `likely` matches.
    """
    with explained(path), path.open("rb") as file:
        limits.require_within(path.stat().st_size, limits.MOST_TEXT_BYTES, "bytes of text", path)
        kind = _signed(file.peek(8))
        if kind == "xlsx":
            yield _worksheet_text(path, file, worksheet, likely)
        elif kind == "text":
            with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
                yield text
        elif kind in ("gzip", "bz2", "lzma"):
            codec = import_module(kind)
            damage = getattr(codec, "LZMAError", OSError)
            with explained(path, damage), codec.open(file, "rt", encoding="utf-8-sig") as text:
                yield text
        else:
            raise InputError(f"{path} is in the {kind} format, which is not read here. Save it as CSV or xlsx.")


def require_text(path: Path, text: str) -> str:
    """Refuse NUL characters, which are valid UTF-8 but belong in no table."""
    if "\0" in text:
        raise InputError(f"{path} has NUL bytes, so it is binary, damaged or encoded as UTF-16. {_SAVE_AS_UTF8}")
    return text


def _worksheet_text(path: Path, file: IO[bytes], name: str | None, likely: str) -> IO[str]:
    openpyxl = optional("openpyxl", "xlsx", f"Reading the workbook {path}")
    text = io.StringIO()
    try:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheet = book[_choose_worksheet(path, book, name, likely)]
        # Some programs record a wrong size, by which openpyxl would cut the table short.
        sheet.reset_dimensions()
        writer, width = csv.writer(text, delimiter="\t", lineterminator="\n"), 0
        for row in sheet.iter_rows(values_only=True):
            width = max(width, len(row))
            writer.writerow([*map(_as_shown, row), *[""] * (width - len(row))])
            limits.require_within(text.tell(), limits.MOST_SHEET_CHARACTERS, "characters in a worksheet", path)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(f"{path} is cut off or is no xlsx workbook ({error}). If it is a zip, unpack it.") from error
    text.seek(0)
    return text


def _choose_worksheet(path: Path, book: Any, name: str | None, likely: str) -> str:
    if name in book.sheetnames:
        return str(name)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    used = [sheet.title for sheet in visible if any(map(any, sheet.iter_rows(max_row=50, values_only=True)))]
    tables = [title for title in used if not re.search("read ?me|note|about|legend", title, re.IGNORECASE)] or used
    fitting = [title for title in tables if re.search(likely, title, re.IGNORECASE)] or tables or book.sheetnames[:1]
    if name is not None or len(fitting) > 1:
        raise InputError(f"{path} has the worksheets {listing(used)}. Name one by worksheet= (--worksheet).")
    if len(used) > 1:
        notify(f"Read the worksheet {fitting[0]!r} of {path}. worksheet= (--worksheet) chooses another.")
    return fitting[0]


def _as_shown(value: Any) -> Any:
    return str(value).removesuffix(" 00:00:00") if isinstance(value, date) else value
