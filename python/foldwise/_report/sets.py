"""The section of a report on gene sets."""

from functools import partial

import pandas as pd

from foldwise._report.page import Section, pictures
from foldwise._sets.result import SetResult
from foldwise.plot._sets import barcode, running_score, set_dots

_SHOWN, _FOLDED, _GENES_SHOWN = 20, 300, 8


def sets_section(found: SetResult, fdr: float) -> Section:
    facts, calls = dict(found.facts(fdr)), found.significant(fdr)
    text = f"Test: {facts['Test']}. Sets: {facts['Sets']}. Calls: {facts['Calls']}. {facts.get('Check', '')}"
    drawings = [
        (
            "The best sets",
            "One for each group of sets with much the same leading genes. In brackets, the group's other calls. Filled "
            "marks, right of the dashed line, are called.",
            partial(set_dots, found, top=_SHOWN, fdr=fdr),
        ),
        (
            "The best set, gene by gene",
            "Each stroke is a gene of the set, coloured if it is a leading one. A set like any other genes would stay "
            "near the dashed line.",
            partial(running_score if "es" in found.table else barcode, found),
        ),
    ]
    if calls.empty:
        return Section("Gene sets", pictures(drawings[:1]), text.strip())
    heads = found.significant(fdr, distinct=True).head(_SHOWN)
    title = "All called sets" if len(calls) <= _FOLDED else f"The best {_FOLDED} called sets"
    folded = {title: _shown(found, calls.head(_FOLDED), grouped=True)} if len(calls) > len(heads) else {}
    return Section("Gene sets", pictures(drawings), text.strip(), _shown(found, heads, grouped=False), folded)


def sets_sentences(found: SetResult) -> list[str]:
    return list(found.record)


def _shown(found: SetResult, sets: pd.DataFrame, grouped: bool) -> pd.DataFrame:
    table = sets.filter(["description", "size", "direction", "pvalue", "padj"])
    table = table.assign(direction=sets["direction"].map({1: "up", -1: "down", 0: ""}))
    if grouped:
        table["group"] = sets["group"].map(found.label)
    table["first leading genes"] = [", ".join(genes.split(", ")[:_GENES_SHOWN]) for genes in sets["leading_genes"]]
    return table
