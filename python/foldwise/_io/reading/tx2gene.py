"""The map from transcripts to genes, from a GTF file, a table or a mapping."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise._base.paths import as_path
from foldwise._io.reading.files import container, open_text
from foldwise._io.reading.frames import as_frame, read_parquet
from foldwise._io.reading.header import names_ids
from foldwise._io.reading.text import Text, usual_width
from foldwise.errors import InputError

_GTF_LINE = re.compile(r"([^\t]*\t){3}\d+\t\d+\t([^\t]*\t){3}")
_ATTRIBUTES = [re.compile(rf'[\t; ]{name}[ =]"?([^";\n]+)"?') for name in ("transcript_id", "gene_id", "gene_name")]


def as_map(tx2gene: Any) -> pd.DataFrame:
    """Two or more columns of text, in the order that they came. Missing cells are empty."""
    if isinstance(tx2gene, str | PathLike):
        path = as_path(tx2gene)
        table = read_parquet(path) if container(path) == "parquet" else _read_text(path)
    elif isinstance(tx2gene, Mapping | pd.Series):
        table = pd.DataFrame(list(tx2gene.items()), columns=["transcript", "gene"])
    else:
        table = as_frame(tx2gene)
    if table is not None and table.index.dtype.kind not in "iu":
        table = table.reset_index(allow_duplicates=True)
    if table is None or table.shape[1] < 2 or table.empty:
        raise InputError("tx2gene must be a GTF file, a mapping, or a table with a column of transcripts and of genes.")
    return table.astype(object).where(table.notna(), "").astype(str)


def _read_text(path: Path) -> pd.DataFrame:
    with open_text(path) as stream:
        text = Text(path, stream)
        if text.lines[0].startswith(("##", "#!")) or any(map(_GTF_LINE.match, text.lines)):
            return _read_gtf(path, chain(text.lines, stream))
        rows = [row for row in text.rows() if row.filled > 1]
    if not rows or (len(rows) == 1 and names_ids(rows[0].cells[0])):
        raise InputError(f"{path} needs a column of transcripts and a column of genes.")
    width = usual_width(rows)
    headed = next((i for i, row in enumerate(rows[:10]) if sum(map(names_ids, filter(None, row.cells))) > 1), -1)
    table = pd.DataFrame([row.padded(width) for i, row in enumerate(rows) if i != headed], columns=range(width))
    if headed < 0:
        # Without a header, a third column is the gene's name, as in nf-core's and kallisto's maps.
        return table.rename(columns={2: "symbol"})
    headings = ([""] * width + rows[headed].cells[:width])[-width:]
    return table.set_axis(headings, axis=1).loc[:, [bool(heading) for heading in headings]]


def _read_gtf(path: Path, lines: Iterable[str]) -> pd.DataFrame:
    rows, previous = [], "\0"
    for line in lines:
        # Most lines are further exons of the transcript before.
        if previous in line or line.startswith("#"):
            continue
        transcript, gene, name = (pattern.search(line) for pattern in _ATTRIBUTES)
        if transcript and gene:
            rows.append((transcript[1], gene[1], name[1] if name else ""))
            previous = line[transcript.start() : transcript.end() + 1]
    if not rows:
        raise InputError(f"{path} has no lines with both a transcript_id and a gene_id.")
    table = pd.DataFrame(rows, columns=["transcript", "gene", "gene_name"])
    return table if table["gene_name"].any() else table.drop(columns="gene_name")
