"""The benchmark: each method's actual false discovery rate and power, on data made from the user's."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from foldwise._analysis.fit import Fit
from foldwise._analysis.options import TrialOptions
from foldwise._audit.benchmark_result import Benchmark
from foldwise._audit.contenders import USUAL_METHODS, Contenders, are_thread_safe, by_name, donor_columns, ranking
from foldwise._audit.refits import Refits
from foldwise._audit.running import collect_rows, require_differences
from foldwise._audit.scenarios import SCENARIOS
from foldwise._audit.subsets import ComparedGroups, at_sizes, study_for
from foldwise._audit.truth import KeptDifferences, Thinning, clear_genes, require_effect_sizes
from foldwise._base import thread_pool
from foldwise._base.arrays import Floats, Mask
from foldwise._base.keywords import spelled_out
from foldwise._design import ContrastLike, Question
from foldwise._design.shuffles import Exchange
from foldwise._methods import MethodLike
from foldwise._study.study import Study
from foldwise.errors import InputError, notify, require_choice, require_count, require_rate

TARGETS = (0.00001, 0.0001, 0.001, 0.01, 0.05)
# With fewer clear genes than this, power would be measured on a handful.
_MIN_CLEAR = 50
# In smaller groups, many shuffled genes would fall back into their real order by chance.
_MIN_TO_SHUFFLE = 5
_COLUMNS = ["method", "n", "target", "replicate", "calls", "fdr", "power", "power_at_fdr", "spoilt"]
_SPOILT_FALSE_CALLS, _SPOILT_FDR = 10, 0.2


@spelled_out
def benchmark(
    counts: Any,
    samples: Any = None,
    contrast: ContrastLike | None = None,
    *,
    methods: Contenders = USUAL_METHODS,
    sizes: int | Iterable[int] | None = None,
    replicates: int = 50,
    targets: Sequence[float] = TARGETS,
    truth: str = "auto",
    scenario: str | None = None,
    share: float | None = None,
    log2fc: tuple[float, float] = (0.5, 2.0),
    calibrate: int = 0,
    seed: int = 0,
    executor: Executor | None = None,
    **options: Unpack[TrialOptions],
) -> Benchmark:
    """Measure the actual FDR and the power of methods, on semi-synthetic sets made from your data.

    Parameters
    ----------
    counts, samples, contrast
        As for `compare`. The contrast must compare groups.
    methods
        Names, method objects or your own functions (see `audit`); or a mapping from names to those.
    sizes
        The numbers of samples a group to draw, keeping pairs together and batches in balance. By default all are used.
    replicates
        The number of data sets.
    targets
        The false discovery rates to ask each method for.
    truth
        ``"real"`` keeps the difference of some clearly differential genes and shuffles each other gene (Li et al.,
        2022), after normalising. ``"thinning"`` shuffles the samples, then removes reads of some genes at random in
        one group. ``"auto"`` takes the first if the data have 50 clear genes and five samples a group.
    scenario
        The kind of study that thinning imitates: ``"scattered"`` (the default), ``"null"``, ``"dense"``, ``"module"``,
        ``"one-way"``, ``"depth"``, ``"shallow"``, ``"uneven"``, ``"spread"``, ``"lopsided"`` or ``"covariate"``.
    share
        The part that is true: of the clear genes (by default half), or with thinning of the expressed ones (by default
        the scenario's, most often a tenth).
    log2fc
        For thinning, the range from which the size of each true log2 fold change is drawn evenly.
    calibrate
        Also score each method's calibrated FDR, from an audit of each data set with this many shuffles.
    seed, executor
        As for `audit`.

    Returns
    -------
    Benchmark
        Each method's actual FDR, power and share of spoilt studies. Print it for a summary.

    Examples
    --------
    >>> import foldwise as fw
    >>> contrast = ("group", "treated", "control")
    >>> scores = fw.benchmark(
    ...     "examples/counts.csv", "examples/samples.csv", contrast, methods="voom", truth="thinning", replicates=3
    ... )
    >>> len(scores.table)
    5
    """
    named, targets = by_name(methods), np.atleast_1d(np.asarray(targets)).tolist()
    _check(replicates, targets, truth, share, log2fc, calibrate, seed)
    require_choice("scenario", scenario, [None, *SCENARIOS])
    if scenario and truth == "real":
        raise InputError("A scenario is made by thinning, so it does not go with truth='real'.")
    truth, setting = "thinning" if scenario else truth, SCENARIOS[scenario or "scattered"]
    threads, progress = options.get("threads"), options.get("progress")
    libraries, hypothesis = study_for(counts, samples, contrast, dict(options))
    study, question = libraries.study, hypothesis.question
    require_differences(question.alternative)
    groups = ComparedGroups.of(study, hypothesis, setting.ratio)
    sizes = max(groups.smallest, 2) if sizes is None and setting.ratio > 1 else sizes
    chosen = None if sizes is None else groups.checked_sizes(sizes)
    exchange = Exchange.of(study.design, hypothesis, donor_columns(named.values()))
    too_few = truth == "auto" and groups.smallest < _MIN_TO_SHUFFLE
    maker: KeptDifferences | Thinning
    with thread_pool.using(threads):
        clear = np.zeros(0, dtype=bool) if truth == "thinning" or too_few else clear_genes(study, question)
        if truth == "real" and not clear.any():
            raise InputError("No gene differs clearly enough to serve as the truth. Use truth='thinning'.")
        if truth == "real" or clear.sum() >= _MIN_CLEAR:
            truth, maker = "real", KeptDifferences.of(libraries, exchange, clear, share or 0.5)
        else:
            if truth == "auto":
                lack = f"{groups.smallest} samples in a group" if too_few else f"{clear.sum()} clear differences"
                notify(f"The data have only {lack}, so the truth is made by thinning.")
            setting = replace(setting, share=share or setting.share)
            truth, maker = "thinning", Thinning.of(libraries, exchange, hypothesis, log2fc, setting)
    job = _Replicates(maker, question, named, chosen, setting.ratio, sorted(set(targets)), calibrate, seed)
    runs = collect_rows(
        job, replicates, "replicate", _COLUMNS, are_thread_safe(named.values()), executor, threads, progress
    )
    source = Fit(study, independent=True, threads=threads, progress=False)
    return Benchmark(runs, truth, scenario, maker.count, hypothesis.contrast.label, source)


@dataclass(frozen=True, eq=False)
class _Replicates:
    maker: KeptDifferences | Thinning
    question: Question
    methods: dict[str, MethodLike]
    sizes: list[int] | None
    ratio: int
    targets: list[float]
    calibrate: int
    seed: int

    def __call__(self, replicate: int) -> Iterator[tuple[Any, ...]]:
        whole, true = self.maker.make(np.random.default_rng([self.seed, replicate]))
        for size, study in at_sizes(whole, self.question, self.sizes, self.seed, replicate, ratio=self.ratio):
            for name, order, adjusted in self._answers(study, replicate):
                for target, best in zip(self.targets, power_at_fdr(order, true, self.targets), strict=True):
                    called = adjusted < target
                    calls, right = int(called.sum()), int((called & true).sum())
                    fdr, power = (calls - right) / max(calls, 1), _share(right, true)
                    spoilt = calls - right >= _SPOILT_FALSE_CALLS and fdr > _SPOILT_FDR
                    yield name, size, target, replicate, calls, fdr, power, best, spoilt

    def _answers(self, study: Study, replicate: int) -> Iterator[tuple[str, Floats, Floats]]:
        """Each method's name, what orders its genes, and what it compares with the target."""
        for name, method in self.methods.items():
            fit = Fit(study, method, independent=True, progress=False)
            result = fit.answer(self.question)
            order = ranking(result.table)
            yield name, order, result.table["padj"].to_numpy()
            if self.calibrate:
                refits = Refits.of(fit, self.question, self.calibrate, self.targets[-1], self.seed, replicate)
                tally = refits(range(refits.shuffles.count))
                yield f"{name}, calibrated", order, refits.calibrated_fdr(tally.as_small)


def power_at_fdr(pvalues: Floats, true: Mask, targets: Sequence[float]) -> list[float]:
    """For each target, the share of true genes in the longest top list that has at most that share of false ones."""
    order = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    # A list cannot end between two genes that tie.
    ends = np.flatnonzero(np.diff(pvalues[order], append=np.inf))
    right = np.cumsum(true[order])[ends]
    return [_share(right.max(where=ends + 1 - right <= rate * (ends + 1), initial=0), true) for rate in targets]


def _share(found: int, true: Mask) -> float:
    return found / true.sum() if true.any() else np.nan


def _check(
    replicates: int, targets: Sequence[float], truth: str, share: float | None, log2fc: Any, calibrate: int, seed: int
) -> None:
    require_count("replicates", replicates)
    require_count("calibrate", calibrate, 0)
    require_count("seed", seed, 0)
    require_choice("truth", truth, ["auto", "real", "thinning"])
    for target in targets or [0]:
        require_rate("A target", target)
    if share is not None:
        require_rate("share", share, or_one=True)
    require_effect_sizes(log2fc)
