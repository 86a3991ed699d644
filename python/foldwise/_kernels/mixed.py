"""A linear mixed model of each gene's log values, as lme4's ``lmer``, with Satterthwaite's degrees of freedom."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._core import mixed as core
from foldwise._kernels.linear import LinearFit, Observations

# A joint test holds several matrices for each gene. Genes are taken in parts of about this many values.
_MAX_VALUES = 10_000_000
# Freeing a variance of its bound can take a contrast's to zero or below. It keeps the first of these shares. In an
# unbalanced design one outlier within a pair can do that, and it keeps the second.
_MIN_FREED_SHARE, _MIN_UNBALANCED_SHARE = 0.05, 0.5
# The prior on the parameters, which are about the logs of ratios of standard deviations, is centred on the medians of
# this many genes, and has this standard deviation.
_PILOT_GENES, _PRIOR_SD = 400, 0.3
# Genes move together, so two pairs that happen to be alike would sway them all. Those genes' own prior has this mean.
_PILOT_MEAN = 0.5


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """One random term, as the core takes it."""

    levels: NDArray[np.uintp]
    effects: Floats
    """Samples x effects, made orthogonal with a mean square of one. That changes no fit, and the search is shorter."""

    @classmethod
    def of(cls, levels: Positions, effects: Floats) -> Self:
        return cls(levels.astype(np.uintp), np.linalg.qr(effects)[0] * np.sqrt(len(effects)))


@dataclass(frozen=True, eq=False)
class MixedProblem:
    """The data and the random terms, with what the core needs of the least-squares fit of the fixed terms."""

    observations: Observations
    terms: Sequence[RandomEffects]
    coefficients: Floats
    pinned: Floats
    df: Floats

    def take(self, genes: Positions) -> Self:
        rows = {name: getattr(self, name)[genes] for name in ("coefficients", "pinned", "df")}
        return replace(self, observations=self.observations.take(genes), **rows)


@dataclass(frozen=True, eq=False)
class Directions:
    """Genes x directions: independent combinations of some contrasts. One contrast is its own direction."""

    estimate: Floats
    variance: Floats
    df: Floats


@dataclass(frozen=True, eq=False)
class MixedFit:
    """Each gene's estimates."""

    problem: MixedProblem
    plain: LinearFit
    """The fit with no random terms."""
    converged: Mask
    variance: Floats
    """The residual variance of a sample of average weight."""
    coefficients: Floats
    parameters: Floats
    shrunk: bool

    @classmethod
    def of(cls, observations: Observations, terms: Sequence[RandomEffects], *, shrunk: bool = False) -> Self:
        """By REML. If `shrunk`, each variance's ratio to the residual's is drawn towards that of the typical gene.

        That is for unbalanced designs, in which the ratios weigh the samples. Where few pairs inform them, a gene's own
        would make its coefficients noisier than their standard errors say.
        """
        plain = observations.fit()
        pinned = np.broadcast_to(0.0, plain.coefficients.shape) if plain.pinned is None else plain.pinned
        df = np.broadcast_to(np.reshape(plain.df, (-1, 1)).astype(float), (len(plain.mean), 1))
        problem = MixedProblem(observations, terms, plain.coefficients, pinned, df)
        means = _typical_parameters(problem, plain.mean) if shrunk else np.zeros(len(_diagonals(terms)))
        found = core.fit(problem, means.tolist(), shrunk / _PRIOR_SD**2)
        return cls(problem, plain, found.converged > 0, found.variance, found.coefficients, found.parameters, shrunk)

    def term_variances(self) -> list[Floats]:
        """For each term, the variance that it adds to a sample, on average over the samples."""
        ends = np.cumsum([width * (width + 1) // 2 for width in (term.effects.shape[1] for term in self.problem.terms)])
        parts = np.split(np.square(np.sinh(self.parameters)), ends.astype(int), axis=1)[:-1]
        return [part.sum(axis=1) * self.variance for part in parts]

    def directions(self, weights: Floats, *, free: bool = False) -> Directions:
        """Split contrasts into directions: each gene's principal ones, as in lmerTest.

        If `free`, each is a contrast given those before it. A variance of zero then counts as uncertain, and the
        directions' variances are free of its bound: in a balanced design, with contrasts from `strata`, they are the
        mean squares of an analysis of variance, with its degrees of freedom.
        """
        genes, values = len(self.variance), len(weights) ** 2 * (1 + self.parameters.shape[1])
        if genes * values <= _MAX_VALUES:
            return self._directions(self.problem, slice(None), weights, free)
        chunks = np.array_split(np.arange(genes), min(genes, genes * values // _MAX_VALUES + 1))
        parts = [self._directions(self.problem.take(rows), rows, weights, free) for rows in chunks]
        return Directions(*(np.vstack([getattr(part, each.name) for part in parts]) for each in fields(Directions)))

    def strata(self, weights: Floats) -> tuple[Floats, Floats]:
        """Contrasts with the same span, from those within donors to those between; and how far between each lies.

        That is the variance that random effects as large as the residual would add, over the residual's part: zero
        within donors, and a donor's number of samples between them. One contrast stays as it is.
        """
        gram, matrix = self.plain.gram, self.problem.observations.matrix
        whitened = np.linalg.solve(np.linalg.cholesky(weights @ np.linalg.solve(gram, weights.T)), weights)
        by_sample, added = matrix @ np.linalg.solve(gram, whitened.T), np.zeros((len(weights),) * 2)
        for term in self.problem.terms:
            totals = np.zeros((int(term.levels.max()) + 1, term.effects.shape[1], len(weights)))
            np.add.at(totals, term.levels, term.effects[:, :, None] * by_sample[:, None])
            added += np.einsum("lea,leb->ab", totals, totals)
        between, turn = np.linalg.eigh(added)
        return weights if len(weights) == 1 else turn.T @ whitened, between

    def _directions(self, problem: MixedProblem, genes: slice | Positions, weights: Floats, free: bool) -> Directions:
        found, size = core.contrasts(problem, self.parameters[genes], weights, free), len(weights)
        covariance = found.covariance.reshape(-1, size, size)
        sensitivities = found.sensitivities.reshape(len(covariance), -1, size, size)
        estimate = np.einsum("gp,cp->gc", self.coefficients[genes], weights)
        if size > 1:
            turn = _independent(covariance, free)
            estimate = np.einsum("gab,gb->ga", turn, estimate)
            unscaled = np.einsum("gab,gab->ga", turn @ covariance, turn)
            relative = np.einsum("gjab,gab->gja", turn[:, None] @ sensitivities, turn) / unscaled[:, None]
        else:
            unscaled, relative = covariance[:, 0], sensitivities[:, :, 0] / covariance
        variance = unscaled * np.where(self.variance[genes] > 0, found.variance, self.variance[genes])[:, None]
        if free:
            floor = _MIN_UNBALANCED_SHARE if self.shrunk else _MIN_FREED_SHARE
            variance *= np.maximum(1 + np.einsum("gja,gj->ga", relative, found.scores), floor)
        # With no variance at all there is no likelihood to take a curvature from.
        uncertainty = np.where(self.variance[genes, None] > 0, np.square(relative).sum(axis=1), 0)
        return Directions(estimate, variance, problem.df / (1 + problem.df * uncertainty))


def _diagonals(terms: Sequence[RandomEffects]) -> list[int]:
    """For each parameter, the one on the diagonal of its column in its term's triangular factor."""
    places: list[int] = []
    for term in terms:
        columns = np.tril_indices(term.effects.shape[1])[1]
        places += (len(places) + columns * (columns + 3) // 2).tolist()
    return places


def _typical_parameters(problem: MixedProblem, expression: Floats) -> Floats:
    diagonals, ranked = _diagonals(problem.terms), np.argsort(expression, kind="stable")
    means = [_PILOT_MEAN * (place == diagonal) for place, diagonal in enumerate(diagonals)]
    found = core.fit(problem.take(ranked[:: 1 + len(ranked) // _PILOT_GENES]), means, _PRIOR_SD**-2)
    parameters = found.parameters[found.variance > 0]
    # A column of the factor means the same with either sign.
    signs = np.where(parameters[:, diagonals] < 0, -1, 1)
    return np.median(parameters * signs, axis=0) if len(parameters) else np.zeros(len(diagonals))


def _independent(covariance: Floats, in_order: bool) -> Floats:
    """For each gene, rows that make its contrasts independent: each given those before it, or else eigenvectors."""
    size = covariance.shape[1]
    covariance = np.where(np.isfinite(covariance).all(axis=(1, 2), keepdims=True), covariance, np.eye(size))
    if not in_order:
        return np.linalg.eigh(covariance)[1].swapaxes(1, 2)
    turn = np.tile(np.eye(size), (len(covariance), 1, 1))
    for j in range(size - 1):
        shares = covariance[:, j + 1 :, j, None] / covariance[:, j, None, j, None]
        turn[:, j + 1 :] -= shares * turn[:, j, None]
        covariance[:, j + 1 :] -= shares * covariance[:, j, None]
    return turn
