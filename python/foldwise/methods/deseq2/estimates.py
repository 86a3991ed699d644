"""What DESeq2 estimates for each gene."""

from dataclasses import dataclass
from typing import Any, Self

from foldwise._matrix import Floats, Mask, Positions
from foldwise.methods.deseq2.dispersion import GeneWise, Shrinkage, plain_scoring
from foldwise.negbin import GlmFit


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
        glm = genewise.data.fit(dispersion, plain_scoring(genewise.data.design))
        return cls(genewise.mean, genewise.dispersion, trend, dispersion, outlier, glm)

    @property
    def columns(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if name != "glm"}

    def patch(self, genes: Positions, new: Self) -> None:
        """Take these genes' estimates from `new`."""
        self.glm.table[genes] = new.glm.table
        for name, values in self.columns.items():
            values[genes] = new.columns[name]
