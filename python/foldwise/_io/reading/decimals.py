"""Whether a point or a comma in a number marks its decimals or its thousands."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.errors import InputError

HINT = 'Give decimal="." or decimal="," (--decimal "." or --decimal ",") to say which mark is the decimal point.'
MARKED_NUMBER = re.compile(r"-?\d[\d.,]*[.,]\d+(?:[eE][-+]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def decimal_mark(path: Path, cells: Sequence[tuple[int, str]], separator: str) -> str:
    """The mark that these numbers, each with its line, show. Semicolons part cells where commas mark decimals."""
    marked = [(line, cell) for line, cell in cells if not cell.isdigit() and MARKED_NUMBER.fullmatch(cell)]
    for _, cell in marked:
        if not MAYBE_THOUSANDS.fullmatch(cell):
            last = max(".,", key=cell.rfind)
            return last if cell.count(last) == 1 else ".,".replace(last, "")
    for line, cell in marked:
        if "," in cell or separator == ";":
            raise InputError(f"{path}, line {line}: {cell!r} may be a fraction or thousands. {HINT}")
    return "," if separator == ";" else "."


def refuse_points_between_thousands(path: Path, numbers: NDArray[Any]) -> None:
    """Refuse what looks like whole counts up to 999, with values such as 1.290 in place of larger ones."""
    if numbers.dtype.kind != "f" or (numbers[:100_000] >= 1000).any() or np.fmax.reduce(numbers) >= 1000:
        return
    values = numbers[:1_000_000][numbers[:1_000_000] > 0]
    broken = values[values != np.floor(values)]
    three_places = (broken == broken.round(3)).all() and (broken != broken.round(2)).any()
    if three_places and broken.min() > 1 and len(broken) < 0.9 * len(values):
        raise InputError(f"{path}: values such as {broken[0]:.3f} may be fractions or thousands. {HINT}")
