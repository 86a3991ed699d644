"""How foldwise refuses bad input, and how it tells of a choice that it made."""

import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

_muted = ContextVar("muted", default=False)


class InputError(ValueError):
    """The counts, sample sheet, design or options cannot be analysed as given. The message says why."""


class Notice(UserWarning):
    """foldwise made a choice that the user should know of. The result is valid."""


def notify(message: str) -> None:
    """Issue a `Notice`, pointing at the line that called foldwise."""
    if _muted.get():
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "foldwise":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, Notice, stacklevel=level)


@contextmanager
def muted() -> Iterator[None]:
    """Drop this thread's notices, for work that repeats an analysis many times."""
    before = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(before)


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names for a message: ``'a', 'b' and 3 more``."""
    quoted = (repr(str(name)) for name in names)
    shown = ", ".join(islice(quoted, most))
    rest = sum(1 for _ in quoted)
    return f"{shown} and {rest:,} more" if rest else shown or "none"


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    """Refuse an option's value unless it is one of the choices."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise InputError(f"{option} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
