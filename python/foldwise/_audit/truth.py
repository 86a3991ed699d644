"""Data sets with a known truth, made from real ones."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise._audit.subsets import analyse
from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._design import Hypothesis, Question
from foldwise._design.shuffles import Exchange
from foldwise._kernels.size_factors import scale_to_geometric_mean_one
from foldwise._methods.rank.plan import NoRankTestError
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise._study.study import Study
from foldwise.errors import InputError

# A clear difference has an adjusted p-value below the first of these by a linear model, and a rank test's p-value
# below the second, so that it does not rest on an outlier.
_CLEAR_TO_LINEAR = 1e-4
_CLEAR_TO_RANKS = 1e-2
_LARGEST_LOG2FC = 20


def require_effect_sizes(log2fc: object) -> None:
    ends = np.asarray(log2fc)
    if ends.shape != (2,) or ends.dtype.kind not in "iuf" or not 0 < ends[0] <= ends[1] <= _LARGEST_LOG2FC:
        raise InputError(
            f"log2fc must be the least and the greatest size, above 0 and at most {_LARGEST_LOG2FC}, as in (0.5, 2), "
            f"not {log2fc!r}."
        )


def clear_genes(study: Study, question: Question) -> Mask:
    """The genes that differ beyond reasonable doubt."""
    clear = analyse(study, "voom" if study.scale == "counts" else "limma", question).table["padj"] < _CLEAR_TO_LINEAR
    if clear.any() and not np.isnan(study.totals).any():
        with suppress(NoRankTestError):
            clear &= analyse(study, "wilcoxon", question).table["pvalue"] < _CLEAR_TO_RANKS
    return clear.to_numpy()


@dataclass(frozen=True, eq=False)
class KeptDifferences:
    """Some of the clear genes stay as they are, and each other gene is shuffled by itself (Li et al., 2022).

    The counts are brought to one depth first, and not normalised again. Otherwise the normalisation of the real
    differences would be pressed on the shuffled genes, and make them differ (Hejblum et al., 2024).
    """

    study: Study
    exchange: Exchange
    candidates: Positions
    count: int

    @classmethod
    def of(cls, libraries: Libraries, exchange: Exchange, clear: Mask, share: float) -> Self:
        study = libraries.study
        if libraries.sizes is not None:
            every = prepare_libraries(replace(study, keep=np.ones(len(clear), dtype=bool)))
            values = np.zeros(study.values.shape)
            values[every.kept] = np.round(every.values.dense() / scale_to_geometric_mean_one(libraries.sizes))
            study = replace(
                study, values=Matrix(values), fractional=False, lengths=None, factors=np.ones(len(study.totals))
            )
        return cls(study, exchange, np.flatnonzero(clear), _count(share, int(clear.sum())))

    def make(self, rng: np.random.Generator) -> tuple[Study, Mask]:
        real = self.study.values.dense()
        true = _chosen(rng, self.candidates, self.count, len(real))
        values, null = real.copy(), np.flatnonzero(~true)
        for pool in self.exchange.pools:
            units = rng.permuted(np.broadcast_to(np.arange(len(pool)), (len(null), len(pool))), axis=1)
            values[null[:, None, None], pool] = real[null[:, None, None], pool[units]]
        return _with_values(self.study, values), true


@dataclass(frozen=True, eq=False)
class Thinning:
    """Whole samples are shuffled, and some genes then lose reads at random in one group (Gerard, 2020).

    Depths, outliers and the correlation between genes stay as they are, and each method normalises for itself.
    """

    study: Study
    exchange: Exchange
    candidates: Positions
    count: int
    first_group: Mask
    log2fc: tuple[float, float]

    @classmethod
    def of(
        cls, libraries: Libraries, exchange: Exchange, hypothesis: Hypothesis, share: float, log2fc: tuple[float, float]
    ) -> Self:
        design, contrast = libraries.study.design, hypothesis.contrast
        if len(contrast.columns) > 1:
            raise InputError(f"Thinning makes differences between groups, and cannot make those of {contrast.label!r}.")
        first = design.factors[contrast.columns[0]].codes == (contrast.levels or [0])[0]
        candidates = np.flatnonzero(libraries.kept)
        return cls(libraries.study, exchange, candidates, _count(share, len(candidates)), first, log2fc)

    def make(self, rng: np.random.Generator) -> tuple[Study, Mask]:
        values = self.study.values.dense().copy()
        true = _chosen(rng, self.candidates, self.count, len(values))
        thinned = self.first_group == (rng.random((self.count, 1)) < 0.5)
        losses = rng.uniform(*self.log2fc, (self.count, 1)) * thinned
        order = self.exchange.draw(int(rng.integers(2**63)))
        values[true] = _thin(values[true], losses[:, order], self.study.scale, rng)
        return replace(_with_values(self.study, values), design=self.exchange.relabelled(order)), true


def _thin(values: Floats, losses: Floats, scale: str, rng: np.random.Generator) -> Floats:
    if scale != "counts":
        return values - losses if scale == "log2" else values * 2**-losses
    fractions, whole = np.modf(values)
    return rng.binomial(whole.astype(np.int64), 2**-losses) + fractions * 2**-losses


def _count(share: float, genes: int) -> int:
    return max(round(share * genes), 1)


def _chosen(rng: np.random.Generator, candidates: Positions, count: int, genes: int) -> Mask:
    chosen = np.zeros(genes, dtype=bool)
    chosen[rng.choice(candidates, count, replace=False)] = True
    return chosen


def _with_values(study: Study, values: Floats) -> Study:
    return replace(study, values=Matrix(values), totals=values.sum(axis=0))
