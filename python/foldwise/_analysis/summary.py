"""The lines of a result's summary that count its samples, genes and calls."""

import pandas as pd

from foldwise._design import Question

Facts = list[tuple[str, str]]
"""Lines of a summary, each a title and a text."""


def printed(facts: Facts) -> str:
    return "\n".join(f"{title:8} {text}" for title, text in facts)


def question_text(label: str, question: Question) -> str:
    options = [
        f"{name}={value!r}"
        for name in ("lfc_threshold", "alternative", "shrink", "adjust")
        if (value := getattr(question, name)) != getattr(Question, name)
    ]
    if question.reduced is not None and question.contrast is not None:
        options.append(f"testing the design against {question.reduced_name}")
    return ", ".join([label, *options])


def genes_text(table: pd.DataFrame) -> str:
    untested = table["status"][table["padj"].isna()].value_counts()
    reasons = ", ".join(f"{count:,} {status}" for status, count in untested.items())
    tested = f"{len(table) - untested.sum():,} of {len(table):,} tested"
    return f"{tested}; untested: {reasons}" if reasons else tested


def calls_text(table: pd.DataFrame, fdr: float, adjust: str, signed: bool) -> str:
    changes = table["log2fc"][table["padj"] < fdr]
    text = f"{len(changes):,} at {'family-wise error' if adjust in ('holm', 'bonferroni') else 'FDR'} {100 * fdr:g}%"
    return f"{text}: {(changes > 0).sum():,} up, {(changes < 0).sum():,} down" if signed else text
