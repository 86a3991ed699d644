"""The results of testing gene sets."""

import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import pairwise
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from foldwise._analysis.comparisons import Comparisons
from foldwise._analysis.result import Result
from foldwise._analysis.summary import printed
from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._io.writing import write_table
from foldwise._kernels.sets import Membership, walks
from foldwise._sets.base import SetStatistics
from foldwise._sets.matching import MatchedSets
from foldwise.errors import InputError, listing, require_rate

_BEST_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Ranking:
    """The tested genes from most up to most down, and where each tested set lies among them."""

    genes: pd.Index
    scores: Floats
    names: pd.Index
    members: Membership
    leading: Membership

    def number(self, name: Any) -> int:
        if name not in self.names:
            close = get_close_matches(str(name), list(map(str, self.names))) or self.names[:3]
            raise InputError(f"The set {name!r} is not among those tested, which include {listing(close)}.")
        return int(self.names.get_loc(name))


@dataclass(frozen=True, eq=False, repr=False)
class SetResult:
    """A table with a row for each tested gene set, best first. Print it for a summary. Made by `Result.test_sets`.

    Attributes
    ----------
    table
        ``size`` (in tested genes), ``direction`` (1 or -1; 0 in a test of several fold changes), ``statistic``,
        ``pvalue``, ``padj`` and the test's own columns; ``group``, the best set that has much the same leading genes;
        ``leading_genes``, the strongest first; and ``description``, if the sets have one.
    method, test
        The ``method=`` that was given, and the name of the test.
    result
        The genes' result.

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> sorted(result.test_sets("examples/sets.gmt").table.index[:3])
    ['induced', 'induced_early', 'repressed']
    """

    table: pd.DataFrame
    method: str
    result: Result
    matched: MatchedSets
    statistics: SetStatistics
    ranking: Ranking

    @classmethod
    def of(cls, result: Result, method: str, matched: MatchedSets, found: SetStatistics, gene_names: pd.Index) -> Self:
        sets, down = found.sets, np.signbit(found.statistic)
        by_rank, names = np.argsort(-found.scores, kind="stable"), matched.names[sets.numbers]
        members, scores, genes = sets.members.among(by_rank), found.scores[by_rank], sets.genes[by_rank]
        leading = members.ends(_leading_edges(members, scores, down) if found.leading is None else found.leading, down)
        order = np.lexsort((-np.abs(found.statistic), found.pvalue))
        labels = gene_names.to_numpy()[genes][leading.genes].tolist()
        columns = {
            "size": members.sizes,
            "direction": np.where(down, -1, 1) * found.directed,
            "statistic": found.statistic,
            "pvalue": found.pvalue,
            "padj": found.adjusted(),
            **found.extra,
            "group": names[_heads(leading, down, order)],
            "leading_genes": [", ".join(labels[start:end]) for start, end in pairwise(leading.starts.tolist())],
        }
        if any(matched.descriptions):
            columns["description"] = [matched.descriptions[number] for number in sets.numbers.tolist()]
        ranking = Ranking(result.prepared.study.genes[genes], scores, names, members, leading)
        return cls(pd.DataFrame(columns, names).iloc[order], method, result, matched, found, ranking)

    @property
    def test(self) -> str:
        return self.statistics.test

    @property
    def record(self) -> tuple[str, ...]:
        """Sentences for a paper's methods."""
        return (
            f"Of {len(self.matched.names):,} gene sets, the {len(self.table):,} with {self._sizes()} were tested.",
            self.statistics.sentence,
            "The sets' p-values were adjusted by the method of Benjamini and Hochberg.",
        )

    def significant(self, fdr: float = 0.05, *, distinct: bool = False) -> pd.DataFrame:
        """The sets with ``padj`` below `fdr`, best first. With `distinct`, only the best of each group."""
        require_rate("fdr", fdr, or_one=True)
        called = self.table[self.table["padj"] < fdr]
        return called.drop_duplicates("group") if distinct else called

    def genes(self, name: Any) -> pd.DataFrame:
        """The rows of the genes' table for one set, from its own direction to the other, and which are ``leading``."""
        ranking, number = self.ranking, self.ranking.number(name)
        ranks = ranking.members.members(number)[:: -1 if self.table.at[name, "direction"] < 0 else 1]
        return self.result.table.loc[ranking.genes[ranks]].assign(
            leading=np.isin(ranks, ranking.leading.members(number))
        )

    def label(self, name: Any) -> str:
        """What to call a set for a reader: its description if its name is an accession, such as ``GO:0006955``."""
        description = self.table.at[name, "description"] if "description" in self.table else ""
        return description if description and sum(map(str.isdigit, str(name))) > len(str(name)) / 3 else str(name)

    def write(self, path: str | PathLike[str]) -> None:
        """Write `table` as CSV, TSV, Parquet or xlsx, by the name's ending; see `write_table`."""
        write_table(self.table, path, index_label="set")

    def report(self, path: str | PathLike[str], *, fdr: float = 0.05) -> None:
        """Write the report of `Result.report`, with a section on these sets."""
        self.result.report(path, fdr=fdr, sets=self)

    def summary(self, fdr: float = 0.05) -> str:
        """The test, how the ids matched, the sets up and down, and the best of them."""
        return printed(self.facts(fdr))

    def facts(self, fdr: float = 0.05) -> list[tuple[str, str]]:
        """The lines of `summary`, each as a title and a text."""
        calls, heads = self.significant(fdr), self.significant(fdr, distinct=True)
        count = f"{len(calls):,} at FDR {100 * fdr:g}%"
        if self.statistics.directed:
            count += f": {(calls['direction'] > 0).sum():,} up, {(calls['direction'] < 0).sum():,} down"
        if len(heads) < len(calls):
            count += f", in {len(heads):,} group{'s' * (len(heads) > 1)} by their leading genes"
        sides = {1: "up, ", -1: "down, ", 0: ""}
        best = [
            ("Best" * (place == 0), f"{self.label(row.Index)} ({sides[row.direction]}padj {row.padj:.2g})")
            for place, row in enumerate(heads.head(_BEST_SHOWN).itertuples())
        ]
        return [
            ("Contrast", self.result.hypothesis.contrast.label),
            ("Test", self.test),
            ("Ids", self.matched.matching),
            ("Sets", f"{len(self.table):,} of {len(self.matched.names):,} tested: those with {self._sizes()}"),
            ("Calls", count),
            *best,
            *([("Check", self.statistics.caution)] if self.statistics.caution else []),
        ]

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from foldwise._report.notebook import display

        return display(self.facts(), self.significant(distinct=True), "The best set of each group")

    def _sizes(self) -> str:
        return f"{self.matched.min_size:,} to {self.matched.max_size:,} of the {len(self.ranking.genes):,} tested genes"


def _leading_edges(members: Membership, scores: Floats, down: Mask) -> Positions:
    """The members before the running score's extreme in the set's direction, that change that way themselves."""
    walked = walks(members, np.abs(scores))
    edges = np.where(down, walked.after_bottom, walked.before_top)
    return np.minimum(edges, np.where(down, members.sums(scores <= 0), members.sums(scores >= 0))).astype(np.intp)


def _heads(leading: Membership, down: Mask, order: Positions) -> Positions:
    """Leading genes have their set's sign, but for those that score zero. So genes that are down get new numbers."""
    shift = (down.repeat(leading.sizes) * leading.universe).astype(np.uint32)
    return replace(leading, genes=leading.genes + shift, universe=2 * leading.universe).heads(order)


@dataclass(frozen=True, eq=False, repr=False)
class SetComparisons(Mapping[Any, SetResult]):
    """A `SetResult` for each comparison, adjusted for its own sets only. Made by `Comparisons.test_sets`.

    Attributes
    ----------
    comparisons
        The genes' results.
    skipped
        The reason for each key that could not be tested.

    Examples
    --------
    >>> import foldwise as fw
    >>> pairs = fw.compare_pairs("examples/counts.csv", "examples/samples.csv", column="group")
    >>> list(pairs.test_sets("examples/sets.gmt"))
    [('treated', 'control')]
    """

    comparisons: Comparisons
    results: dict[Any, SetResult]
    skipped: dict[Any, str]

    def __getitem__(self, key: Any) -> SetResult:
        return self.results[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The results' tables one below the other, after columns that say which is which."""
        return self._stacked(lambda found: found.table)

    def significant(self, fdr: float = 0.05, *, distinct: bool = False) -> pd.DataFrame:
        """The calls of each comparison, as from `SetResult.significant`, one below the other."""
        return self._stacked(lambda found: found.significant(fdr, distinct=distinct))

    def write(self, path: str | PathLike[str]) -> None:
        """Write `table`; see `write_table`."""
        write_table(self.table, path, index_label="set")

    def report(self, path: str | PathLike[str], *, fdr: float = 0.05) -> None:
        """Write the report of `Comparisons.report`, with these sets for each comparison."""
        self.comparisons.report(path, fdr=fdr, sets=self)

    def summary(self, fdr: float = 0.05) -> str:
        """Each comparison's summary, and why any was skipped."""
        parts = [(key, found.summary(fdr)) for key, found in self.items()]
        parts += [(key, f"Not tested. {reason}") for key, reason in self.skipped.items()]
        return "\n\n".join(f"{Comparisons.label(key)}\n{textwrap.indent(text, '  ')}" for key, text in parts)

    def __repr__(self) -> str:
        return self.summary()

    def _stacked(self, pick: Callable[[SetResult], pd.DataFrame]) -> pd.DataFrame:
        tested = replace(self.comparisons, results={key: found.result for key, found in self.items()})
        return tested.stacked(lambda key: pick(self[key]))
