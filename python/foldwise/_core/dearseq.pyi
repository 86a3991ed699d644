from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._kernels.sums import Transform
from foldwise._methods.dearseq.precision import Precision

def log_residuals(values: AnyMatrix, transform: Transform, design: Floats) -> Floats: ...
def scores(
    values: AnyMatrix,
    transform: Transform,
    precision: Precision,
    null: Floats,
    units: list[list[int]],
    tested: Floats | None,
) -> Floats: ...
def exceedances(sums: AnyMatrix, threshold: AnyMatrix, shuffled: Floats) -> Floats: ...
