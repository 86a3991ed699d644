"""Shuffles for the methods that draw their own null distribution."""

import numpy as np

from foldwise._base.arrays import Positions
from foldwise.errors import require_count


def require_seed(seed: object) -> None:
    require_count("seed", seed, 0, 2**64 - 1)


def shuffled_orders(pools: list[Positions], samples: int, count: int, stream: np.random.PCG64) -> Positions:
    """Shuffles x samples. Each pool is units x samples, and its units trade places among themselves."""
    orders = np.tile(np.arange(samples), (count, 1))
    for pool in pools:
        # The raw stream, unlike NumPy's shuffles, is the same in every version.
        orders[:, pool] = pool[np.argsort(stream.random_raw((count, len(pool))))]
    return orders
