"""Bismark's coverage files, joined by position."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._base import limits
from foldwise._base.arrays import Positions
from foldwise._io.labels import is_number
from foldwise._io.methylation import MAX_CHROMOSOME_LENGTH, Methylation
from foldwise._io.names import sample_names
from foldwise._io.reading.files import open_text, read_each
from foldwise._io.reading.folders import Paths, as_paths, walk
from foldwise._io.reading.text import Text
from foldwise.errors import InputError, listing, repeats

_HEADINGS = ("chromosome", "start", "end", "percent methylated", "methylated", "unmethylated")
_COVERAGE = re.compile(r"\.cov(\.(gz|bz2|xz))?$")
# What Bismark and Trim Galore add to a sample's name.
_ADDED = re.compile(
    r"((_R?1)?_val_1|_trimmed|_bismark(_(bt2|hisat2|mm2))?(_[ps]e)?"
    r"|\.(deduplicated|sorted|bismark|bedGraph|zero|CpG_report|merged_CpG_evidence|cov|txt|tsv|gz|bz2|xz))+$"
)
_RUN = re.compile(r"([^\0]*\0)\1*+")
_MAX_READS = 2**30 - 1


@dataclass(frozen=True, eq=False)
class _File:
    chromosomes: list[str]
    """One for each run of rows."""
    runs: list[int]
    positions: NDArray[np.int64]
    counts: NDArray[np.int32]
    merged: bool
    """Whether a row is both strands of a CpG."""


def read_bismark(source: Paths) -> Methylation:
    """Read Bismark's coverage (``.cov``) files, one for each sample, as edgeR's ``readBismark2DGE``.

    Parameters
    ----------
    source
        A folder, a pattern or a list of files.

    Returns
    -------
    The reads at each site. A site that a file does not list has no reads in that sample. Sites are named as
    ``chr1:3051``, with positions from 1, and come in the order of the genome.

    Examples
    --------
    >>> import foldwise as fw
    >>> from pathlib import Path
    >>> _ = Path("liver.cov").write_text("chr1\\t3051\\t3051\\t75\\t3\\t1\\n")
    >>> fw.read_bismark("liver.cov").methylated.to_dict()
    {'liver': {'chr1:3051': 3}}
    """
    paths = _coverage_files(source)
    samples = pd.Index(sample_names([_stem(path) for path in paths]))
    if repeated := repeats(samples):
        raise InputError(f"More than one file is of sample {repeated}.")
    files = read_each(paths, _read)
    if 0 < len(merged := [path for path, file in zip(paths, files, strict=True) if file.merged]) < len(files):
        raise InputError(
            f"Rows span two bases in {listing(merged)} and one in the other files. Merge the strands of every sample "
            "or of none; a file whose positions start at 0 needs '.zero.' in its name."
        )
    chromosomes = sorted({name for file in files for name in file.chromosomes}, key=_natural)
    numbers = {name: number for number, name in enumerate(chromosomes)}
    keys = [
        np.repeat([numbers[name] * MAX_CHROMOSOME_LENGTH for name in file.chromosomes], file.runs) + file.positions
        for file in files
    ]
    sites = np.sort(np.concatenate(keys))
    sites = sites[np.diff(sites, prepend=-1) > 0]
    limits.require_within(2 * len(sites) * len(files), limits.MAX_VALUES, "values", "The table of all sites")
    codes, positions = np.divmod(sites, MAX_CHROMOSOME_LENGTH)
    ids = _site_names(chromosomes, codes, positions)
    counts = np.zeros((2, len(files), len(sites)), np.int32)
    for column, (path, file, own) in enumerate(zip(paths, files, keys, strict=True)):
        rows = np.searchsorted(sites, own)
        if len(twice := np.flatnonzero(np.bincount(rows) > 1)):
            raise InputError(f"{path} has more than one row for {listing(ids[twice])}.")
        counts[0, column, rows], counts[1, column, rows] = file.counts
    places = pd.DataFrame({"chromosome": pd.Categorical.from_codes(codes, chromosomes), "position": positions}, ids)
    methylated, unmethylated = (pd.DataFrame(part.T, ids, samples, copy=False) for part in counts)
    return Methylation(methylated, unmethylated, places)


def _stem(path: Path) -> str:
    return _ADDED.sub("", os.path.abspath(path))


def _coverage_files(source: Paths) -> list[Path]:
    if (paths := as_paths(source)) is None:
        raise InputError(f"Give Bismark's coverage files or their folder, not {type(source).__name__}.")
    found: list[Path] = []
    for path in paths:
        files = [file for file in walk(path) if _COVERAGE.search(file.name)] if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no .cov or .cov.gz files. If they are named otherwise, list them.")
        # With --zero_based, Bismark writes each sample both ways.
        from_one = {_stem(file) for file in files if ".zero." not in file.name}
        found += [file for file in files if ".zero." not in file.name or _stem(file) not in from_one]
    return found


def _read(path: Path) -> _File:
    with open_text(path) as stream:
        text = Text(path, stream)
        rows = (row for row in text.head if not row.is_comment and any(map(is_number, row.cells[1:])))
        first = next(rows, text.head[0])
        if len(first.cells) != len(_HEADINGS):
            raise InputError(f"{path} is not a Bismark coverage file, whose columns are {listing(_HEADINGS)}.")
        # Percentages have no thousands, so any mark in them is the decimal one.
        percentages = "".join(cell for row in (first, *rows) for cell in row.cells[3:4])
        comma = "," in percentages or (text.separator == ";" and "." not in percentages)
        numbers, (names,) = text.body(first.line - 1, _HEADINGS, "tnnnnn", "," if comma else ".")
    start, end, percent, methylated, unmethylated = np.ascontiguousarray(numbers.T, dtype=float)

    def require(valid: Any, problem: str) -> None:
        if not valid.all():
            row = int(np.argmin(valid))
            raise InputError(f"{path}, at {names.index[row]}:{start[row]:.0f}: {problem}.")

    require(~np.isinf(numbers).any(axis=1), "a value is infinite")
    require((start >= 0) & (end < MAX_CHROMOSOME_LENGTH - 1) & (start == np.floor(start)), "that is no position")
    width = end[0] - start[0]
    require((end - start == width) & (0 <= width <= 2), "a row must be one cytosine or one CpG")
    for reads in methylated, unmethylated:
        require((reads >= 0) & (reads <= _MAX_READS) & (reads == np.floor(reads)), "the reads are not a count")
    total = methylated + unmethylated
    # A percentage may have been rounded to a whole number, and is anything where there are no reads.
    require(
        ~(np.abs(percent * total - 100 * methylated) > total),
        "the percentage does not fit the last two columns, which must be the methylated and the unmethylated reads",
    )
    runs = [(run[1][:-1], (run.end() - run.start()) // len(run[1])) for run in _RUN.finditer(names.text)]
    if not all(name for name, _ in runs):
        raise InputError(f"{path} has a row without a chromosome.")
    # Rows of two bases are either counted from 0 or are whole CpGs, and those are never next to each other.
    steps = np.delete(np.diff(start), np.cumsum([size for _, size in runs])[:-1] - 1)
    from_zero = width == 2 or (width == 1 and (".zero." in path.name or bool((steps == 1).any())))
    counts = np.array([methylated, unmethylated], dtype=np.int32)
    positions = start.astype(np.int64) + from_zero
    return _File([name for name, _ in runs], [size for _, size in runs], positions, counts, bool(width > from_zero))


def _natural(name: str) -> tuple[list[Any], str]:
    """Puts chr2 before chr10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", name))], name


def _site_names(chromosomes: list[str], codes: Positions, positions: Positions) -> pd.Index:
    pairs = zip(codes.tolist(), positions.tolist(), strict=True)
    return pd.Index([f"{chromosomes[code]}:{position}" for code, position in pairs], name="site")
