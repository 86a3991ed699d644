"""What is known of each gene, such as its name, matched to the ids of the counts."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from foldwise._base.arrays import Positions
from foldwise._io.headings import names_annotation, names_ids
from foldwise._io.ids import as_text, count_matches, match_ids
from foldwise._io.labels import MISSING_NUMBERS, key
from foldwise._io.reading.columns import typed_annotation
from foldwise._io.reading.id_tables import as_id_table
from foldwise.errors import InputError, listing, notify

# The surest first.
_NAME_HEADINGS = (r"(external|associated)?genename", r".*symbols?", r"(feature|display)?name", r"gene")


def read_annotation(source: Any, genes: Iterable[Any]) -> pd.DataFrame:
    """Read gene names and other facts, and match them to the ids of the counts.

    The ids may be in any column or in the index, as integers or text, with or without versions. Where an id has several
    rows, the first is taken.

    Parameters
    ----------
    source
        A GTF file, a table or its path, or a Series or mapping from ids to names.
    genes
        The ids of the counts.

    Returns
    -------
    A row for each of `genes`, empty where the source lacks it. The source's other ids are kept, as text.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.read_annotation({"ENSG00000120129": "DUSP1"}, ["ENSG00000120129.6"])["gene_name"].tolist()
    ['DUSP1']
    """
    ids = genes if isinstance(genes, pd.Index) else pd.Index(list(genes))
    table = as_id_table(source, "annotation")
    # Positions and lengths could be Entrez ids by chance.
    keyed = [i for i, heading in enumerate(table) if names_ids(heading) or not names_annotation(heading)] or [0]
    column, rows = keyed[0], match_ids(ids, table.iloc[:, keyed[0]])
    if 2 * (rows < 0).sum() >= len(ids):
        column = max(keyed, key=lambda i: count_matches(ids, table.iloc[:, i]))
        rows = match_ids(ids, table.iloc[:, column])
    if (rows < 0).all():
        has = "; ".join(f"{listing(table.iloc[:2, i])} in {table.columns[i]!r}" for i in keyed[:4])
        raise InputError(f"The annotation has none of the counts' genes, such as {listing(ids[:3])}. It has {has}.")
    if 2 * (missed := rows < 0).sum() > len(ids):
        notify(f"The annotation lacks {missed.sum():,} of {len(ids):,} genes, such as {listing(ids[missed][:3])}.")
    by_transcript = "transcript" in key(table.columns[column])
    others = [i for i, name in enumerate(table) if i != column and (by_transcript or name != "transcript_id")]
    table = _rows(table.iloc[:, others], rows, ids)
    if table.columns.dtype.kind == "i":
        table = table.rename(columns=lambda i: "gene_name" if i == others[0] else f"column {i + 1}")
    return pd.DataFrame({heading: _tidied(heading, cells) for heading, cells in table.items()}, ids)


def _tidied(heading: Hashable, cells: pd.Series) -> Any:
    if not names_ids(heading) and cells.dtype != object:
        return cells.array
    text = as_text(cells)
    if names_ids(heading) and ".0\0" in "\0".join([*text[:1000], ""]):
        # pandas writes Entrez ids so if some are missing.
        text = text.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    return typed_annotation(str(heading), text.where(~text.isin(MISSING_NUMBERS), ""))


def align_annotation(table: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
    """A table that is indexed by gene, with just the rows of `genes`."""
    if table.index.equals(genes):
        return table
    rows = match_ids(genes, table.index)
    if (rows < 0).all():
        notify(f"The annotation is empty: it has ids such as {listing(table.index[:3])}, not {listing(genes[:3])}.")
    return _rows(table, rows, genes)


def _rows(table: pd.DataFrame, rows: Positions, genes: pd.Index) -> pd.DataFrame:
    return table.reset_index(drop=True).reindex(rows).set_axis(genes)


def name_column(annotation: pd.DataFrame | None) -> Hashable | None:
    """The heading of the column that holds the genes' names, if one does."""
    headings = [] if annotation is None else list(annotation.columns)
    return next((name for pattern in _NAME_HEADINGS for name in headings if re.fullmatch(pattern, key(name))), None)
