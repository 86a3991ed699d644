"""Reading gene sets from files, mappings and data frames."""

import csv
import re
import sys
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.paths import as_path
from foldwise._io.headings import names_ids
from foldwise._io.ids import as_text
from foldwise._io.labels import key
from foldwise._io.reading.files import container, open_text, require_text
from foldwise._io.reading.frames import as_frame, read_parquet
from foldwise.errors import InputError, listing, notify, repeats

# The surest first. They cover decoupler, gseapy, msigdbr, clusterProfiler and BioMart.
_SET_HEADINGS = (
    r"gsname|term",
    r"(gene)?sets?(name)?|pathways?|signature|module",
    r"source",
    r".*(go|gs|term|set|pathway)(id|name|accession)",
)
_GENE_HEADINGS = (r"target|(gene)?symbols?|genes?|members?|features?",)
_DESCRIPTION_HEADINGS = (r"(gs|set|term)?description",)
_NO_DESCRIPTION = re.compile(r"(?i)na|none|null|https?://.*")


class GeneSets(dict[str, list[str]]):
    """The ids of each set's genes, by the set's name. Made by `read_gene_sets`.

    Attributes
    ----------
    descriptions
        By name, for the sets that have one.

    Examples
    --------
    >>> import foldwise as fw
    >>> sets = fw.GeneSets({"GO:0006096": ["HK1", "PFKM", "PKM"]}, {"GO:0006096": "glycolytic process"})
    >>> sets.descriptions
    {'GO:0006096': 'glycolytic process'}
    """

    def __init__(self, sets: Any = (), descriptions: Mapping[str, str] | None = None) -> None:
        super().__init__(sets)
        given = (descriptions or {}).items()
        self.descriptions = {
            name: text for name, text in given if text and text != name and not _NO_DESCRIPTION.fullmatch(text)
        }

    def __repr__(self) -> str:
        return f"<{len(self):,} gene sets: {listing(self, 3)}>"


def read_gene_sets(source: Any) -> GeneSets:
    """Read gene sets for `Result.test_sets`.

    Parameters
    ----------
    source
        A GMT or GMX file, compressed or not; a mapping from names to genes, as gseapy gives; or a table or its path,
        with a column of sets and a column of genes, as decoupler and msigdbr give. Without known headings, the sets
        come first. A set with negative values in a column ``weight`` becomes two, ``name (+)`` and ``name (-)``.

    Returns
    -------
    A dictionary from each set's name to the ids of its genes, as text and without repeats.

    Examples
    --------
    >>> import foldwise as fw
    >>> sets = fw.read_gene_sets("examples/sets.gmt")
    >>> len(sets), len(sets["induced"])
    (60, 40)
    """
    sets = as_gene_sets(source)
    return GeneSets({name: _distinct(genes) for name, genes in sets.items()}, sets.descriptions)


def as_gene_sets(source: Any) -> GeneSets:
    """As `read_gene_sets`, but the ids stay as they are, since matching tidies them all at once."""
    if isinstance(source, str | PathLike):
        sets = _from_file(as_path(source))
    elif isinstance(source, Mapping | pd.Series):
        sets = _from_mapping(source)
    elif (frame := as_frame(source)) is not None:
        sets = _from_frame(frame)
    else:
        raise InputError(
            f"Gene sets come as a path, a table or a mapping from names to genes, not as {type(source).__name__}. "
            "For one set, give {'name': genes}."
        )
    if not any(sets.values()):
        raise InputError(
            f"There are no gene sets in {source if isinstance(source, str | PathLike) else 'what was given'}."
        )
    return sets


def _distinct(ids: list[Any]) -> list[str]:
    texts = ids if {*map(type, ids)} == {str} else as_text(ids)
    # Sets share their genes, which then take less memory and match faster.
    return list(filter(None, dict.fromkeys(map(sys.intern, map(str.strip, map(str, texts))))))


def _from_mapping(source: Mapping[Any, Any] | pd.Series) -> GeneSets:
    sets = GeneSets({name: genes if type(genes) is list else _listed(name, genes) for name, genes in source.items()})
    if len(sets) < len(source):
        raise InputError(f"The gene sets {repeats(source.keys())} are given twice.")
    sets.descriptions = source.descriptions if isinstance(source, GeneSets) else {}
    return sets


def _listed(name: Any, genes: Any) -> list[Any]:
    if isinstance(genes, str | bytes) or not isinstance(genes, Iterable):
        raise InputError(f"The gene set {name!r} must be a list of genes, not {genes!r}.")
    # The order of Python's own sets changes from one run to the next.
    return sorted(genes, key=str) if isinstance(genes, set | frozenset) else list(genes)


def _from_file(path: Path) -> GeneSets:
    if container(path) == "parquet":
        return _from_frame(read_parquet(path))
    with open_text(path) as stream:
        lines = require_text(path, stream.read()).split("\n")
    endings = [ending.lower() for ending in path.suffixes]
    first = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    delimiter = "\t" if "\t" in first or {".gmt", ".gmx"} & {*endings} else max(",;", key=first.count)
    # A line at a time, so that a stray quote cannot swallow the sets below it.
    rows = {
        number: next(csv.reader([line], delimiter=delimiter)) if '"' in line else line.split(delimiter)
        for number, line in enumerate(lines, start=1)
        if line.strip(f" {delimiter}") and not line.startswith("#")
    }
    if ".gmx" in endings:
        columns = enumerate(map(list, zip_longest(*rows.values(), fillvalue="")), start=1)
        return _from_gmt({number: cells for number, cells in columns if any(cells)}, "Column", path)
    top = [cell.strip() for cell in next(iter(rows.values()), [])]
    has_header = _column(top, _SET_HEADINGS) is not None or any(names_ids(cell) and len(cell) > 1 for cell in top[:2])
    has_header = has_header and not any(re.search(r"\d", cell) for cell in top[:2])
    if ".gmt" in endings or {*map(len, rows.values())} != {len(top)} or not (has_header or len(top) == 2):
        return _from_gmt(rows, "Line", path)
    return _from_frame(pd.DataFrame([*rows.values()][has_header:], columns=top if has_header else None, dtype=object))


def _from_gmt(rows: dict[int, list[str]], unit: str, path: Path) -> GeneSets:
    sets, descriptions = {}, {}
    for number, (first, *rest) in rows.items():
        if not rest or (name := first.strip()) in sets:
            fault = f"repeats the set {first!r}" if rest else "has no tabs between a name, a description and genes"
            raise InputError(f"{unit} {number} of {path} {fault}.")
        # Enrichr writes a weight after each gene, as in "TP53,1.0".
        genes = [gene.partition(",")[0] for gene in rest[1:]] if len(rest) > 1 and "," in rest[1] else rest[1:]
        sets[name], descriptions[name] = genes, rest[0].strip()
    return GeneSets(sets, descriptions)


def _column(headings: list[Any], patterns: Iterable[str]) -> int | None:
    return next(
        (i for pattern in patterns for i, name in enumerate(headings) if re.fullmatch(pattern, key(name))), None
    )


def _from_frame(frame: pd.DataFrame) -> GeneSets:
    if frame.index.name is not None or frame.shape[1] == 1:
        frame = frame.reset_index(allow_duplicates=True)
    headings = list(frame.columns)
    of_sets, of_genes = _column(headings, _SET_HEADINGS), _column(headings, _GENE_HEADINGS)
    if of_genes is None:
        of_genes = next(
            (
                i
                for i, name in enumerate(headings)
                if i != of_sets and key(name) not in ("", "name", "id", "index") and names_ids(name)
            ),
            None,
        )
    if len(headings) == 2:
        of_sets = int(of_genes == 0) if of_sets is None else of_sets
        of_genes = 1 - of_sets
    if of_sets is None or of_genes is None:
        raise InputError(
            f"A table of gene sets needs a column 'set' and a column 'gene', and this has {listing(headings)}. Rename "
            "those two, or give them alone."
        )
    names = as_text(frame.iloc[:, of_sets]).str.strip()
    if (of_weights := _column(headings, ["weight|mor"])) is not None:
        names = _by_sign(names, pd.to_numeric(frame.iloc[:, of_weights], errors="coerce").to_numpy(float))
    sets: dict[str, list[Any]] = {}
    for name, cell in zip(names.tolist(), frame.iloc[:, of_genes].tolist(), strict=True):
        # gseapy joins a set's genes with semicolons.
        genes = re.split("[;,]", cell) if isinstance(cell, str) else cell if isinstance(cell, Iterable) else [cell]
        sets.setdefault(name, []).extend(genes)
    of_text = _column(headings, _DESCRIPTION_HEADINGS)
    descriptions = {} if of_text is None else dict(zip(names, as_text(frame.iloc[:, of_text]), strict=True))
    return GeneSets({name: genes for name, genes in sets.items() if name}, descriptions)


def _by_sign(names: pd.Index, weights: np.ndarray[Any, Any]) -> pd.Index:
    """Genes that a regulator represses would cancel those that it induces."""
    if not (signed := names.isin(names[weights < 0])).any():
        return names
    notify(
        f"Sets with negative weights, such as {listing(names[signed].unique()[:3])}, are split by the weights' sign."
    )
    return names + np.where(signed, np.where(weights < 0, " (-)", " (+)"), "").astype(object)
