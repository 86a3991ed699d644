"""The log values of a result's genes, for the tests that look at the samples again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise._analysis.result import Result
from foldwise._base.arrays import Floats, Positions
from foldwise._design import Design
from foldwise._design.random import RandomTerm
from foldwise._kernels.linear import Observations
from foldwise._kernels.sets import contrast_last, effects
from foldwise._methods.limma.log_scale import log_scale
from foldwise._methods.limma.voom import Voom
from foldwise._sets.samples import RelatedSamples
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise.errors import InputError, notify

# Enough genes for a mean of their variances.
_SAMPLED_GENES = 2000


def libraries_of(result: Result) -> Libraries:
    """The method's own genes and library sizes where it has such, or else voom's. They hold for any shuffle."""
    prepared = result.prepared
    if hasattr(prepared.study, "methylated"):
        raise InputError("Methylation has no log expression to score sets by. Use method='gsea' or 'ora'.")
    if isinstance(prepared, Libraries) and prepared.divisors is None:
        return prepared
    return prepare_libraries(prepared.study)


def some_of(genes: Floats) -> Floats:
    """An even spread of the rows."""
    return genes[:: max(1, len(genes) // _SAMPLED_GENES)]


@dataclass(frozen=True, eq=False)
class Effects:
    """Each gene's weighted values, turned so that the contrast is one number and the residuals are the others."""

    genes: Positions
    """In the study."""
    values: Floats
    """Genes x (1 + residual df)."""
    means: Floats

    @property
    def df(self) -> int:
        return self.values.shape[1] - 1

    @cached_property
    def variances(self) -> Floats:
        return np.einsum("ge,ge->g", self.values[:, 1:], self.values[:, 1:]) / self.df


@dataclass(frozen=True, eq=False)
class Expression:
    result: Result
    libraries: Libraries

    def __post_init__(self) -> None:
        self.design.require_replicates()

    @property
    def design(self) -> Design:
        return self.result.design

    @property
    def contrasts(self) -> Floats:
        """A row for each fold change that is tested."""
        hypothesis = self.result.hypothesis
        return hypothesis.contrast.weights if len(hypothesis.constraints) == 1 else hypothesis.constraints

    @property
    def random(self) -> tuple[RandomTerm, ...]:
        """What relates the samples: the design's random terms, or the method's blocks."""
        design = self.design
        blocks = (name for name in self.result.method.modelled_columns if name not in design.columns)
        return design.random or tuple(RandomTerm((name,)) for name in blocks)

    @property
    def sample_weights(self) -> Floats:
        own = self.result.model.observations
        return np.ones(len(self.design.matrix)) if own is None or own.sample_weights is None else own.sample_weights

    def related(self, matrix: Floats, roots: Floats) -> RelatedSamples:
        samples = RelatedSamples(matrix, self.random, self.design.sheet, roots)
        if not samples.replicated:
            terms = " + ".join(map(str, self.random))
            raise InputError(f"Gene sets cannot be tested: the contrast has no replicates among the levels of {terms}.")
        return samples

    def log_values(self) -> tuple[Positions, Floats]:
        """The genes, and values that do not depend on the labels. A missing value is its gene's mean."""
        libraries, study = self.libraries, self.libraries.study
        genes = np.flatnonzero(libraries.kept)
        values = self._unweighted().log_values()
        if study.weights is not None:
            values = np.where(study.weights.take(genes).dense() > 0, values, np.nan)
        if (missing := np.isnan(values)).any():
            values = np.where(
                missing, np.ma.masked_array(values, missing).mean(axis=1, keepdims=True).filled(0), values
            )
        wanted = self._wanted(genes)
        return genes[wanted], values[wanted]

    def effects(self, test: str) -> Effects:
        """From the model's own values, weights and blocks; or from voom's, if it is a model of counts or ranks."""
        design, libraries = self.design, self.libraries
        if len(self.contrasts) > 1:
            label = self.result.hypothesis.contrast.label
            raise InputError(f"{test} needs one fold change, but {label!r} tests several. 'auto' and 'ora' take that.")
        observations, kept = self.result.model.observations, self.result.prepared.kept
        if observations is None:
            counted = libraries.sizes is not None
            observations, kept = Voom().weigh(libraries, design) if counted else self._unweighted(), libraries.kept
        genes, values, weights = np.flatnonzero(kept), observations.log_values(), observations.precisions()
        wanted = self._wanted(genes)
        if observations.incomplete:
            complete = ~np.isnan(values).any(axis=1) & (True if weights is None else (weights > 0).all(axis=1))
            if not complete.all():
                notify(f"{test} leaves out the {np.sum(~complete):,} genes that lack a value. 'auto' keeps them.")
            wanted = np.intersect1d(np.arange(len(genes))[wanted], np.flatnonzero(complete))
        genes, values, weights = genes[wanted], values[wanted], None if weights is None else weights[wanted]
        matrix = contrast_last(design.matrix, self.contrasts[0])
        covariance = self._covariance(observations, values, matrix)
        whitening = None if covariance is None else _whitening(covariance)
        return Effects(genes, effects(values, weights, matrix, whitening), values.mean(axis=1))

    def _unweighted(self) -> Observations:
        values, incomplete = self.libraries.values, bool(np.isnan(self.libraries.study.totals).any())
        return Observations(values, log_scale(self.libraries), self.design.matrix, incomplete=incomplete)

    def _wanted(self, genes: Positions) -> Positions | slice:
        of_interest = self.libraries.study.of_interest
        return slice(None) if of_interest is None else np.flatnonzero(of_interest[genes])

    def _covariance(self, observations: Observations, values: Floats, matrix: Floats) -> Floats | None:
        if (blocks := observations.blocks) is None:
            return self.related(matrix, np.ones(len(matrix))).consensus(some_of(values)) if self.random else None
        covariance = np.zeros((len(matrix), len(matrix)))
        for block in blocks.members:
            covariance[np.ix_(block, block)] = blocks.correlation
        np.fill_diagonal(covariance, 1)
        return covariance


def _whitening(covariance: Floats) -> Floats:
    inverse = np.tril(np.linalg.inv(np.linalg.cholesky(covariance)))
    # The core skips zeros, which most entries are but for rounding.
    return np.where(np.abs(inverse) > 1e-14, inverse, 0)
