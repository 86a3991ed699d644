"""The parts of a report, and writing them as one file."""

import base64
import hashlib
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from importlib.resources import files
from os import PathLike
from typing import Any

import pandas as pd
from matplotlib import style
from matplotlib.figure import Figure
from plotly.offline import get_plotlyjs

from foldwise._core import __version__
from foldwise._io.writing import FORMULA_LIKE, whole_file
from foldwise._report.explorer import Explorer, packed_counts
from foldwise._report.html import templates
from foldwise._report.packing import Store, deflated
from foldwise._report.references import Prose
from foldwise._report.table import Listing
from foldwise.plot._canvas import BLUE, GREY, INK, MAX_IN_KEY, ORANGE, RED, SIZE, NothingToPlotError, colours

# Mail servers commonly refuse over 10 MB.
MAX_BYTES = 9_300_000
_BYTES_OF_A_CELL = 40
_DOTS_PER_INCH = 130
# The browser sets the text, so it stays sharp, and has letters that matplotlib's font lacks.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "foldwise"}
_SCRIPTS = ("unpack", "charts", "samples", "clouds", "counts", "table", "page")
_LOOK = {"up": RED, "down": BLUE, "grey": GREY, "ink": INK, "mark": ORANGE}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: str
    """In base 64."""


Drawing = tuple[str, str, Callable[..., Any]]
"""A title, a caption, and a function that draws on ``ax=``."""


def pictures(drawings: Iterable[Drawing], scale: float = 1.15) -> list[Picture]:
    """Those of the figures that the analysis has. They do not go through pyplot, so no window opens."""
    drawn = []
    with style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        for title, caption, draw in drawings:
            figure, file = Figure(figsize=(scale * SIZE[0], scale * SIZE[1]), layout="constrained"), io.BytesIO()
            try:
                draw(ax=figure.add_subplot())
            except NothingToPlotError:
                continue
            figure.savefig(file, format="svg", dpi=_DOTS_PER_INCH, metadata={"Date": None})
            drawn.append(Picture(title, caption, base64.b64encode(file.getvalue()).decode()))
    return drawn


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure of the samples that the browser draws, by the function of samples.js that `kind` names."""

    title: str
    caption: str
    kind: str
    data: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    pictures: list[Picture]
    text: str = ""
    table: pd.DataFrame | None = None
    folded: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Tables that open on a click, by title."""
    charts: Sequence[Chart] = ()

    @property
    def size(self) -> int:
        """About how many bytes of the page it takes."""
        cells = sum(table.size for table in [self.table, *self.folded.values()] if table is not None)
        figures = sum(len(picture.svg) for picture in self.pictures) + sum(len(str(one.data)) for one in self.charts)
        return figures + _BYTES_OF_A_CELL * cells


@dataclass(frozen=True, eq=False)
class View:
    """What the page shows of one contrast. A section that several views hold is written once."""

    name: str
    finding: str
    cautions: Sequence[str]
    facts: Sequence[tuple[str, str]]
    sections: Sequence[Section]
    listing: Listing
    methods: Prose
    explorer: Explorer | None = None


@dataclass(frozen=True, eq=False)
class Page:
    title: str
    views: Sequence[View]
    overview: pd.DataFrame | None = None
    """A row for each view."""
    cautions: Sequence[str] = ()
    stills: Sequence[Picture] = ()
    """For previews that run no scripts, in place of the browser's figures."""

    def write(self, path: str | PathLike[str]) -> None:
        folder = files("foldwise._report") / "templates"
        script = '"use strict";\n' + "".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
        library = get_plotlyjs().encode()
        packed = deflated(library)
        page = templates().get_template("page.html")
        html = page.render(
            page=self,
            sections=self._sections(),
            data=self._data(MAX_BYTES - len(packed)),
            library=packed,
            script=script,
            digests=[base64.b64encode(hashlib.sha256(code).digest()).decode() for code in (script.encode(), library)],
            version=__version__,
            today=date.today(),
        )
        with whole_file(path) as file:
            file.write(html.encode(errors="replace"))

    def _sections(self) -> dict[str, dict[Section, list[int]]]:
        """By title, each section and the views that it belongs to."""
        found: dict[str, dict[Section, list[int]]] = {}
        for number, view in enumerate(self.views):
            for section in view.sections:
                found.setdefault(section.title, {}).setdefault(section, []).append(number)
        return found

    def _data(self, room: int) -> dict[str, Any]:
        """The counts get the room that one view leaves, so each further contrast adds only its table and pictures."""
        store, fits = Store(), dict[object, list[Any]]()
        views: list[dict[str, Any]] = []
        for view in self.views:
            views.append({"name": view.name, "table": view.listing.packed(store)})
            if len(views) == 1:
                room -= (
                    store.size + sum(len(still.svg) for still in self.stills) + sum(one.size for one in view.sections)
                )
            if view.explorer:
                fit = view.explorer.result.prepared
                fits.setdefault(fit, []).append(view.explorer.result)
                views[-1]["explorer"] = view.explorer.described() | {"fit": list(fits).index(fit)}
        counts = [packed_counts(results, store, room / len(fits)) for results in fits.values()]
        look = _LOOK | {"few": colours(7), "many": colours(MAX_IN_KEY)}
        return {"views": views, "counts": counts, "blobs": store.blobs, "look": look, "formula": FORMULA_LIKE.pattern}
