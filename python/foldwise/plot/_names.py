"""Genes by the names that people know."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from foldwise._base.arrays import Positions
from foldwise._io.annotation import name_column
from foldwise.errors import InputError, listing

Names: TypeAlias = "str | Mapping[Any, Any] | pd.Series | None"
Genes: TypeAlias = int | str | Iterable[Any]


def gene_names(genes: pd.Index, annotation: pd.DataFrame | None, names: Names) -> pd.Index:
    """By a column of the annotation (by default that of names) or a mapping from ids; by id where there is none."""
    columns = pd.DataFrame(index=genes) if annotation is None else annotation
    if isinstance(names, str) and names not in columns:
        raise InputError(f"There is no column {names!r} to name genes by. There is {listing(columns, 20)}.")
    given = columns.get(names or name_column(annotation)) if isinstance(names, str | None) else pd.Series(names)
    if given is None:
        return genes
    known = given[~given.index.duplicated()].reindex(genes).astype(object)
    return pd.Index(np.where(known.isna() | (known == ""), genes, known))


def choose_genes(wanted: Genes, best: Positions, genes: pd.Index, names: pd.Index) -> Positions:
    """The positions of so many of the `best` genes, or of those with these ids or names."""
    if isinstance(wanted, Integral):
        if int(wanted) < 0:
            raise InputError(f"The number of genes cannot be {wanted}.")
        return best[: int(wanted)]
    listed = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    return find_genes(listed, genes, names)


def find_genes(wanted: Iterable[Any], genes: pd.Index, names: pd.Index) -> Positions:
    """Each gene's position, by its id or else its name."""
    by_id, by_name, places = genes.astype(str), names.astype(str), np.arange(len(genes))

    def find(gene: Any) -> int:
        index = by_id if str(gene) in by_id else by_name
        if str(gene) not in index:
            raise InputError(f"There is no gene {gene!r}. The genes have ids such as {listing(genes[:3])}.")
        found = np.atleast_1d(places[index.get_loc(str(gene))])
        if len(found) > 1:
            raise InputError(f"{gene!r} is the name of {listing(genes[found])}. Give one of these ids.")
        return int(found[0])

    return np.array([find(gene) for gene in wanted], dtype=np.intp)
