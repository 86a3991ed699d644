"""A contrast of each row of a table of samples, with a variance that suits the design."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats
from foldwise._base.codes import indicators
from foldwise._design.random import RandomTerm


@dataclass(frozen=True, eq=False)
class Variances:
    """Of each row's contrast."""

    unbiased: Floats
    guarded: Floats
    """Never below what a simpler model of the errors would give."""


class IndependentSamples:
    """Least squares. The samples that the contrast leans on may vary more than the others, or hold an outlier."""

    def __init__(self, matrix: Floats) -> None:
        self._basis, triangle = np.linalg.qr(matrix)
        self.contrast = self._basis[:, -1] * np.sign(triangle[-1, -1])
        self._residual_df = len(matrix) - matrix.shape[1]
        free = 1 - np.square(self._basis).sum(axis=1)
        # The HC2 sandwich. A sample that is fitted exactly has no residual, and takes the variance of all.
        exact, shares = free < 1e-8, np.square(self.contrast)
        self._sandwich = np.where(exact, 0, shares / np.maximum(free, 1e-8) + shares[exact].sum() / self._residual_df)
        weights = self._sandwich
        spread = np.square(weights) @ (2 * free - 1) + np.square(self._basis.T * weights @ self._basis).sum()
        # Between the pooled df and Bell and McCaffrey's for the sandwich, as the variance is the larger of the two.
        self.df = float(np.sqrt(self._residual_df / spread))

    def variances(self, rows: Floats) -> Variances:
        squares = np.square(rows - rows @ self._basis @ self._basis.T)
        pooled, sandwich = squares.sum(axis=1) / self._residual_df, squares @ self._sandwich
        usual_excess = max(1.0, np.mean(sandwich / np.maximum(pooled, np.finfo(float).tiny)))
        return Variances(sandwich, np.maximum(usual_excess * pooled, sandwich))


class RelatedSamples:
    """Generalised least squares, with each row's variance components by MINQUE (Rao, 1971).

    The working model has equal components. The degrees of freedom are Satterthwaite's under it, and so those of the
    design: a row whose donors happen to look alike gains none. In a balanced design this is the exact ANOVA.
    """

    def __init__(self, matrix: Floats, terms: Sequence[RandomTerm], sheet: pd.DataFrame, roots: Floats) -> None:
        self._loadings = [np.eye(len(matrix))]
        for term in terms:
            levels = indicators(term.levels(sheet)) * roots[:, None]
            for effect in term.effects(sheet).values():
                centred = effect - effect.mean() if term.intercept and np.ptp(effect) else effect
                self._loadings.append(levels * (centred / np.sqrt(np.mean(np.square(centred))))[:, None])
        precision = np.linalg.inv(self._covariance(np.ones(len(self._loadings))))
        estimator = np.linalg.solve(matrix.T @ precision @ matrix, matrix.T @ precision)
        projection = precision - precision @ matrix @ estimator
        self.contrast = estimator[-1] / np.linalg.norm(estimator[-1])
        self._projected = [projection @ loading for loading in self._loadings]
        expected = np.array([[np.square(a.T @ b).sum() for a in self._loadings] for b in self._projected])
        self._unmixing = np.linalg.pinv(expected, 1e-10, hermitian=True)
        self._shares = np.array([np.square(self.contrast @ loading).sum() for loading in self._loadings])
        self.df = float(self._shares.sum() ** 2 / (self._shares @ self._unmixing @ self._shares))
        # If the fixed terms take up all the levels that the contrast varies between, nothing is left to compare it to.
        self.replicated = np.allclose(expected @ self._unmixing @ self._shares, self._shares, atol=1e-6)

    def variances(self, rows: Floats) -> Variances:
        components = self._components(rows)
        return Variances(components @ self._shares, np.maximum(components, 0) @ self._shares)

    def consensus(self, rows: Floats) -> Floats:
        """The covariance of the samples with the rows' mean share for each component."""
        components = np.maximum(self._components(rows), 0)
        shares = np.mean(components / (components.sum(axis=1, keepdims=True) + np.finfo(float).tiny), axis=0)
        return self._covariance(np.maximum(shares, 1e-6))

    def _components(self, rows: Floats) -> Floats:
        return np.column_stack([np.square(rows @ part).sum(axis=1) for part in self._projected]) @ self._unmixing

    def _covariance(self, components: Floats) -> Floats:
        return np.add.reduce([share * (part @ part.T) for share, part in zip(components, self._loadings, strict=True)])
