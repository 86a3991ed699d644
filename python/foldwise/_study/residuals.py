"""How much of what the design leaves unexplained goes with another column of the sample sheet."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Positions
from foldwise._base.codes import combined, renumbered
from foldwise._design import Design
from foldwise._io.columns import as_factor, is_numeric, missing_cells
from foldwise._kernels.tails import f_tail
from foldwise._study.profiles import Profiles, orthonormal_basis
from foldwise._study.study import Study

_GENES = 500
_MIN_GENES = 10
_DONOR = re.compile(r"donor|patient|subject|individual|participant|(?<![a-z])pair(?!ed|s?.?end)|mouse|animal", re.I)


@dataclass(frozen=True)
class Explained:
    """What one column explains."""

    share: float
    """Of each gene's residual sum of squares, on average."""
    df: float
    residual_df: float
    effective_genes: float

    def beyond(self, coarser: "Explained | None") -> "Explained | None":
        """What these groups explain of that which coarser ones leave."""
        if coarser is None:
            return self
        share, df = (self.share - coarser.share) / (1 - coarser.share), self.df - coarser.df
        return replace(self, share=share, df=df, residual_df=self.residual_df - coarser.df) if df > 0.5 else None

    @property
    def inflation(self) -> float:
        """The share over what chance gives. For donors within groups, a comparison's variance is too small by this."""
        return self.share * self.residual_df / self.df

    @property
    def adjusted_share(self) -> float:
        """The share beyond chance, as an adjusted R squared."""
        return 1 - (1 - self.share) * self.residual_df / (self.residual_df - self.df)

    @property
    def pvalue(self) -> float:
        """For a column that has nothing to do with the counts, the share has about a beta distribution."""
        within = self.residual_df - self.df
        ratio = self.share / max(1 - self.share, np.finfo(float).eps) * within / self.df
        return float(f_tail(ratio, self.effective_genes * self.df, self.effective_genes * within))


@dataclass(frozen=True, eq=False)
class Residuals:
    values: Floats
    """Genes x samples. Each row has length one."""
    basis: Floats
    """Orthonormal columns that span the design."""
    profiles: Profiles

    @classmethod
    def of(cls, study: Study, means: Floats | None = None) -> Self | None:
        """None where there are too few genes or samples to tell."""
        if study.design.residual_df < 2:
            return None
        profiles, columns = Profiles.of(study, _GENES, means), [study.design.matrix]
        if study.scale == "counts" and len(study.samples) >= 100:
            # The logs of sparse counts, such as cells', go with their depth.
            columns.append(np.log(study.totals)[:, None])
        basis = orthonormal_basis(np.hstack(columns))
        residuals = profiles.logs - profiles.logs @ basis @ basis.T
        lengths = np.linalg.norm(residuals, axis=1)
        varied = lengths > 1e-8
        return cls(residuals[varied] / lengths[varied, None], basis, profiles) if varied.sum() >= _MIN_GENES else None

    @property
    def df(self) -> int:
        return self.basis.shape[0] - self.basis.shape[1]

    @cached_property
    def effective_genes(self) -> float:
        """As many independent genes would make a share vary as much, over random directions, as these do."""
        genes, samples = self.values.shape
        gram = self.values.T @ self.values if samples < genes else self.values @ self.values.T
        return float(min((self.df - 1) / max(self.df * np.square(gram / genes).sum() - 1, 1e-9), genes))

    def by_groups(self, codes: Positions) -> Explained | None:
        """None if the groups add nothing to the design, or leave nothing. The time is linear in the samples."""
        sizes, order = np.bincount(codes), np.argsort(codes, kind="stable")

        def between(rows: Floats) -> float:
            return float((np.square(np.add.reduceat(rows[:, order], sizes.cumsum() - sizes, axis=1)) / sizes).sum())

        return self._explained(between(self.values) / len(self.values), len(sizes) - between(self.basis.T))

    def by_slope(self, numbers: Floats) -> Explained | None:
        centred = numbers - numbers.mean()
        rest = centred - self.basis @ (self.basis.T @ centred)
        if np.linalg.norm(rest) <= 1e-6 * np.linalg.norm(centred):
            return None
        return self._explained(float(np.square(self.values @ rest).mean() / (rest @ rest)), 1)

    def _explained(self, share: float, df: float) -> Explained | None:
        return Explained(share, df, self.df, self.effective_genes) if 0.05 < df < self.df - 0.5 else None


def grouping(column: pd.Series) -> Positions:
    """Any column as groups. A sample with no value is a group of its own."""
    missing, codes = missing_cells(column), np.zeros(len(column), dtype=np.intp)
    if missing.all():
        return np.arange(len(column))
    known = column[~missing] if missing.any() else column
    codes[~missing] = as_factor(known.map(str) if known.dtype == object else known).codes
    codes[missing] = codes.max() + 1 + np.arange(missing.sum())
    return renumbered(codes)


def compared_groups(design: Design, columns: tuple[str, ...]) -> Positions:
    """A group for each combination of these columns' values, or for each different row of a design matrix."""
    if design.formula is None:
        return design.cells()
    codes = (design.factors[x].codes if x in design.factors else grouping(design.sheet[x]) for x in columns)
    return combined(codes, len(design.matrix))


def unused_columns(design: Design, modelled: tuple[str, ...]) -> dict[str, pd.Series]:
    """The columns of the sheet that neither the design nor the method reads."""
    used = {*design.columns, *(name for term in design.random for name in (*term.grouping, *term.slopes))}
    skipped = {str(name).casefold() for name in modelled}
    return {
        str(name): x for name, x in design.sheet.items() if name not in used and str(name).casefold() not in skipped
    }


def names_donors(column: pd.Series) -> bool:
    """Whether the heading says that these are individuals, and the values are no measurements."""
    return bool(_DONOR.search(str(column.name))) and not (is_numeric(column) and (column.dropna() % 1).any())
