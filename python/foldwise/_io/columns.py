"""Reading the columns of a sample sheet as groups or as numbers."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from foldwise._design.model import Factor
from foldwise.errors import InputError, listing


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def require_columns(sheet: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in sheet.columns:
            known = list(map(str, sheet.columns))
            raise InputError(
                f"The sample sheet has no column {name!r}.{_suggestion(name, known)} It has {listing(known, 20)}."
            )
        if isinstance(sheet[name], pd.DataFrame):
            raise InputError(f"The sample sheet has more than one column called {name!r}.")


def require_complete(column: pd.Series) -> None:
    if is_numeric(column):
        missing = ~np.isfinite(column.to_numpy(dtype=float, na_value=np.nan))
    else:
        missing = column.isna().to_numpy() | np.array([not str(value).strip() for value in column.tolist()])
    if missing.any():
        raise InputError(
            f"Column {column.name!r} of the sample sheet has no value for {listing(column.index[missing])}. "
            "Fill it in, or take those samples out of the sheet."
        )


def as_factor(column: pd.Series) -> Factor:
    """Read a complete column as groups. Spaces around a name do not count, and unused categories are dropped."""
    values = [value.strip() if isinstance(value, str) else value for value in column.tolist()]
    if any(isinstance(value, str) for value in values):
        values = list(map(str, values))
    levels = sorted(set(values))
    codes = {level: code for code, level in enumerate(levels)}
    return Factor(tuple(levels), np.array([codes[value] for value in values], dtype=np.intp))


def require_distinct_levels(column: pd.Series, factor: Factor) -> None:
    """Refuse levels that differ only in case, Unicode form or a full stop, unless they are declared categories."""
    seen: dict[str, Any] = {}
    for level in factor.levels:
        twin = seen.setdefault(unicodedata.normalize("NFKC", str(level)).casefold().rstrip("."), level)
        if twin != level and not isinstance(column.dtype, pd.CategoricalDtype):
            raise InputError(
                f"Column {column.name!r} has both {twin!r} and {level!r}, which differ only in letter case or typing. "
                "Spell them alike if they are one group, or give them different names."
            )


def find_level(column: str, factor: Factor, wanted: object) -> int:
    """The code of a level. A number may be given as text, as on the command line."""
    names = [str(level) for level in factor.levels]
    if str(wanted).strip() in names:
        return names.index(str(wanted).strip())
    with suppress(ValueError):
        return factor.levels.index(float(str(wanted)))
    raise InputError(
        f"No sample has {wanted!r} in column {column!r}.{_suggestion(str(wanted), names)} Its levels are "
        f"{listing(names, 20)}."
    )


def quoted(column: str) -> str:
    """A column's name as it is written in a formula."""
    return column if column.isidentifier() else f"`{column}`"


def _suggestion(name: str, known: Sequence[str]) -> str:
    folded = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    return f" Did you mean {folded[close[0]]!r}?" if close else ""
