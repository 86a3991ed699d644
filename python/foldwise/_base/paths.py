"""Paths as users give them, and a guard that keeps a command from writing over what it reads."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foldwise.errors import InputError

STANDARD_INPUT = Path("-")

# Not a context variable, since files are read on several threads.
_outputs: set[object] = set()


def as_path(given: object, of: str = "a file") -> Path:
    """The path, with ``~`` filled in. A name such as ``~draft.csv``, which pathlib would refuse, stays as it is."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Give the path of {of}, not {type(given).__name__}.")
    return Path(os.path.expanduser(given))


def identity(path: Path) -> object:
    """What all names of a file share, even where case does not count. None for a pipe or a device."""
    if not os.path.exists(path):
        return os.path.normcase(os.path.realpath(path))
    return (path.stat().st_dev, path.stat().st_ino or path.resolve()) if path.is_file() else None


@contextmanager
def reserved(outputs: Iterable[Path]) -> Iterator[None]:
    """Make `require_not_output` refuse these files."""
    _outputs.update(identity(path) for path in outputs if path.is_file())
    try:
        yield
    finally:
        _outputs.clear()


def require_not_output(path: Path) -> None:
    """Refuse to read a file that the running command is to replace."""
    if _outputs and identity(path) in _outputs:
        raise InputError(f"{path} is an input of this run, so it cannot be an output too. Choose another name.")
