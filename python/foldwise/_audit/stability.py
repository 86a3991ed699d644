"""How far a small study's fold changes rest on the very samples that it has (Degen and Medo, 2025)."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from foldwise._analysis.entry import fit_for
from foldwise._analysis.options import CompareOptions
from foldwise._analysis.result import Result
from foldwise._analysis.summary import Facts, printed
from foldwise._audit.running import collect_rows
from foldwise._audit.subsets import ComparedGroups, analyse, redrawn, subset
from foldwise._base.arrays import Floats, Positions
from foldwise._base.keywords import spelled_out
from foldwise._design import ContrastLike, Question
from foldwise._design.random import random_columns
from foldwise._io.columns import as_factor
from foldwise._methods.base import Method
from foldwise._study.study import Study
from foldwise.errors import InputError, require_count, require_rate

# Degen and Medo found high precision above the first correlation, and many false calls below the second.
STABLE, UNSTABLE = 0.9, 0.8
# Of two samples, a resample can only hold one or both.
_MIN_UNITS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """How well resampled studies repeat the fold changes. Made by `foldwise.stability`; print it for the verdict.

    Attributes
    ----------
    result
        The analysis of the real samples.
    fdr
        The rate at which its calls are counted.
    correlations
        For each resample, Spearman's correlation of its fold changes with the real ones.
    genes
        A row for each input gene: the real ``log2fc`` and ``padj``, and ``same_sign``, the share of resamples whose
        fold change points the same way.

    Examples
    --------
    >>> import foldwise as fw
    >>> check = fw.stability("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> list(check.genes)
    ['log2fc', 'padj', 'same_sign']
    """

    result: Result
    fdr: float
    correlations: Floats
    genes: pd.DataFrame

    @property
    def correlation(self) -> float:
        """The mean of `correlations`."""
        return float(np.mean(self.correlations))

    @property
    def verdict(self) -> str:
        """What the resamples show, in plain words."""
        if self.correlation > STABLE:
            return "Stable: the fold changes hardly depend on which samples were drawn, so most calls should replicate."
        if self.correlation >= UNSTABLE:
            return "In between: the strongest calls should replicate, and the weaker ones may not."
        return (
            "Unstable: most fold changes depend on which samples were drawn. Either few genes differ or the groups are "
            "too small to tell which, so confirm any call in new samples."
        )

    def facts(self) -> Facts:
        """The lines of `summary`, each as a title and a text."""
        kept = self.genes["same_sign"][self.genes["padj"] < self.fdr]
        return [
            ("Contrast", self.result.hypothesis.contrast.label),
            ("Method", f"{self.result.method.name}, {self.result.test}"),
            (
                "Repeats",
                f"in {len(self.correlations):,} resamples, the fold changes correlate with the real ones at "
                f"{self.correlation:.2f}; above {STABLE} is stable, and below {UNSTABLE} unstable",
            ),
            ("Calls", f"{len(kept):,} at {100 * self.fdr:g}%, of which {(kept == 1).sum():,} never change their sign"),
            ("Verdict", self.verdict),
        ]

    def summary(self) -> str:
        """The correlation, the calls that keep their sign, and the verdict."""
        return printed(self.facts())

    def __repr__(self) -> str:
        return self.summary()


@spelled_out
def stability(
    counts: Any,
    samples: Any = None,
    contrast: ContrastLike | None = None,
    *,
    resamples: int = 25,
    fdr: float = 0.05,
    seed: int = 0,
    executor: Executor | None = None,
    **options: Unpack[CompareOptions],
) -> Stability:
    """Repeat an analysis on samples drawn with replacement: the check for groups too small to `audit`.

    Samples are drawn within their groups, and a donor's samples together (Degen and Medo, 2025).

    Parameters
    ----------
    counts, samples, contrast
        As for `compare`. The contrast must compare two groups.
    resamples
        Their number.
    fdr, seed, executor
        As for `audit`.

    Returns
    -------
    Stability
        The correlation of the fold changes, and a verdict.

    Examples
    --------
    >>> import foldwise as fw
    >>> contrast = ("group", "treated", "control")
    >>> check = fw.stability("examples/counts.csv", "examples/samples.csv", contrast, resamples=5)
    >>> len(check.correlations)
    5
    """
    require_count("resamples", resamples)
    require_count("seed", seed, 0)
    require_rate("fdr", fdr)
    quietly: dict[str, Any] = {**options, "progress": False}
    fit, question = fit_for(counts, samples, contrast, **quietly)
    result = fit.answer(question)
    if len(result.hypothesis.constraints) > 1:
        raise InputError(f"Stability needs one fold change, but {result.hypothesis.contrast.label!r} tests several.")
    study = replace(result.prepared.study, keep=result.prepared.kept)
    job = _Resamples(study, _strata(result), fit.method, result.hypothesis.question, seed)
    threads, progress = options.get("threads"), options.get("progress")
    rows = collect_rows(job, resamples, "resample", ["log2fc"], True, executor, threads, progress)
    real, changes = result.table["log2fc"], pd.DataFrame(np.column_stack(rows["log2fc"]), result.table.index)
    correlations = changes[real.notna()].rank().corrwith(real.rank()).to_numpy()
    same_sign = (changes.mul(real, axis=0) > 0).mean(axis=1).where(real.notna())
    return Stability(result, fdr, correlations, result.table[["log2fc", "padj"]].assign(same_sign=same_sign))


def _strata(result: Result) -> list[list[Positions]]:
    """The samples of each independent unit, in lists of the units that are of the same groups."""
    design = result.design
    groups = ComparedGroups.of(result.prepared.study, result.hypothesis).codes
    donors = [*result.method.modelled_columns, *random_columns(design.random)]
    pairs = [name for name, own in design.factors.items() if len({*zip(own.codes, groups, strict=True)}) == len(groups)]
    column = next(iter(donors + pairs), None)
    codes = np.arange(len(groups)) if column is None else as_factor(design.sheet[column]).codes
    strata: dict[frozenset[int], list[Positions]] = {}
    for unit in pd.Series(codes).groupby(codes).indices.values():
        strata.setdefault(frozenset(groups[unit]), []).append(unit)
    if np.bincount([group for own, units in strata.items() for group in own for _ in units]).min() < _MIN_UNITS:
        raise InputError(
            f"Resampling needs {_MIN_UNITS} samples or donors in each group. With fewer, no check can tell."
        )
    return list(strata.values())


@dataclass(frozen=True, eq=False)
class _Resamples:
    study: Study
    strata: list[list[Positions]]
    method: Method[Any]
    question: Question
    seed: int

    def __call__(self, number: int) -> Iterator[tuple[Floats]]:
        rng = np.random.default_rng([self.seed, number])

        def changes() -> Floats:
            drawn = np.concatenate([units[i] for units in self.strata for i in rng.choice(len(units), len(units))])
            return analyse(subset(self.study, drawn), self.method, self.question).table["log2fc"].to_numpy()

        yield (redrawn(changes, "a resample"),)
