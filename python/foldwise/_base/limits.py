"""The largest input that foldwise takes. Past these it refuses at once, rather than run out of memory later."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

from foldwise.errors import InputError

MAX_NAMES = 20_000_000
MAX_VALUES = 2_000_000_000
MAX_PAIRED_GROUPS = 100
MAX_FILES = 200_000
MAX_TEXT_BYTES = 32_000_000_000
MAX_SHEET_CHARACTERS = 500_000_000
MAX_LINE_LENGTH = 16_000_000
# An analysis holds a table and a working copy of it, as float64.
_BYTES_A_VALUE = 16


def require_within(amount: int, limit: int, what: str, source: object) -> None:
    """Refuse an amount that is past its limit."""
    if amount > limit:
        raise InputError(f"{source} is too large: foldwise takes at most {limit:,} {what}.")


def require_shape(shape: tuple[int, ...], source: object, stored: int | None = None) -> None:
    """Refuse a matrix that is too large. A sparse one counts only its stored values."""
    require_within(max(shape), MAX_NAMES, "genes or samples", source)
    values = int(shape[0]) * int(shape[1]) if stored is None else stored
    require_within(values, MAX_VALUES, "values", f"{source} ({shape[0]:,} x {shape[1]:,})")


def require_room(shape: tuple[int, ...], source: object) -> None:
    """Refuse to fill in a sparse matrix that would then be past the limits or past this process's memory."""
    require_shape(shape, source)
    if (needed := _BYTES_A_VALUE * int(shape[0]) * int(shape[1])) > (memory := _memory()):
        raise InputError(
            f"{source} ({shape[0]:,} x {shape[1]:,}) is too large: its analysis would need {needed / 1e9:.3g} GB of "
            f"memory, and there are {memory / 1e9:.3g} GB. Sum cells into fewer samples (fw.pseudobulk, --pseudobulk), "
            "or give fewer genes or cells."
        )


def _memory() -> float:
    """The least of the machine's, the container's and the process's limit. Windows refuses memory by itself."""
    sizes = [math.inf]
    if sys.platform != "win32":
        import resource

        sizes += [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            sizes.append(int(Path("/sys/fs/cgroup", limit).read_bytes()))
    return min(size for size in sizes if size > 0)
