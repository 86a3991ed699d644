"""The kinds of value that flags take."""

from pathlib import Path
from typing import Any

import click

INPUT_FILE = click.Path(exists=True, dir_okay=False)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)


class Several(click.ParamType):  # type: ignore[type-arg]  # Older versions of click cannot subscript it.
    """Values joined by commas."""

    name = "list"

    def __init__(self, each: "click.ParamType[Any]") -> None:
        self.each = each

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        return [self.each.convert(part.strip(), param, ctx) for part in value.split(",")]
