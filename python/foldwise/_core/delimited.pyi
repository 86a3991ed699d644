from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

def read_rows(
    pieces: Iterable[str], separator: str, decimal: str, roles: str
) -> tuple[int, NDArray[Any], list[str], tuple[str, int, int, str] | None]: ...
def format_rows(columns: list[NDArray[Any] | list[str]], separator: str) -> list[bytes]: ...
