"""The audit: how many genes a method calls when the labels mean nothing."""

from concurrent.futures import Executor
from typing import Any

import numpy as np

from foldwise._analysis.entry import fit_for
from foldwise._audit.audit_result import Audit
from foldwise._audit.contenders import Contender, are_thread_safe, as_contender
from foldwise._audit.refits import Refits
from foldwise._audit.running import require_differences, run_trials
from foldwise._base import thread_pool
from foldwise._design import ContrastLike
from foldwise.errors import require_count, require_rate


def audit(
    counts: Any,
    samples: Any = None,
    contrast: ContrastLike | None = None,
    *,
    method: Contender = "auto",
    permutations: int = 1000,
    fdr: float = 0.05,
    seed: int = 0,
    executor: Executor | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Audit:
    """Repeat an analysis on shuffled labels, where every call is false (Li et al., 2022).

    Labels move only among samples that the design takes to be alike: within pairs, batches and other factors.

    Parameters
    ----------
    counts, samples, contrast, **options
        As for `compare`.
    method
        As for `compare`, or your own ``function(counts, samples)``. It gets the counts and the sample sheet with
        shuffled labels, and gives a p-value for each gene, or a table with ``pvalue`` and perhaps ``padj``.
    permutations
        The number of shuffles. If the design allows no more than this, each is run once.
    fdr
        A gene is called when its ``padj`` is below this.
    seed
        Fixes the result, however the work is split.
    executor
        Any `concurrent.futures.Executor`, to spread the shuffles over processes or a cluster.
    threads, progress
        All cores (with an executor, one for each task), and a bar in a terminal or notebook, by default.

    Examples
    --------
    >>> check = audit("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"), permutations=20)
    >>> len(check.calls)
    20
    """
    require_count("permutations", permutations)
    require_count("seed", seed, 0)
    require_rate("fdr", fdr)
    fit, question = fit_for(
        counts, samples, contrast, method=as_contender(method), threads=threads, progress=False, **options
    )
    require_differences(question.alternative)
    result = fit.answer(question)
    with thread_pool.using(threads):
        refits = Refits.of(result, permutations, fdr, seed)
    count = refits.shuffles.count
    calls, called, as_small = (
        np.zeros(size, dtype=np.int64) for size in (count, len(refits.real), len(refits.thresholds))
    )
    for numbers, tally in run_trials(
        refits,
        count,
        "shuffle",
        batch=refits.batch,
        thread_safe=are_thread_safe([result.method]),
        executor=executor,
        threads=threads,
        progress=progress,
    ):
        calls[numbers.start : numbers.stop] = tally.calls
        called += tally.called
        as_small += tally.as_small
    genes = result.table[["mean", "log2fc", "pvalue", "padj"]].assign(
        null_rate=np.where(result.prepared.kept | (called > 0), called / count, np.nan),
        calibrated_fdr=refits.calibrated_fdr(as_small),
    )
    return Audit(result, fdr, calls, genes, refits.shuffles)
