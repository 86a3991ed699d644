"""The tests of a mixed model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._design import Design, Hypothesis
from foldwise._design.random import RandomTerm
from foldwise._kernels.hidden import basis
from foldwise._kernels.linear import Observations
from foldwise._kernels.mixed import MixedFit
from foldwise._kernels.mixed_prior import VariancePosterior
from foldwise._kernels.steady import mode_of
from foldwise._kernels.tails import f_tail
from foldwise._methods.base import GeneStatistics, Model, wald_test
from foldwise._methods.limma.evidence import confidence_interval
from foldwise._methods.mixed.shares import random_variances, variance_shares
from foldwise._methods.steady.account import Account

# Fewer degrees of freedom than this mean that missing values have left the contrast with no replicates.
_MIN_DF = 0.05
# Some genes are on in some donors and off in others. With few donors they can fall into the groups by chance, one time
# in 2 ** (df + 1), and their variance then looks far smaller than it is. These two numbers hold the level on real
# tumours and cell lines (benches/mixed_nulls.py).
_SWITCHED_SHARE, _SWITCHED_INFLATION = 0.02, 25.0


@dataclass(frozen=True, eq=False)
class _Direction:
    """One combination of the coefficients, in each gene."""

    estimate: Floats
    posterior: VariancePosterior
    """Of the estimate's variance."""


@dataclass(frozen=True, eq=False)
class MixedModel(Model):
    fit: MixedFit
    design: Design
    terms: tuple[RandomTerm, ...]
    """Those that were fitted."""
    moderate: bool
    why_uncentred: str | None

    @property
    def observations(self) -> Observations:
        return self.fit.problem.observations

    @property
    def genes(self) -> dict[str, np.ndarray[Any, Any]]:
        variances = random_variances(self._reml, self.design, self.terms)
        return {
            "log_expression": self.fit.plain.mean,
            **{f"variance[{name}]": variance for name, variance in variances.items()},
            "residual_variance": self._reml.variance,
            "converged": self._reml.converged,
        }

    def variance_shares(self) -> dict[str, Floats]:
        return variance_shares(self._reml, self.design, self.terms)

    def test(self, hypothesis: Hypothesis) -> GeneStatistics:
        hypothesis.require_only("Mixed", "lfc_threshold", "one-sided", "within", "reduced")
        question, single = hypothesis.question, len(hypothesis.contrast.weights) == 1
        log2fc, error, df, extra = None, None, None, {}
        if single:
            (shown,), account = self._directions(hypothesis.contrast.weights)
            variance, df = shown.posterior.summary()
            log2fc, error = shown.estimate, np.sqrt(variance)
            extra = confidence_interval(log2fc, error, df)
        if single and (question.reduced is None or question.contrast is None):
            name, (statistic, pvalue, extra["df"]) = "t test", _t_test(shown, hypothesis)
        else:
            hypothesis.require_only("An F test", "reduced")
            directions, account = self._directions(_independent_rows(hypothesis.constraints))
            name, (statistic, pvalue, extra["df"]) = "F test", _f_test(directions, self.moderate)
        status = {
            "too many missing values": np.isnan(pvalue),
            "no variance": np.isnan(pvalue) & (self.fit.variance == 0) & (self.fit.problem.df[:, 0] > 0),
            "not converged": ~self.fit.converged,
        }
        name = f"moderated {name}" if self.moderate else name
        weighted = ("Each value was given the weight that was supplied for it.",) * bool(self.observations.weights)
        record, facts = (*weighted, *account.sentences()), (("Adjusted", account.line()),)
        return GeneStatistics(name, statistic, pvalue, log2fc, error, None, status, extra, None, df, record, facts)

    @cached_property
    def _reml(self) -> MixedFit:
        """The variances that are shown are each gene's own."""
        return MixedFit.of(self.observations, self.fit.problem.terms) if self.moderate else self.fit

    def _directions(self, weights: Floats) -> tuple[list[_Direction], Account]:
        # What the variances would be without random terms, over the residual's. They put the genes on one scale.
        units = np.square(self.fit.plain.contrasts(weights)[1]).mean(axis=1)
        determined = self.fit.converged & ~np.isnan(units)
        weights, added = self.fit.strata(weights) if self.moderate else (weights, np.zeros(len(weights)))
        with np.errstate(invalid="ignore", divide="ignore"):
            found = self.fit.directions(weights, free=self.moderate)
        directions = []
        for estimate, variance, df, between in zip(
            found.estimate.T, found.variance.T, found.df.T, added > 1, strict=True
        ):
            df = np.where(determined & (df > _MIN_DF), df, np.nan)
            if self.moderate:
                posterior = VariancePosterior.of(variance / units, df, self.fit.plain.mean, mixture=between).times(
                    units
                )
            else:
                posterior = VariancePosterior.unmoderated(variance, df)
            if between:
                posterior = posterior.with_outliers(_SWITCHED_SHARE * 0.5 ** (df + 1), _SWITCHED_INFLATION)
            directions.append(_Direction(np.where(determined, estimate, np.nan), posterior))
        return self._centred(directions, weights)

    def _centred(self, directions: list[_Direction], weights: Floats) -> tuple[list[_Direction], Account]:
        influences = weights @ np.linalg.solve(self.fit.plain.gram, self.design.matrix.T)
        # A constant that is added to all samples leaves a difference as it is.
        differences = np.flatnonzero(np.abs(influences.sum(axis=1)) < 1e-8 * np.abs(influences).sum(axis=1))
        if self.why_uncentred or not len(differences):
            reason = self.why_uncentred or "the contrast is no difference between samples"
            return directions, Account(why_uncentred=reason)
        for i in differences:
            mode = mode_of(directions[i].estimate, directions[i].posterior.summary()[0])
            directions[i] = replace(directions[i], estimate=directions[i].estimate - mode)
        return directions, Account(mode=mode if len(weights) == 1 else None)


def _t_test(direction: _Direction, hypothesis: Hypothesis) -> tuple[Floats, Floats, Floats]:
    """The statistic, its p-value averaged over the posterior of the variance, and its degrees of freedom."""
    estimate, posterior = direction.estimate, direction.posterior
    variance, df = posterior.summary()
    statistic, pvalue = wald_test(estimate, np.sqrt(variance), df, hypothesis)
    if len(posterior.weights) > 1:
        pvalues = wald_test(estimate, np.sqrt(posterior.variances), posterior.df, hypothesis)[1]
        pvalue = np.minimum((posterior.weights * pvalues).sum(axis=0), 1)
    return statistic, pvalue, df


def _f_test(directions: list[_Direction], moderate: bool) -> tuple[Floats, Floats, Floats]:
    """The mean square of the directions' t statistics, its p-value, and its denominator's degrees of freedom."""
    variances, df = np.stack([each.posterior.summary() for each in directions], axis=1)
    statistic, rank = (np.square([each.estimate for each in directions]) / variances).mean(axis=0), len(directions)
    if not moderate:
        joint = _joint_df(df)
        return statistic, f_tail(statistic, rank, joint), joint
    # The whole statistic is taken to be as uncertain as its least certain direction: exact if they share a stratum.
    weakest = int(np.nan_to_num(1 / df).sum(axis=1).argmax())
    posterior = directions[weakest].posterior
    pvalues = f_tail(statistic * variances[weakest] / posterior.variances, rank, posterior.df)
    return statistic, np.minimum((posterior.weights * pvalues).sum(axis=0), 1), df[weakest]


def _joint_df(df: Floats) -> Floats:
    """Those of the F distribution with the statistic's mean (Fai and Cornelius, 1996), or 2 if it has no mean."""
    excess = np.where(df > 2, df - 2, np.nan)
    matched = np.nan_to_num(2 + 1 / (1 / excess).mean(axis=0), nan=2)
    return np.where(np.ptp(df, axis=0) > 1e-4, matched, df.mean(axis=0))


def _independent_rows(constraints: Floats) -> Floats:
    rows = basis(constraints.T).T
    return constraints if len(rows) == len(constraints) else rows
