"""The templates. They escape every value, so that users' text stays text."""

from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

MAX_LETTERS = 80


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("foldwise._report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    environment.filters["cell"] = cell
    environment.filters["anchor"] = lambda title: title.lower().replace(" ", "-")
    return environment


def cell(value: Any) -> str:
    """A value as a table shows it. charts.js shows numbers in the same way."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        text = str(value)
        return text if len(text) <= MAX_LETTERS else f"{text[: MAX_LETTERS - 1]}…"
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.2e}" if 0 < abs(value) < 0.001 else f"{value:.3g}"
