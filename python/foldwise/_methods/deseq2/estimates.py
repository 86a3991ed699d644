"""What DESeq2 estimates for each gene."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._kernels.negbin import GlmFit
from foldwise._methods.deseq2.dispersion import MIN_MEAN, PEAKED_DF, GeneWise, Shrinkage, plain_scoring


@dataclass(frozen=True, eq=False)
class Estimates:
    mean: Floats
    genewise_dispersion: Floats
    trend_dispersion: Floats
    dispersion: Floats
    dispersion_outlier: Mask
    glm: GlmFit

    @classmethod
    def of(cls, genewise: GeneWise, shrinkage: Shrinkage) -> Self:
        trend, dispersion, outlier = shrinkage.apply(genewise)
        glm = _fit(genewise, dispersion)
        return cls(genewise.mean, genewise.dispersion, trend, dispersion, outlier, glm)

    @property
    def columns(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if name != "glm"}

    def patch(self, genes: Positions, new: Self) -> None:
        """Take these genes' estimates from `new`."""
        self.glm.table[genes] = new.glm.table
        for name, values in self.columns.items():
            values[genes] = new.columns[name]


def _fit(genewise: GeneWise, dispersion: Floats) -> GlmFit:
    data, solver = genewise.data, plain_scoring(genewise.data.design)
    if not genewise.one_way or len(data.design) - data.design.shape[1] < PEAKED_DF:
        return data.fit(dispersion, solver)
    # In large plain groups whose means stay above the floor, reweighting ends at the maximum. Newton's method gets
    # there from the groups' means in a fraction of the time.
    rows = data.design[genewise.means_design.argmax(axis=0)]
    offsets = data.offsets.array
    lowest = np.log(MIN_MEAN) - (offsets[0] if data.offsets.repeats_one_row else offsets).min()
    genes = np.flatnonzero(genewise.means_coefficients.min(axis=1) > lowest)
    start = np.einsum("gc,ic->gi", genewise.means_coefficients[genes], np.linalg.inv(rows))
    quick = data.take(genes).fit(dispersion[genes], replace(solver, floor=None), start)
    table, floored = np.empty((len(dispersion), quick.table.shape[1]), order="F"), np.ones(len(dispersion), dtype=bool)
    table[genes], floored[genes] = quick.table, np.einsum("gi,ci->cg", quick.coefficients, rows).min(axis=0) < lowest
    table[floored] = data.take(floored).fit(dispersion[floored], solver).table
    return GlmFit(data.design, solver, table)
