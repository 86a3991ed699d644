from typing import type_check_only

from foldwise._base.arrays import Floats

@type_check_only
class Shrunken:
    mean: Floats
    sd: Floats
    lfsr: Floats
    widths: Floats
    weights: Floats

def shrink(estimates: Floats, errors: Floats, df: Floats) -> Shrunken: ...
