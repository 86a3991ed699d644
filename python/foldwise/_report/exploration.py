"""The report on a study's samples, before any model."""

from functools import partial

from foldwise import plot
from foldwise._qc.exploration import Exploration
from foldwise._qc.expression import TOP_GENES
from foldwise._report.methods import software
from foldwise._report.page import Drawing, Page, Section, View, pictures
from foldwise._report.references import Prose
from foldwise._report.samples import READING_COMPONENTS, SampleCharts, cautions
from foldwise._report.table import Listing

_MAX_BARS = 4


def exploration_page(exploration: Exploration, title: str | None) -> Page:
    expression, quality, explained = exploration.expression, exploration.samples, exploration.explained
    chosen = [name for name in (exploration.by, exploration.shape) if name is not None]
    columns = list(dict.fromkeys([*chosen, *explained.index]))
    assert expression.study is not None
    groups = [expression.groups(name) for name in columns] or [expression.groups()]
    charts = SampleCharts(expression.study.design, quality, groups)
    shape = None if exploration.shape is None else columns.index(exploration.shape)
    components = charts.components("Principal components", READING_COMPONENTS, expression.centred, shape)
    values: list[Drawing] = [
        (
            "Distributions",
            "The median, the middle half and the middle 90% of the expressed genes. They should be level.",
            partial(plot.distributions, exploration),
        ),
        (
            "Relative expression",
            "The same, after each gene's median is taken from it. A sample with a wide box is unlike the rest.",
            partial(plot.distributions, exploration, relative=True),
        ),
    ]
    bars = columns[:_MAX_BARS]
    structure: list[Drawing] = [
        (
            "Components and columns",
            "How much of each component each column explains; stars mark p < 0.01. A column that goes with a large "
            "component belongs in the design, unless it is a result of what is compared.",
            partial(plot.associations, exploration),
        ),
        (
            "Distances",
            "Dark pairs are alike. Replicates should cluster together.",
            partial(plot.sample_distances, exploration, bars=bars),
        ),
        (
            "Most variable genes",
            "Red is above the gene's mean.",
            partial(plot.heatmap, exploration, 30, cluster=True, bars=bars),
        ),
    ]
    sections = [
        Section("Structure", pictures(structure, 1.3), charts=[components]),
        Section("Depths and values", pictures(values), charts=charts.depths()),
    ]
    explanation = (
        "detected counts the genes with any reads, and distance is the typical log2 difference from the nearest "
        "samples. A flag is a reason to check the lab's records."
    )
    table = quality.join(exploration.components.iloc[:, :2]).rename_axis("sample")
    logs = "" if expression.prior is None else f"Values were taken as log2(normalised value + {expression.prior:.3g})."
    methods = (
        f"Distances were measured on the {len(expression.expressed):,} expressed genes, and principal components on "
        f"the {min(TOP_GENES, len(expression.expressed)):,} most variable of them. The share of variance that a column "
        "explains is the adjusted R² of a linear model with that column alone."
    )
    view = View(
        "samples",
        exploration.finding,
        cautions(quality),
        [fact for fact in exploration.facts() if fact[0] != "Check"],
        sections,
        Listing("Samples", table, explanation),
        Prose([exploration.normalisation, logs, methods, software()]),
    )
    stills = pictures([(components.title, components.caption, partial(plot.pca, exploration, shape=exploration.shape))])
    return Page(title or f"A first look at {len(quality):,} samples", [view], stills=stills)
