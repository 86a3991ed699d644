"""The parts of a report, and writing them as one file."""

import base64
import hashlib
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from os import PathLike
from typing import Any

import pandas as pd
from matplotlib import style
from matplotlib.figure import Figure

from foldwise._core import __version__
from foldwise._io.writing import whole_file
from foldwise._report.html import templates
from foldwise._report.references import Prose
from foldwise._report.table import Listing
from foldwise.plot._canvas import SIZE, NothingToPlotError

# Mail servers commonly refuse more.
MAX_BYTES = 9_500_000
_DOTS_PER_INCH = 150
# The browser sets the text, so it stays sharp, and has letters that matplotlib's font lacks.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "foldwise"}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: str
    """In base 64."""


Drawing = tuple[str, str, Callable[..., Any]]
"""A title, a caption, and a function that draws on ``ax=``."""


def pictures(drawings: Iterable[Drawing]) -> list[Picture]:
    """Those of the figures that the analysis has. They do not go through pyplot, so no window opens."""
    drawn = []
    with style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        for title, caption, draw in drawings:
            figure, file = Figure(figsize=SIZE, layout="constrained"), io.BytesIO()
            try:
                draw(ax=figure.add_subplot())
            except NothingToPlotError:
                continue
            figure.savefig(file, format="svg", dpi=_DOTS_PER_INCH, metadata={"Date": None})
            drawn.append(Picture(title, caption, base64.b64encode(file.getvalue()).decode()))
    return drawn


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    pictures: list[Picture]
    text: str = ""
    table: pd.DataFrame | None = None
    folded: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Tables that open on a click, by title."""


@dataclass(frozen=True, eq=False)
class Page:
    title: str
    finding: str
    cautions: Sequence[str]
    facts: Sequence[tuple[str, str]]
    sections: Sequence[Section]
    listing: Listing
    methods: Prose

    def write(self, path: str | PathLike[str]) -> None:
        """The table gets the room that the rest leaves, best rows first."""
        rows = self.listing.rows(MAX_BYTES - len(self._render([])))
        with whole_file(path) as file:
            file.write(self._render(rows))

    def _render(self, rows: list[Any]) -> bytes:
        script = templates().get_template("table.js").render()
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        html = (
            templates()
            .get_template("page.html")
            .render(page=self, rows=rows, script=script, digest=digest, version=__version__, today=date.today())
        )
        return html.encode(errors="replace")
