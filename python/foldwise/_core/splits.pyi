import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._kernels.sums import Transform

def summarise(
    values: AnyMatrix, transform: Transform, orders: NDArray[np.uintp], first: int, paired: bool, fudge: float | None
) -> Floats: ...
