"""What a notebook shows of a result."""

from collections.abc import Sequence

import pandas as pd

from foldwise._report.html import templates

_ROWS = 10


def display(facts: Sequence[tuple[str, str]], table: pd.DataFrame, caption: str, rows: int = _ROWS) -> str:
    """The summary, and the top of a table that the caption describes."""
    if len(table) > rows:
        caption += f": the first {rows} of {len(table):,}"
    return templates().get_template("notebook.html").render(facts=facts, table=table.head(rows), caption=caption)
