"""Refitting a method on shuffled labels, and counting what it finds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isclose
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from foldwise._analysis.result import Result
from foldwise._audit.contenders import evidence, ranking
from foldwise._audit.ranked import Ranked
from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._design import Hypothesis
from foldwise._design.shuffles import Exchange, Shuffles
from foldwise._kernels.adjustment import adjust
from foldwise._methods.base import Method
from foldwise._study.libraries import Prepared

Counts = NDArray[np.int64]

# Equal p-values can differ in their last digits when the samples are summed in another order.
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Tally:
    """Whole numbers, so that adding up batches gives the same in any order."""

    calls: Counts
    """For each shuffle."""
    called: Counts
    """For each gene, the shuffles that called it."""
    as_small: Counts
    """For each real p-value in rising order, the shuffled ones that are no larger."""


@dataclass(frozen=True, eq=False)
class Refits:
    """Repeats an analysis on numbered shuffles."""

    method: Method[Any]
    prepared: Prepared
    hypothesis: Hypothesis
    shuffles: Shuffles
    fdr: float
    real: Floats
    """Each gene's p-value with the real labels."""
    thresholds: Floats
    ranked: Ranked | None

    @classmethod
    def of(cls, result: Result, permutations: int, fdr: float, *seed: int) -> Self:
        hypothesis = replace(result.hypothesis, question=replace(result.hypothesis.question, shrink=None))
        exchange = Exchange.of(result.design, hypothesis, result.method.modelled_columns)
        real = ranking(result.table)
        thresholds = np.sort(real[~np.isnan(real)]) * (1 + _ROUNDING)
        shuffles = Shuffles.of(exchange, permutations, *seed)
        return cls(result.method, result.prepared, hypothesis, shuffles, fdr, real, thresholds, Ranked.of(result))

    @property
    def batch(self) -> int:
        """How many shuffles make a task."""
        return 4 if self.ranked is None else 50

    def __call__(self, numbers: range) -> Tally:
        calls, called = [], np.zeros(len(self.real), dtype=np.int64)
        as_small = np.zeros(len(self.thresholds), dtype=np.int64)
        for kept, pvalue, padj in self._tests(self.shuffles.orders(numbers)):
            hits = np.flatnonzero(padj < self.fdr)
            calls.append(len(hits))
            if len(hits):
                called[np.flatnonzero(kept)[hits]] += 1
            as_small += np.searchsorted(np.sort(evidence(pvalue, padj)), self.thresholds, side="right")
        return Tally(np.array(calls), called, as_small)

    def calibrated_fdr(self, as_small: Counts) -> Floats:
        """For each gene, from the tally of all the shuffles. A count of none is taken as one, which is its limit."""
        real = np.searchsorted(self.thresholds, self.thresholds * (1 + _ROUNDING), side="right")
        ratios = np.maximum(as_small, 1) / self.shuffles.count / real
        if self.shuffles.every is not None:
            # Even if no gene differs, the real labelling stands out from all the others this often.
            ratios = np.maximum(ratios, 1 / (self.shuffles.count + 1))
        rates = np.full(len(self.real), np.nan)
        rates[np.argsort(self.real)[: len(ratios)]] = np.minimum.accumulate(np.minimum(ratios, 1)[::-1])[::-1]
        return rates

    def _tests(self, orders: Positions) -> Iterator[tuple[Mask, Floats, Floats]]:
        """For each shuffle: the genes tested, their p-values and their adjusted p-values."""
        exchange, study = self.shuffles.exchange, self.prepared.study
        if self.ranked is not None:
            for pvalue in self.ranked.pvalues(orders):
                yield self.prepared.kept, pvalue, adjust(pvalue, self.hypothesis.question.adjust)
            return
        smallest = None if exchange.moves_whole_rows else study.design.smallest_group()
        for order in orders:
            design, prepared = exchange.relabelled(order), self.prepared
            if smallest is not None and not isclose(design.smallest_group(), smallest, rel_tol=1e-12):
                # A filter that goes by leverage depends on the labels.
                prepared = self.method.prepare(replace(study, design=design))
            outcome = self.method.fit(prepared, design).test(self.hypothesis)
            yield prepared.kept, outcome.pvalue, outcome.adjusted(self.hypothesis.question.adjust)
