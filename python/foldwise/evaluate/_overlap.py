"""How far methods agree on what they call."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from foldwise._analysis.result import Result
from foldwise._audit.contenders import name_of
from foldwise.errors import InputError, listing, require_rate


def overlap(results: Mapping[str, Any] | Iterable[Result], *, fdr: float = 0.05) -> pd.DataFrame:
    """Count the calls that each pair of methods shares.

    Parameters
    ----------
    results
        Results, or a mapping from names to results, to tables with ``padj``, or to lists of genes.
    fdr
        A gene is called when its ``padj`` is below this.

    Returns
    -------
    pandas.DataFrame
        Methods x methods. The diagonal has each method's own number of calls.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.evaluate.overlap({"a": ["g1", "g2"], "b": ["g2", "g3", "g4"]})
       a  b
    a  2  1
    b  1  3
    """
    require_rate("fdr", fdr)
    if not isinstance(results, Mapping):
        given = list(results) if isinstance(results, Iterable) else [results]
        results = {name_of(result.method): result for result in given if isinstance(result, Result)}
        if len(results) < len(given):
            raise InputError("Give results of different methods, or a mapping from a name to each result.")
    calls = {name: set(called_genes(result, fdr)) for name, result in results.items()}
    return pd.DataFrame([[len(a & b) for b in calls.values()] for a in calls.values()], list(calls), list(calls))


def called_genes(given: Any, fdr: float) -> pd.Index:
    """The genes that a result or its table calls, or those of a plain list."""
    table = given.table if isinstance(given, Result) else given
    if isinstance(table, pd.DataFrame):
        if "padj" not in table:
            raise InputError(f"A table of results needs a column 'padj'. This has {listing(table.columns)}.")
        return table.index[table["padj"] < fdr]
    if isinstance(given, str) or not isinstance(given, Iterable) or getattr(given, "dtype", None) == "bool":
        raise InputError(f"Expected a result or a list of gene ids, not {type(given).__name__}.")
    return pd.Index(list(given))
