"""A progress bar for long work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import Any

from foldwise._core.runtime import set_watcher

# Work that ends sooner than this shows no bar.
_DELAY_SECONDS = 1


@contextmanager
def bar(total: int, unit: str, progress: bool | None) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the bar. By default there is one only in a terminal or a notebook."""
    if not _wanted(progress):
        yield lambda _: None
        return
    with _tqdm(total=total, unit=unit, delay=0 if progress else _DELAY_SECONDS) as shown:
        yield shown.update


@contextmanager
def passes(label: str, progress: bool | None) -> Iterator[None]:
    """Show how far the core has come in each of its long passes over the genes."""
    if not _wanted(progress):
        yield
        return
    due, shown = monotonic() + (0 if progress else _DELAY_SECONDS), None

    def watch(done: float) -> None:
        nonlocal shown
        if shown is None and monotonic() >= due:
            shown = stack.enter_context(
                _tqdm(total=1, desc=label, bar_format="{desc}, this pass: {percentage:3.0f}%|{bar}| {elapsed}")
            )
        if shown is not None:
            shown.n = done
            shown.refresh()

    with ExitStack() as stack:
        stack.callback(set_watcher, set_watcher(watch))
        yield


def _wanted(progress: bool | None) -> bool:
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return watched if progress is None else progress


def _tqdm(**options: Any) -> Any:
    from tqdm import tqdm

    return tqdm(leave=False, **options)
