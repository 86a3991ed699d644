"""Paths as users give them."""

import os
from pathlib import Path

from foldwise.errors import InputError


def as_path(given: object, of: str = "a file") -> Path:
    """The path, with ``~`` filled in. A name such as ``~draft.csv``, which pathlib would refuse, stays as it is."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Give the path of {of}, not {type(given).__name__}.")
    return Path(os.path.expanduser(given))
