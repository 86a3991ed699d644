"""Outlying counts: flagged in small groups, and replaced in large ones."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._design import Design
from foldwise._kernels import deseq
from foldwise._kernels.negbin import CountData
from foldwise._methods.deseq2.estimates import Estimates

_MIN_TO_FLAG = 3
_MIN_TO_REPLACE = 7
# Cook's distance counts as outlying beyond this quantile of the F distribution.
_QUANTILE = 0.99


@dataclass(frozen=True, eq=False)
class Outliers:
    distance: Floats
    """Each gene's greatest Cook's distance; NaN without three replicates."""
    flagged: Mask
    replaced: Mask
    refitted: Positions
    """The replaced genes that still have reads."""
    new_data: CountData | None
    """Their new counts."""

    @classmethod
    def of(cls, data: CountData, estimates: Estimates, design: Design, may_replace: bool, columns: int) -> Self:
        """As in R, the cutoff for replacement goes by the `columns` of the tested model, which a prior expands."""
        nothing = np.zeros(len(estimates.mean), dtype=bool)
        if np.bincount(design.cells()).max() < _MIN_TO_FLAG:
            return cls(np.full(len(nothing), np.nan), nothing, nothing, np.flatnonzero(nothing), None)
        glm, min_to_replace = estimates.glm, _MIN_TO_REPLACE if may_replace else len(design.matrix) + 1
        fit = [Matrix(part) for part in (glm.coefficients, glm.information, estimates.dispersion[:, None])]
        flag_above, replace_above = (
            special.fdtri(size, len(design.matrix) - size, _QUANTILE) for size in (len(design.coefficients), columns)
        )
        cooks = deseq.cooks_distances(data, fit, glm.solver.ridge[0], min_to_replace)
        flagged, replaced = cooks.flaggable > flag_above, cooks.replaceable > replace_above
        if len(design.columns) == 1 and design.factors and len(design.coefficients) == 2:
            # Between two plain groups, a count that three others exceed is low for its group, and R lets it stand.
            flagged &= cooks.larger_counts < 3
        genes = np.flatnonzero(replaced)
        chosen = data.take(genes), [part.take(genes) for part in fit]
        counts = deseq.replace_outliers(*chosen, glm.solver.ridge[0], min_to_replace, replace_above)
        has_reads = counts.sum(axis=1) > 0
        new_data = (
            replace(data.take(genes[has_reads]), counts=Matrix(counts).take(has_reads)) if has_reads.any() else None
        )
        return cls(np.maximum(cooks.flaggable, cooks.replaceable), flagged, replaced, genes[has_reads], new_data)

    @property
    def emptied(self) -> Mask:
        """The genes whose only reads were replaced by zeros."""
        emptied = self.replaced.copy()
        emptied[self.refitted] = False
        return emptied
