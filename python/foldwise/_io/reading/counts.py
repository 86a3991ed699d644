"""From whatever holds the counts to an `Experiment`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from foldwise._base.keywords import spelled_out
from foldwise._base.optional import optional
from foldwise._io.experiment import Experiment
from foldwise._io.reading.assemble import read_text_files
from foldwise._io.reading.cells import Cells, dense, from_anndata, is_anndata
from foldwise._io.reading.files import container, explained
from foldwise._io.reading.folders import Paths, as_paths, count_files
from foldwise._io.reading.frames import as_frame, read_parquet, split_frame
from foldwise._io.reading.grouping import settle_repeats, sum_rows
from foldwise._io.reading.options import Keywords, Options
from foldwise._io.reading.tenx import is_tenx_hdf5, matrix_files, read_tenx
from foldwise._io.reading.transcripts import group_transcripts
from foldwise.errors import InputError, notify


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
    >>> read_counts("examples/counts.csv").shape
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
    kallisto, RSEM, nf-core or GCT; 10x Genomics or h5ad. Ids stay text as typed, and fractions are kept.

    Parameters
    ----------
    source
        A file, a folder, a pattern such as ``"quants/*/quant.sf"``, or a list of them. Or any object that `fit` takes.

    Returns
    -------
    An `Experiment`, which `fit` and `compare` take in place of counts.

    Examples
    --------
    >>> read_experiment("examples/counts.csv").counts.shape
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
        experiment = split_frame(frame)
    elif is_anndata(source):
        experiment = from_anndata(source, options.layer).experiment(sparse=sparse)
    elif (paths := as_paths(source)) is None:
        experiment = Experiment(pd.DataFrame(_array(source), copy=False))
    elif all(map(_holds_cells, paths)):
        with _open_cells(paths, options) as cells:
            experiment = cells.experiment(sparse=sparse)
    elif len(paths) == 1 and container(paths[0]) == "parquet":
        experiment = split_frame(read_parquet(paths[0]))
    else:
        files = [file for path in paths for file in (count_files(path, options) if path.is_dir() else [path])]
        return settle_repeats(read_text_files(files, options), options.repeated_genes)
    if options.tx2gene is not None and (grouping := group_transcripts(experiment.counts.index, options.tx2gene)):
        experiment = sum_rows(experiment, grouping)
    return settle_repeats(experiment, options.repeated_genes)


@contextmanager
def as_cells(source: Any, **keywords: Unpack[Keywords]) -> Iterator[Cells]:
    """The same input as cells x genes, left sparse or on disk where it is."""
    options = Options(**keywords)
    if is_anndata(source):
        yield from_anndata(source, options.layer)
    elif hasattr(source, "tocsr"):
        genes, cells = (pd.DataFrame(index=pd.RangeIndex(size)) for size in source.shape)
        yield Cells(source.T.tocsr(), cells, genes)
    elif (paths := as_paths(source)) and all(map(_holds_cells, paths)):
        with _open_cells(paths, options) as opened:
            yield opened
    else:
        yield Cells.of(_experiment(source, options, sparse=True))


def _holds_cells(path: Path) -> bool:
    return bool(matrix_files(path)) or container(path) == "hdf5"


@contextmanager
def _open_cells(paths: list[Path], options: Options) -> Iterator[Cells]:
    """An h5ad file, whose matrix stays on disk, or 10x Genomics' output for one or more samples."""
    files = [file for path in paths for file in matrix_files(path) or [path]]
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
