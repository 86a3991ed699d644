from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._base.sparse import Compressed
from foldwise.dropin._markers import Plan

def compare(
    matrix: AnyMatrix | Compressed, genes: NDArray[np.uintp], plan: Plan, outputs: tuple[NDArray[Any], ...]
) -> tuple[bool, tuple[int, int] | None]: ...
def tabulate(
    effects: tuple[AnyMatrix, AnyMatrix],
    pvalues: Floats | None,
    absolute: bool,
    method: str,
    outputs: tuple[NDArray[Any], ...],
) -> None: ...
