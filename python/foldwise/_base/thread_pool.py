"""The number of threads that the core uses."""

from collections.abc import Iterator
from contextlib import contextmanager

from foldwise._core.runtime import set_threads
from foldwise.errors import require_count

MAX_THREADS = 1024


@contextmanager
def using(threads: int | None) -> Iterator[None]:
    """Run this Python thread's calls on so many threads. None keeps the setting.

    It starts as RAYON_NUM_THREADS, or else OMP_NUM_THREADS, or else all the cores that the process may use.
    """
    if threads is None:
        yield
        return
    require_count("threads", threads, 1, MAX_THREADS)
    before = set_threads(threads)
    try:
        yield
    finally:
        set_threads(before)


def current() -> int:
    """The number of threads that this Python thread's calls run on."""
    threads = set_threads(1)
    set_threads(threads)
    return threads
