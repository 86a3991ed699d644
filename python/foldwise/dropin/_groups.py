"""Which cells are compared with which."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.errors import InputError, listing, notify

# The core's label for a cell that takes no part.
_LEFT_OUT = np.iinfo(np.uint32).max
_MIN_CELLS = 2


@dataclass(frozen=True, eq=False)
class CellLabels:
    """Cells are labelled by their tested group's number. The next number is the reference's, or that of other cells."""

    tested: list[str]
    reference: str | None
    # The tested groups and the reference, in the order in which scanpy lists them.
    listed: list[str]
    labels: NDArray[np.uint32]
    sizes: NDArray[np.intp]


def choose_groups(column: pd.Series, groups: str | Iterable[object], reference: object) -> CellLabels:
    """Groups are matched by their names as text, so a cluster may be given as 1 or "1"."""
    values = pd.Categorical(column).remove_unused_categories()
    names = [str(name) for name in values.categories]
    sizes = dict(zip(names, np.bincount(values.codes[values.codes >= 0], minlength=len(names)), strict=True))
    if isinstance(groups, str) and groups == "all":
        wanted = names
    elif isinstance(groups, str) or not isinstance(groups, Iterable):
        raise InputError(f"Specify a sequence of groups, such as groups=[{groups!r}].")
    else:
        wanted = [str(name) for name in groups]
    baseline = None if reference == "rest" else str(reference)
    if baseline is not None and baseline not in sizes:
        raise InputError(f"reference = {baseline} needs to be one of groupby = {listing(names)}, and to have cells.")
    if unknown := [name for name in wanted if name not in sizes]:
        raise InputError(f"No cells have {listing(unknown)} in {column.name!r}. Its groups are {listing(names)}.")
    if unlabelled := np.count_nonzero(values.codes < 0):
        notify(f"{unlabelled:,} of the cells have no label in {column.name!r}. They join no group, nor the rest.")

    listed = _large_enough(list(dict.fromkeys(wanted if baseline is None else [*wanted, baseline])), sizes, baseline)
    tested = [name for name in listed if name != baseline]
    numbers = {name: number for number, name in enumerate(tested if baseline is None else [*tested, baseline])}
    otherwise = len(tested) if baseline is None else _LEFT_OUT
    # The code of a missing label is -1, which picks the last.
    labels = np.array([*(numbers.get(name, otherwise) for name in names), _LEFT_OUT], np.uint32)[values.codes]
    return CellLabels(
        tested, baseline, listed, labels, np.bincount(labels[labels != _LEFT_OUT], minlength=len(tested) + 1)
    )


def _large_enough(wanted: list[str], sizes: dict[str, int], baseline: str | None) -> list[str]:
    """Drop the groups that cannot be tested, and say why. It is an error only if none is left."""
    total = sum(sizes.values())
    reasons: dict[str, list[str]] = {}
    for name in wanted:
        if sizes[name] < _MIN_CELLS:
            reasons.setdefault("since they only contain one cell", []).append(name)
        elif baseline is None and total - sizes[name] < _MIN_CELLS:
            reasons.setdefault("since fewer than two other cells have a label", []).append(name)
    dropped = {name for names in reasons.values() for name in names}
    kept = [name for name in wanted if name not in dropped]
    why = " ".join(
        f"Could not calculate statistics for groups {listing(names)} {why}." for why, names in reasons.items()
    )
    if baseline in dropped or not set(kept) - {baseline}:
        raise InputError(why or "There is no group to test. Give at least one besides the reference.")
    if why:
        notify(f"{why} The other groups are tested.")
    return kept
