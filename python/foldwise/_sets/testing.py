"""Testing gene sets in one result, in several, or in many shuffles of one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from foldwise._analysis.comparisons import Comparisons
from foldwise._analysis.result import Result
from foldwise._base import thread_pool
from foldwise._base.arrays import Floats
from foldwise._io.annotation import name_column, read_annotation
from foldwise._io.ids import as_text
from foldwise._sets import limma, ranked, scores
from foldwise._sets.base import SetStatistics, Settings
from foldwise._sets.expression import Expression, libraries_of
from foldwise._sets.matching import MatchedSets
from foldwise._sets.reading import as_gene_sets
from foldwise._sets.result import SetComparisons, SetResult
from foldwise._study.libraries import Libraries
from foldwise.errors import InputError, notify, require_choice, require_count

SET_METHODS = ("auto", "camera", "camera_preranked", "fry", "roast", "gsea", "ora")

_OF_SAMPLES: dict[str, Callable[[Expression, MatchedSets, Settings], SetStatistics]] = {
    "auto": lambda expression, matched, _: scores.set_scores(expression, matched),
    "camera": limma.camera,
    "fry": limma.fry,
    "roast": limma.roast,
}
_OF_GENES = {"camera_preranked": ranked.camera_preranked, "gsea": ranked.gsea, "ora": ranked.ora}
_TAKEN_BY = {
    "correlation": ("camera", "camera_preranked"),
    "rank_by": ("gsea", "camera_preranked"),
    "gene_fdr": ("ora",),
    "undirected": ("fry", "roast"),
    "resamples": ("roast", "gsea"),
}


@dataclass(frozen=True, eq=False)
class SetTest:
    """A test with its sets matched to one study, ready for any contrast or shuffle of that study."""

    method: str
    settings: Settings
    matched: MatchedSets
    gene_names: pd.Index
    libraries: Libraries | None
    threads: int | None

    @classmethod
    def of(
        cls,
        result: Result,
        sets: Any,
        *,
        method: str = "auto",
        min_size: int = 10,
        max_size: int = 500,
        annotation: Any = None,
        threads: int | None = None,
        **options: Any,
    ) -> Self:
        """Takes the arguments of `Result.test_sets`."""
        require_choice("method", method, SET_METHODS)
        require_count("min_size", min_size)
        require_count("max_size", max_size, min_size)
        settings, study = Settings(**options), result.prepared.study
        for option, methods in _TAKEN_BY.items():
            if method not in methods and getattr(settings, option) != getattr(Settings, option):
                raise InputError(f"{option}= is for method={' or '.join(map(repr, methods))}, not {method!r}.")
        known = study.annotation if annotation is None else read_annotation(annotation, study.genes)
        names = as_text(study.genes)
        matched = MatchedSets.of(as_gene_sets(sets), names, known, min_size, max_size)
        if known is not None and (column := name_column(known)) is not None:
            names = names.where((given := as_text(known[column])) == "", given)
        with thread_pool.using(threads):
            study.require_unchanged()
            libraries = libraries_of(result) if method in _OF_SAMPLES else None
        return cls(method, settings, matched, names, libraries, threads)

    @property
    def names(self) -> pd.Index:
        return self.matched.names

    def run(self, result: Result) -> SetResult:
        question = result.hypothesis.question
        if self.method in _OF_SAMPLES and (question.lfc_threshold or question.alternative != "two-sided"):
            notify(
                "The sets are tested for any change, up or down: lfc_threshold= and alternative= hold for the genes "
                "alone. method='ora' goes by the genes' calls."
            )
        with thread_pool.using(self.threads):
            return SetResult.of(result, self.method, self.matched, self._statistics(result), self.gene_names)

    def padj(self, result: Result) -> Floats:
        """The adjusted p-values alone, in the order of `names`. NaN for a set that is not tested."""
        with thread_pool.using(self.threads):
            found, padj = self._statistics(result), np.full(len(self.names), np.nan)
        padj[found.sets.numbers] = found.adjusted()
        return padj

    def _statistics(self, result: Result) -> SetStatistics:
        if self.method in _OF_GENES or self.libraries is None:
            return _OF_GENES[self.method](result, self.matched, self.settings)
        return _OF_SAMPLES[self.method](Expression(result, self.libraries), self.matched, self.settings)


def test_sets(result: Result, sets: Any, **options: Any) -> SetResult:
    """See `Result.test_sets`."""
    return SetTest.of(result, sets, **options).run(result)


def test_sets_of_each(comparisons: Comparisons, sets: Any, **options: Any) -> SetComparisons:
    """See `Comparisons.test_sets`. It is an error only if no comparison can be tested."""
    collection, found, failures = as_gene_sets(sets), {}, {}
    tests: dict[int, SetTest] = {}
    for key, result in comparisons.items():
        try:
            if id(result.prepared) not in tests:
                tests[id(result.prepared)] = SetTest.of(result, collection, **options)
            found[key] = tests[id(result.prepared)].run(result)
        except InputError as error:
            failures[key] = error
    if not found:
        raise next(iter(failures.values()))
    for key, failure in failures.items():
        notify(f"Gene sets are not tested in {comparisons.label(key)}. {failure}")
    return SetComparisons(comparisons, found, comparisons.skipped | {key: str(why) for key, why in failures.items()})
