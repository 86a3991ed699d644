"""The tests of the default method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._design import Hypothesis
from foldwise._kernels.linear import LinearFit, Observations
from foldwise._kernels.steady import Components, mode_of, residuals
from foldwise._kernels.tails import f_tail
from foldwise._methods.base import GeneStatistics, Model, wald_test
from foldwise._methods.limma.evidence import confidence_interval
from foldwise._methods.steady.account import Account
from foldwise._methods.steady.centring import MIN_CROWD
from foldwise._methods.steady.chance import without_chance
from foldwise._methods.steady.components import find_components
from foldwise._methods.steady.geometry import Geometry
from foldwise._methods.steady.variance import Estimate, Variances, least_squares

_MAX_TYPICAL = 1000


@dataclass(frozen=True, eq=False)
class SteadyModel(Model):
    fit: LinearFit
    variances: Variances
    geometry: Geometry
    crowd: Positions
    """The genes from which is learnt what all genes share, in order of expression."""
    why_uncentred: str | None
    takes_out_components: bool

    @property
    def observations(self) -> Observations:
        return self.fit.observations

    @property
    def genes(self) -> dict[str, np.ndarray[Any, Any]]:
        variances, shape = self.variances, self.fit.mean.shape
        return {
            "log_expression": self.fit.mean,
            "variance": np.where(variances.df > 0, variances.own, np.nan),
            "residual_df": variances.df,
            "prior_variance": np.broadcast_to(variances.moderated.prior, shape),
            "prior_df": np.broadcast_to(variances.moderated.prior_df, shape),
            "moderated_variance": variances.moderated.posterior,
        }

    def test(self, hypothesis: Hypothesis) -> GeneStatistics:
        hypothesis.require_only("Steady", "lfc_threshold", "one-sided", "within", "reduced")
        log2fc, error, df, extra = None, None, None, {}
        if len(hypothesis.contrast.weights) == 1:
            (estimate,), account = self._estimates(hypothesis.contrast.weights)
            log2fc, error, df = estimate.log2fc, estimate.error, 1 / estimate.inverse_df
            extra = confidence_interval(log2fc, error, df)
        if log2fc is not None and error is not None and df is not None and len(hypothesis.constraints) == 1:
            name, (statistic, pvalue) = "moderated t test", wald_test(log2fc, error, df, hypothesis)
        else:
            hypothesis.require_only("An F test", "reduced")
            parts, account = self._estimates(self.geometry.independent(hypothesis.constraints, self._sample_variances))
            statistic = np.mean([np.square(part.log2fc / part.error) for part in parts], axis=0)
            pvalue = f_tail(statistic, len(parts), 1 / np.mean([part.inverse_df for part in parts], axis=0))
            name = "moderated F test"
        if blocks := self.observations.blocks:
            name += f", with a correlation of {blocks.correlation:.2f} within blocks"
        status = {"too many missing values": np.isnan(pvalue)}
        weighted = ("Each value was given the weight that was supplied for it.",) * bool(self.observations.weights)
        record, facts = (*weighted, *account.sentences()), (("Adjusted", account.line()),)
        return GeneStatistics(name, statistic, pvalue, log2fc, error, None, status, extra, None, df, record, facts)

    def _estimates(self, contrasts: Floats) -> tuple[list[Estimate], Account]:
        """Each contrast by least squares, then centred, then without what the components explain by chance."""
        geometry, crowd, influences = self.geometry, self.crowd, self.geometry.influence(contrasts)
        differences = [number for number, influence in enumerate(influences) if geometry.is_difference(influence)]
        why_uncentred = self.why_uncentred or (None if differences else "the contrast is no difference between samples")
        components = Components.none(influences.shape[1]) if why_uncentred else self._components
        estimates, adjusted, loadings = least_squares(self.fit, contrasts, self.variances, geometry, components, crowd)
        if why_uncentred:
            return estimates, Account(why_uncentred)

        removals = []
        for i in differences:
            mode = mode_of(estimates[i].log2fc[crowd], np.square(estimates[i].error[crowd]))
            estimates[i] = replace(estimates[i], log2fc=estimates[i].log2fc - mode)
            if adjusted:
                estimates[i], removal = without_chance(
                    estimates[i], adjusted[i], loadings, components, self._learners, self._complete, geometry.df
                )
                removals.append(removal)
        return estimates, Account(None, mode if len(contrasts) == 1 else None, len(components.shares), tuple(removals))

    @cached_property
    def _complete(self) -> Mask:
        """The genes that have every value."""
        return np.broadcast_to(np.equal(self.fit.df, self.geometry.df), self.fit.mean.shape)

    @cached_property
    def _learners(self) -> Positions:
        """The genes from which the components are learnt."""
        return self.crowd[(self._complete & (self.variances.own > 0))[self.crowd]]

    @cached_property
    def _components(self) -> Components:
        if not self.takes_out_components or self.observations.blocks or len(genes := self._learners) < MIN_CROWD:
            return Components.none(len(self.geometry.units))
        return find_components(residuals(self.fit, genes), self.geometry, self.variances, genes)

    @cached_property
    def _sample_variances(self) -> Floats:
        """How much each sample varies in the typical gene."""
        genes, free = self.crowd[:: 1 + len(self.crowd) // _MAX_TYPICAL], 1 - self.geometry.leverages
        squares = np.nanmean(np.square(residuals(self.fit, genes)) / self.variances.posterior[genes, None], axis=0)
        return np.divide(squares, free, out=np.ones_like(free), where=free > 1e-6)
