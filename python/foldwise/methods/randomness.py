"""Shuffles for the methods that draw their own null distribution."""

from numbers import Integral

import numpy as np

from foldwise._matrix import Positions
from foldwise.errors import InputError


def require_seed(seed: object) -> None:
    require_whole("seed", seed, 0, 2**64 - 1)


def require_whole(option: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{option} must be a whole number from {least:,} to {most:,}, not {value!r}.")


def shuffled_orders(pools: list[Positions], samples: int, count: int, stream: np.random.PCG64) -> Positions:
    """Shuffles x samples. Each pool is units x samples, and its units trade places among themselves."""
    orders = np.tile(np.arange(samples), (count, 1))
    for pool in pools:
        # The raw stream, unlike NumPy's shuffles, is the same in every version.
        orders[:, pool] = pool[np.argsort(stream.random_raw((count, len(pool))))]
    return orders
