"""What goes round a heatmap: the trees of its clusters, and bars that show columns of the sample sheet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation, blended_transform_factory
from scipy.cluster import hierarchy

from foldwise._base.arrays import Floats, Positions
from foldwise._qc.groups import MISSING, Groups
from foldwise.plot._canvas import GREY, INK, MAX_IN_KEY, SMALL, colours, plain

# In inches, so that the margins keep their size whatever that of the figure.
_BAR, _TREE, _GAP, _SCALE = 0.14, 0.45, 0.04, 0.12
_ROWS_OF_KEY = 22


def cluster(distances: Floats) -> tuple[Positions, Floats]:
    """The leaves' order and the tree, by complete linkage as in pheatmap, from the distance of each pair."""
    if not len(distances):
        return np.zeros(1, dtype=np.intp), np.zeros((0, 4))
    tree = hierarchy.linkage(distances, "complete")
    return hierarchy.leaves_list(tree).astype(np.intp), tree


class Margins:
    """Stacks strips above a heatmap and to its right, each outside the last."""

    def __init__(self, ax: Axes) -> None:
        self.ax, self.above, self.right = ax, 0.0, 0.0
        self.entries: list[Patch] = []
        inches = ax.figure.dpi_scale_trans + ScaledTranslation(1, 1, ax.transAxes)  # type: ignore[arg-type]
        self._up = blended_transform_factory(ax.transAxes, inches)
        self._across = blended_transform_factory(inches, ax.transAxes)

    def bars(self, columns: Sequence[Groups], order: Positions) -> None:
        """A coloured strip for each column. No two groups share a colour, while the colours last."""
        grouped = [groups for groups in columns if not groups.is_measurement]
        palette = iter(colours(sum(len(groups.names) for groups in grouped)))
        strips = [self._tints(groups, palette)[groups.codes[order]] for groups in columns]
        for groups, tints in reversed(list(zip(columns, strips, strict=True))):
            strip = self._strip_above(_BAR)
            strip.imshow(tints[None], aspect="auto", interpolation="nearest")
            strip.set_yticks([0], [plain(groups.title, 20)], fontsize=SMALL, fontweight="bold")

    def tree(self, order: Positions, tree: Floats, *, of_rows: bool = False) -> None:
        places, heights = [*np.argsort(order).astype(float)], [0.0] * len(order)
        forks = []
        for a, b, height in zip(tree[:, 0].astype(int), tree[:, 1].astype(int), tree[:, 2], strict=True):
            forks.append([(places[a], heights[a]), (places[a], height), (places[b], height), (places[b], heights[b])])
            places.append((places[a] + places[b]) / 2)
            heights.append(height)
        # Noise keeps every pair far from zero, so the leaves are cut short to leave the room to the forks.
        lowest, highest = tree[:, 2].min(initial=max(heights)), max(heights) or 1
        leaves, rise = (-0.5, len(order) - 0.5), (max(lowest - 0.25 * (highest - 0.9 * lowest), 0), 1.01 * highest)
        if of_rows:
            strip = self._strip_right(_TREE, 0, 1)
            strip.set(xlim=rise, ylim=leaves[::-1])
        else:
            strip = self._strip_above(_TREE)
            strip.set(xlim=leaves, ylim=rise)
        lines = np.reshape(forks, (-1, 4, 2))[..., :: -1 if of_rows else 1]
        strip.add_collection(LineCollection(list(lines), colors=INK, linewidths=0.7 if len(order) < 100 else 0.4))
        strip.set_axis_off()

    def finish(self, image: AxesImage, unit: str, extend: str = "neither") -> None:
        """The colour scale and, beyond it, the key to the bars."""
        self.right += _SCALE
        bar = self.ax.figure.colorbar(image, cax=self._strip_right(_SCALE, 0.2, 0.6), extend=extend)
        bar.set_label(unit, fontsize=SMALL + 1)
        bar.ax.tick_params(labelsize=SMALL)
        self.ax.tick_params(length=0)
        self.ax.spines[:].set_visible(False)
        if not self.entries:
            return
        corner = self.ax.figure.dpi_scale_trans + ScaledTranslation(1, 1, self.ax.transAxes)  # type: ignore[arg-type]
        look: dict[str, Any] = {"handlelength": 1, "handletextpad": 0.4, "labelspacing": 0.3, "columnspacing": 0.6}
        legend = self.ax.legend(
            handles=self.entries,
            labels=[str(entry.get_gid()) for entry in self.entries],
            loc="upper left",
            bbox_to_anchor=(self.right + 0.6, self.above),
            bbox_transform=corner,
            frameon=False,
            fontsize=SMALL,
            ncols=-(-len(self.entries) // _ROWS_OF_KEY),
            **look,
        )
        for text, entry in zip(legend.get_texts(), self.entries, strict=True):
            text.set_fontweight("normal" if entry.get_visible() else "bold")

    def _tints(self, groups: Groups, palette: Any) -> Floats:
        """The colour of each group, which also goes in the key if there is room."""
        shown = list(range(len(groups.names)))
        if groups.is_measurement and groups.numbers is not None:
            last = int(np.count_nonzero(~np.isnan(groups.numbers))) - 1
            tints = colormaps["viridis"](Normalize(groups.numbers[0], groups.numbers[last])(groups.numbers))
            shown = [0, last // 2, *shown[last:]]
        else:
            tints = to_rgba_array([next(palette) for _ in shown])
        tints[np.array(groups.names) == MISSING] = to_rgba_array(GREY)
        if len(self.entries) + len(shown) <= MAX_IN_KEY:
            self.entries.append(Patch(visible=False, gid=plain(groups.title, 18)))
            self.entries += [Patch(color=tints[code], gid=plain(groups.names[code], 18)) for code in shown]
        return np.asarray(tints)

    def _strip_above(self, height: float) -> Axes:
        strip = self.ax.inset_axes((0, self.above + _GAP, 1, height), transform=self._up, xticks=[])
        strip.tick_params(length=0)
        strip.spines[:].set_visible(False)
        self.above += _GAP + height
        return strip

    def _strip_right(self, width: float, bottom: float, height: float) -> Axes:
        strip = self.ax.inset_axes((self.right + _GAP, bottom, width, height), transform=self._across)
        self.right += _GAP + width
        return strip
