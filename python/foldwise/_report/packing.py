"""Columns of numbers and of text, packed small for a page. unpack.js reads them."""

import base64
import json
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# The leading bytes of a float that keep so many significant digits. Its whole range stays, which p-values need.
_BYTES = {4: 3, 6: 4, None: 8}


class Store:
    """Holds each distinct column once, so contrasts share their genes' names and means."""

    def __init__(self) -> None:
        self.blobs: list[str] = []
        self._places: dict[bytes, int] = {}

    @property
    def size(self) -> int:
        return sum(map(len, self.blobs))

    def numbers(self, values: ArrayLike, digits: int | None) -> dict[str, Any]:
        """All the first bytes, then all the second, and so on: like bytes compress well. None keeps every digit."""
        width = _BYTES[digits]
        half = np.uint64((1 << 8 * (8 - width)) // 2)
        rounded = (np.ravel(np.asarray(values, dtype=float)).view(np.uint64) + half).astype(">u8")
        planes = rounded.view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes()
        return {"blob": self._add(planes, zlib.Z_RLE), "bytes": width, "digits": digits}

    def texts(self, values: pd.Index | pd.Series) -> dict[str, Any]:
        codes, distinct = pd.factorize(values)
        texts = np.array([*map(str, distinct.tolist()), ""], dtype=object)[codes].tolist()
        return {"blob": self._add(json.dumps(texts, separators=(",", ":")).encode(), zlib.Z_DEFAULT_STRATEGY)}

    def _add(self, raw: bytes, strategy: int) -> int:
        if raw not in self._places:
            self._places[raw] = len(self.blobs)
            self.blobs.append(deflated(raw, strategy))
        return self._places[raw]


def deflated(raw: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    """Compressed, and in base 64."""
    compressor = zlib.compressobj(level=3, strategy=strategy)
    return base64.b64encode(compressor.compress(raw) + compressor.flush()).decode()
