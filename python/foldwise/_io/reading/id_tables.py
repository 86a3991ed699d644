"""Tables of ids, such as transcripts with their genes or genes with their names: from a GTF, a table or a mapping."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise._base.paths import as_path
from foldwise._io.headings import names_ids
from foldwise._io.reading.files import container, open_text
from foldwise._io.reading.frames import as_frame, read_parquet
from foldwise._io.reading.header import find_text_header
from foldwise._io.reading.text import Text
from foldwise._io.reading.workbook import Worksheet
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
    with open_text(path, Worksheet(likely="annot|gene")) as stream:
        text = Text(path, stream)
        if any(line.startswith(("##gff", "#!")) or _GTF_LINE.match(line) for line in text.lines):
            return _read_gtf(path, chain(text.lines, stream))
        rows = text.rows()
    header = find_text_header(text, rows, optional=True)
    width = len(header.cells)
    cells = [row.padded(width) for row in rows if row.line > header.line and len(row.cells) > 1]
    if not cells:
        raise InputError(f"{path} needs rows, each with an id and another column.")
    table = pd.DataFrame(cells, columns=header.cells if header.named else None, dtype=object)
    # A first column without a heading holds R's row names, which may only number the rows.
    numbered = table.iloc[:3, 0].tolist() in (["0", "1", "2"], ["1", "2", "3"]) and width > 2
    kept = [heading != "" or (i == 0 and not numbered) for i, heading in enumerate(table)]
    return table.loc[:, [keep and any(cells) for keep, (_, cells) in zip(kept, table.items(), strict=True)]]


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
