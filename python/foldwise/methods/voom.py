"""Voom: linear models of log counts, weighted by their expected precision."""

from dataclasses import dataclass

import numpy as np

from foldwise._core.smooth import lowess
from foldwise.design import Design
from foldwise.libraries import Libraries, Log2, prepare_libraries
from foldwise.methods.base import Method
from foldwise.methods.linear import LinearFit, ModeratedModel, VoomWeights
from foldwise.methods.squeeze import squeeze
from foldwise.study import Study

_SPAN = 0.5
_ROBUST_ITERATIONS = 3
# Keeps the weights finite where the counts do not vary at all.
_LEAST_HEIGHT = 1e-4


@dataclass(frozen=True)
class Voom(Method[Libraries]):
    """limma-voom (Law et al., 2014): R's ``filterByExpr``, ``normLibSizes``, ``voom``, ``lmFit`` and ``eBayes``."""

    def prepare(self, study: Study) -> Libraries:
        study.require_counts("Voom")
        return prepare_libraries(study)

    def fit(self, prepared: Libraries, design: Design) -> ModeratedModel:
        assert prepared.sizes is not None
        log_cpm = Log2(np.full_like(prepared.sizes, 0.5), -np.log2((prepared.sizes + 1) / 1e6))
        weights = _precision_weights(LinearFit.of(prepared.values, log_cpm, design), log_cpm)
        fit = LinearFit.of(prepared.values, log_cpm, design, weights)
        return ModeratedModel("Voom", fit, squeeze(fit.variance, design.residual_df), weights)


def _precision_weights(fit: LinearFit, log_cpm: Log2) -> VoomWeights:
    log_counts = fit.mean - log_cpm.offsets.mean()
    knots, heights = lowess(log_counts, np.sqrt(np.sqrt(fit.variance)), _SPAN, _ROBUST_ITERATIONS)
    return VoomWeights(knots, np.maximum(heights, _LEAST_HEIGHT), fit.coefficients, log_cpm.offsets)
