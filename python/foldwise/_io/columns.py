"""Reading the columns of a sample sheet as groups or as numbers.

A column is judged where it is used, so that a file and a DataFrame mean the same, and an unused column stops nothing.
"""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Mask
from foldwise._base.codes import Factor
from foldwise._io.labels import is_missing, is_number, plain
from foldwise.errors import InputError, listing

_NUMBER_IN_TEXT = re.compile(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)")


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def matching_name(name: object, known: Collection[Any]) -> Any:
    """The one of `known` that is this name, exactly or else in another letter case. None if none or several are."""
    if name in known:
        return name
    for spelling in (plain, lambda text: plain(text).casefold()):
        wanted = spelling(str(name))
        if found := [other for other in known if spelling(str(other)) == wanted]:
            return found[0] if len(found) == 1 else None
    return None


def find_column(sheet: pd.DataFrame, name: str) -> str:
    """A column's name as the sheet spells it."""
    found: str = matching_name(name, sheet.columns) or name
    require_columns(sheet, [found])
    return found


def require_columns(sheet: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in sheet.columns:
            known = list(map(str, sheet.columns))
            raise InputError(
                f"The sample sheet has no column {name!r}.{suggestion(name, known)} It has {listing(known, 20)}."
            )
        if not sheet.columns.is_unique and isinstance(sheet[name], pd.DataFrame):
            raise InputError(f"The sample sheet has more than one column called {name!r}.")


def missing_cells(column: pd.Series) -> Mask:
    """The empty cells, and those with a word such as ``n/a`` that is not a declared level."""
    if is_numeric(column):
        return ~np.isfinite(column.to_numpy(dtype=float, na_value=np.nan))
    cells, declared = column.tolist(), _is_declared(column)
    texts = {cell for cell in cells if isinstance(cell, str)}
    missing: Mask = pd.isna(np.asarray(column))
    if words := {text for text in texts if (not plain(text) if declared else is_missing(plain(text)))}:
        missing = missing | np.array([isinstance(cell, str) and cell in words for cell in cells])
    return missing


def require_complete(column: pd.Series) -> None:
    if (missing := missing_cells(column)).any():
        words = [cell for cell in column[missing].tolist() if isinstance(cell, str) and plain(cell)]
        declaring = ""
        if words and not all(is_number(str(cell)) for cell in column[~missing].tolist()):
            declaring = f" If {words[0]!r} is the name of a group, list it in levels= (--levels)."
        raise InputError(
            f"Column {column.name!r} of the sample sheet has no value for {listing(column.index[missing])}"
            f"{f', only {listing(dict.fromkeys(words))}' if words else ''}. Fill it in, or leave such samples out "
            f"with missing='drop' (--missing drop).{declaring}"
        )


def without_missing_words(column: pd.Series) -> pd.Series:
    """The column with NaN for its missing cells, and as numbers if only those cells made it text."""
    if is_numeric(column) or not (missing := missing_cells(column)).any():
        return column
    known = column.mask(missing)
    if not _is_declared(column) and all(is_number(plain(str(cell))) for cell in column[~missing].tolist()):
        with suppress(ValueError):
            return pd.to_numeric(known.astype(object).map(lambda cell: plain(str(cell)), na_action="ignore"))
    return known


def require_no_word_among_numbers(column: pd.Series) -> None:
    """Refuse what would turn a covariate into groups by a slip of the hand, such as ``4O`` among ages."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return
    cells = Counter(map(str, column.tolist()))
    words = [cell for cell in cells if not is_number(plain(cell))]
    lone = len(words) == 1 and cells[words[0]] == 1 and len(cells) > 2
    if words and (lone or 4 * len(words) <= len(cells)):
        samples = column.index[column.astype(str) == words[0]]
        raise InputError(
            f"Column {column.name!r} of the sample sheet holds numbers, but has {words[0]!r} for {listing(samples)}. "
            f"Correct that cell or, if the values name groups, write C({quoted(str(column.name))}) in the design."
        )


def as_factor(column: pd.Series) -> Factor:
    """Read a complete column as groups, in their declared order or else sorted. Unused categories are dropped."""
    cells = column.tolist()
    names = {cell: cell for cell in cells}
    if any(isinstance(cell, str) for cell in names):
        names = {cell: plain(str(cell)) for cell in names}
    if _is_declared(column):
        levels = list(dict.fromkeys(names[level] for level in column.cat.categories.tolist() if level in names))
    else:
        levels = sorted(set(names.values()), key=natural_key)
    places = {level: code for code, level in enumerate(levels)}
    return Factor(tuple(levels), np.array([places[names[cell]] for cell in cells], dtype=np.intp))


def natural_key(level: Any) -> Any:
    """Sorts the numbers within text as numbers: T0, T15, T120."""
    if not isinstance(level, str):
        return level
    return [float(part) if place % 2 else part for place, part in enumerate(_NUMBER_IN_TEXT.split(level))], level


def _is_declared(column: pd.Series) -> bool:
    """Whether someone chose these categories. pandas and AnnData make sorted ones of any text, unasked."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return False
    if column.dtype.ordered:
        return True
    categories = column.dtype.categories.tolist()
    if any(isinstance(category, str) for category in categories):
        categories = list(map(str, categories))
    return categories not in (sorted(categories), sorted(categories, key=natural_key))


def declare_levels(sheet: pd.DataFrame, levels: Mapping[str, Sequence[Any]] | None) -> pd.DataFrame:
    """The sheet with these columns as groups in this order. Levels that are not listed follow those that are."""
    if levels is None:
        return sheet
    if not isinstance(levels, Mapping) or not all(pd.api.types.is_list_like(order) for order in levels.values()):
        raise InputError(f"levels= maps a column to a list, as in levels={{'genotype': ['WT', 'KO']}}, not {levels!r}.")
    sheet = sheet.copy()
    for given, order in levels.items():
        name = find_column(sheet, given)
        filled = sheet[name].notna().to_numpy()
        factor, absent = as_factor(sheet[name][filled]), missing_cells(sheet[name][filled])
        if not isinstance(sheet[name].dtype, pd.CategoricalDtype):
            require_distinct_levels(sheet[name], factor, allowed=list(map(str, order)))
        first = [find_level(name, factor, level) for level in order]
        if len(set(first)) < len(first):
            raise InputError(f"levels= lists a level of {name!r} twice: {listing(order, 20)}.")
        ranked = list(dict.fromkeys([*first, *np.unique(factor.codes[~absent]).tolist()]))
        codes = np.full(len(sheet), -1)
        codes[filled] = pd.Index(ranked).get_indexer(factor.codes)
        sheet[name] = pd.Categorical.from_codes(codes, [factor.levels[code] for code in ranked], ordered=True)
    return sheet


def require_distinct_levels(column: pd.Series, factor: Factor, allowed: Collection[str] = ()) -> None:
    """Refuse levels that differ only in case, Unicode form or a full stop, unless they are categories or `allowed`."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return
    seen: dict[str, Any] = {}
    for level in factor.levels:
        twin = seen.setdefault(unicodedata.normalize("NFKC", str(level)).casefold().rstrip("."), level)
        if twin != level and not (twin in allowed and level in allowed):
            raise InputError(
                f"Column {column.name!r} has both {twin!r} and {level!r}, which differ only in letter case or typing. "
                "Spell them alike if they are one group, or give them different names."
            )


def find_level(column: str, factor: Factor, wanted: object) -> int:
    """The code of a level. It may be in another letter case, and a number may be text, as on the command line."""
    names = [str(level) for level in factor.levels]
    if (found := matching_name(str(wanted), names)) is not None:
        return names.index(found)
    with suppress(ValueError):
        return factor.levels.index(float(str(wanted)))
    raise InputError(
        f"No sample has {wanted!r} in column {column!r}.{suggestion(str(wanted), names)} Its levels are "
        f"{listing(names, 20)}."
    )


def quoted(column: str) -> str:
    """A column's name as it is written in a formula. Whatever it holds, it stays one name."""
    return column if column.isidentifier() else "`" + re.sub(r"[`\\]", r"\\\g<0>", column) + "`"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A question that names the nearest of the `known` names, or nothing."""
    folded = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    return f" Did you mean {folded[close[0]]!r}?" if close else ""
