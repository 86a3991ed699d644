"""The section on the samples' quality."""

from functools import partial

import pandas as pd

from foldwise import plot
from foldwise._qc.expression import Analysis
from foldwise._qc.quality import sample_quality
from foldwise._report.page import Section, pictures
from foldwise.errors import listing
from foldwise.plot._samples import MAX_NAMED_SAMPLES

_MAX_LISTED = 2000


def sample_section(analysis: Analysis) -> tuple[Section, list[str]]:
    """The section, and a caution for the top of the page if any sample looks odd."""
    quality = sample_quality(analysis).rename_axis("sample")
    odd = quality[quality["flag"] != ""]
    label = None if len(quality) <= MAX_NAMED_SAMPLES else odd.index[:MAX_NAMED_SAMPLES]
    drawings = [
        (
            "Library sizes",
            "The reads of each sample, and their median. Normalisation evens out moderate differences.",
            partial(plot.library_sizes, analysis),
        ),
        (
            "Principal components",
            "Of the most variable genes. Samples that lie close together are alike; one among another group may be "
            "mislabelled, and clusters that cut across groups suggest a batch.",
            partial(plot.pca, analysis, label=label),
        ),
    ]
    return Section(
        "Samples",
        pictures(drawings),
        _reading(quality, len(odd)),
        odd.head(_MAX_LISTED) if len(odd) else None,
        {f"All {len(quality):,} samples": quality} if len(quality) <= _MAX_LISTED else {},
    ), [f"Check {listing(odd.index)}, which may have failed or been swapped. See Samples below."] * bool(len(odd))


def _reading(quality: pd.DataFrame, odd: int) -> str:
    reads = ""
    if "reads" in quality:
        least, median, most = quality["reads"].quantile([0, 0.5, 1])
        reads = f"The samples have from {least:,.0f} to {most:,.0f} reads in genes, with a median of {median:,.0f}. "
    if odd:
        return (
            f"{reads}{odd:,} of {len(quality):,} stand out. They were kept in the analysis; check them against the "
            "lab's records."
        )
    return f"{reads}No sample looks failed or swapped. A swap can only show where the groups lie clearly apart."
