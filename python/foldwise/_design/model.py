"""A design matrix, with the terms and the sample sheet that it came from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats, Positions
from foldwise._base.codes import Factor, combined, equal_rows
from foldwise._design.random import RandomTerm
from foldwise.errors import InputError, listing


@dataclass(frozen=True)
class Term:
    """One term of a formula, such as ``batch`` or ``cell:status``."""

    name: str
    columns: tuple[str, ...]
    """The columns of the sample sheet that it reads."""
    coefficients: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Design:
    matrix: Floats
    """Samples x coefficients, of full rank, less `centres`."""
    coefficients: tuple[str, ...]
    sheet: pd.DataFrame
    centres: Floats
    """What was taken from columns far from zero, such as dates, so that the per-gene systems keep their digits."""
    formula: str | None
    """None for a matrix that was given directly. Then there are no terms."""
    terms: tuple[Term, ...]
    factors: Mapping[str, Factor]
    variable: tuple[str, ...]
    """The columns that the study is about."""
    random: tuple[RandomTerm, ...] = ()
    """Terms such as ``(1 | donor)``. All else here is the fixed part, but for `formula`."""

    @property
    def residual_df(self) -> int:
        return self.matrix.shape[0] - self.matrix.shape[1]

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of the sheet that the design reads."""
        return tuple(dict.fromkeys(column for term in self.terms for column in term.columns))

    @cached_property
    def intercept(self) -> int | None:
        """The coefficient whose column is all ones."""
        return next(iter(np.flatnonzero((self.matrix == 1).all(axis=0)).tolist()), None)

    def coefficients_of(self, columns: Collection[str]) -> list[int]:
        """Those of every term that reads any of these columns."""
        return [i for term in self.terms if not set(term.columns).isdisjoint(columns) for i in term.coefficients]

    def without(self, coefficients: Collection[int]) -> "Design":
        """The design less these coefficients, and less any term that has no other."""
        if not coefficients:
            return self
        kept = [place for place in range(len(self.coefficients)) if place not in coefficients]
        places = {old: new for new, old in enumerate(kept)}
        terms = (replace(x, coefficients=tuple(places[i] for i in x.coefficients if i in places)) for x in self.terms)
        return replace(
            self,
            matrix=np.ascontiguousarray(self.matrix[:, kept]),
            coefficients=tuple(self.coefficients[place] for place in kept),
            centres=self.centres[kept],
            terms=tuple(term for term in terms if term.coefficients),
        )

    def require_replicates(self) -> None:
        if self.residual_df < 1:
            raise InputError(
                f"Variability cannot be estimated: there are no replicates. The design has {len(self.coefficients)} "
                f"coefficients for {len(self.matrix)} samples ({listing(self.sheet.index)}). "
                "Add samples or drop a term."
            )

    def groups(self, columns: Sequence[str]) -> Positions:
        """Number each sample's combination of levels in these factors, from zero."""
        return combined((self.factors[column].codes for column in columns), len(self.matrix))

    def cells(self) -> Positions:
        """Number each sample's row of the matrix, so that replicates share a number."""
        return equal_rows(self.matrix)

    def smallest_group(self) -> float:
        """The size of the variable's smallest group or, where it has none, one over the largest leverage."""
        if self.variable and all(column in self.factors for column in self.variable):
            return float(np.bincount(self.groups(self.variable)).min())
        own = [i for term in self.terms if set(term.columns) <= set(self.variable) for i in term.coefficients]
        return effective_group_size(self.matrix[:, own] if own else self.matrix)

    def centred(self, weights: Floats) -> Floats:
        """Turn weights on the named coefficients into weights on those of `matrix`."""
        return weights - np.outer(weights[:, self.intercept], self.centres) if self.centres.any() else weights

    def reduced(self, constraints: Floats) -> Floats:
        """The matrix of the model in which each row of `constraints` is zero. It stays as sparse as it can."""
        matrix, constraints = self.matrix.copy(), constraints / np.abs(constraints).max(axis=1, keepdims=True)
        free = np.ones(matrix.shape[1], dtype=bool)
        for row in constraints:
            if (np.abs(row) > 1e-10).any():
                pivot = len(row) - 1 - int(np.argmax(np.abs(row[::-1])))
                ratios, free[pivot] = row / row[pivot], False
                tied = np.flatnonzero(ratios)
                matrix[:, tied] -= np.outer(matrix[:, pivot], ratios[tied])
                constraints[:, tied] -= np.outer(constraints[:, pivot], ratios[tied])
        return matrix[:, free]


def effective_group_size(matrix: Floats) -> float:
    """One over the largest leverage, once an intercept is added. For groups, that is the smallest one's size."""
    centred = matrix - matrix.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    basis, singular, _ = np.linalg.svd(centred / np.where(lengths > 0, lengths, 1), full_matrices=False)
    return float(1 / (1 / len(matrix) + np.square(basis[:, singular > 1e-7]).sum(axis=1).max()))
