"""Transcripts summed to genes, with the gene lengths of tximport (Soneson, Love and Robinson, 2015)."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._matrix import Floats, Positions
from foldwise.errors import InputError, listing, notify
from foldwise.reading.files import container, open_text
from foldwise.reading.frames import as_frame, read_parquet
from foldwise.reading.header import names_ids
from foldwise.reading.text import Text, key, usual_width

_GTF_LINE = re.compile(r"([^\t]*\t){3}\d+\t\d+\t([^\t]*\t){3}")
_ATTRIBUTES = [re.compile(rf'[\t; ]{name}[ =]"?([^";\n]+)"?') for name in ("transcript_id", "gene_id", "gene_name")]
_VERSION = re.compile(r"\.\d+(?=(_PAR_Y)?$)")


@dataclass(frozen=True)
class Grouping:
    """The gene of each row, as a position in `genes`. Rows without a gene point one past the last."""

    codes: Positions
    genes: pd.Index
    annotation: pd.DataFrame | None = None

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        sums = [np.bincount(self.codes, column, len(self.genes) + 1)[:-1] for column in values.T]
        return np.array(sums, dtype=np.result_type(values, np.int64)).T

    def lengths(self, lengths: NDArray[Any], abundance: NDArray[Any]) -> tuple[Floats, Floats]:
        """Each gene's mean transcript length: weighted by abundance (NaN where there is none), and unweighted."""
        with np.errstate(invalid="ignore", divide="ignore"):
            weighted = self.sum(lengths * abundance) / self.sum(abundance)
        return weighted, self.sum(lengths) / np.bincount(self.codes)[: len(self.genes), None]


def fill_lengths(lengths: Floats, fallback: Floats | float) -> Floats:
    """Give each missing length its gene's geometric mean over the other samples, or else the fallback. In place."""
    rows = np.flatnonzero(np.isnan(lengths).any(axis=1))
    gaps = lengths[rows]
    known = (~np.isnan(gaps)).sum(axis=1)
    with np.errstate(divide="ignore"):
        typical = np.exp(np.nansum(np.log(gaps), axis=1) / np.maximum(known, 1))
    typical = np.where(known > 0, typical, np.broadcast_to(fallback, len(lengths))[rows])
    lengths[rows] = np.where(np.isnan(gaps), typical[:, None], gaps)
    return lengths


def group_transcripts(ids: pd.Index, tx2gene: Any) -> Grouping | None:
    """Find each transcript's gene. None if the rows are genes already."""
    table = _table(tx2gene)
    ids = ids.astype(str)
    # Either column may come first: BioMart and RSEM put the gene there.
    stems = set(_stems(ids[:: max(1, len(ids) // 2000)]))
    headed = [i for i, name in enumerate(table) if re.match(r"(ensembl)?(transcript|tx|target)", key(name))]
    if not headed:
        sizes = [table.iloc[:, i].nunique() for i in range(2)]
        reverse = sizes[1] > sizes[0] or (sizes[1] == sizes[0] and not stems.isdisjoint(_stems(table.iloc[:, 1])))
        headed = [int(reverse)]
    source = max(headed, key=lambda i: table.iloc[:, i].isin(ids).sum()) if headed[1:] else headed[0]
    others = [i for i in range(table.shape[1]) if i != source]
    target = next((i for i in others if "gene" in key(table.columns[i])), others[0])
    named = [i for i in others if i != target and re.search("genename|symbol", key(table.columns[i]))][:1]
    table = table.iloc[:, [source, target, *named]].set_axis(
        ["transcript", "gene", "gene_name"][: 2 + len(named)], axis=1
    )
    table = table[(table["transcript"] != "") & (table["gene"] != "")].drop_duplicates(["transcript", "gene"])
    known = pd.Index(table["transcript"])
    if known.has_duplicates:
        raise InputError(f"tx2gene gives more than one gene for {listing(known[known.duplicated()].unique())}.")

    rows = _match(ids, known)
    if (rows < 0).all() and not stems.isdisjoint(_stems(table["gene"])):
        notify("The counts are by gene already, so tx2gene is not used.")
        return None
    if (rows < 0).any():
        unused = known.delete(rows[rows >= 0])
        sides = (
            f"The counts have {listing(ids[rows < 0], 3)}; tx2gene has {listing(unused if len(unused) else known, 3)}."
        )
        if (rows < 0).all():
            raise InputError(f"None of the {len(ids):,} transcripts is in tx2gene. {sides}")
        notify(f"{(rows < 0).sum():,} of {len(ids):,} transcripts are not in tx2gene, and are left out. {sides}")
    found = table.iloc[rows[rows >= 0]]
    codes, genes = pd.factorize(found["gene"].to_numpy())
    every = np.full(len(ids), len(genes))
    every[rows >= 0] = codes
    names = found.drop_duplicates("gene").set_index("gene")[["gene_name"]] if named else None
    return Grouping(every, pd.Index(genes), names)


def _stems(ids: Iterable[str]) -> list[str]:
    return [_VERSION.sub("", name.partition("|")[0]) for name in ids]


def _match(ids: pd.Index, known: pd.Index) -> Positions:
    rows = known.get_indexer(ids)
    if (missed := rows < 0).any():
        rows[missed] = known.get_indexer([name.partition("|")[0] for name in ids[missed]])
    if (missed := rows < 0).any():
        # The number after the dot is a version only if no two ids differ by it alone: Arabidopsis numbers isoforms so.
        ours, theirs = pd.Index(_stems(ids)), pd.Series(np.arange(len(known)), _stems(known))
        theirs = theirs[~theirs.index.duplicated(keep=False)]
        loose = theirs.reindex(ours, fill_value=-1).to_numpy()
        if (versioned := missed & (loose >= 0) & ~ours.duplicated(keep=False)).any():
            rows[versioned] = loose[versioned]
            first = versioned.argmax()
            notify(
                f"{versioned.sum():,} transcript ids differ from tx2gene's only in their version, such as "
                f"{ids[first]!r} and {known[rows[first]]!r}. They are matched without it."
            )
    return rows


def _table(tx2gene: Any) -> pd.DataFrame:
    if isinstance(tx2gene, str | PathLike):
        path = Path(tx2gene).expanduser()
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
    table = pd.DataFrame([row.cells[:width] for row in rows[headed + 1 :]])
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
