"""Opening a file by what its first bytes say it is."""

import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, TypeVar

from foldwise._base import limits, thread_pool
from foldwise._base.paths import STANDARD_INPUT, require_not_output
from foldwise._io.reading.workbook import Worksheet, worksheet_text
from foldwise.errors import InputError

T = TypeVar("T")

_SIGNATURES = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh[1-9]1AY)|(?P<lzma>\xfd7zXZ)|(?P<xlsx>PK\x03\x04)|(?P<parquet>PAR1\x15)"
    rb"|(?P<hdf5>\x89HDF)|(?P<xls>\xd0\xcf\x11\xe0)"
)
_SAVE_AS_UTF8 = (
    "Save it as UTF-8 (in Excel, 'CSV UTF-8'); an R object must first be written out with write.csv, and a tar "
    "archive unpacked."
)


def container(path: Path) -> str:
    """The kind of file: ``"text"`` or one of the signatures above. A pipe, which cannot be read twice, is text."""
    if path == STANDARD_INPUT or not os.path.isfile(path):
        return "text"
    with explained(path), path.open("rb") as file:
        return _signed(file.read(8))


def _signed(start: bytes) -> str:
    return str(found.lastgroup) if (found := _SIGNATURES.match(start)) else "text"


def read_each(paths: Sequence[Path], read: Callable[[Path], T]) -> list[T]:
    """Read files side by side, each on one thread."""

    def alone(path: Path) -> T:
        with thread_pool.using(1):
            return read(path)

    with ThreadPoolExecutor(thread_pool.current()) as pool:
        return list(pool.map(alone, paths))


@contextmanager
def explained(path: Path, *also: type[Exception]) -> Iterator[None]:
    """Every file is read in this context, which turns the ways in which that fails into messages."""
    failures: tuple[type[Exception], ...] = (OSError, zlib.error, *also)
    require_not_output(path)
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
def open_text(path: Path, worksheet: Worksheet | None = None) -> Iterator[IO[str]]:
    """A file's text, with every line end as ``\\n``."""
    with explained(path), _open(path) as file:
        kind = _signed(file.peek(8))
        if kind == "xlsx":
            yield worksheet_text(path, file, worksheet or Worksheet())
        elif kind == "text":
            with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
                yield text
        elif kind in ("gzip", "bz2", "lzma"):
            codec = import_module(kind)
            damage = getattr(codec, "LZMAError", OSError)
            with explained(path, damage), codec.open(file, "rt", encoding="utf-8-sig") as text:
                yield text
        elif kind != "xls":
            raise InputError(f"{path} is in the {kind} format, which is read only from a file given by itself.")
        else:
            raise InputError(f"{path} is in Excel's old xls format. Save it as CSV or xlsx.")


def _open(path: Path) -> io.BufferedReader:
    if path == STANDARD_INPUT:
        return io.BufferedReader(io.BytesIO(sys.stdin.buffer.read()))
    limits.require_within(path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes of text", path)
    return path.open("rb")


def require_text(path: Path, text: str) -> str:
    """Refuse NUL characters, which are valid UTF-8 but belong in no table."""
    if "\0" in text:
        raise InputError(f"{path} has NUL bytes, so it is binary, damaged or encoded as UTF-16. {_SAVE_AS_UTF8}")
    return text
