"""Rows added up by gene, with the gene lengths of tximport (Soneson, Love and Robinson, 2015)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._base.arrays import Floats, Positions
from foldwise._io.experiment import Experiment


@dataclass(frozen=True)
class Grouping:
    """The gene of each row, as a position in `genes`. Rows without a gene point one past the last."""

    codes: Positions
    genes: pd.Index
    annotation: pd.DataFrame | None = None

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        sums = [np.bincount(self.codes, column, len(self.genes) + 1)[:-1] for column in values.T]
        return np.array(sums, dtype=np.result_type(values, np.int64)).T

    def lengths(
        self, lengths: NDArray[Any], counts: NDArray[Any], abundance: NDArray[Any] | None = None
    ) -> tuple[Floats, Floats]:
        """Each gene's mean transcript length: weighted by abundance (NaN where there is none), and unweighted."""
        if abundance is None:
            abundance = counts / np.where(lengths > 0, lengths, np.inf)
        with np.errstate(invalid="ignore", divide="ignore"):
            weighted = self.sum(lengths * abundance) / self.sum(abundance)
        return weighted, self.sum(lengths) / np.bincount(self.codes)[: len(self.genes), None]


def fill_lengths(lengths: Floats, fallback: Floats | float) -> Floats:
    """Give each missing length its gene's geometric mean over the other samples, or else the fallback. In place."""
    rows = np.flatnonzero(np.isnan(lengths).any(axis=1))
    gaps = lengths[rows]
    known = (~np.isnan(gaps)).sum(axis=1)
    with np.errstate(divide="ignore"):
        typical = np.exp(np.nansum(np.log(gaps), axis=1) / np.maximum(known, 1))
    typical = np.where(known > 0, typical, np.broadcast_to(fallback, len(lengths))[rows])
    lengths[rows] = np.where(np.isnan(gaps), typical[:, None], gaps)
    return lengths


def sum_rows(experiment: Experiment, grouping: Grouping) -> Experiment:
    """Add up the rows of each group. Lengths are averaged by abundance, as a gene's transcripts' are."""
    counts, lengths = experiment.counts.to_numpy(), None
    if experiment.lengths is not None:
        weighted, unweighted = grouping.lengths(experiment.lengths.to_numpy(np.float64), counts)
        lengths = pd.DataFrame(
            fill_lengths(weighted, unweighted.mean(axis=1)), grouping.genes, experiment.counts.columns
        )
    summed = pd.DataFrame(grouping.sum(counts), grouping.genes, experiment.counts.columns)
    return Experiment(summed, lengths, grouping.annotation, experiment.samples)


def settle_repeats(experiment: Experiment, how: str) -> Experiment:
    """Sum the rows that share an id, or keep them under ids numbered as by R's ``make.unique``."""
    ids = experiment.counts.index
    if how == "error" or ids.is_unique:
        return experiment
    if how == "sum":
        codes, genes = ids.factorize(use_na_sentinel=False)
        annotation = None if experiment.annotation is None else experiment.annotation[~ids.duplicated()]
        return sum_rows(experiment, Grouping(codes, genes.rename(ids.name), annotation))
    names = ids.astype(str).tolist()
    taken, last = set(names), dict.fromkeys(names, 0)
    for row in np.flatnonzero(ids.duplicated()):
        stem = names[row]
        while names[row] in taken:
            last[stem] += 1
            names[row] = f"{stem}.{last[stem]}"
        taken.add(names[row])
    tables = {name: getattr(experiment, name) for name in ("counts", "lengths", "annotation")}
    unique = pd.Index(names, name=ids.name)
    return replace(experiment, **{name: table.set_axis(unique) for name, table in tables.items() if table is not None})
