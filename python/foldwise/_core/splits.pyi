from typing import type_check_only

import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._kernels.sums import Transform

@type_check_only
class Moments:
    mean: Floats
    variance: Floats
    other_mean: Floats
    other_variance: Floats

def group_moments(
    values: AnyMatrix, transform: Transform, orders: NDArray[np.uintp], first: int, paired: bool
) -> Moments: ...
def sam_scores(
    values: AnyMatrix, transform: Transform, orders: NDArray[np.uintp], first: int, paired: bool, fudge: float
) -> Floats: ...
