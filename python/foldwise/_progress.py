"""A progress bar for long work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Work that ends sooner than this shows no bar.
_DELAY_SECONDS = 1


@contextmanager
def bar(total: int, unit: str, progress: bool | None) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the bar. By default there is one only in a terminal or a notebook."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if progress is None else progress):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=unit, leave=False, delay=0 if progress else _DELAY_SECONDS) as shown:
        yield shown.update
