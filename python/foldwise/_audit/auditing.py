"""The audit: how many genes a method calls when the labels mean nothing."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any, Unpack

import numpy as np
import pandas as pd

from foldwise._analysis.entry import fit_for
from foldwise._analysis.options import AuditOptions
from foldwise._analysis.testing import shown_genes
from foldwise._audit.audit_result import Audit
from foldwise._audit.contenders import Contender, are_thread_safe, as_contender
from foldwise._audit.refits import Refits
from foldwise._audit.running import require_differences, run_trials
from foldwise._audit.set_audit import SetAudit
from foldwise._base import thread_pool
from foldwise._base.keywords import spelled_out
from foldwise._design import ContrastLike
from foldwise.errors import require_count, require_rate


@spelled_out
def audit(
    counts: Any,
    samples: Any = None,
    contrast: ContrastLike | None = None,
    *,
    method: Contender = "auto",
    permutations: int = 1000,
    fdr: float = 0.05,
    sets: Any = None,
    set_method: str | Mapping[str, Any] = "auto",
    seed: int = 0,
    executor: Executor | None = None,
    **options: Unpack[AuditOptions],
) -> Audit:
    """Repeat an analysis on shuffled labels, where every call is false (Li et al., 2022).

    Labels move only among samples that the design takes to be alike: within pairs, batches and other factors, and
    a donor's samples together. All that depends on the labels is repeated, hidden factors included.

    Parameters
    ----------
    counts, samples, contrast
        As for `compare`.
    method
        As for `compare`, or your own ``function(counts, samples)``. It gets the counts and the sample sheet with
        shuffled labels, and gives a p-value for each gene, or a table with ``pvalue`` and perhaps ``padj``.
    permutations
        The number of shuffles. If the design allows no more than this, each is run once.
    fdr
        A gene is called when its ``padj`` is below this.
    sets
        Gene sets, as `Result.test_sets` takes them. The audit then also counts those that each shuffle calls.
    set_method
        Their test, or a mapping of the options of `Result.test_sets`.
    seed
        Fixes the result, however the work is split.
    executor
        Any `concurrent.futures.Executor`, to spread the shuffles over processes or a cluster. Each task then gets one
        thread by default.

    Returns
    -------
    Audit
        The calls of each shuffle, and a verdict. Print it for a summary.

    Examples
    --------
    >>> import foldwise as fw
    >>> contrast = ("group", "treated", "control")
    >>> check = fw.audit("examples/counts.csv", "examples/samples.csv", contrast, permutations=20)
    >>> len(check.calls)
    20
    """
    require_count("permutations", permutations)
    require_count("seed", seed, 0)
    require_rate("fdr", fdr)
    threads, progress = options.get("threads"), options.get("progress")
    quietly: dict[str, Any] = {**options, "progress": False}
    fit, question = fit_for(counts, samples, contrast, method=as_contender(method), **quietly)
    require_differences(question.alternative)
    result = fit.answer(question)
    with thread_pool.using(threads):
        set_test = None
        if sets is not None:
            from foldwise._sets import SetTest

            set_test = SetTest.of(
                result, sets, **({"method": set_method} if isinstance(set_method, str) else set_method)
            )
        refits = Refits.of(fit, question, permutations, fdr, seed, sets=set_test)
    count = refits.shuffles.count
    calls, set_calls = np.zeros((2, count), dtype=np.int64)
    called, as_small, sets_called = (
        np.zeros(len(each), dtype=np.int64)
        for each in (refits.real, refits.thresholds, set_test.names if set_test else ())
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
        set_calls[numbers.start : numbers.stop] = tally.set_calls
        called += tally.called
        sets_called += tally.sets_called
        as_small += tally.as_small
    genes = result.table[["mean", "log2fc", "pvalue", "padj"]].assign(
        null_rate=np.where(shown_genes(result.prepared) | (called > 0), called / count, np.nan),
        calibrated_fdr=refits.calibrated_fdr(as_small),
    )
    if set_test is None:
        return Audit(result, fdr, calls, genes, refits.shuffles)
    found = set_test.run(result)
    table = found.table.assign(null_rate=pd.Series(sets_called / count, set_test.names))
    return Audit(result, fdr, calls, genes, refits.shuffles, SetAudit(found, fdr, set_calls, table))
