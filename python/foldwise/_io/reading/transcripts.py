"""Finding each transcript's gene, though the ids of the counts and of the map may be spelled otherwise."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Positions
from foldwise._io.reading.grouping import Grouping
from foldwise._io.reading.text import key
from foldwise._io.reading.tx2gene import as_map
from foldwise.errors import InputError, listing, notify, repeats

_VERSION = re.compile(r"\.\d+(?=(_PAR_Y)?$)")


def group_transcripts(ids: pd.Index, tx2gene: Any) -> Grouping | None:
    """Find each transcript's gene. None if the rows are genes already."""
    table = as_map(tx2gene)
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
        raise InputError(f"tx2gene gives more than one gene for {repeats(known)}.")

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
