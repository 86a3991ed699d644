"""Transcripts per million."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise._io.experiment import Experiment
from foldwise._io.matching import per_cell
from foldwise.errors import InputError, listing
from foldwise.normalize._table import CountTable


def tpm(counts: Any, lengths: Any = None) -> Any:
    """Transcripts per million: reads per base of each gene, scaled to add up to a million in each sample.

    The measure is that of Wagner et al. (2012).

    Parameters
    ----------
    counts
        Genes x samples: a DataFrame, an array, an `Experiment` or a path.
    lengths
        For each gene, or each gene and sample; matched by name where they have names. By default an experiment's
        effective lengths, or its annotation's ``length`` as from featureCounts. A gene of length 0 gets 0.

    Returns
    -------
    DataFrame or ndarray
        Genes x samples, labelled if the input was.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.normalize.tpm([[10], [10]], [1000, 3000])
    array([[750000.],
           [250000.]])
    """
    table = CountTable(counts)
    if lengths is None and isinstance(counts, Experiment):
        described = (
            {} if counts.annotation is None else counts.annotation.rename(columns=lambda name: str(name).lower())
        )
        lengths = described.get("length") if counts.lengths is None else counts.lengths
    if lengths is None:
        raise InputError("TPM needs the genes' lengths, and these counts came without. Give lengths= (--lengths).")
    if isinstance(lengths, pd.Series | dict):
        each = per_cell(pd.Series(lengths).to_frame("length"), table.genes, pd.Index(["length"]), "lengths=")
    elif np.ndim(lengths) == 1:
        each = per_cell(np.reshape(lengths, (-1, 1)), table.genes, pd.RangeIndex(1), "lengths=")
    else:
        each = per_cell(lengths, table.genes, table.samples, "lengths=")
    if (bad := ~(np.isfinite(each) & (each >= 0)).all(axis=1)).any():
        raise InputError(f"lengths= must be zero or positive, and is not for {listing(table.genes[bad])}.")
    rates = table.values.dense() / np.where(each > 0, each, np.inf)
    if not (totals := rates.sum(axis=0)).all():
        raise InputError(f"No gene with a length above 0 has reads in {listing(table.samples[totals == 0])}.")
    rates *= 1e6 / totals
    return table.by_cell(rates)
