"""What DESeq2 estimates for each gene."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._kernels.negbin import GlmFit
from foldwise._methods.deseq2.dispersion import MANY_COVARIATES, DispersionPrior, GeneWise, plain_irls

# From here, IRLS stops so near the maximum of plain groups that Newton's method can stand in.
_LARGE_DF = 24


@dataclass(frozen=True, eq=False)
class Estimates:
    mean: Floats
    genewise_dispersion: Floats
    trend_dispersion: Floats
    dispersion: Floats
    dispersion_outlier: Mask
    glm: GlmFit

    @classmethod
    def of(cls, genewise: GeneWise, dispersion_prior: DispersionPrior) -> Self:
        trend, dispersion, outlier = dispersion_prior.shrink(genewise)
        glm = _fit(genewise, dispersion)
        return cls(genewise.mean, genewise.dispersion, trend, dispersion, outlier, glm)

    @property
    def columns(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if name != "glm"}

    def patch(self, genes: Positions, new: Self) -> None:
        """Take these genes' estimates from `new`."""
        self.glm.patch(genes, new.glm)
        for name, values in self.columns.items():
            values[genes] = new.columns[name]


def _fit(genewise: GeneWise, dispersion: Floats) -> GlmFit:
    data = genewise.data
    if not genewise.one_way and data.covariates >= MANY_COVARIATES:
        return data.fit(dispersion, plain_irls(data.design, newton_first=True), genewise.means_coefficients)
    if not genewise.one_way or data.residual_df < _LARGE_DF:
        return data.fit(dispersion, plain_irls(data.design))
    rows = data.design[genewise.means_design.argmax(axis=0)]
    start = np.einsum("gc,ic->gi", genewise.means_coefficients, np.linalg.inv(rows))
    return data.fit(dispersion, plain_irls(data.design, newton_first=True), start)
