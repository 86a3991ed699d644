"""Finding each transcript's gene, though the ids of the counts and of the map may be spelled otherwise."""

import re
from typing import Any

import numpy as np
import pandas as pd

from foldwise._io.ids import as_text, count_matches, match_ids
from foldwise._io.labels import key
from foldwise._io.reading.grouping import Grouping
from foldwise._io.reading.id_tables import as_id_table
from foldwise.errors import InputError, listing, notify, repeats


def group_transcripts(ids: pd.Index, tx2gene: Any) -> Grouping | None:
    """Find each transcript's gene. None if the rows are genes already."""
    ids = as_text(ids)
    table = _transcripts_and_genes(as_id_table(tx2gene, "tx2gene"), ids)
    known = pd.Index(table["transcript"])
    if known.has_duplicates:
        raise InputError(f"tx2gene gives more than one gene for {repeats(known)}.")
    rows = match_ids(ids, known)
    matched = rows >= 0
    if not matched.any() and count_matches(ids, table["gene"]):
        notify("The counts are by gene already, so tx2gene is not used.")
        return None
    if not matched.all():
        unused = known.delete(rows[matched])
        sides = (
            f"The counts have {listing(ids[~matched], 3)}; tx2gene has {listing(unused if len(unused) else known, 3)}."
        )
        if not matched.any():
            raise InputError(f"None of the {len(ids):,} transcripts is in tx2gene. {sides}")
        notify(f"{(~matched).sum():,} of {len(ids):,} transcripts are not in tx2gene, and are left out. {sides}")
    found = table.iloc[rows[matched]]
    _state_versions(ids[matched], known[rows[matched]])
    codes, genes = pd.factorize(found["gene"].to_numpy())
    every = np.full(len(ids), len(genes))
    every[matched] = codes
    names = found.drop_duplicates("gene").set_index("gene")[["gene_name"]] if "gene_name" in found else None
    return Grouping(every, pd.Index(genes), names)


def _transcripts_and_genes(table: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """The columns ``transcript``, ``gene`` and perhaps ``gene_name``. BioMart and RSEM put the gene first."""
    # Without a header, a third column is the gene's name, as in nf-core's and kallisto's maps.
    keys = ["symbol" if heading == 2 else key(heading) for heading in table]
    headed = [i for i, name in enumerate(keys) if re.match(r"(ensembl)?(transcript|tx|target)", name)]
    if not headed:
        sizes = [table.iloc[:, i].nunique() for i in range(2)]
        headed = [int(sizes[1] > sizes[0] or (sizes[1] == sizes[0] and count_matches(ids, table.iloc[:, 1]) > 0))]
    source = max(headed, key=lambda i: table.iloc[:, i].isin(ids).sum()) if headed[1:] else headed[0]
    others = [i for i in range(len(keys)) if i != source]
    target = next((i for i in others if "gene" in keys[i]), others[0])
    named = [i for i in others if i != target and re.search("genename|symbol", keys[i])]
    columns = zip(["transcript", "gene", "gene_name"], [source, target, *named], strict=False)
    table = pd.DataFrame({name: as_text(table.iloc[:, i]).to_numpy() for name, i in columns})
    return table[(table["transcript"] != "") & (table["gene"] != "")].drop_duplicates(["transcript", "gene"])


def _state_versions(ours: pd.Index, theirs: pd.Index) -> None:
    unequal = ours != theirs
    pairs = zip(ours[unequal].tolist(), theirs[unequal].tolist(), strict=True)
    if versioned := [pair for pair in pairs if pair[0].partition("|")[0] != pair[1].partition("|")[0]]:
        notify(
            f"{len(versioned):,} transcript ids differ from tx2gene's only in their version, such as "
            f"{versioned[0][0]!r} and {versioned[0][1]!r}. They are matched without it."
        )
