"""The largest input that foldwise takes. Past these it refuses at once, rather than run out of memory later."""

from foldwise.errors import InputError

MAX_NAMES = 20_000_000
MAX_VALUES = 2_000_000_000
MAX_PAIRED_GROUPS = 100
MAX_FILES = 200_000
MAX_TEXT_BYTES = 32_000_000_000
MAX_SHEET_CHARACTERS = 500_000_000
LONGEST_LINE = 16_000_000


def require_within(amount: int, limit: int, what: str, source: object) -> None:
    """Refuse an amount that is past its limit."""
    if amount > limit:
        raise InputError(f"{source} is too large: foldwise takes at most {limit:,} {what}.")


def require_shape(shape: tuple[int, ...], source: object, stored: int | None = None) -> None:
    """Refuse a matrix that is too large. A sparse one counts only its stored values."""
    require_within(max(shape), MAX_NAMES, "genes or samples", source)
    values = int(shape[0]) * int(shape[1]) if stored is None else stored
    require_within(values, MAX_VALUES, "values", f"{source} ({shape[0]:,} x {shape[1]:,})")
