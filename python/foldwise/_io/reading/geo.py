"""GEO's series matrix: lines about the samples, which lie side by side, and then perhaps a table of values."""

import io
import re
from collections import defaultdict

import pandas as pd

from foldwise._io.reading.columns import typed
from foldwise._io.reading.text import Text
from foldwise.errors import InputError

_SAMPLE_LINE = re.compile(
    r'^"?!Sample_(title|geo_accession|source_name|organism|characteristics|description|platform_id|instrument).*\n',
    re.MULTILINE,
)
_TABLE = re.compile(r'^"?!series_matrix_table_begin.*\n((?s:.*))^"?!series_matrix_table_end', re.MULTILINE)


def is_series_matrix(text: Text) -> bool:
    return any(line.lstrip('"').startswith(("!Series_", "!Sample_")) for line in text.lines[:3])


def series_samples(text: Text) -> pd.DataFrame:
    """The sample sheet, by accession. Each characteristic, as in ``group: control``, is a column."""
    lines = "".join(found[0] for found in _SAMPLE_LINE.finditer(text.whole() + "\n"))
    if "!Sample_geo_accession" not in lines:
        raise InputError(f"{text.path} is a GEO series matrix without the line !Sample_geo_accession. Is it cut off?")
    rows = Text(text.path, io.StringIO(lines)).rows()
    samples = max(len(row.cells) for row in rows) - 1
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * samples)
    for row in rows:
        field = row.cells[0].removeprefix("!Sample_").removesuffix("_ch1")
        for sample, cell in enumerate(row.cells[1:]):
            # Samples need not have the same characteristics, so one line may hold several.
            name, _, value = cell.partition(":") if field == "characteristics" and ":" in cell else (field, "", cell)
            if value := value.strip():
                column = columns[name.strip()]
                column[sample] = f"{column[sample]}; {value}" if column[sample] else value
    accessions = pd.Index(columns.pop("geo_accession", []), name="geo_accession")
    if len(accessions) < samples or "" in accessions:
        raise InputError(f"{text.path} describes {samples:,} samples, and not all have an accession. Is it cut off?")
    return pd.DataFrame({name: typed(cells) for name, cells in columns.items()}, accessions)


def series_values(text: Text) -> Text:
    """The table between its two marks, on the lines that it has in the file."""
    whole = text.whole()
    if not (found := _TABLE.search(whole)):
        raise InputError(f"{text.path} is a GEO series matrix that is cut off: it lacks !series_matrix_table_end.")
    if "\n" not in found[1].strip():
        raise InputError(
            f"{text.path} is a GEO series matrix without values, as is usual for RNA-seq. Give the series' "
            "supplementary file of counts, and this file as the sample sheet (--samples)."
        )
    return Text(text.path, io.StringIO("\n" * whole.count("\n", 0, found.start(1)) + found[1]))
