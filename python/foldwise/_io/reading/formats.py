"""What each pipeline writes, told by content, and what to keep of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._base import limits
from foldwise._io.labels import key
from foldwise._io.names import listed, without_bam_paths
from foldwise._io.reading.columns import typed
from foldwise._io.reading.geo import is_series_matrix, series_samples, series_values
from foldwise._io.reading.header import LAYOUT, Header, find_header
from foldwise._io.reading.options import Options
from foldwise._io.reading.roles import holds_counts, place_ids, text_roles
from foldwise._io.reading.rows import tallies_at_ends
from foldwise._io.reading.text import Packed, Text
from foldwise.errors import InputError, listing

STRANDS = ("unstranded", "forward", "reverse")
# A stranded library has over 90% of its reads on one strand, and an unstranded one about half.
_STRANDED_SHARE = 0.8


@dataclass(frozen=True)
class Part:
    """What one file holds. The arrays are rows x samples."""

    path: Path
    ids: Packed
    counts: NDArray[Any]
    samples: list[str] | None = None
    """None where the file's name has to name its sample."""
    annotation: dict[str, Packed] = field(default_factory=dict)
    lengths: NDArray[Any] | None = None
    abundance: NDArray[Any] | None = None
    strand: str | None = None
    sheet: pd.DataFrame | None = None


@dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[Options], Part]
    transcripts: bool = False


# The headings of the ids, counts, effective lengths and abundance; and whether rows are transcripts.
_QUANTIFIERS = {
    "salmon": (("name", "numreads", "effectivelength", "tpm"), True),
    "kallisto": (("targetid", "estcounts", "efflength", "tpm"), True),
    "RSEM isoforms": (("transcriptid", "expectedcount", "effectivelength", "tpm"), True),
    "RSEM": (("geneid", "expectedcount", "effectivelength", "tpm"), False),
}
_GDC = ("geneid", "genename", "genetype", "unstranded", "strandedfirst", "strandedsecond")
_FEATURECOUNTS = ["geneid", "chr", "start", "end", "strand", "length"]
TABLE, HEADERLESS = "table", "HTSeq"


def recognise(text: Text) -> Format:
    """Tell a file's format from its first rows."""
    if is_series_matrix(text):
        return Format("GEO series matrix", partial(_series_matrix, text))
    for position, row in enumerate(text.head[:-2]):
        if row.cells[0] in ("#1.2", "#1.3") and row.filled == 1:
            return Format("GCT", partial(_gct, text, position))
    header = find_header(text)
    keys = [key(cell) for cell in header.cells[:32]]
    for name, (wanted, transcripts) in _QUANTIFIERS.items():
        if set(wanted) <= set(keys):
            return Format(name, partial(_quantifier, text, header, [keys.index(k) for k in wanted]), transcripts)
    if set(_GDC) <= set(keys):
        return Format("GDC", partial(_gdc, text, header, [keys.index(k) for k in _GDC]))
    if set(_FEATURECOUNTS) <= set(keys):
        return Format("featureCounts", partial(_featurecounts, text, header, keys))
    if header.named:
        return Format(TABLE, partial(_table, text, header))
    if len(header.cells) == 4 and any(row.cells[0].casefold() == "n_nofeature" for row in text.head):
        return Format("STAR", partial(_star, text, header))
    return Format(HEADERLESS, partial(_htseq, text, header))


def _columns(
    text: Text, header: Header, texts: list[int], numbers: list[int], options: Options
) -> tuple[list[Packed], list[NDArray[Any]]]:
    roles = "".join("t" if i in texts else "n" if i in numbers else "s" for i in range(len(header.cells)))
    values, packed = text.body(header.line, header.cells, roles, options.decimal)
    return [packed[sorted(texts).index(i)] for i in texts], [values[:, [sorted(numbers).index(i)]] for i in numbers]


def _quantifier(text: Text, header: Header, columns: list[int], options: Options) -> Part:
    (ids,), (counts, lengths, abundance) = _columns(text, header, columns[:1], columns[1:], options)
    return Part(text.path, ids, counts, lengths=lengths, abundance=abundance)


def _gdc(text: Text, header: Header, columns: list[int], options: Options) -> Part:
    (ids, names, types), strands = _columns(text, header, columns[:3], columns[3:], options)
    strand = "unstranded" if options.strand == "auto" else options.strand
    annotation = {"gene_name": names, "gene_type": types}
    return Part(text.path, ids, strands[STRANDS.index(strand)], annotation=annotation, strand=strand)


def _star(text: Text, header: Header, options: Options) -> Part:
    (ids,), strands = _columns(text, header, [0], [1, 2, 3], options)
    strand: str = options.strand
    if strand == "auto":
        tallies = tallies_at_ends(ids, len(text.head))
        genes = (np.delete(column, tallies) for column in strands[1:])
        forward, reverse = (column[np.isfinite(column)].sum() for column in genes)
        stranded = max(forward, reverse) > _STRANDED_SHARE * (forward + reverse)
        strand = "unstranded" if not stranded else "forward" if forward > reverse else "reverse"
    return Part(text.path, ids, strands[STRANDS.index(strand)], strand=strand)


def _htseq(text: Text, header: Header, options: Options) -> Part:
    part = _table(text, header, options)
    if part.counts.shape[1] > 1 and "no_feature\0" not in part.ids.text:
        raise InputError(
            f"{text.path} has no header: line {header.line + 1} holds numbers, not the names of samples. "
            "Add a header; or, if these numbers are the names, call the first column 'gene'."
        )
    return replace(part, samples=None)


def _table(text: Text, header: Header, options: Options, columns: tuple[list[int], str] | None = None) -> Part:
    """`columns` are the `text_roles`, where the format says more of them than the text does."""
    keys, roles = columns or text_roles(text, header, options.sheet)
    if "n" not in roles:
        raise InputError(f"{text.path} has no columns of counts, only {listing(header.cells)}. {LAYOUT}")
    counts, packed = text.body(header.line, header.cells, roles, options.decimal)
    texts = dict(zip((i for i, role in enumerate(roles) if role == "t"), packed, strict=True))
    ids = texts.pop(keys[0]) if len(keys) == 1 else Packed.of(place_ids(*(texts[i].index for i in keys)))
    # HTSeq does not name its attributes. The first that holds words is usually the gene's name.
    headings = {i: header.cells[i] if header.named else "" for i in texts}
    worded = [i for i in texts if not headings[i] and not holds_counts(texts[i].text.split("\0", 20)[:-1])]
    annotation = {headings[i] or ("gene_name" if i in worded[:1] else f"attribute_{i + 1}"): texts[i] for i in texts}
    samples = without_bam_paths([heading for heading, role in zip(header.cells, roles, strict=True) if role in "nl"])
    unnamed = len(samples) == 1 and re.fullmatch("(raw)?counts?|reads|readcount", key(samples[0]))
    return Part(text.path, ids, counts, None if unnamed else samples, annotation)


def _featurecounts(text: Text, header: Header, keys: list[str], options: Options) -> Part:
    places = {keys.index(name) for name in _FEATURECOUNTS[1:5]}
    roles = "".join("s" if i in places else role for i, role in enumerate(text_roles(text, header, options.sheet)[1]))
    cells = ["length" if i == keys.index("length") else cell for i, cell in enumerate(header.cells)]
    return _table(text, replace(header, cells=cells), options, ([keys.index("geneid")], roles))


def _series_matrix(text: Text, options: Options) -> Part:
    values = series_values(text)
    return replace(_table(values, find_header(values), options), sheet=series_samples(text))


def _gct(text: Text, start: int, options: Options) -> Part:
    sizes, names = text.head[start + 1 : start + 3]
    if len(sizes.cells) not in (2, 4) or not all(cell.isdecimal() and len(cell) < 12 for cell in sizes.cells):
        raise InputError(f"{text.path}, line {sizes.line}: a GCT file gives its numbers of genes and samples here.")
    genes, samples, described, facts = [*map(int, sizes.cells), 1, 0][:4]
    limits.require_shape((genes, samples), text.path)
    if len(names.cells) != 1 + described + samples:
        raise InputError(
            f"{text.path} announces {samples:,} samples and names {max(len(names.cells) - 1 - described, 0):,}."
        )
    about = text.first_rows(start + 3 + facts)[start + 3 :]
    cells = ["gene_name" if i == 1 and key(cell) == "description" else cell for i, cell in enumerate(names.cells)]
    wanted = [] if options.sheet is None else listed(options.sheet, cells[1 + described :]).tolist()
    roles = "t" * (1 + described) + (
        "".join("n" if sample else "l" for sample in wanted) if any(wanted) else "n" * samples
    )
    part = _table(text, Header(cells, [names, *about][-1].line), options, ([0], roles))
    if len(part.counts) != genes:
        raise InputError(f"{text.path} announces {genes:,} genes and has {len(part.counts):,}. Is it cut off?")
    sheet = {row.cells[0]: typed(row.padded(len(cells))[1 + described :]) for row in about}
    return replace(part, sheet=pd.DataFrame(sheet, index=part.samples) if sheet else None)
