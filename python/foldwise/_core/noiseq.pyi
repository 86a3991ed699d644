import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import AnyMatrix, Floats

def pooled_noise(values: AnyMatrix, first: int, seed: int) -> Floats: ...
def dominated(points: tuple[NDArray[np.uint32], Floats], noise: tuple[NDArray[np.uint32], Floats]) -> Floats: ...
