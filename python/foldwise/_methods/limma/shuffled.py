"""Voom's t tests of many shuffles. No logarithm depends on the labels, so several shuffles share one reading."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._design import Design, Hypothesis
from foldwise._design.shuffles import Exchange
from foldwise._kernels.squeeze import squeeze
from foldwise._methods.base import wald_test
from foldwise._methods.limma.moderated import ModeratedModel, error_and_df, is_t_test
from foldwise._methods.limma.trend import voom_trend

# With more, reading is no longer what takes the time, and their trends crowd each other out of the cache.
_AT_ONCE = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class PlainVoomModel(ModeratedModel):
    """One whose values are complete, and have voom's weights and no others."""

    design: Design

    def shuffled(self, hypothesis: Hypothesis) -> Callable[[Positions], Iterable[Floats]] | None:
        if is_t_test(hypothesis) and Exchange.of(self.design, hypothesis).moves_whole_rows:
            return partial(self._pvalues, hypothesis)
        return None

    def _pvalues(self, hypothesis: Hypothesis, orders: Positions) -> Iterator[Floats]:
        voom, df, contrast = self.observations.voom, self.fit.df, hypothesis.contrast.weights[0]
        assert voom is not None
        plain, trend = replace(self.observations, voom=None), partial(voom_trend, self.fit.mean - voom.offsets.mean())
        for start in range(0, len(orders), _AT_ONCE):
            fits = plain.shuffled_voom(orders[start : start + _AT_ONCE], trend, voom.offsets, contrast)
            for own, log2fc, unscaled in zip(fits.variance.T, fits.estimate.T, fits.unscaled_variance.T, strict=True):
                error, t_df = error_and_df(np.sqrt(unscaled), df, squeeze(own, df, robust=self.robust))
                yield wald_test(log2fc, error, t_df, hypothesis)[1]
