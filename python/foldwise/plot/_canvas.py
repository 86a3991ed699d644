"""The look that all figures share. Nothing here touches matplotlib's global settings."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, Literal, TypeVar

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.ticker import EngFormatter, FuncFormatter, NullFormatter
from numpy.typing import ArrayLike

from foldwise._base.arrays import Positions
from foldwise.errors import InputError

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, RED, GREEN, PINK, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
GREY, INK = "#ABABAB", "#222222"
_COLOURS = (BLUE, RED, GREEN, PINK, ORANGE, SKY, INK)
MARKERS = "osD^vPX*"

_POINT: dict[str, Any] = {"marker": "o", "markersize": 2.5, "markeredgewidth": 0, "alpha": 0.6, "color": GREY}

T = TypeVar("T")

SIZE = (6.0, 4.5)
SMALL = 8
_LETTERS_PER_INCH = 14
_MAX_VECTOR_POINTS = 1000
_MAX_INSIDE_KEY, _ROWS_OF_KEY, MAX_IN_KEY = 6, 20, 40
MAX_NAMED_SAMPLES = 40


class NothingToPlotError(InputError):
    """The analysis does not have what the figure shows."""


def require_kind(given: object, kind: type[T], maker: str | None = None) -> T:
    if not isinstance(given, kind):
        raise InputError(f"Expected the result of {maker or kind.__name__.lower()}, not {type(given).__name__}.")
    return given


def axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """The given axes or new ones, labelled."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=SIZE, layout="constrained")[1]
    ax.set(xlabel=_lines(xlabel, 70), ylabel=_lines(ylabel, 55))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(text: object, width: int = 28) -> str:
    """A user's text on one short line, which matplotlib will not read as mathematics."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(line) > width:
        line = f"{line[: width // 2]}…{line[-(width - 1) // 2 :]}"
    return line.replace("$", r"\$")


def _lines(text: str, width: int) -> str:
    return "\n".join(plain(line, width) for line in text.split("\n")[:3])


def style(number: int) -> dict[str, Any]:
    """The colour and the marker of a group, so that colour is never the only cue."""
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def colours(count: int) -> list[str]:
    """A colour for each of so many groups, where no marker helps to tell them apart. They repeat after 40."""
    many = [to_hex(colormaps[name](i)) for start in (0, 1) for name in ("tab20", "tab20b") for i in range(start, 20, 2)]
    palette = _COLOURS if count <= len(_COLOURS) else many
    return [palette[number % len(palette)] for number in range(count)]


def by_style(codes: Positions) -> Iterator[tuple[Positions, dict[str, Any]]]:
    """The members of each group, with its style. Groups so many that their styles repeat are drawn together."""
    styles = codes % (len(_COLOURS) * len(MARKERS))
    return ((np.flatnonzero(styles == number), style(number)) for number in range(styles.max() + 1))


def points(ax: Axes, x: ArrayLike, y: ArrayLike, label: str | None = None, **look: Any) -> None:
    """Draw points as the markers of one line, which is far quicker than ``scatter``; as pixels if they are many."""
    ax.plot(x, y, linestyle="", label=label, rasterized=np.size(x) > _MAX_VECTOR_POINTS, **(_POINT | look))


def guide(ax: Axes, *, x: float | None = None, y: float | None = None, label: str | None = None) -> None:
    """A dashed line to read the data against."""
    look: dict[str, Any] = {"color": INK, "linewidth": 0.8, "linestyle": "--", "label": label}
    if x is not None:
        ax.axvline(x, **look)
    if y is not None:
        ax.axhline(y, **look)


def log_scale(ax: Axes, which: Literal["x", "y"], *, with_zero: bool = False) -> None:
    """A logarithmic axis marked with plain numbers. `with_zero` makes it linear below one."""
    scale, axis = (ax.set_xscale, ax.xaxis) if which == "x" else (ax.set_yscale, ax.yaxis)
    if with_zero:
        scale("symlog", linthresh=1, linscale=0.4)
    else:
        scale("log")
    low, high = axis.get_data_interval()
    number = FuncFormatter(lambda value, _: EngFormatter(sep="").format_data(value) if value >= 1000 else f"{value:g}")
    axis.set_major_formatter(number)
    if low > 0 and high < 30 * low and not with_zero:
        axis.get_minor_locator().set_params(subs=(2, 3, 5) if high > 3 * low else "auto")  # type: ignore[call-arg]
        axis.set_minor_formatter(number)
    else:
        axis.set_minor_formatter(NullFormatter())
        axis.set_tick_params(which="minor", length=0)


def percent(share: float, _: object = None) -> str:
    return f"{100 * share:.3g}%"


def percent_axis(ax: Axes) -> None:
    """Mark shares from zero, and none above the whole in the room that the legend takes."""
    top = ax.get_ylim()[1]
    ax.set_ylim(-0.02 * top, top)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: percent(share) if share < 1.001 else ""))


def name_groups(ax: Any, places: ArrayLike, names: Iterable[object], slanted_from: str = "right") -> None:
    """Mark the horizontal axis with these names: slanted if they are crowded, and not at all if they are many."""
    labels = list(map(plain, names)) if np.size(places) <= MAX_IN_KEY else []
    crowded = len(labels) * max(map(len, labels), default=0) > 0.6 * _LETTERS_PER_INCH * _inches(ax)
    look = {"rotation": 40 if len(labels) <= _ROWS_OF_KEY else 60, "ha": slanted_from, "rotation_mode": "anchor"}
    ax.set_xticks(np.asarray(places)[: len(labels)], labels, **(look | {"fontsize": SMALL} if crowded else {}))


def name_samples(ax: Axes, samples: Collection[object]) -> None:
    """Mark the horizontal axis with the samples' names, if they fit."""
    if len(samples) <= MAX_NAMED_SAMPLES:
        ax.set_xticks(range(len(samples)), map(plain, samples), rotation=90, fontsize=min(SMALL, 260 / len(samples)))
    else:
        ax.set(xticks=[], xlabel=f"{len(samples):,} samples")


def key(
    ax: Axes,
    title: str | None = None,
    names: list[str] | None = None,
    handles: list[Any] | None = None,
    *,
    beside: bool = False,
) -> None:
    """A legend that covers no data: in room made at the top or, if it is long, at the side. Call it last."""
    if handles is None or names is None:
        handles, names = ax.get_legend_handles_labels()
    if not 0 < len(names) <= MAX_IN_KEY:
        return
    look: dict[str, Any] = {"frameon": False, "fontsize": SMALL + 1, "title_fontsize": SMALL + 1, "handletextpad": 0.4}
    look |= {"title": title and plain(title), "alignment": "left", "columnspacing": 1.2}
    if beside or len(names) > _MAX_INSIDE_KEY:
        if len(names) > _ROWS_OF_KEY - 4:
            look |= {"fontsize": SMALL - 1, "labelspacing": 0.35, "columnspacing": 0.4, "handlelength": 1.2}
        columns = -(-len(names) // _ROWS_OF_KEY)
        legend = ax.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, **look)
    else:
        letters = int(_LETTERS_PER_INCH * _inches(ax))
        widths = [len(name) + 6 for name in names]
        columns = len(names) if sum(widths) <= letters else max(1, letters // max(widths))
        legend = ax.legend(handles, names, loc="upper left", ncols=columns, borderaxespad=0.2, **look)
        legend.set_in_layout(False)
        scale = ax.yaxis.get_transform()
        low, high = scale.transform(np.array(ax.get_ylim()))
        taken = min(legend.get_window_extent().height / ax.bbox.height, 0.4)
        ax.set_ylim(*scale.inverted().transform(np.array([low, low + (high - low) / (1 - taken)])))
    for line in legend.get_lines():
        line.set(markersize=6, alpha=1, rasterized=False)


def _inches(ax: Axes) -> float:
    return ax.bbox.width / ax.figure.dpi
