"""Points spread over an even grid, so that a kernel smoother is one convolution."""

import numpy as np

from foldwise._base.arrays import Floats


def binned(x: Floats, grid: Floats, *amounts: Floats | float) -> list[Floats]:
    """Share each amount of each point between the two nearest points of the grid, which must cover them."""
    position = (x - grid[0]) * ((len(grid) - 1) / (grid[-1] - grid[0]))
    below = np.minimum(position.astype(np.intp), len(grid) - 2)
    above, beyond = below + 1, position - below
    return [
        np.add(np.bincount(below, amount * (1 - beyond), len(grid)), np.bincount(above, amount * beyond, len(grid)))
        for amount in amounts
    ]
