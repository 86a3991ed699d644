"""Methylated and unmethylated reads, by site or by region."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise._io.reading.regions import as_regions
from foldwise.errors import InputError, listing, notify

MAX_CHROMOSOME_LENGTH = 2**36
"""A chromosome's number times this, plus a position, orders the sites of a genome."""


@dataclass(frozen=True, eq=False)
class Methylation:
    """Bisulfite counts. `read_bismark` makes one, and so can two tables from any other source.

    Parameters
    ----------
    methylated, unmethylated
        Reads, sites x samples.
    annotation
        A row for each site, added to result tables. `by_region` needs its ``chromosome`` and ``position`` (from 1).

    Examples
    --------
    >>> import foldwise as fw
    >>> import pandas as pd
    >>> reads = pd.DataFrame({"liver": [3, 0]}, ["chr1:10", "chr1:90"])
    >>> fw.Methylation(reads, 8 - reads)
    <Methylation of 2 sites x 1 samples>
    """

    methylated: pd.DataFrame
    unmethylated: pd.DataFrame
    annotation: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        first, second = self.methylated, self.unmethylated
        if not (isinstance(first, pd.DataFrame) and isinstance(second, pd.DataFrame)):
            raise InputError("The methylated and the unmethylated reads must be DataFrames of sites x samples.")
        if not (first.index.equals(second.index) and first.columns.equals(second.columns)):
            raise InputError(
                "The methylated and the unmethylated reads must have the same sites and samples, in order."
            )
        if self.annotation is not None and not self.annotation.index.equals(first.index):
            raise InputError("The annotation must have the sites of the reads, in their order.")

    def by_region(self, regions: Any) -> "Methylation":
        """Sum the reads in each region. A site counts in every region that holds it.

        Parameters
        ----------
        regions
            A BED file, or a table with ``chromosome``, ``start``, ``end`` and perhaps ``name``. As in BED, the first
            hundred bases have start 0 and end 100.

        Returns
        -------
        The reads of each region. The annotation has its place and its number of ``sites``.

        Examples
        --------
        >>> import foldwise as fw
        >>> import pandas as pd
        >>> sites = pd.DataFrame({"chromosome": "chr1", "position": [10, 90]})
        >>> reads = pd.DataFrame({"liver": [3, 4]})
        >>> regions = pd.DataFrame({"chromosome": ["chr1"], "start": 0, "end": 100})
        >>> fw.Methylation(reads, 8 - reads, sites).by_region(regions).methylated.to_dict()
        {'liver': {'chr1:1-100': 7}}
        """
        if self.annotation is None or not {"chromosome", "position"} <= set(self.annotation):
            raise InputError("Summing by region needs the columns 'chromosome' and 'position' in the annotation.")
        table = as_regions(regions)
        codes, chromosomes = pd.factorize(self.annotation["chromosome"])
        keys = codes * MAX_CHROMOSOME_LENGTH + self.annotation["position"].to_numpy(np.int64)
        order = np.argsort(keys, kind="stable")
        base = _find(pd.Index(table["chromosome"]), chromosomes.astype(str)) * MAX_CHROMOSOME_LENGTH
        first, last = (
            np.searchsorted(keys[order], base + np.minimum(table[edge].to_numpy(), MAX_CHROMOSOME_LENGTH - 1), "right")
            for edge in ("start", "end")
        )
        if not (last > first).any():
            raise InputError(f"None of the {len(table):,} regions holds a site. Are they of the same genome?")

        def summed(reads: pd.DataFrame) -> pd.DataFrame:
            sums = []
            for sample, column in reads.items():
                if column.dtype.kind not in "iuf" or column.hasnans or (column < 0).any():
                    raise InputError(f"The reads of sample {str(sample)!r} must be counts, with none missing.")
                # A genome's running total outgrows the narrow types that single sites fit in.
                wide = column.to_numpy(float if column.dtype.kind == "f" else np.int64)
                running = np.concatenate([[0], np.cumsum(wide[order])])
                sums.append(running[last] - running[first])
            return pd.DataFrame(np.array(sums).T, table.index, reads.columns)

        return Methylation(summed(self.methylated), summed(self.unmethylated), table.assign(sites=last - first))

    def __repr__(self) -> str:
        return f"<Methylation of {len(self.methylated):,} {self.row}s x {self.methylated.shape[1]:,} samples>"

    @property
    def row(self) -> str:
        return "region" if self.methylated.index.name == "region" else "site"


def _find(wanted: pd.Index, known: pd.Index) -> Any:
    """The number of each chromosome, or one past the last. UCSC's chr1 is Ensembl's 1."""
    found = known.get_indexer(wanted)
    ours, theirs = (names.str.removeprefix("chr").str.replace(r"^MT$", "M", regex=True) for names in (known, wanted))
    if ours.is_unique:
        found = np.where(found < 0, ours.get_indexer(theirs), found)
    if len(unknown := wanted[found < 0].unique()):
        message = f"There are no sites on the regions' chromosomes {listing(unknown, 4)}, only on {listing(known, 4)}."
        if (found < 0).all():
            raise InputError(message)
        notify(message)
    return np.where(found < 0, len(known), found)
