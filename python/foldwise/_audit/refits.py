"""Refitting a method on shuffled labels, and counting what it finds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from math import isclose
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from foldwise._analysis.fit import Fit
from foldwise._analysis.result import Result
from foldwise._analysis.tables import result_table
from foldwise._analysis.testing import run_test
from foldwise._audit.contenders import evidence, ranking
from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._design import Hypothesis, Question
from foldwise._design.shuffles import Exchange, Shuffles
from foldwise._kernels.adjustment import adjust
from foldwise._methods.base import Method
from foldwise._study.libraries import Prepared

if TYPE_CHECKING:
    from foldwise._sets import SetTest
    from foldwise._study.hidden import HiddenFactors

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
    set_calls: Counts
    sets_called: Counts
    """As `calls` and `called`, for gene sets."""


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
    shortcut: Callable[[Positions], Iterable[Floats]] | None
    hidden: "HiddenFactors | None"
    sets: "SetTest | None"

    @classmethod
    def of(
        cls, fit: Fit, question: Question, permutations: int, fdr: float, *seed: int, sets: "SetTest | None" = None
    ) -> Self:
        question = replace(question, shrink=None)
        result = fit.answer(question)
        exchange = Exchange.of(fit.study.design, question.on(fit.study.design), fit.method.modelled_columns)
        real = ranking(result.table)
        thresholds = np.sort(real[~np.isnan(real)]) * (1 + _ROUNDING)
        shuffles = Shuffles.of(exchange, permutations, *seed)
        plain = exchange.leaders is None and fit.hidden is None and sets is None and fit.study.of_interest is None
        shortcut = result.model.shuffled(result.hypothesis) if plain else None
        return cls(
            fit.method, fit.prepared, result.hypothesis, shuffles, fdr, real, thresholds, shortcut, fit.hidden, sets
        )

    @property
    def batch(self) -> int:
        """How many shuffles make a task."""
        return 4 if self.shortcut is None else 50

    def __call__(self, numbers: range) -> Tally:
        calls, called = [], np.zeros(len(self.real), dtype=np.int64)
        as_small = np.zeros(len(self.thresholds), dtype=np.int64)
        sets_hit = []
        for kept, pvalue, padj, set_padj in self._tests(self.shuffles.orders(numbers)):
            hits = np.flatnonzero(padj < self.fdr)
            calls.append(len(hits))
            if len(hits):
                called[np.flatnonzero(kept)[hits]] += 1
            as_small += np.searchsorted(np.sort(evidence(pvalue, padj)), self.thresholds, side="right")
            sets_hit.append(set_padj < self.fdr)
        return Tally(np.array(calls), called, as_small, np.sum(sets_hit, axis=1), np.sum(sets_hit, axis=0))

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

    def _tests(self, orders: Positions) -> Iterator[tuple[Mask, Floats, Floats, Floats]]:
        """For each shuffle: the genes tested, their p-values and adjusted p-values, and those of any gene sets."""
        exchange, study, correction = self.shuffles.exchange, self.prepared.study, self.hypothesis.question.adjust
        if self.shortcut is not None:
            for pvalue in self.shortcut(orders):
                yield self.prepared.kept, pvalue, adjust(pvalue, correction), np.empty(0)
            return
        smallest = None if exchange.moves_whole_rows else study.design.smallest_group()
        for order in orders:
            design = exchange.relabelled(order)
            if self.hidden is not None:
                design = self.hidden.again(design).added_to(design)
            shuffled = replace(study, design=design)
            if smallest is None or isclose(design.smallest_group(), smallest, rel_tol=1e-12):
                prepared = replace(self.prepared, study=shuffled)
            else:
                # A filter that goes by leverage depends on the labels.
                prepared = self.method.prepare(shuffled)
            model = self.method.fit(prepared, design)
            tested = run_test(self.method, prepared, model, self.hypothesis)
            set_padj = np.empty(0)
            if self.sets is not None:
                table = result_table(prepared, tested, correction)
                set_padj = self.sets.padj(
                    Result(table, self.method, None, tested.test, self.hypothesis, prepared, model)
                )
            yield prepared.kept, tested.pvalue, tested.adjusted(correction), set_padj
