from typing import type_check_only

import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import AnyMatrix, Floats

@type_check_only
class Deals:
    mean: Floats
    variance: Floats
    other_mean: Floats
    other_variance: Floats
    genes: Floats

def pooled_noise(values: AnyMatrix, first: int, seed: int) -> Deals: ...
def dominated(points: tuple[NDArray[np.uint32], Floats], noise: tuple[NDArray[np.uint32], Floats]) -> Floats: ...
