"""Over-representation of a gene list in gene sets."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from foldwise._analysis.result import Result
from foldwise.errors import InputError, listing, notify, require_count, require_rate
from foldwise.evaluate._overlap import called_genes
from foldwise.stats import adjust


def enrichment(
    genes: Any,
    gene_sets: str | PathLike[str] | Mapping[str, Iterable[str]],
    tested: Any = None,
    *,
    fdr: float = 0.05,
    min_size: int = 5,
) -> pd.DataFrame:
    """Test whether a list has more of each set's genes than chance gives, by the hypergeometric distribution.

    Parameters
    ----------
    genes
        Gene ids, or a result, whose calls at `fdr` are the list.
    gene_sets
        The path of a GMT file, or a mapping from each set's name to its genes.
    tested
        The genes that could have been in the list: ids, or a result. By default those tested in the result `genes`.
        The whole genome would make any list look enriched in what the tissue expresses.
    min_size
        Sets with fewer tested genes are left out.

    Returns
    -------
    A row for each set, best first: its ``size`` in tested genes, its ``hits`` in the list and the number ``expected``,
    ``fold_enrichment``, ``pvalue``, ``padj``, and the ``genes`` that hit.
    """
    require_rate("fdr", fdr)
    require_count("min_size", min_size)
    universe = _ids(_tested(genes if tested is None else tested, tested is not None))
    listed = _ids(called_genes(genes, fdr))
    if strays := sorted(listed - universe):
        notify(f"{listing(strays)} of the list were not among the tested genes, and are left out.")
    listed &= universe
    given = gene_sets if isinstance(gene_sets, Mapping) else _read_gmt(Path(gene_sets))
    sets = {name: known for name, members in given.items() if len(known := _ids(members) & universe) >= min_size}
    if not sets:
        examples = listing(next(iter(given.values()), []), 3)
        raise InputError(
            f"No gene set has {min_size} tested genes. The sets have ids such as {examples}, and the tested genes "
            f"such as {listing(sorted(universe), 3)}."
        )
    hitting = [sorted(members & listed) for members in sets.values()]
    size, hits = np.array([len(members) for members in sets.values()]), np.array(list(map(len, hitting)))
    table = pd.DataFrame({"size": size, "hits": hits}, pd.Index(list(sets), name="set"))
    table["expected"] = size * len(listed) / len(universe)
    table["fold_enrichment"] = table["hits"] / table["expected"]
    table["pvalue"] = np.clip(hypergeom.sf(hits - 1, len(universe), size, len(listed)), 0, 1)
    table["padj"] = adjust(table["pvalue"])
    table["genes"] = [", ".join(members) for members in hitting]
    return table.sort_values("pvalue", kind="stable")


def _tested(given: Any, named: bool) -> Iterable[Any]:
    if isinstance(given, Result):
        return given.table.index[given.table["padj"].notna()]
    if not named:
        raise InputError("Give the genes that could have been in the list: tested=result, or their ids.")
    return (
        given.index[given["padj"].notna()]
        if isinstance(given, pd.DataFrame) and "padj" in given
        else called_genes(given, 1)
    )


def _ids(genes: Iterable[Any]) -> set[str]:
    return {str(gene).strip() for gene in genes}


def _read_gmt(path: Path) -> dict[str, list[str]]:
    """Each line has a name, a description and the genes, between tabs."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path} cannot be read as a GMT file in UTF-8: {error}") from error
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(lines, start=1):
        if line.strip():
            name, *rest = (cell.strip().strip('"') for cell in line.split("\t"))
            if not rest or name in sets:
                fault = f"repeats the set {name!r}" if rest else "has no tabs between a name, a description and genes"
                raise InputError(f"Line {number} of {path} {fault}.")
            sets[name] = [gene for gene in rest[1:] if gene]
    return sets
