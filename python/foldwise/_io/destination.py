"""Where output goes. A file appears whole or not at all, and only in place of one that may be replaced."""

import os
import re
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from foldwise._base.paths import as_path
from foldwise.errors import InputError

_MAX_LINKS = 40
_SYNC_SECONDS = 0.02
# A scheduler ends a job with the first, and a closed terminal with the second.
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def require_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that cannot or must not be written. Ask before long work."""
    path = as_path(path)
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if is_stream(path):
        return
    # The mode is asked too, since the system lets root write anything.
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise InputError(f"Cannot write {path}: it is read-only.")
    folder = next(filter(Path.exists, path.resolve().parents), path.parent)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write {path}: {folder} is {'read-only' if folder.is_dir() else 'not a folder'}.")


def is_stream(path: Path) -> bool:
    """Whether a path is a pipe, a device or an open descriptor, which must be written to and not replaced."""
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


def _descriptor(path: Path) -> int | None:
    """The open descriptor that a name such as ``/dev/stdout`` leads to."""
    for _ in range(_MAX_LINKS):
        if found := re.fullmatch(rf"/(?:dev|proc/{os.getpid()})/fd/(\d+)", str(path.parent.resolve() / path.name)):
            return int(found[1])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once all of it is written. Missing folders are made."""
    require_writable(path := as_path(path))
    if is_stream(path):
        # Opened by name, a descriptor's file would be emptied, though the shell has it open to append.
        if (descriptor := _descriptor(path)) is not None:
            sys.stdout.flush()
        with open(path if descriptor is None else os.dup(descriptor), "wb") as file:
            yield file
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}")
    with _unwinding_on_signals():
        try:
            with partial.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, partial)
                with _syncing(file.fileno()):
                    yield file
                file.flush()
                os.fsync(file.fileno())
            _replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _syncing(descriptor: int) -> Iterator[None]:
    """Keep the disk busy with what is written so far, so that the last fsync has little to wait for."""
    done = threading.Event()

    def sync() -> None:
        while not done.wait(_SYNC_SECONDS):
            os.fsync(descriptor)

    with ThreadPoolExecutor(1) as pool:
        syncing = pool.submit(sync)
        try:
            yield
        finally:
            done.set()
        # Linux reports a failed write to one fsync only.
        syncing.result()


def _replace(partial: Path, path: Path) -> None:
    try:
        partial.replace(path)
    except PermissionError as error:
        # Windows does not replace a file that is open.
        raise InputError(f"Cannot write {path}: {error.strerror}. Is it open in another program?") from error


class _Ended(BaseException):
    """A signal that would have ended the process at once."""


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let ``finally`` clauses run before a signal ends the process. A program's own handlers are left alone."""

    def unwind(number: int, _: object) -> None:
        raise _Ended(number)

    in_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _ENDING_SIGNALS if in_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        try:
            for number in taken:
                signal.signal(number, unwind)
            yield
        finally:
            for number in taken:
                signal.signal(number, signal.SIG_DFL)
    except _Ended as ended:
        signal.raise_signal(ended.args[0])
        raise
