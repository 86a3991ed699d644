"""The kinds of value that flags take."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click


class _InputFile(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # Windows' shells leave a tilde as it is.
        return super().convert(os.path.expanduser(value), param, ctx)


INPUT_FILE = _InputFile(exists=True, dir_okay=False, allow_dash=True)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)


def number_or_name(number: Callable[[str], float]) -> Callable[[str], float | str]:
    def convert(text: str) -> float | str:
        try:
            return number(text)
        except ValueError:
            return text

    return convert


class Several(click.ParamType):  # type: ignore[type-arg]  # Older versions of click cannot subscript it.
    """Values joined by commas."""

    name = "list"

    def __init__(self, each: "click.ParamType[Any]") -> None:
        self.each = each

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        return [self.each.convert(part.strip(), param, ctx) for part in value.split(",")]
