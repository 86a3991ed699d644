"""Tables of ids, such as transcripts with their genes or genes with their names: from a GTF, a table or a mapping."""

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
from foldwise._io.reading.text import Row, Text, usual_width
from foldwise.errors import InputError

_GTF_LINE = re.compile(r"([^\t]*\t){3}\d+\t\d+\t([^\t]*\t){3}")
# As GENCODE, Ensembl and NCBI call them, in GTF and GFF3.
_ATTRIBUTES = {
    heading: re.compile(rf'[\t;] *(?:{spellings})[ =]"?([^";\n]+)"?')
    for heading, spellings in {
        "transcript_id": "transcript_id",
        "gene_id": "gene_id",
        "gene_name": "gene_name|gene_symbol|gene|Name",
        "gene_type": "gene_type|gene_biotype|biotype",
    }.items()
}


def as_id_table(source: Any, option: str) -> pd.DataFrame:
    """Two or more columns, in the order that they came. Those of a file without a header are numbered."""
    if isinstance(source, str | PathLike):
        path = as_path(source)
        table = read_parquet(path) if container(path) == "parquet" else _read_text(path)
    elif isinstance(source, Mapping | pd.Series):
        name = getattr(source, "name", None)
        headings = ["id", name if isinstance(name, str) else "gene_name"]
        table = pd.DataFrame(list(source.items()), columns=headings, dtype=object)
    else:
        table = as_frame(source)
    if table is not None and _index_holds_ids(table):
        table = table.reset_index(allow_duplicates=True)
    if table is None or table.shape[1] < 2 or table.empty:
        raise InputError(f"{option} must be a GTF file, a mapping, or a table with a column of ids and another column.")
    return table


def _index_holds_ids(table: pd.DataFrame) -> bool:
    """Integers without a name are Entrez ids, or the row numbers of a table that was filtered."""
    index = table.index
    if index.dtype.kind not in "iu" or index.name is not None or table.shape[1] == 1:
        return True
    others = (heading for heading in table if names_ids(heading) and not re.search("(?i)name|symbol", str(heading)))
    return not isinstance(index, pd.RangeIndex) and not any(True for _ in others)


def _read_text(path: Path) -> pd.DataFrame:
    with open_text(path) as stream:
        text = Text(path, stream)
        if text.lines[0].startswith(("##gff", "#!")) or any(map(_GTF_LINE.match, text.lines)):
            return _read_gtf(path, chain(text.lines, stream))
        rows = [row for row in text.rows() if row.filled > 1]
    width, header = usual_width(rows[:1000]), _header(rows)
    if header is not None:
        rows.remove(header)
        width = max(width, len(header.cells))
    if not rows:
        raise InputError(f"{path} needs rows, each with an id and another column.")
    table = pd.DataFrame([row.padded(width) for row in rows], dtype=object)
    if header is None:
        return table
    # R leaves out the heading of its row names, and they may only number the rows.
    table.columns = ([""] * width + header.headings)[-width:]
    numbered = table.iloc[:3, 0].tolist() in (["0", "1", "2"], ["1", "2", "3"]) and width > 2
    return table.loc[:, [bool(heading) or (i == 0 and not numbered) for i, heading in enumerate(table)]]


def _header(rows: list[Row]) -> Row | None:
    """A row that names ids, or a first row without the digits that ids have."""
    for row in rows[:10]:
        if sum(len(cell) > 1 and names_ids(cell) for cell in row.cells) > (row is not rows[0]):
            return row
    digits = [any(map(str.isdigit, "".join(row.cells))) for row in rows[:2]]
    return rows[0] if digits == [False, True] else None


def _read_gtf(path: Path, lines: Iterable[str]) -> pd.DataFrame:
    rows, previous = [], "\0"
    for line in lines:
        # Most lines are further exons of the transcript before.
        if previous in line or line.startswith("#"):
            continue
        transcript, gene, *_ = found = [pattern.search(line) for pattern in _ATTRIBUTES.values()]
        if gene:
            rows.append([match[1] if match else "" for match in found])
            previous = line[transcript.start() : transcript.end() + 1] if transcript else "\0"
    if not rows:
        raise InputError(f"{path} has no lines with a gene_id.")
    table = pd.DataFrame(rows, columns=list(_ATTRIBUTES), dtype=object)
    return table.loc[:, [i < 2 or any(cells) for i, (_, cells) in enumerate(table.items())]]
