"""Labels for points that cover neither each other nor the points that they name."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation
from matplotlib.transforms import IdentityTransform

from foldwise._base.arrays import Floats, Mask
from foldwise.plot._canvas import INK, SMALL, plain

# Where a label may go, nearest first: so many typographic points from its point, in each of these directions.
_GAPS = np.array([5, 12, 20, 30, 42, 56, 72, 90, 115, 145])
_ANGLES = np.radians([0, 180, 90, 270, 30, 150, 330, 210, 60, 120, 300, 240])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_PADDING = 1.5
# More fit on no page, and placing them takes time in the square of their number.
_MAX_LABELS = 500


def label_points(ax: Axes, x: Floats, y: Floats, names: Sequence[object]) -> None:
    """Name the points. If there is no room for all, the first have priority."""
    texts = [
        ax.annotate(
            plain(name),
            point,
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=SMALL,
            color=INK,
            in_layout=False,
            zorder=5,
            bbox={"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 0.5},
        )
        for name, point in islice(zip(names, zip(x, y, strict=True), strict=True), _MAX_LABELS)
    ]
    if texts:
        ax.add_artist(_Placer(ax, texts))


class _Placer(Artist):
    """Moves the labels each time they are about to be drawn, since only then is the size of the axes settled."""

    zorder = 4

    def __init__(self, ax: Axes, texts: list[Annotation]) -> None:
        super().__init__()
        self.ax, self.texts = ax, texts
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        unit = self.ax.figure.dpi / 72
        anchors = self.ax.transData.transform([text.xy for text in self.texts])
        taken = np.hstack([anchors - 2 * unit, anchors + 2 * unit])
        if legend := self.ax.get_legend():
            taken = np.vstack([taken, legend.get_window_extent(renderer).extents])
        leaders = []
        for text, anchor in zip(self.texts, anchors, strict=True):
            text.set_visible(True)
            half = np.array(text.get_window_extent(renderer).size) / 2 + _PADDING * unit
            ends = anchor + (unit * _GAPS[:, None, None] * _DIRECTIONS).reshape(-1, 2)
            centres = ends + np.tile(np.clip(2 * _DIRECTIONS, -1, 1) * half, (len(_GAPS), 1))
            boxes = np.hstack([centres - half, centres + half])
            inside = (boxes[:, :2] >= self.ax.bbox.min).all(axis=1) & (boxes[:, 2:] <= self.ax.bbox.max).all(axis=1)
            free = np.flatnonzero(inside & ~_touch(boxes, taken))
            text.set_visible(len(free) > 0 and self.ax.bbox.contains(*anchor))
            if text.get_visible():
                text.xyann = tuple((centres[free[0]] - anchor) / unit)
                leaders.append([anchor, ends[free[0]]])
                # Later labels keep off this one's line too.
                along = np.linspace(anchor, ends[free[0]], 12)
                taken = np.vstack([taken, boxes[free[0]], np.hstack([along, along])])
        lines = LineCollection(leaders, colors=INK, linewidths=0.4, transform=IdentityTransform())
        lines.set_figure(self.ax.figure)
        lines.draw(renderer)


def _touch(boxes: Floats, others: Floats) -> Mask:
    """Whether each box, as left, bottom, right and top, overlaps any of the others."""
    meeting = (boxes[:, None, :2] < others[:, 2:]) & (boxes[:, None, 2:] > others[:, :2])
    return np.asarray((meeting[..., 0] & meeting[..., 1]).any(axis=1))
