"""What the browser needs to draw a contrast's figures, and any gene's counts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise._analysis.result import Result
from foldwise._base.arrays import Floats, Positions
from foldwise._design import Design
from foldwise._io.annotation import name_column
from foldwise._kernels.adjustment import adjust
from foldwise._kernels.pi0 import null_share
from foldwise._qc.expression import Expression, best_first, related_columns, subject_of
from foldwise._qc.groups import Groups, sheet_as_read, time_column
from foldwise._report.packing import Store
from foldwise.plot._tests import MEANS

_DIGITS = 4
_TRIAL_GENES, _MIN_GENES = 500, 50
_MAX_SAMPLES, _MIN_OF_A_GROUP = 2000, 20
_HISTOGRAM_BINS = 40


@dataclass(frozen=True, eq=False)
class Explorer:
    result: Result
    fdr: float

    def described(self) -> dict[str, Any]:
        result, design = self.result, self.result.design
        contrast, scale = result.hypothesis.contrast, result.prepared.study.scale
        sheet, columns = sheet_as_read(design), related_columns(design, subject_of(result))
        if (time := time_column(sheet, [*columns, *design.columns])) is not None:
            columns = list(dict.fromkeys([time, *columns]))
        groups = [Groups.of(sheet, [column]) for column in columns] or [Groups.compared(design, ())]
        drawn = drawn_samples(design)
        return {
            "meaning": contrast.meaning,
            "fdr": self.fdr,
            "names": name_column(result.prepared.study.annotation),
            "mean": {"title": MEANS[scale], "log": scale != "log2"},
            "columns": [described(one, drawn, one.columns == (time,)) for one in groups],
            "compared": np.flatnonzero(contrast.samples(design)[drawn]).tolist(),
            "pvalues": self._pvalues(),
        }

    def _pvalues(self) -> dict[str, Any] | None:
        pvalues = self.result.table["pvalue"][self.result.table["padj"].notna()].dropna().to_numpy()
        if not len(pvalues):
            return None
        return {
            "heights": np.histogram(pvalues, _HISTOGRAM_BINS, (0, 1))[0].tolist(),
            "pi0": null_share(pvalues),
            "cut": float(pvalues.max(where=adjust(pvalues, "bh") < self.fdr, initial=-1)),
        }


def drawn_samples(design: Design) -> Positions:
    """All, or so many as a browser can draw, taken evenly from each group."""
    step, groups = -(-len(design.matrix) // _MAX_SAMPLES), Groups.compared(design, design.variable).members()
    return np.sort(np.concatenate([own[:: np.clip(len(own) // _MIN_OF_A_GROUP, 1, step)] for own in groups]))


def described(groups: Groups, drawn: Positions, is_time: bool = False) -> dict[str, Any]:
    """A column of the sheet. Times and measurements have `places` along an axis."""
    places = groups.places() if is_time or groups.is_measurement else None
    return {
        "title": groups.title,
        "names": groups.names,
        "codes": groups.codes[drawn].tolist(),
        "places": None if places is None else listed(places),
        "time": is_time,
        "measurement": groups.is_measurement,
    }


def listed(values: Iterable[float]) -> list[float | None]:
    """For JSON, which has no NaN."""
    return [float(f"{value:.10g}") if np.isfinite(value) else None for value in values]


def packed_counts(results: Sequence[Result], store: Store, room: float) -> dict[str, Any]:
    """The values of the fit that these results share, for as many of the best genes as fit in so many bytes."""
    expression, study = Expression.of(results[0]), results[0].prepared.study
    drawn = drawn_samples(study.design)
    # Multiplied by these, normalised counts are mostly whole numbers again, which pack in half the room.
    sizes = (study.totals / expression.values.sum(axis=0))[drawn] if study.scale == "counts" else np.ones(len(drawn))

    def pack(rows: Positions, into: Store) -> dict[str, Any]:
        values = into.numbers(expression.values[np.ix_(rows, drawn)] * sizes, _DIGITS)
        return {"genes": into.texts(study.genes[rows]), "values": values}

    rows = _best_of_any(results, study.genes)
    while len(rows) > _MIN_GENES and (size := _size(pack, rows)) > room:
        rows = rows[: max(int(0.97 * len(rows) * room / size), _MIN_GENES)]
    return pack(np.sort(rows), store) | {
        "samples": list(map(str, study.samples[drawn])),
        "total": len(study.samples),
        "sizes": listed(sizes),
        "unit": expression.unit,
        "offset": 1 if study.scale == "counts" else expression.prior,
        "prior": expression.prior,
    }


def _size(pack: Callable[[Positions, Store], object], rows: Positions) -> float:
    """The bytes that these genes would take, going by some of them."""
    trial, some = Store(), np.sort(rows[:: -(-len(rows) // _TRIAL_GENES)])
    pack(some, trial)
    return trial.size * len(rows) / len(some)


def _best_of_any(results: Sequence[Result], genes: pd.Index) -> Positions:
    """The genes in the results' tables, by their best rank in any."""
    ranks: Floats = np.full(len(genes), np.inf)
    for result in results:
        rows = genes.get_indexer(result.table.index)[best_first(result.table)]
        ranks[rows] = np.minimum(ranks[rows], np.arange(len(rows)))
    return np.argsort(ranks, kind="stable")[: np.isfinite(ranks).sum()]
