"""Data sets with a known truth, made from real ones."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise._audit.scenarios import Scenario
from foldwise._audit.subsets import analyse, first_group
from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._design import Hypothesis, Question, build_design
from foldwise._design.shuffles import Exchange
from foldwise._kernels.size_factors import scale_to_geometric_mean_one
from foldwise._kernels.sums import transformed
from foldwise._methods.limma.log_scale import log_scale
from foldwise._methods.rank.plan import NoRankTestError
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise._study.study import Study
from foldwise.errors import InputError

# A clear difference has an adjusted p-value below the first of these by a linear model, and a rank test's p-value
# below the second, so that it does not rest on an outlier.
_CLEAR_TO_LINEAR = 1e-4
_CLEAR_TO_RANKS = 1e-2
_MAX_LOG2FC = 20
# Added noise is cut off at so many standard deviations.
_REACH = 2.5
_COVARIATE_SHARE, _COVARIATE_SLOPE = 0.1, 0.4


def require_effect_sizes(log2fc: object) -> None:
    ends = np.asarray(log2fc)
    if ends.shape != (2,) or ends.dtype.kind not in "iuf" or not 0 < ends[0] <= ends[1] <= _MAX_LOG2FC:
        raise InputError(
            f"log2fc must be the least and the greatest size, above 0 and at most {_MAX_LOG2FC}, as in (0.5, 2), "
            f"not {log2fc!r}."
        )


def clear_genes(study: Study, question: Question) -> Mask:
    """The genes that differ beyond reasonable doubt."""
    linear = "mixed" if study.design.random else "voom" if study.scale == "counts" else "limma"
    clear = analyse(study, linear, question).table["padj"] < _CLEAR_TO_LINEAR
    if clear.any() and not study.design.random and not np.isnan(study.totals).any():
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
        true = np.isin(np.arange(len(real)), rng.choice(self.candidates, self.count, replace=False))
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

    libraries: Libraries
    exchange: Exchange
    count: int
    first_group: Mask
    log2fc: tuple[float, float]
    scenario: Scenario

    @classmethod
    def of(
        cls,
        libraries: Libraries,
        exchange: Exchange,
        hypothesis: Hypothesis,
        log2fc: tuple[float, float],
        scenario: Scenario,
    ) -> Self:
        study, contrast = libraries.study, hypothesis.contrast
        if len(contrast.columns) > 1:
            raise InputError(f"Thinning makes differences between groups, and cannot make those of {contrast.label!r}.")
        if scenario.depth < 1:
            study.require_counts("A scenario of depths")
        first = first_group(study.design, contrast)
        count = _count(scenario.share, int(libraries.kept.sum())) if scenario.share else 0
        return cls(libraries, exchange, count, first, log2fc, scenario)

    def make(self, rng: np.random.Generator) -> tuple[Study, Mask]:
        study, scenario = self.libraries.study, self.scenario
        directions = self._directions(rng)
        order = self.exchange.draw(int(rng.integers(2**63)))
        design, first = self.exchange.relabelled(order), self.first_group[order]
        sizes = np.abs(directions) * rng.uniform(*self.log2fc, len(directions))
        losses = sizes[:, None] * (first == (directions < 0)[:, None]) - np.log2(scenario.depth) * ~first
        if scenario.spread:
            # Reads can only be taken away, so all samples lose enough for the first group's to vary either way.
            losses += scenario.spread * (_REACH - first * rng.normal(size=losses.shape).clip(-_REACH, _REACH))
        if scenario.confounded:
            covariate = rng.normal(first, 1)
            slopes = _COVARIATE_SLOPE * (rng.random(len(losses)) < _COVARIATE_SHARE)
            losses += np.outer(slopes, covariate.max() - covariate)
            sheet = design.sheet.assign(made_up_covariate=covariate)
            design = replace(build_design(f"{design.formula} + made_up_covariate", sheet), variable=design.variable)
        values, thinned = study.values.dense().copy(), losses.any(axis=1)
        values[thinned] = _thin(values[thinned], losses[thinned], study.scale, rng)
        factors = study.factors if study.factors is None else study.factors * scenario.depth**~first
        return replace(_with_values(study, values), design=design, factors=factors), directions != 0

    def _directions(self, rng: np.random.Generator) -> Floats:
        """For each gene: 1 if it is to be higher in the first group, -1 if lower, and else 0."""
        libraries = self.libraries
        candidates, directions = np.flatnonzero(libraries.kept), np.zeros(len(libraries.kept))
        if self.scenario.module:
            logs = transformed(libraries.values, log_scale(libraries))
            logs = np.nan_to_num(logs - np.nanmean(logs, axis=1, keepdims=True))
            likeness = logs @ rng.choice(logs) / np.maximum(np.linalg.norm(logs, axis=1), np.finfo(float).eps)
            chosen = np.argsort(-np.abs(likeness))[: self.count]
            directions[candidates[chosen]] = np.copysign(1, likeness[chosen])
        else:
            signs = rng.choice([1] if self.scenario.one_way else [-1, 1], self.count)
            directions[rng.choice(candidates, self.count, replace=False)] = signs
        return directions


def _thin(values: Floats, losses: Floats, scale: str, rng: np.random.Generator) -> Floats:
    if scale != "counts":
        return values - losses if scale == "log2" else values * 2**-losses
    fractions, whole = np.modf(values)
    return rng.binomial(whole.astype(np.int64), 2**-losses) + fractions * 2**-losses


def _count(share: float, genes: int) -> int:
    return max(round(share * genes), 1)


def _with_values(study: Study, values: Floats) -> Study:
    return replace(study, values=Matrix(values), totals=values.sum(axis=0))
