"""Which gene each exon or transcript belongs to."""

import os
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.paths import as_path
from foldwise._core.names import prefix_runs
from foldwise._io.reading.frames import as_frame
from foldwise._io.reading.grouping import Grouping
from foldwise._io.reading.transcripts import group_transcripts
from foldwise._study.study import Study
from foldwise.errors import InputError, listing, notify

_FORMS = (
    "a mapping or Series by row id, a list in the rows' order, a column of the annotation, or a tx2gene or GTF file"
)


def find_parents(given: Any, study: Study) -> Grouping:
    """The gene of each of the study's rows, with the genes in the order in which they first come."""
    ids, annotation = study.genes, study.annotation
    if given is None:
        return _named_in_ids(ids)
    if isinstance(given, str) and annotation is not None and given in annotation:
        return _listed(annotation[given], ids)
    if isinstance(given, str | PathLike) and not os.path.exists(as_path(given)):
        columns = listing([] if annotation is None else annotation.columns)
        raise InputError(f"parents={str(given)!r} is neither a file nor a column of the annotation ({columns}).")
    if isinstance(given, Mapping):
        given = pd.Series(given, dtype=object)
    if isinstance(given, pd.Series):
        if given.index.equals(ids):
            return _listed(given, ids)
        if given.index.is_unique and ((rows := given.index.get_indexer(ids)) >= 0).all():
            return _listed(given.iloc[rows], ids)
        if isinstance(given.index, pd.RangeIndex) and not isinstance(ids, pd.RangeIndex):
            raise InputError("parents= is a Series with row numbers for its index. Index it by id, or give a list.")
    elif not isinstance(given, str | PathLike) and as_frame(given) is None:
        return _listed(given if hasattr(given, "shape") else np.array(given, dtype=object), ids)
    if (grouping := group_transcripts(ids, given)) is None:
        raise InputError(f"The rows, such as {listing(ids, 3)}, are genes. Usage needs counts of exons or transcripts.")
    return grouping


def _named_in_ids(ids: pd.Index) -> Grouping:
    runs, names = prefix_runs(ids.tolist())
    if not all(names):
        raise InputError(
            f"Row {str(ids[np.argmax(runs == names.index(''))])!r} is not named gene:exon, so give each row's gene by "
            f"parents= (--parents): {_FORMS}."
        )
    codes, genes = pd.factorize(np.array(names, dtype=object))
    return Grouping(codes[runs], pd.Index(genes))


def _listed(names: Any, ids: pd.Index) -> Grouping:
    if names.shape != ids.shape:
        raise InputError(f"parents= needs a gene for each of the {len(ids):,} rows, not shape {names.shape}: {_FORMS}.")
    codes, genes = pd.Index(names, dtype=names.dtype).factorize()
    if (blank := np.asarray(genes == "")).any():
        codes = np.where(codes == blank.argmax(), -1, codes - (codes > blank.argmax()))
        genes = genes[~blank]
    if (orphans := codes < 0).any():
        notify(f"{orphans.sum():,} rows have no gene in parents=, and are not tested: {listing(ids[orphans], 3)}.")
    return Grouping(np.where(orphans, len(genes), codes), pd.Index(genes.to_numpy()))
