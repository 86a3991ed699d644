from typing import type_check_only

import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._kernels.sets import Membership

@type_check_only
class Lists:
    starts: NDArray[np.uintp]
    genes: NDArray[np.uint32]

@type_check_only
class Rotated:
    scores: Floats
    beyond: NDArray[np.uint32]
    beyond_mixed: NDArray[np.uint32]

@type_check_only
class Walks:
    top: Floats
    bottom: Floats
    before_top: NDArray[np.uint32]
    after_bottom: NDArray[np.uint32]

@type_check_only
class Enrichment:
    score: Floats
    normalized: Floats
    pvalue: Floats

def translated(sets: Membership, images: Membership) -> Lists: ...
def sums(sets: Membership, values: Floats) -> Floats: ...
def weighted_effects(values: AnyMatrix, weights: AnyMatrix, design: Floats, whitening: Floats | None) -> Floats: ...
def rotate(sets: Membership, effects: Floats, prior: Floats, prior_df: Floats, directions: Floats) -> Rotated: ...
def walks(sets: Membership, weights: Floats) -> Walks: ...
def preranked(sets: Membership, weights: Floats, draws: int, seed: int) -> Enrichment: ...
def hypergeometric(hits: NDArray[np.uintp], sizes: NDArray[np.uintp], listed: int, universe: int) -> Floats: ...
def group(sets: Membership, order: NDArray[np.uintp]) -> NDArray[np.uintp]: ...
