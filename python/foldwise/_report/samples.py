"""The sections on the samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise._analysis.result import Result
from foldwise._base.arrays import Floats
from foldwise._qc.components import Components
from foldwise._qc.expression import Analysis, Expression
from foldwise._qc.groups import Groups
from foldwise._qc.quality import sample_quality
from foldwise._report.explorer import described, listed
from foldwise._report.page import Chart, Section
from foldwise._study.hidden import hidden_coefficients
from foldwise.errors import listing

_MAX_LISTED = 2000
_COMPONENTS = 6
READING_COMPONENTS = (
    "Of the most variable genes. Samples that lie close together are alike; one among another group may be "
    "mislabelled, and clusters that cut across groups suggest a batch."
)


def sample_section(analysis: Analysis) -> Section:
    expression, quality = Expression.of(analysis), sample_quality(analysis).rename_axis("sample")
    odd, groups = quality[quality["flag"] != ""], expression.groups()
    samples = sample_data(quality, [groups])
    components = Chart("Principal components", READING_COMPONENTS, "components", samples | scores(expression.centred))
    return Section(
        "Samples",
        [],
        reading(quality),
        odd.head(_MAX_LISTED) if len(odd) else None,
        {f"All {len(quality):,} samples": quality} if len(quality) <= _MAX_LISTED else {},
        [*depth_charts(quality, samples), components],
    )


def hidden_section(result: Result) -> Section:
    """The samples before and after the hidden factors' fitted effects are taken out."""
    assert result.hidden is not None
    expression, matrix, own = Expression.of(result), result.design.matrix, hidden_coefficients(result.design)
    adjusted = expression.centred - expression.centred @ np.linalg.pinv(matrix)[own].T @ matrix[:, own].T
    factors = [Groups.of(result.hidden.table, [name]) for name in result.hidden.table]
    samples = sample_data(pd.DataFrame({"flag": ""}, expression.samples), [expression.groups(), *factors])
    before = "Principal components of the most variable genes. Colour the samples by a factor to see what it follows."
    after = (
        "With the factors' effects taken out. These were fitted beside the groups, which can draw even groups that "
        "are alike apart, so this figure is no evidence of a difference."
    )
    charts = [
        Chart("Before", before, "components", samples | scores(expression.centred)),
        Chart("After", after, "components", samples | scores(adjusted - adjusted.mean(axis=1, keepdims=True))),
    ]
    return Section("Hidden factors", [], folded={"The factors": result.hidden.table}, charts=charts)


def sample_data(quality: pd.DataFrame, columns: Sequence[Groups]) -> dict[str, Any]:
    """The samples as samples.js takes them. The first column gives the colours."""
    names = list(map(str, quality.index))
    return {"samples": names, "flags": quality["flag"].tolist(), "columns": list(map(described, columns))}


def scores(centred: Floats) -> dict[str, Any]:
    found = Components.principal(centred)
    values, shares = zip(*map(found.component, range(np.clip(found.count, 2, _COMPONENTS))), strict=True)
    return {"scores": list(map(listed, values)), "shares": shares}


def depth_charts(quality: pd.DataFrame, samples: dict[str, Any]) -> list[Chart]:
    if "reads" not in quality:
        return []
    caption = "The reads of each sample, and their median. Normalisation evens out moderate differences."
    return [Chart("Library sizes", caption, "depths", samples | {"reads": listed(quality["reads"])})]


def cautions(quality: pd.DataFrame) -> list[str]:
    odd = quality.index[quality["flag"] != ""]
    return [f"Check {listing(odd)}, which may have failed, or been copied or swapped."] * bool(len(odd))


def reading(quality: pd.DataFrame) -> str:
    reads = ""
    if "reads" in quality:
        least, median, most = quality["reads"].quantile([0, 0.5, 1])
        reads = f"The samples have from {least:,.0f} to {most:,.0f} reads in genes, with a median of {median:,.0f}. "
    if odd := (quality["flag"] != "").sum():
        return (
            f"{reads}{odd:,} of {len(quality):,} stand out. They were kept in the analysis; check them against the "
            "lab's records."
        )
    return f"{reads}No sample looks failed, copied or swapped. A swap can only show where the groups lie clearly apart."
