"""From whatever holds the counts to an `Experiment`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from foldwise._base.keywords import spelled_out
from foldwise._base.optional import optional
from foldwise._io.experiment import Experiment
from foldwise._io.ids import as_text
from foldwise._io.names import listed, mismatch, without_bam_paths
from foldwise._io.reading.assemble import read_text_files
from foldwise._io.reading.cells import Cells, dense, from_anndata, is_anndata, is_sparse
from foldwise._io.reading.files import container, explained
from foldwise._io.reading.folders import Paths, as_paths, count_files
from foldwise._io.reading.frames import as_frame, read_parquet, split_frame
from foldwise._io.reading.grouping import settle_repeats, sum_rows
from foldwise._io.reading.header import LAYOUT
from foldwise._io.reading.options import Keywords, Options
from foldwise._io.reading.rows import only_genes
from foldwise._io.reading.tenx import is_tenx_hdf5, matrix_files, one_for_each_run, read_tenx
from foldwise._io.reading.transcripts import group_transcripts
from foldwise.errors import InputError, listing, notify


@spelled_out
def read_counts(source: Paths, **options: Unpack[Keywords]) -> pd.DataFrame:
    """Read a table of genes x samples. This is `read_experiment`, keeping only the counts.

    For salmon, kallisto and RSEM, give `fit` the experiment or the path instead, so that the lengths reach it too.

    Parameters
    ----------
    source
        A file, a folder, a pattern or a list of them.

    Returns
    -------
    The counts, indexed by gene id as text.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.read_counts("examples/counts.csv").shape
    (2000, 12)
    """
    experiment = read_experiment(source, **options)
    if experiment.lengths is not None:
        notify(
            "read_counts leaves out the effective lengths, which is right for 3' tags. To correct whole-transcript "
            "counts for them, use read_experiment or the path."
        )
    return experiment.counts


@spelled_out
def read_experiment(source: Any, **options: Unpack[Keywords]) -> Experiment:
    """Read counts, with the lengths, gene annotation and sample sheet that their files hold.

    The format is told by content: a delimited table, xlsx or Parquet; featureCounts, STAR, HTSeq, DEXSeq, GDC, salmon,
    kallisto, RSEM, nf-core, GCT or a GEO series matrix; 10x Genomics or h5ad. Ids stay text, and fractions are kept.

    Parameters
    ----------
    source
        A file, a folder, a pattern such as ``"quants/*/quant.sf"``, a list of them, or ``"-"`` for standard input. Or
        any object that `fit` takes.

    Returns
    -------
    An `Experiment`, which `fit` and `compare` take in place of counts.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.read_experiment("examples/counts.csv").counts.shape
    (2000, 12)
    """
    return _experiment(source, Options(**options), sparse=True)


def as_experiment(counts: Any, *, sheet: pd.DataFrame | None = None, **options: Unpack[Keywords]) -> Experiment:
    """Whatever a user passed as counts. A DataFrame of numbers is not copied, and an array's axes are numbered."""
    return _experiment(counts, Options(**options, sheet=sheet), sparse=False)


def _experiment(source: Any, options: Options, *, sparse: bool) -> Experiment:
    if isinstance(source, Experiment):
        experiment = source
    elif (frame := as_frame(source)) is not None:
        experiment = split_frame(frame, options.sheet)
    elif is_anndata(source):
        experiment = from_anndata(source, options.layer).experiment(sparse=sparse)
    elif (paths := as_paths(source)) is None:
        experiment = Experiment(pd.DataFrame(_array(source), copy=False))
    elif files := _cell_files(paths):
        with _open_cells(files, options) as cells:
            experiment = cells.experiment(sparse=sparse)
    elif len(paths) == 1 and container(paths[0]) == "parquet":
        experiment = _as_from_text(split_frame(read_parquet(paths[0]), options.sheet))
        _require_listed(experiment, options.sheet, paths)
    else:
        files = [file for path in paths for file in (count_files(path, options) if path.is_dir() else [path])]
        experiment = read_text_files(files, options)
        _require_listed(experiment, options.sheet, files)
        return settle_repeats(experiment, options.repeated_genes)
    if not sparse and is_sparse(experiment.counts):
        experiment = replace(experiment, counts=Cells.of(Experiment(experiment.counts)).experiment(sparse=False).counts)
    experiment = only_genes(experiment)
    if options.tx2gene is not None and (grouping := group_transcripts(experiment.counts.index, options.tx2gene)):
        experiment = sum_rows(experiment, grouping)
    return settle_repeats(experiment, options.repeated_genes)


def _as_from_text(experiment: Experiment) -> Experiment:
    """With the ids and names that the same table has in a text file."""
    counts, annotation = experiment.counts, experiment.annotation
    if isinstance(counts.index, pd.RangeIndex) and counts.index.name is None:
        return experiment
    genes = pd.Index(as_text(counts.index).tolist(), name="gene")
    counts = counts.set_axis(genes).set_axis(without_bam_paths(list(map(str, counts.columns))), axis=1)
    return Experiment(counts, annotation=None if annotation is None else annotation.set_axis(genes))


def _require_listed(experiment: Experiment, sheet: pd.DataFrame | None, files: list[Path]) -> None:
    """Refuse files in which the sheet finds no sample at all, while it is still known which they are."""
    counts, annotation = experiment.counts, experiment.annotation
    if sheet is None or not len(sheet) or any(listed(sheet, axis).any() for axis in counts.axes[::-1]):
        return
    names = sheet.iloc[:, 0] if isinstance(sheet.index, pd.RangeIndex) and sheet.shape[1] else sheet.index
    others = "" if annotation is None else f", which also has the columns {listing(annotation.columns)}"
    problem = mismatch(as_text(names).tolist(), as_text(counts.columns).tolist())
    raise InputError(f"{problem} The counts are from {files[0]}{' and others' if files[1:] else others}. {LAYOUT}")


@contextmanager
def as_cells(source: Any, **keywords: Unpack[Keywords]) -> Iterator[Cells]:
    """The same input as cells x genes, left sparse or on disk where it is."""
    options = Options(**keywords)
    if is_anndata(source):
        yield from_anndata(source, options.layer)
    elif hasattr(source, "tocsr"):
        genes, cells = (pd.DataFrame(index=pd.RangeIndex(size)) for size in source.shape)
        yield Cells(source.T.tocsr(), cells, genes)
    elif (paths := as_paths(source)) and (files := _cell_files(paths)):
        with _open_cells(files, options) as opened:
            yield opened
    else:
        yield Cells.of(_experiment(source, options, sparse=True))


def _cell_files(paths: list[Path]) -> list[Path]:
    """The h5ad files or 10x Genomics' matrices that these paths are or hold. None, unless each has some."""
    found = []
    for path in paths:
        if not (files := [path] if container(path) == "hdf5" else matrix_files(path)):
            return []
        found += files
    return one_for_each_run(found)


@contextmanager
def _open_cells(files: list[Path], options: Options) -> Iterator[Cells]:
    """An h5ad file, whose matrix stays on disk, or 10x Genomics' output for one or more samples."""
    if container(files[0]) == "hdf5" and not is_tenx_hdf5(files[0]):
        if len(files) > 1:
            raise InputError("Give one h5ad file. anndata.concat joins several.")
        anndata = optional("anndata", "anndata", f"Reading {files[0]}")
        with explained(files[0], KeyError, ValueError, TypeError):
            data = anndata.read_h5ad(files[0], backed="r")
        try:
            yield from_anndata(data, options.layer)
        finally:
            data.file.close()
    else:
        yield read_tenx(files)


def _array(source: Any) -> Any:
    try:
        array = dense(source) if hasattr(source, "tocsr") and source.ndim == 2 else np.asarray(source)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"The counts are not a table: {error}") from None
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            "The counts must be a table, an AnnData, a path, or a two-dimensional array of numbers; "
            f"not {type(source).__name__} of {array.dtype} with shape {array.shape}."
        )
    return np.ma.filled(source.astype(np.float64), np.nan) if np.ma.is_masked(source) else array
