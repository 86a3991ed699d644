"""The report of one comparison."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import pandas as pd

from foldwise import plot
from foldwise._analysis.result import Result
from foldwise._qc.expression import best_first
from foldwise._report.methods import comparison_sentences, software
from foldwise._report.page import Drawing, Page, Section, pictures
from foldwise._report.references import Prose
from foldwise._report.samples import sample_section
from foldwise._report.table import Listing

COLUMNS = (
    "mean is the mean normalised value, log2fc the log2 fold change, and padj the p-value adjusted for the number of "
    "genes."
)


def write_report(
    results: Mapping[str, Result],
    path: str | PathLike[str],
    fdr: float,
    title: str | None = None,
    sets: Any = None,
    skipped: Mapping[str, str] | None = None,
) -> None:
    if len(results) > 1 or sets is not None or skipped:
        raise NotImplementedError("A report takes one result so far.")
    [(name, result)] = results.items()
    replace(comparison_page(result, fdr), title=title or name).write(path)


def comparison_page(result: Result, fdr: float) -> Page:
    calls = result.significant(fdr)
    samples, cautions = sample_section(result)
    return Page(
        result.hypothesis.contrast.label,
        _finding(result, calls, fdr),
        [*cautions, *result.hints],
        [fact for fact in result.facts(fdr) if fact[0] not in ("Contrast", "Calls", "Check")],
        [samples, Section("Plots", pictures(_drawings(result, fdr)))],
        gene_listing(result.table, f"{COLUMNS} status says why a value is missing.", len(calls)),
        Prose([*comparison_sentences(result, fdr), software()]),
    )


def gene_listing(table: pd.DataFrame, explanation: str, calls: int) -> Listing:
    """The genes, best first, with their names beside their ids and without the columns that are empty."""
    filled = [name for name in table if name == "padj" or table[name].notna().any()]
    columns = sorted(filled, key=lambda name: name != "gene_name")
    return Listing("Genes", table[columns].iloc[best_first(table)].rename_axis("gene"), explanation, calls)


def _finding(result: Result, calls: pd.DataFrame, fdr: float) -> str:
    question, contrast = result.hypothesis.question, result.hypothesis.contrast
    kind = "family-wise error rate" if question.adjust in ("holm", "bonferroni") else "false discovery rate"
    rate = "an adjusted value below" if result.method.own_adjustment else f"a {kind} of"
    claim = "differ"
    if question.lfc_threshold:
        claim = (
            f"change by {'less' if question.alternative == 'within' else 'more'} than "
            f"{2**question.lfc_threshold:.3g}-fold"
        )
    tested = result.table["padj"].notna().sum()
    finding = f"{len(calls):,} of {tested:,} tested genes {claim} at {rate} {100 * fdr:g}%"
    if calls.empty:
        return f"None of {tested:,} tested genes is shown to {claim} at {rate} {100 * fdr:g}%."
    if len(result.hypothesis.constraints) > 1 or question.alternative == "within":
        return f"{finding}."
    up, down = (calls["log2fc"] > 0).sum(), (calls["log2fc"] < 0).sum()
    if contrast.levels is None:
        return f"{finding}: {up:,} up and {down:,} down."
    above, below = (result.design.factors[contrast.columns[0]].levels[code] for code in contrast.levels)
    return f"{finding}: {up:,} higher and {down:,} lower in {above} than in {below}."


def _drawings(result: Result, fdr: float) -> list[Drawing]:
    variability = "Each gene's variability against its expression"
    quasi = "moderated_variance" in result.model.genes
    return [
        (
            "Volcano",
            "The evidence for each gene against the size of its change, with the best calls named.",
            partial(plot.volcano, result, fdr=fdr),
        ),
        (
            "Mean and difference",
            "The cloud should centre on zero at every level of expression. Genes with few reads scatter more.",
            partial(plot.mean_difference, result, fdr=fdr),
        ),
        (
            "Top genes",
            "The genes with the strongest evidence, called or not, in each sample. Red is above the gene's mean.",
            partial(plot.heatmap, result),
        ),
        (
            "P-values",
            "Real differences make a peak at zero on a flat floor. A slope or hump to the right can mean a batch "
            "that the design lacks, few reads, or a threshold in the test.",
            partial(plot.pvalue_histogram, result),
        ),
        (
            "Dispersions",
            f"{variability}, and the trend towards which the estimates were drawn.",
            partial(plot.quasi_dispersion if quasi else plot.dispersion, result),
        ),
        (
            "Mean and variance",
            f"{variability}. Voom weights each count by this trend, which should fall from left to right.",
            partial(plot.voom_trend, result),
        ),
    ]
