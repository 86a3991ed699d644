"""The sections on the samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise._analysis.result import Result
from foldwise._base.arrays import Floats
from foldwise._design import Design
from foldwise._qc.components import Components
from foldwise._qc.expression import Analysis, Expression
from foldwise._qc.groups import Groups
from foldwise._qc.quality import sample_quality
from foldwise._report.explorer import described, drawn_samples, listed
from foldwise._report.page import Chart, Section
from foldwise._study.hidden import hidden_coefficients
from foldwise.errors import listing

_MAX_LISTED = 2000
_COMPONENTS = 6
READING_COMPONENTS = (
    "Of the most variable genes. Samples that lie close together are alike; one among another group may be "
    "mislabelled, and clusters that cut across groups suggest a batch."
)


class SampleCharts:
    """Makes the charts that samples.js draws. The first of the `columns` gives the colours."""

    def __init__(self, design: Design, quality: pd.DataFrame, columns: Sequence[Groups]) -> None:
        self._quality, flags = quality, quality["flag"].to_numpy()
        self._drawn = drawn = np.union1d(drawn_samples(design), np.flatnonzero(flags != "")[:_MAX_LISTED])
        self._note = f" {len(drawn):,} of the {len(quality):,} samples are drawn." * (len(drawn) < len(quality))
        self._data = {
            "samples": list(map(str, quality.index[drawn])),
            "flags": flags[drawn].tolist(),
            "columns": [described(groups, drawn) for groups in columns],
        }

    def components(self, title: str, caption: str, centred: Floats, shape: int | None = None) -> Chart:
        """`shape` is the place of the column that gives the markers."""
        found = Components.principal(centred)
        scores, shares = zip(*map(found.component, range(np.clip(found.count, 2, _COMPONENTS))), strict=True)
        own: dict[str, Any] = {"scores": [listed(one[self._drawn]) for one in scores], "shares": shares, "shape": shape}
        return Chart(title, caption + self._note, "components", self._data | own)

    def depths(self) -> list[Chart]:
        """None for values that came normalised."""
        if "reads" not in self._quality:
            return []
        caption = "The reads of each sample, and their median. Normalisation evens out moderate differences."
        reads = listed(self._quality["reads"].iloc[self._drawn])
        return [Chart("Library sizes", caption + self._note, "depths", self._data | {"reads": reads})]


def sample_section(analysis: Analysis) -> Section:
    expression, quality = Expression.of(analysis), sample_quality(analysis).rename_axis("sample")
    odd = quality[quality["flag"] != ""]
    charts = SampleCharts(analysis.prepared.study.design, quality, [expression.groups()])
    return Section(
        "Samples",
        [],
        _reading(quality),
        odd.head(_MAX_LISTED) if len(odd) else None,
        {f"All {len(quality):,} samples": quality} if len(quality) <= _MAX_LISTED else {},
        [*charts.depths(), charts.components("Principal components", READING_COMPONENTS, expression.centred)],
    )


def hidden_section(result: Result) -> Section:
    """The samples before and after the hidden factors' fitted effects are taken out."""
    assert result.hidden is not None
    expression, factors = Expression.of(result), result.hidden.table
    logs, matrix, own = expression.centred, result.design.matrix, hidden_coefficients(result.design)
    adjusted = logs - logs @ np.linalg.pinv(matrix)[own].T @ (matrix[:, own] - matrix[:, own].mean(axis=0)).T
    columns = [expression.groups(), *(Groups.of(factors, [name]) for name in factors)]
    charts = SampleCharts(result.design, factors.assign(flag=""), columns)
    before = "Principal components of the most variable genes. Colour the samples by a factor to see what it follows."
    after = (
        "With the factors' effects taken out. These were fitted beside the groups, which can draw even groups that "
        "are alike apart, so this figure is no evidence of a difference."
    )
    return Section(
        "Hidden factors",
        [],
        folded={"The factors": factors} if len(factors) <= _MAX_LISTED else {},
        charts=[charts.components("Before", before, logs), charts.components("After", after, adjusted)],
    )


def cautions(quality: pd.DataFrame) -> list[str]:
    odd = quality.index[quality["flag"] != ""]
    return [f"Check {listing(odd)}, which may have failed, or been copied or swapped."] * bool(len(odd))


def _reading(quality: pd.DataFrame) -> str:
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
