"""The report of one comparison, or of several."""

from collections.abc import Mapping
from functools import partial
from os import PathLike
from typing import Any

import pandas as pd

from foldwise import plot
from foldwise._analysis.comparisons import Comparisons
from foldwise._analysis.result import Result
from foldwise._io.annotation import name_column
from foldwise._qc.expression import subject_of
from foldwise._report.explorer import Explorer
from foldwise._report.methods import comparison_sentences, software
from foldwise._report.page import Drawing, Page, Section, View, pictures
from foldwise._report.references import Prose
from foldwise._report.samples import READING_COMPONENTS, hidden_section, sample_section
from foldwise._report.sets import sets_section, sets_sentences
from foldwise._report.table import Listing
from foldwise._sets import SetComparisons, SetResult
from foldwise.errors import InputError, require_rate

_COLUMNS = (
    "mean is the mean normalised value, log2fc the log2 fold change, and padj the p-value adjusted for the number of "
    "genes."
)
# With more tests than this in all, the tables keep four digits and the usual columns.
_MAX_FULL_TESTS = 100_000
_USUAL = ("mean", "log2fc", "log2fc_se", "statistic", "pvalue", "padj", "svalue", "status")


def write_report(
    results: Mapping[str, Result],
    path: str | PathLike[str],
    fdr: float,
    title: str | None = None,
    sets: Any = None,
    skipped: Mapping[str, str] | None = None,
) -> None:
    """`sets` are gene sets to test, or what `test_sets` gave for these results. `skipped` has reasons, by name."""
    require_rate("fdr", fdr, or_one=True)
    compact = sum(result.table["padj"].count() for result in results.values()) > _MAX_FULL_TESTS
    shared, found = _Shared(), _set_results(results, sets)
    views = [_view(name, result, fdr, compact, shared, found.get(result)) for name, result in results.items()]
    name, first = next(iter(results.items()))
    stills: list[Drawing] = [
        (
            "Volcano",
            "The evidence for each gene against the size of its change.",
            partial(plot.volcano, first, fdr=fdr),
        ),
        ("Principal components", READING_COMPONENTS, partial(plot.pca, first)),
    ]
    several = len(results) > 1 or bool(skipped)
    Page(
        title or (f"{len(results):,} comparison{'s' * (len(results) > 1)}" if several else name),
        views,
        _overview(results, fdr) if several else None,
        [f"{name} is not tested. {reason}" for name, reason in (skipped or {}).items()],
        pictures(stills[fdr == 1 :]),
    ).write(path)


class _Shared:
    """The sections that depend on the fit and not on the contrast, each made once."""

    def __init__(self) -> None:
        self._samples: dict[Any, Section] = {}
        self._fits: dict[int, list[Section]] = {}

    def sections(self, result: Result) -> list[Section]:
        if (key := (result.prepared, subject_of(result))) not in self._samples:
            self._samples[key] = sample_section(result)
        if id(result.model) not in self._fits:
            hidden = [hidden_section(result)] if result.hidden and result.hidden.number else []
            drawn = pictures(_variability(result))
            self._fits[id(result.model)] = hidden + [Section("Variability", drawn)] * bool(drawn)
        return [self._samples[key], *self._fits[id(result.model)]]


def _view(name: str, result: Result, fdr: float, compact: bool, shared: _Shared, sets: SetResult | None) -> View:
    sections, sentences = shared.sections(result), comparison_sentences(result, fdr)
    if sets is not None:
        sections, sentences = [sets_section(sets, fdr), *sections], [*sentences, *sets_sentences(sets)]
    facts, table, annotation = result.facts(fdr), result.table, result.prepared.study.annotation
    if compact:
        table = table.filter([*_USUAL, *(() if annotation is None else annotation.columns)])
    return View(
        name,
        _finding(result, fdr),
        [text for title, text in facts if title == "Check"],
        [fact for fact in facts if fact[0] not in ("Calls", "Check", "Sign")],
        sections,
        gene_listing(result, table, "status says why a value is missing.", fdr, 4 if compact else 6),
        Prose([*sentences, software()]),
        Explorer(result, fdr),
    )


def gene_listing(result: Result, table: pd.DataFrame, explanation: str, fdr: float, digits: int = 6) -> Listing:
    """The genes, with their names beside their ids and without the columns that are empty."""
    filled = [name for name in table if name in ("pvalue", "padj") or table[name].notna().any()]
    names, meaning = name_column(result.prepared.study.annotation), result.hypothesis.contrast.meaning
    columns = sorted(filled, key=lambda name: name != names)
    sign = f" A positive log2fc means {meaning}." if meaning else ""
    return Listing("Genes", table[columns].rename_axis("gene"), f"{_COLUMNS}{sign} {explanation}", fdr, digits)


def _set_results(results: Mapping[str, Result], sets: Any) -> dict[Result, SetResult]:
    if sets is None:
        return {}
    if not isinstance(sets, SetResult | SetComparisons):
        sets = Comparisons(("comparison",), dict(results), skipped={}, fits={}).test_sets(sets)
    found = {one.result: one for one in ([sets] if isinstance(sets, SetResult) else sets.values())}
    if found.keys().isdisjoint(results.values()):
        raise InputError("sets= is a test of another result. Give this one's test_sets(...), or the gene sets.")
    return found


def _tally(result: Result, fdr: float) -> dict[str, Any]:
    """Up and down are left out of a test that has no one direction."""
    table, hypothesis = result.table, result.hypothesis
    log2fc = table["log2fc"][table["padj"] < fdr]
    tally = {"tested": table["padj"].count(), "calls": len(log2fc)}
    if len(hypothesis.constraints) > 1 or hypothesis.question.alternative == "within":
        return tally
    return tally | {"up": (log2fc > 0).sum(), "down": (log2fc < 0).sum()}


def _overview(results: Mapping[str, Result], fdr: float) -> pd.DataFrame:
    table = pd.DataFrame([_tally(result, fdr) for result in results.values()], pd.Index(results, name="comparison"))
    table["up means"] = [result.hypothesis.contrast.meaning for result in results.values()]
    return table.rename(columns={"calls": f"calls at {100 * fdr:g}%"})


def _finding(result: Result, fdr: float) -> str:
    question, meaning, tally = result.hypothesis.question, result.hypothesis.contrast.meaning, _tally(result, fdr)
    kind = "family-wise error rate" if question.adjust in ("holm", "bonferroni") else "false discovery rate"
    # A method without p-values gives a probability, and no rate.
    rate = "an adjusted value below" if result.table["pvalue"].isna().all() else f"a {kind} of"
    claim = "differ"
    if question.lfc_threshold:
        claim = (
            f"change by {'less' if question.alternative == 'within' else 'more'} than "
            f"{2**question.lfc_threshold:.3g}-fold"
        )
    if not tally["calls"]:
        return f"None of {tally['tested']:,} tested genes is shown to {claim} at {rate} {100 * fdr:g}%.{_asked(result)}"
    finding = f"{tally['calls']:,} of {tally['tested']:,} tested genes {claim} at {rate} {100 * fdr:g}%"
    if "up" not in tally:
        return f"{finding}.{_asked(result)}"
    return f"{finding}: {tally['up']:,} up and {tally['down']:,} down." + f" Up means {meaning}." * bool(meaning)


def _asked(result: Result) -> str:
    """In plain words, a test whose calls have no direction to explain it by."""
    contrast, question = result.hypothesis.contrast, result.hypothesis.question
    if question.reduced is not None:
        asked = f"the design explains more than {question.reduced_name}"
    elif contrast.meaning is not None:
        return f" A positive log2 fold change means {contrast.meaning}."
    elif len(contrast.columns) > 1:
        *others, last = contrast.columns
        asked = f"the change with {last} depends on {' and '.join(others)}"
        if "interaction" not in contrast.label:
            asked = f"expression changes with {' and '.join(contrast.columns)} in any way that this term allows"
    elif contrast.columns:
        asked = f"expression changes with {contrast.columns[0]} in any way"
    else:
        asked = "any of the contrasts differs from zero"
    return f" The test asks whether {asked}."


def _variability(result: Result) -> list[Drawing]:
    """Each is drawn only if the fit has what it shows."""
    variability = "Each gene's variability against its expression"
    quasi = "moderated_variance" in result.model.genes
    shares: Drawing = (
        "Shares of variance",
        "How much of each gene's variance goes with each term of the design.",
        lambda ax: plot.variance_shares(pd.DataFrame(result.model.variance_shares()), ax=ax),
    )
    return [shares] * bool(result.design.random) + [
        (
            "Dispersions",
            f"{variability}, and the trend towards which the estimates were drawn.",
            partial(plot.quasi_dispersion if quasi else plot.dispersion, result),
        ),
        (
            "Mean and variance",
            f"{variability}. Each count is weighted by this trend, which should fall from left to right.",
            partial(plot.voom_trend, result),
        ),
        (
            "Moderated variances",
            "Each gene's own estimate is drawn towards the prior that all genes share, the more so with few samples.",
            partial(plot.variance_shrinkage, result),
        ),
    ]
