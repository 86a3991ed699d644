"""Significance analysis of microarrays (Tusher et al., 2001)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._base.citations import cite
from foldwise._design import Design, Hypothesis
from foldwise._kernels.splits import sam_scores
from foldwise._methods.base import GeneStatistics, Method, PerContrast, require_own_adjustment
from foldwise._methods.limma.log_scale import log_scale, prepare_logs
from foldwise._methods.randomness import require_seed
from foldwise._methods.ttest import MIN_ERROR
from foldwise._methods.two_groups import TwoGroups
from foldwise._study.libraries import Libraries
from foldwise._study.study import Study
from foldwise.errors import InputError, require_count

_PAPER = cite(
    "Tusher et al., 2001",
    "Tusher VG, Tibshirani R, Chu G (2001). Significance analysis of microarrays applied to the ionizing radiation "
    "response. Proceedings of the National Academy of Sciences 98:5116-5121.",
)
_MAX_PERMUTATIONS = 10_000
# The fudge factor is one of these quantiles of the standard errors. Too few genes to choose by take the second.
_CANDIDATES = np.linspace(0, 1, 21)
_MIN_TO_CHOOSE = 500
_BANDS = 100
_THRESHOLDS = 50


@dataclass(frozen=True)
class SAM(Method[Libraries]):
    """SAM (Tusher et al., 2001) of log-CPM or log values, as R's ``samr``: two groups, alone, paired or in blocks.

    The statistic is a t statistic with a fudge factor added to its standard error. ``padj`` is SAM's q-value, from the
    median number of calls on shuffled labels.

    Parameters
    ----------
    seed, permutations
        Which shuffles, and how many.

    Examples
    --------
    >>> import foldwise as fw
    >>> method, treated = fw.SAM(permutations=20), ("group", "treated", "control")
    >>> fw.compare("examples/counts.csv", "examples/samples.csv", treated, method=method).test.startswith("perm")
    True
    """

    seed: int = 0
    permutations: int = 100

    own_adjustment = "The false discovery rate was estimated by permutation"

    def __post_init__(self) -> None:
        require_seed(self.seed)
        require_count("permutations", self.permutations, 1, _MAX_PERMUTATIONS)

    def describe(self, test: str) -> list[str]:
        shuffles = f"{self.permutations:,} shuffles and seed {self.seed}"
        return [f"Genes were tested by significance analysis of microarrays ({_PAPER}), with {shuffles}."]

    def prepare(self, study: Study) -> Libraries:
        study.require_complete("SAM")
        study.design.require_replicates()
        return prepare_logs(study)

    def fit(self, prepared: Libraries, design: Design) -> PerContrast:
        return PerContrast(partial(self._test, prepared, design))

    def _test(self, libraries: Libraries, design: Design, hypothesis: Hypothesis) -> GeneStatistics:
        hypothesis.require_only("SAM")
        require_own_adjustment("SAM", hypothesis)
        groups = TwoGroups.of("SAM", design, hypothesis, takes="blocks")
        groups.require_replicates("SAM", in_both=True)
        return against_shuffles(libraries, groups, groups.shuffles(self.permutations, self.seed))


def against_shuffles(libraries: Libraries, groups: TwoGroups, shuffles: Positions) -> GeneStatistics:
    values, transform = libraries.values, log_scale(libraries)
    log2fc, error, df = groups.student(groups.moments(values, transform))
    fudge = _fudge_factor(log2fc, np.where(error < MIN_ERROR, 0, error))
    orders = np.vstack([groups.samples, shuffles]).astype(np.uintp)
    scores = sam_scores(values, transform, orders, groups.first, groups.paired, fudge).T
    observed, null = scores[0].copy(), scores[1:]
    null.sort()
    padj, pooled = _qvalues(observed, null), np.sort(np.abs(null), axis=None)
    smaller = (np.searchsorted(pooled, np.abs(observed)) + np.searchsorted(pooled, np.abs(observed), "right")) / 2
    pvalue = np.minimum(1 - smaller / len(pooled) + 1 / len(observed), 1)
    within = " of pairs" if groups.paired else " within blocks" if np.ptp(groups.strata) else ""
    name = f"permutation test{within}, with a fudge factor of {fudge:.3g}"
    return GeneStatistics(name, groups.sign * observed, pvalue, groups.sign * log2fc, error, padj, df=df)


def _fudge_factor(differences: Floats, errors: Floats) -> float:
    """What to add to the standard errors, so that the spread of the scores depends on them least."""
    if not errors.any():
        raise InputError("SAM needs genes that vary within the groups, and none does.")
    best, edges = 1, np.unique(np.quantile(errors, np.linspace(0, 1, _BANDS + 1)))
    if len(errors) >= _MIN_TO_CHOOSE and len(edges) > 2:
        bands = np.maximum(np.searchsorted(edges, errors) - 1, 0)
        order, sizes = np.argsort(bands), np.bincount(bands)
        sizes = sizes[sizes > 0]
        present = np.arange(sizes.max()) < sizes[:, None]
        table, variations = np.full(present.shape, np.nan), []
        for fudge in [0, *np.quantile(errors, _CANDIDATES[1:])]:
            table[present] = (differences / np.where(errors > 0, errors + fudge, np.nan))[order]
            spreads = _row_medians(np.abs(table - _row_medians(table)[:, None]))
            spreads = spreads[~np.isnan(spreads)]
            variations.append(spreads.std() / spreads.mean() if spreads.any() else np.inf)
        best = int(np.argmin(variations))
    return float(np.quantile(errors[errors > 0], _CANDIDATES[best]))


def _row_medians(table: Floats) -> Floats:
    """Passes over NaN, far faster than NumPy's own."""
    ordered, known, rows = np.sort(table), (~np.isnan(table)).sum(axis=1), np.arange(len(table))
    return (ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2


def _qvalues(scores: Floats, null: Floats) -> Floats:
    """Each gene's false discovery rate at the threshold that comes nearest to it. Each row of `null` is sorted.

    A threshold calls all genes beyond the first that strays so far from the score expected at its rank.
    """
    order, genes, expected = np.argsort(scores), len(scores), null.mean(axis=0)
    ranked, lower, upper = scores[order], *np.quantile(null, [0.25, 0.75])
    null_share = np.count_nonzero((lower < scores) & (scores < upper)) / (genes / 2)
    thresholds = np.square(np.linspace(0, np.sqrt(np.abs(ranked - expected).max()), _THRESHOLDS))
    # The low side is the high side in a mirror.
    sides = [(ranked, expected, order), (-ranked[::-1], -expected[::-1], order[::-1])]
    firsts = [
        np.searchsorted(np.maximum.accumulate(np.where(usual > 0, own - usual, -np.inf)), thresholds, "right")
        for own, usual, _ in sides
    ]
    cuts = [np.append(own, np.inf)[first] for (own, _, _), first in zip(sides, firsts, strict=True)]
    false = [genes - np.searchsorted(row, cuts[0], "right") + np.searchsorted(row, -cuts[1]) for row in null]
    called = 2 * genes - firsts[0] - firsts[1]
    rates = np.where(called > 0, null_share * np.median(false, axis=0) / np.maximum(called, 1), 1)
    qvalues = np.ones(genes)
    for (own, _, places), cut, high in zip(sides, cuts, [True, False], strict=True):
        beyond = own >= 0 if high else own > 0
        nearest = np.searchsorted((cut[1:] + cut[:-1]) / 2, own[beyond], "right")
        rate = rates[np.searchsorted(cut, cut[nearest], "right") - 1]
        # A more extreme gene gets no larger a value. R enforces this from the left on both sides.
        qvalues[places[beyond]] = np.minimum.accumulate(rate) if high else np.maximum.accumulate(rate[::-1])[::-1]
    return np.minimum(qvalues, 1)
