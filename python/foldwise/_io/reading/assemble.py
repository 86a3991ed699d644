"""Text files, each with one sample or many, joined by gene."""

import os
from collections import defaultdict
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._base import limits
from foldwise._io.experiment import Experiment
from foldwise._io.names import listed, sample_names
from foldwise._io.reading.columns import typed_annotation
from foldwise._io.reading.files import open_text, read_each
from foldwise._io.reading.folders import neighbouring_lengths
from foldwise._io.reading.formats import HEADERLESS, TABLE, Format, Part, recognise
from foldwise._io.reading.grouping import Grouping, fill_lengths
from foldwise._io.reading.header import LAYOUT
from foldwise._io.reading.options import Options
from foldwise._io.reading.rows import check_ids, gene_rows
from foldwise._io.reading.text import Text
from foldwise._io.reading.transcripts import group_transcripts
from foldwise._io.reading.workbook import Worksheet
from foldwise.errors import InputError, listing, notify, repeats


def read_text_files(paths: list[Path], options: Options) -> Experiment:
    """Read the first file, which fixes the format and the genes, and then the others side by side."""
    paths = _listed_files(paths, options.sheet)
    kind, first = read_text_file(paths[0], options)
    limits.require_shape((len(first.counts), len(paths)), f"The table of {len(paths):,} files")
    rows = gene_rows(first.ids.index, first.path, expect_tallies=kind.name == HEADERLESS)
    genes = first.ids.index[rows]
    check_ids(first.ids, first.path)
    grouping = None if options.tx2gene is None else group_transcripts(genes, options.tx2gene)
    if options.tx2gene is None and kind.transcripts and ".genes." not in first.path.name:
        notify(f"The rows of {kind.name}'s files are transcripts. Give tx2gene= (--tx2gene) to sum them to genes.")
    if len(paths) == 1 and kind.name == TABLE:
        first = _with_neighbouring_lengths(first, options)

    def read_next(path: Path) -> Part:
        other_kind, part = read_text_file(path, options)
        if other_kind.name != kind.name:
            raise InputError(f"{first.path} is in the {kind.name} format, but {path} is in the {other_kind.name} one.")
        return _reduce(replace(part, ids=first.ids, annotation={}), _rows_as_in(first, part, rows), grouping)

    parts = [_reduce(first, rows, grouping), *read_each(paths[1:], read_next)]
    samples = _samples(parts, options)
    _state_strand(kind.name, parts, samples, options)
    sheets = [part.sheet for part in parts if part.sheet is not None]
    annotation = _annotation(first, rows, genes) if grouping is None else grouping.annotation
    genes = (genes if grouping is None else grouping.genes).rename("gene")
    counts = [part.counts for part in parts]
    lengths = [part.lengths for part in parts if part.lengths is not None]
    unweighted = sum(part.abundance.sum(axis=1) for part in parts if part.abundance is not None) / len(samples)
    parts.clear()
    joined = _side_by_side(lengths) if lengths else None
    if joined is not None and grouping is not None:
        fill_lengths(joined, unweighted)
    return Experiment(
        pd.DataFrame(_side_by_side(counts), genes, samples, copy=False),
        None if joined is None else pd.DataFrame(joined, genes, samples, copy=False),
        None if annotation is None else annotation.set_axis(genes),
        pd.concat(sheets) if sheets else None,
    )


def _listed_files(paths: list[Path], sheet: pd.DataFrame | None) -> list[Path]:
    """Where each sample of the sheet has a file of its name, the others need not be read: they may have failed."""
    if sheet is None or not 1 < len(sheet) < len(paths):
        return paths
    names = np.array(sample_names([os.path.abspath(path) for path in paths]), dtype=object)
    if (wanted := listed(sheet, names)).sum() < len(sheet):
        return paths
    if not wanted.all():
        notify(f"Left out, since the sample sheet does not list them: {listing(names[~wanted])}.")
    return list(compress(paths, wanted))


def read_text_file(path: Path, options: Options) -> tuple[Format, Part]:
    with open_text(path, Worksheet(options.worksheet, "count", 'worksheet="{0}" (--worksheet "{0}")')) as stream:
        kind = recognise(Text(path, stream))
        return kind, kind.read(options)


def _rows_as_in(first: Part, part: Part, rows: slice | NDArray[np.intp]) -> slice | NDArray[np.intp]:
    """Where this file has the first one's genes."""
    if part.ids == first.ids:
        return rows
    ours, theirs = first.ids.index, part.ids.index
    for fuller, lacking, absent in (first, part, ours.difference(theirs)), (part, first, theirs.difference(ours)):
        if len(absent):
            raise InputError(
                f"{lacking.path} lacks {len(absent):,} rows of {fuller.path}: {listing(absent, 5)}. "
                "It is cut off, or was counted with another annotation."
            )
    if repeated := repeats(ours) or repeats(theirs):
        raise InputError(f"{first.path} and {part.path} cannot be matched by gene: {repeated} are repeated.")
    return theirs.get_indexer(ours[rows])


def _reduce(part: Part, rows: slice | NDArray[np.intp], grouping: Grouping | None) -> Part:
    """Keep the genes' rows. After summing transcripts, `abundance` holds the unweighted mean lengths."""
    counts, lengths = part.counts[rows], None if part.lengths is None else part.lengths[rows].astype(np.float64)
    if grouping is None:
        return replace(part, counts=counts, lengths=lengths, abundance=None)
    unweighted = None
    if lengths is not None:
        lengths, unweighted = grouping.lengths(
            lengths, counts, None if part.abundance is None else part.abundance[rows]
        )
    return replace(part, counts=grouping.sum(counts), lengths=lengths, abundance=unweighted)


def _side_by_side(blocks: list[NDArray[Any]]) -> NDArray[Any]:
    """Join columns, letting go of each block once it is copied."""
    if len(blocks) == 1:
        return blocks.pop()
    end = sum(block.shape[1] for block in blocks)
    joined = np.empty((len(blocks[0]), end), np.result_type(*{block.dtype for block in blocks}), order="F")
    while blocks:
        block = blocks.pop()
        joined[:, end - block.shape[1] : end] = block
        end -= block.shape[1]
    return joined


def _samples(parts: list[Part], options: Options) -> pd.Index:
    # One heading for the only column of every file, such as "expression", names no sample.
    headings = {tuple(part.samples or ()) for part in parts}
    by_file = len(parts) > 1 and len(headings) == 1 and parts[0].counts.shape[1] == 1
    names: list[str] = []
    for part, stem in zip(parts, sample_names([os.path.abspath(part.path) for part in parts]), strict=True):
        width = part.counts.shape[1]
        if part.samples is not None and not by_file:
            names += part.samples
        elif width == 1:
            names.append(stem)
        else:
            names += (f"{stem}_{number + 1}" for number in range(width))
            notify(f"{part.path} does not name its samples, so they are called {listing(names[-width:])}.")
    # A sheet says which columns matter, and those are checked when they are matched to it.
    if len(parts) == 1 and options.sheet is None and (repeated := repeats(names)):
        raise InputError(f"{parts[0].path}: more than one column is called {repeated}.")
    files = [part.path for part in parts for _ in range(part.counts.shape[1])]
    first = dict(zip(names[::-1], files[::-1], strict=True))
    for name, file in zip(names, files, strict=True):
        if first[name] is not file:
            raise InputError(
                f"{first[name]} and {file} both have columns called {repeats(names)}. If they are different tables "
                f"of the same samples, give just one. Otherwise their layout is unknown. {LAYOUT}"
            )
    return pd.Index(names)


def _state_strand(kind: str, parts: list[Part], samples: pd.Index, options: Options) -> None:
    if parts[0].strand is None or options.strand != "auto":
        return
    strands = defaultdict(list)
    for sample, part in zip(samples, parts, strict=True):
        strands[part.strand].append(sample)
    if len(strands) > 1:
        groups = "; ".join(f"{listing(names)}: {strand}" for strand, names in strands.items())
        raise InputError(
            f'The samples disagree on strand ({groups}). strand="unstranded" (--strand unstranded) counts them '
            "all alike."
        )
    reason = ", which is what the reads show" if kind == "STAR" else ""
    notify(f"Took {kind}'s {parts[0].strand} strand column{reason}. strand= (--strand) chooses another.")


def _annotation(part: Part, rows: slice | NDArray[np.intp], genes: pd.Index) -> pd.DataFrame | None:
    columns = {name: typed_annotation(name, packed.index[rows]) for name, packed in part.annotation.items()}
    return pd.DataFrame(columns, genes) if columns else None


def _with_neighbouring_lengths(part: Part, options: Options) -> Part:
    if not (path := neighbouring_lengths(part.path)):
        return part
    _, lengths = read_text_file(path, options)
    columns = pd.Index(lengths.samples or []).get_indexer_for(part.samples or [])
    if len(columns) != part.counts.shape[1] or (columns < 0).any():
        raise InputError(f"{path} should have the lengths of the samples in {part.path}, and has other samples.")
    notify(f"Took the effective lengths from {path}. For 3' tags, lengths=False (--no-lengths) leaves them out.")
    return replace(part, lengths=lengths.counts[_rows_as_in(part, lengths, slice(None))][:, columns])
