"""Judging methods by splitting the samples (Love et al., 2014)."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Unpack

import numpy as np
import pandas as pd

from foldwise._analysis.inputs import take_inputs
from foldwise._analysis.options import TrialOptions
from foldwise._audit.contenders import USUAL_METHODS, Contenders, are_thread_safe, by_name, donor_columns
from foldwise._audit.running import collect_rows, require_differences
from foldwise._audit.subsets import ComparedGroups, analyse, at_sizes, study_for, subset
from foldwise._base.arrays import Mask
from foldwise._base.keywords import spelled_out
from foldwise._design import ContrastLike, Question
from foldwise._design.contrast import is_pair
from foldwise._design.formula import formula_columns
from foldwise._design.shuffles import Exchange
from foldwise._io.columns import as_factor, find_level, is_numeric, require_columns
from foldwise._methods import MethodLike
from foldwise._study.study import Study
from foldwise.errors import InputError, listing, muted, require_count, require_rate


@spelled_out
def held_out(
    counts: Any,
    samples: Any = None,
    contrast: ContrastLike | None = None,
    *,
    methods: Contenders = USUAL_METHODS,
    size: int = 3,
    splits: int = 30,
    fdr: float = 0.05,
    seed: int = 0,
    executor: Executor | None = None,
    **options: Unpack[TrialOptions],
) -> pd.DataFrame:
    """Check each method's calls in a small test set against each method's calls in the remaining samples.

    This follows Love et al. (2014).

    Parameters
    ----------
    counts, samples, contrast, methods, seed, executor
        As for `foldwise.benchmark`.
    size
        The test set's samples a group. They are spread over the design's batches, with pairs kept together.
    splits
        The number of test sets.
    fdr
        Genes are called at this rate.

    Returns
    -------
    pandas.DataFrame
        A row for each ``split``, ``method`` (on the test set) and ``verifier`` (on the rest): the method's ``calls``,
        the verifier's ``verified``, and those ``shared`` with the same sign; ``precision`` is the shared part of the
        calls, and ``sensitivity`` that of the verified genes. Each is NaN where there is nothing to divide by.

    Examples
    --------
    >>> import foldwise as fw
    >>> contrast = ("group", "treated", "control")
    >>> len(fw.evaluate.held_out("examples/counts.csv", "examples/samples.csv", contrast, methods="voom", splits=2))
    2
    """
    named = by_name(methods)
    _check(splits, fdr, seed)
    threads, progress = options.get("threads"), options.get("progress")
    libraries, hypothesis = study_for(counts, samples, contrast, dict(options))
    groups = ComparedGroups.of(libraries.study, hypothesis)
    job = _HeldOut(groups, hypothesis.question, named, groups.checked_sizes(size, spare=2)[0], fdr, seed)
    columns = ["split", "method", "verifier", "calls", "verified", "shared"]
    table = collect_rows(job, splits, "split", columns, are_thread_safe(named.values()), executor, threads, progress)
    return table.assign(precision=table["shared"] / table["calls"], sensitivity=table["shared"] / table["verified"])


@dataclass(frozen=True, eq=False)
class _HeldOut:
    groups: ComparedGroups
    question: Question
    methods: dict[str, MethodLike]
    size: int
    fdr: float
    seed: int

    def __call__(self, split: int) -> Iterator[tuple[Any, ...]]:
        whole = self.groups.study
        test = self.groups.sample(self.size, np.random.default_rng([self.seed, split]))
        seen = whole.samples.isin(test.samples)
        for donor in donor_columns(self.methods.values()):
            seen |= whole.design.sheet[donor].isin(test.design.sheet[donor]).to_numpy()
        small, large = self._signs(test), self._signs(subset(whole, np.flatnonzero(~seen)))
        for (method, (called, signs)), (verifier, (verified, true_signs)) in product(small.items(), large.items()):
            shared = called & verified & (signs * true_signs >= 0)
            yield split, method, verifier, called.sum(), verified.sum(), shared.sum()

    def _signs(self, study: Study) -> dict[str, tuple[Mask, Any]]:
        """Each method's calls, and their directions, with zero where it gives none."""
        tables = {name: analyse(study, method, self.question).table for name, method in self.methods.items()}
        return {
            name: (table["padj"].to_numpy() < self.fdr, np.sign(table["log2fc"]).fillna(0).to_numpy())
            for name, table in tables.items()
        }


@spelled_out
def null_splits(
    counts: Any,
    samples: Any = None,
    contrast: Sequence[Any] | None = None,
    *,
    methods: Contenders = USUAL_METHODS,
    sizes: int | Iterable[int] | None = None,
    splits: int = 30,
    alphas: Sequence[float] = (0.001, 0.01, 0.05),
    fdr: float = 0.05,
    seed: int = 0,
    executor: Executor | None = None,
    **options: Unpack[TrialOptions],
) -> pd.DataFrame:
    """Compare random halves of one condition, between which no gene differs.

    With the contrast ``("group", "treated", "control")``, the controls are split and one half is labelled as treated,
    in balance over the design's batches (Love et al., 2014).

    Parameters
    ----------
    counts, samples, contrast, methods, seed, executor
        As for `foldwise.benchmark`.
    sizes
        The numbers of samples to draw from each half. By default all are used.
    splits
        The number of splits.
    alphas
        The cut-offs at which to count p-values.
    fdr
        Genes are called at this rate.

    Returns
    -------
    pandas.DataFrame
        A row for each ``split``, ``method``, ``n`` and ``alpha``: the ``false_positive_rate``, which is the share of
        the p-values below ``alpha``, and the number of ``calls`` at `fdr`.

    Examples
    --------
    >>> import foldwise as fw
    >>> contrast = ("group", "treated", "control")
    >>> len(fw.evaluate.null_splits("examples/counts.csv", "examples/samples.csv", contrast, methods="voom", splits=2))
    6
    """
    named, alphas = by_name(methods), np.atleast_1d(np.asarray(alphas)).tolist()
    _check(splits, fdr, seed)
    for alpha in alphas or [0]:
        require_rate("An alpha", alpha)
    require_differences(options.get("alternative"))
    if contrast is None or not is_pair(contrast):
        raise InputError(
            f"The contrast must be (column, a name for one half, the condition to split), not {contrast!r}."
        )
    rest, threads, progress = dict[str, Any](options), options.get("threads"), options.get("progress")
    experiment, sheet = take_inputs(counts, samples, rest)
    donors = donor_columns(named.values())
    sheet = _halved(sheet, contrast, formula_columns(options.get("design")), donors, seed)
    with muted():  # The other conditions are left out on purpose.
        libraries, hypothesis = study_for(experiment, sheet, contrast, rest)
    chosen = None if sizes is None else ComparedGroups.of(libraries.study, hypothesis).checked_sizes(sizes)
    exchange = Exchange.of(libraries.study.design, hypothesis, donors)
    job = _NullSplits(libraries.study, exchange, hypothesis.question, named, chosen, alphas, fdr, seed)
    columns = ["split", "method", "n", "alpha", "false_positive_rate", "calls"]
    return collect_rows(job, splits, "split", columns, are_thread_safe(named.values()), executor, threads, progress)


@dataclass(frozen=True, eq=False)
class _NullSplits:
    study: Study
    exchange: Exchange
    question: Question
    methods: dict[str, MethodLike]
    sizes: list[int] | None
    alphas: list[float]
    fdr: float
    seed: int

    def __call__(self, split: int) -> Iterator[tuple[Any, ...]]:
        order = self.exchange.draw(self.seed, split, may_be_real=True)
        whole = replace(self.study, design=self.exchange.relabelled(order))
        for size, study in at_sizes(whole, self.question, self.sizes, self.seed, split):
            for name, method in self.methods.items():
                table = analyse(study, method, self.question).table
                pvalues, calls = table["pvalue"].dropna(), (table["padj"] < self.fdr).sum()
                yield from ((split, name, size, alpha, (pvalues < alpha).mean(), calls) for alpha in self.alphas)


def _halved(
    sheet: pd.DataFrame, contrast: Sequence[Any], columns: Sequence[str], donors: Sequence[str], seed: int
) -> pd.DataFrame:
    """The sheet of one condition, in which every other sample or donor of each batch has the other label."""
    column, other, condition = contrast
    require_columns(sheet, [column, *columns, *donors])
    sheet = sheet[sheet[column].notna()]
    factor = as_factor(sheet[column])
    sheet = sheet[factor.codes == find_level(column, factor, condition)]
    if len(sheet) < 4:
        raise InputError(f"Two halves need four samples or more, and {condition!r} has {len(sheet)}.")
    if single := [name for name in columns if not is_numeric(sheet[name]) and sheet[name].is_unique]:
        raise InputError(f"Each sample of {condition!r} has its own {listing(single)}, so drop that from the design.")
    owners = sheet.groupby(list(donors)).ngroup().to_numpy() if donors else np.arange(len(sheet))
    owners = np.random.default_rng(seed).permutation(owners.max() + 1)[owners]
    batches = [as_factor(sheet[name].astype(str)).codes for name in columns if sheet[name].nunique() <= len(sheet) / 2]
    turns = pd.Index(owners[np.lexsort([owners, *batches])]).unique().get_indexer(owners)
    return sheet.assign(**{column: np.where(turns % 2, str(other), str(condition))})


def _check(splits: int, fdr: float, seed: int) -> None:
    require_count("splits", splits)
    require_rate("fdr", fdr)
    require_count("seed", seed, 0)
