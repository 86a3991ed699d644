"""Transcript counts, divided by the overdispersion that comes of assigning reads to them (Baldoni et al., 2024)."""

import gzip
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base import limits, special
from foldwise._base.arrays import Floats
from foldwise._base.optional import optional
from foldwise._io.experiment import Experiment
from foldwise._io.names import sample_names
from foldwise._io.reading.assemble import read_text_file
from foldwise._io.reading.files import container, explained, read_each
from foldwise._io.reading.folders import Paths, as_paths, walk
from foldwise._io.reading.formats import Part
from foldwise._io.reading.options import Options
from foldwise._io.reading.text import Packed
from foldwise.errors import InputError, listing, notify, repeats

_QUANTIFICATIONS = ("quant.sf", "quant.sf.gz", "abundance.tsv", "abundance.tsv.gz")
_PRIOR_DF = 3
_HOW = "Run salmon with --numGibbsSamples or --numBootstraps, or kallisto with -b, and keep their whole folders."


@dataclass(frozen=True, eq=False)
class _Sample:
    ids: Packed
    counts: Floats
    scatter: Floats
    """The sum of squares of each transcript's resamples, over their mean."""
    df: Floats


def read_transcripts(source: Paths, *, divide: bool = True) -> Experiment:
    """Read salmon's or kallisto's transcripts for a test of each, as edgeR's ``catchSalmon`` and ``catchKallisto``.

    Isoforms share reads, so their counts are less certain than a gene's. The bootstrap or Gibbs samples show by how
    much. The counts are divided by that overdispersion, which the annotation holds, and then suit edgeR and voom.

    Parameters
    ----------
    source
        The samples' output folders or their ``quant.sf``, ``abundance.tsv`` or ``abundance.h5``; or a folder above.
    divide
        False keeps the counts as they were estimated.

    Returns
    -------
    An experiment with a row for each transcript, and the column ``overdispersion`` in its annotation.

    Examples
    --------
    >>> import foldwise as fw
    >>> list(fw.read_transcripts("examples/salmon").annotation)
    ['overdispersion']
    """
    paths = _quantifications(source)
    names = pd.Index(sample_names([os.path.abspath(path.parent) for path in paths]))
    if repeated := repeats(names):
        raise InputError(f"More than one quantification is of {repeated}.")
    samples = read_each(paths, _read)
    ids = samples[0].ids.index.rename("transcript")
    if ids.has_duplicates:
        raise InputError(f"{paths[0]} has more than one row for {repeats(ids)}.")
    counts, (scatter, df) = np.empty((len(ids), len(paths)), order="F"), np.zeros((2, len(ids)))
    for column, (path, sample) in enumerate(zip(paths, samples, strict=True)):
        rows = slice(None)
        if sample.ids != samples[0].ids:
            if len(odd := ids.symmetric_difference(sample.ids.index)) or len(sample.counts) != len(ids):
                raise InputError(f"{paths[0]} and {path} were made with different indexes: see {listing(odd, 3)}.")
            rows = sample.ids.index.get_indexer(ids)
        counts[:, column], scatter, df = sample.counts[rows], scatter + sample.scatter[rows], df + sample.df[rows]
    if not df.any():
        raise InputError(f"There are no bootstrap or Gibbs samples for {listing(names)}. {_HOW}")
    if lacking := [name for name, sample in zip(names, samples, strict=True) if not sample.df.any()]:
        notify(f"There are no bootstrap or Gibbs samples for {listing(lacking)}, so the others set the overdispersion.")
    overdispersion = _moderated(scatter, df)
    if divide:
        counts /= overdispersion[:, None]
    annotation = pd.DataFrame({"overdispersion": overdispersion}, ids)
    return Experiment(pd.DataFrame(counts, ids, names, copy=False), annotation=annotation)


def _moderated(scatter: Floats, df: Floats) -> Floats:
    """Each transcript's variance over its mean, drawn a little towards the typical one, and at least one."""
    seen = df > 0
    prior = max(np.median(scatter[seen] / df[seen]) / special.fdtri(np.median(df[seen]), _PRIOR_DF, 0.5), 1)
    return np.maximum((_PRIOR_DF * prior + scatter) / (_PRIOR_DF + df), 1)


def _quantifications(source: Paths) -> list[Path]:
    if (paths := as_paths(source)) is None:
        raise InputError(f"Give the folders that salmon or kallisto wrote, not {type(source).__name__}.")
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        tables = {file.parent: file for file in walk(path) if file.name in _QUANTIFICATIONS}
        tables |= {file.parent: file for file in path.glob("**/abundance.h5") if file.parent not in tables}
        if not tables:
            raise InputError(f"{path} holds no quant.sf, abundance.tsv or abundance.h5.")
        found += sorted(tables.values())
    return found


def _read(path: Path) -> _Sample:
    if container(path) == "hdf5":
        return _kallisto_hdf5(path)
    kind, part = read_text_file(path, Options())
    if kind.name == "salmon":
        draws = _salmon_draws(path, len(part.counts))
    elif kind.name != "kallisto":
        raise InputError(f"{path} is not from salmon or kallisto, so it has no bootstrap or Gibbs samples.")
    elif (packed := path.with_name("abundance.h5")).exists():
        return _kallisto_hdf5(packed)
    else:
        draws = _kallisto_text_draws(part)
    return _summarise(path, part.ids, part.counts[:, 0], draws)


def _summarise(path: Path, ids: Packed, counts: Floats, draws: Iterator[Floats]) -> _Sample:
    """Take the draws one at a time, by Welford's update, so that only one is in memory."""
    number, mean, squares = 0, np.zeros(len(counts)), np.zeros(len(counts))
    for number, draw in enumerate(draws, 1):
        if draw.shape != counts.shape or not 0 <= draw.min() <= draw.max() < np.inf:
            raise InputError(f"Resample {number} of {path} does not hold a count for each transcript. Is it damaged?")
        step = draw - mean
        mean += step / number
        step *= draw - mean
        squares += step
    seen = mean > 0
    return _Sample(ids, counts, squares / np.where(seen, mean, 1), np.where(seen, number - 1.0, 0))


def _json(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    with explained(path, ValueError, TypeError):
        return dict(json.loads(path.read_text(encoding="utf-8")))


def _salmon_draws(quant: Path, transcripts: int) -> Iterator[Floats]:
    aux = quant.parent / str(_json(quant.with_name("cmd_info.json")).get("auxDir") or "aux_info")
    meta, path = _json(aux / "meta_info.json"), aux / "bootstrap" / "bootstraps.gz"
    if not meta.get("num_bootstraps") and not path.exists():
        return
    number, targets = meta.get("num_bootstraps"), meta.get("num_valid_targets", meta.get("num_targets"))
    if not isinstance(number, int) or targets != transcripts:
        raise InputError(f"{aux / 'meta_info.json'} is missing, or is not of the {transcripts:,} rows of {quant}.")
    limits.require_shape((transcripts, number), path)
    with explained(path), gzip.open(path) as file:
        for _ in range(number):
            if len(data := file.read(8 * transcripts)) < 8 * transcripts:
                raise InputError(f"{path} ends before its {number} resamples of {transcripts:,} transcripts do.")
            yield np.frombuffer(data, "<f8")
        if file.read(1):
            raise InputError(f"{path} has more than the {number} resamples that meta_info.json announces.")


def _kallisto_text_draws(estimate: Part) -> Iterator[Floats]:
    for path in sorted(estimate.path.parent.glob("bs_abundance_*.tsv*")):
        _, part = read_text_file(path, Options())
        if part.ids != estimate.ids:
            raise InputError(f"{path} does not have the transcripts of {estimate.path}. Is it cut off?")
        yield part.counts[:, 0]


def _kallisto_hdf5(path: Path) -> _Sample:
    h5py = optional("h5py", "kallisto", f"Reading {path}")
    with explained(path, KeyError, TypeError), h5py.File(path) as file:
        limits.require_shape((file["est_counts"].size, 1), path)
        ids = Packed("\0".join(file["aux/ids"].asstr("utf-8")[:]) + "\0")
        draws = (file[f"bootstrap/bs{i}"][:] for i in range(int(np.ravel(file["aux/num_bootstrap"])[0])))
        return _summarise(path, ids, file["est_counts"][:], draws)
