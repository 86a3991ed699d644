"""The reports of an audit and of a benchmark."""

import re
from functools import partial

import pandas as pd

from foldwise import plot
from foldwise._audit.audit_result import Audit
from foldwise._audit.benchmark_result import Benchmark
from foldwise._io.annotation import name_column
from foldwise._methods import method_class
from foldwise._qc.quality import sample_quality
from foldwise._report.comparison import gene_listing
from foldwise._report.methods import comparison_sentences, software
from foldwise._report.page import Drawing, Page, Section, View, pictures
from foldwise._report.references import Prose
from foldwise._report.samples import cautions, sample_section
from foldwise._report.table import Listing

# An actual FDR counts as above its target from this many standard errors.
_ERRORS = 2


def audit_page(audit: Audit, title: str | None = None) -> Page:
    result, held = audit.result, audit.shuffles.exchange.held
    samples = sample_section(result)
    drawings: list[Drawing] = [
        (
            "Calls per shuffle",
            f"Shuffled labels mean nothing, so a sound method makes a call in at most {100 * audit.fdr:g}% of "
            "shuffles.",
            partial(plot.shuffle_calls, audit),
        ),
        (
            "Calls per gene",
            "A gene that many shuffles call is called for its distribution, such as an outlier, not for the labels.",
            partial(plot.null_rates, audit),
        ),
        (
            "False calls by fold change",
            "Bars that rise to the right mean that the genes with the largest changes are the likeliest to be false.",
            partial(plot.false_calls, audit),
        ),
        ("Volcano", "The analysis of the real labels.", partial(plot.volcano, result, fdr=audit.fdr)),
        ("P-values", "With the real labels, against those of chance.", partial(plot.qq, result, fdr=audit.fdr)),
    ]
    genes = audit.genes.assign(**result.table.filter([name_column(result.prepared.study.annotation)]))
    explanation = (
        "These are for the real labels. null_rate is the share of shuffles that call the gene, and "
        "calibrated_fdr the false discovery rate that the shuffles give it."
    )
    shuffling = (
        f"To check the false discovery rate, the analysis was repeated on {len(audit.calls):,} permutations of the "
        f"labels{' respecting ' + ' and '.join(held) if held else ''}, and the calls were counted (Li et al., 2022)."
    )
    view = View(
        f"Audit of {result.hypothesis.contrast.label}",
        audit.verdict,
        result.hints,
        [
            *(fact for fact in result.facts() if fact[0] in ("Sign", "Design", "Samples")),
            *(fact for fact in audit.facts() if fact[0] not in ("Contrast", "Verdict", "Check")),
        ],
        [samples, Section("Plots", pictures(drawings))],
        gene_listing(result, genes, explanation, audit.fdr),
        Prose([*comparison_sentences(result, audit.fdr), shuffling, software()]),
    )
    return Page(title or view.name, [view])


def benchmark_page(benchmark: Benchmark, title: str | None = None) -> Page:
    table = benchmark.table
    errors = "Bars are standard errors."
    drawings: list[Drawing] = [
        (
            "Actual false discovery rate",
            f"A method above the dashed line makes more false calls than it was asked for. {errors}",
            partial(plot.fdr_curve, benchmark),
        ),
        (
            "Power",
            f"The share of the true genes that each method calls. {errors}",
            partial(plot.power_curve, benchmark),
        ),
        (
            "Power at an equal actual FDR",
            "Each list is cut where its actual FDR meets the target, so calling too much gains nothing.",
            partial(plot.power_curve, benchmark, equal_fdr=True),
        ),
    ]
    if table["n"].nunique() > 1 and table["target"].nunique() > 1:
        at_largest = partial(plot.fdr_curve, benchmark, n=table["n"].max())
        drawings.append(("Stricter targets", "The actual FDR at each target, in the largest groups.", at_largest))
    explanation = (
        "n is the samples a group and target the FDR asked for. fdr, power and calls are means over the replicates, "
        "and _se marks their standard errors. power_at_fdr is the power where the actual FDR meets the target. "
        "spoilt is the share of replicates with ten or more false calls that are over a fifth of the calls."
    )
    samples = sample_section(benchmark.source)
    view = View(
        f"Benchmark of {benchmark.contrast}",
        _benchmark_finding(table),
        cautions(sample_quality(benchmark.source)),
        benchmark.facts()[1:],
        [samples, Section("Plots", pictures(drawings))],
        Listing("Scores", table.set_index("method"), explanation),
        Prose([*_benchmark_sentences(benchmark), software()]),
    )
    return Page(title or view.name, [view])


def _benchmark_finding(table: pd.DataFrame) -> str:
    size, target = table["n"].max(), table["target"].max()
    rows = table[(table["n"] == size) & (table["target"] == target)]
    if rows["fdr_se"].isna().all():
        return "One replicate cannot show whether a method holds its false discovery rate. Run more."
    exceeds = rows["fdr"] - _ERRORS * rows["fdr_se"] > target
    sentences = [f"With {size} samples a group and a target FDR of {100 * target:g}%,"]
    if exceeds.any():
        sentences.append(
            ", ".join(f"{row.method} ({row.fdr:.1%})" for row in rows[exceeds].itertuples()) + " clearly exceeded it."
        )
    else:
        sentences.append("no method clearly exceeded it.")
    if not exceeds.all():
        best = rows.loc[rows["power"][~exceeds].idxmax()]
        sentences.append(
            f"{'Of the others, the' if exceeds.any() else 'The'} most power was that of {best['method']}, which found "
            f"{best['power']:.0%} of the true genes at an actual FDR of {best['fdr']:.1%} (standard error "
            f"{best['fdr_se']:.1%})."
        )
    return " ".join(sentences)


def _cited(name: str) -> str:
    method = method_class(re.split(r"\W", name)[0])
    works = Prose(method().describe("test")).citations if method else []
    return f"{name} ({'; '.join(works)})" if works else name


def _benchmark_sentences(benchmark: Benchmark) -> list[str]:
    making = (
        "Every other gene's normalised values were permuted among the samples (Li et al., 2022)."
        if benchmark.truth == "real"
        else "Thinning removed reads at random from one group, after the samples were permuted."
    )
    methods = ", ".join(map(_cited, benchmark.table["method"].unique()))
    sizes = ", ".join(map(str, benchmark.table["n"].unique()))
    return [
        f"The methods {methods} were compared on {benchmark.replicates} semi-synthetic data sets made from the counts "
        f"({benchmark.contrast}), with {sizes} samples a group.",
        f"In each, {dict(benchmark.facts())['Truth']}.",
        making,
        "The actual false discovery rate was the mean share of false calls among the calls, and power the mean share "
        "of the true genes that were called.",
    ]
