import numpy as np
from foldwise._matrix import AnyMatrix, Floats
from foldwise.libraries import Transform
from numpy.typing import NDArray

def summarise(
    values: AnyMatrix, transform: Transform, orders: NDArray[np.uintp], first: int, paired: bool, fudge: float | None
) -> Floats: ...
