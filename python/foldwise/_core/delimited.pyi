from collections.abc import Callable, Iterable
from typing import Any, Generic, Literal, TypeVar, type_check_only

import numpy as np
from numpy.typing import NDArray

_Row = TypeVar("_Row")

@type_check_only
class Split(Generic[_Row]):
    rows: list[_Row]
    open_quote: int | None

@type_check_only
class Fault:
    kind: Literal["number", "width", "quote"]
    line: int
    column: int
    cell: str
    cells: int

@type_check_only
class Body:
    count: int
    numbers: NDArray[Any]
    texts: list[str]
    fault: Fault | None

def missing_marks() -> list[str]: ...
def split_rows(
    text: str, separator: str, make_row: Callable[[list[str], int, int, int | None], _Row]
) -> Split[_Row]: ...
def read_rows(pieces: Iterable[str], separator: str, decimal: str, roles: str) -> Body: ...
def format_rows(columns: list[NDArray[Any] | list[str]], separator: str) -> list[NDArray[np.uint8]]: ...
