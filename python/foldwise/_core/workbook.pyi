from typing import Any

from numpy.typing import NDArray

def format_workbook(headings: list[str], columns: list[NDArray[Any] | list[str]]) -> bytes: ...
