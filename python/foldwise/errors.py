"""How foldwise refuses bad input, and how it tells of a choice that it made."""

import math
import sys
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from numbers import Integral, Real

_muted = ContextVar("muted", default=False)
_told = ContextVar[set[str] | None]("told", default=None)


class InputError(ValueError):
    """The counts, sample sheet, design or options cannot be analysed as given. The message says why.

    Examples
    --------
    >>> import foldwise as fw
    >>> try:
    ...     fw.fit("examples/counts.csv", "examples/samples.csv")
    ... except fw.InputError as error:
    ...     print(error)
    Give a design: a formula such as design='~ batch + group', or a matrix.
    """


class Notice(UserWarning):
    """foldwise made a choice that the user should know of. The result is valid.

    Examples
    --------
    >>> import foldwise as fw
    >>> import warnings
    >>> warnings.simplefilter("ignore", fw.Notice)
    """


def notify(message: str) -> None:
    """Issue a `Notice`, pointing at the line that called foldwise."""
    told = _told.get()
    if _muted.get() or message in (told or ()):
        return
    if told is not None:
        told.add(message)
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


@contextmanager
def once() -> Iterator[None]:
    """Give each of this thread's notices only once, for work that makes several analyses of one study."""
    before = _told.set(set())
    try:
        yield
    finally:
        _told.reset(before)


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names for a message: ``'a', 'b' and 3 more``."""
    quoted = (repr(str(name)) for name in names)
    shown = ", ".join(islice(quoted, most))
    rest = sum(1 for _ in quoted)
    return f"{shown} and {rest:,} more" if rest else shown or "none"


def repeats(names: Iterable[object]) -> str:
    """A `listing` of the names that occur more than once, which is empty if none does."""
    repeated = [name for name, times in Counter(names).items() if times > 1]
    return listing(repeated) if repeated else ""


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    """Refuse an option's value unless it is one of the choices."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise InputError(f"{option} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def require_count(option: str, value: object, least: int = 1, most: int | None = None) -> None:
    """Refuse an option's value unless it is a whole number within the limits."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= (most or math.inf):
        limits = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{option} must be a whole number {limits}, not {value!r}.")


def require_rate(option: str, value: object, *, or_one: bool = False) -> None:
    """Refuse an option's value unless it lies between 0 and 1."""
    if not (isinstance(value, Real) and (0 < float(value) < 1 or (or_one and value == 1))):
        limits = "be above 0 and at most 1" if or_one else "lie between 0 and 1"
        raise InputError(f"{option} must {limits}, as in 0.05, not {value!r}.")
