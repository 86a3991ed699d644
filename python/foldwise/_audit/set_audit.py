"""What an audit finds for gene sets."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise._base import special

if TYPE_CHECKING:
    from foldwise._sets import SetResult

# An excess of shuffles with calls counts once chance would give it less often than this.
_CHANCE = 0.01


def is_excessive(calls: NDArray[np.int64], fdr: float) -> bool:
    """Whether more shuffles have calls than `fdr` allows, beyond chance."""
    return bool(special.bdtrc(np.count_nonzero(calls) - 1, len(calls), fdr) < _CHANCE)


@dataclass(frozen=True, eq=False)
class SetAudit:
    """The gene sets that shuffled labels call.

    Attributes
    ----------
    result
        The test of the sets with the real labels.
    calls
        The number of sets called in each shuffle.
    table
        The table of `result`, with ``null_rate``, the share of shuffles that call each set.
    """

    result: "SetResult"
    fdr: float
    calls: NDArray[np.int64]
    table: pd.DataFrame

    @property
    def observed(self) -> int:
        """The number of sets called with the real labels."""
        return int((self.table["padj"] < self.fdr).sum())

    @property
    def verdict(self) -> str:
        rate = f"an FDR of {100 * self.fdr:g}%"
        judgement = (
            f"more often than {rate} allows" if is_excessive(self.calls, self.fdr) else f"no clear excess over {rate}"
        )
        return (
            f"{self.observed:,} called with the real labels. Shuffles called a mean of {self.calls.mean():,.1f}, and "
            f"any in {np.count_nonzero(self.calls):,} of {len(self.calls):,}: {judgement}."
        )
