from typing import Any, type_check_only

import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._base.sparse import Compressed
from foldwise.dropin._markers import Plan

@type_check_only
class Values:
    min: float
    max: float
    whole: bool
    faulty_gene: int | None
    faulty_cell: int

def compare(
    matrix: AnyMatrix | Compressed, genes: NDArray[np.uintp], plan: Plan, outputs: tuple[NDArray[Any], ...]
) -> Values: ...
def tabulate(
    effects: tuple[AnyMatrix, AnyMatrix],
    pvalues: Floats | None,
    absolute: bool,
    method: str,
    outputs: tuple[NDArray[Any], ...],
) -> None: ...
