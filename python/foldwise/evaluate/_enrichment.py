"""Over-representation of a gene list in gene sets."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from foldwise._analysis.result import Result
from foldwise._io.ids import as_text
from foldwise._kernels.adjustment import adjust
from foldwise._sets.matching import MatchedSets
from foldwise._sets.ranked import over_representation
from foldwise._sets.reading import as_gene_sets
from foldwise.errors import InputError, listing, notify, require_count, require_rate
from foldwise.evaluate._overlap import called_genes


def enrichment(genes: Any, gene_sets: Any, tested: Any = None, *, fdr: float = 0.05, min_size: int = 5) -> pd.DataFrame:
    """Test whether a list has more of each set's genes than chance gives, by the hypergeometric distribution.

    This takes genes to be independent. `Result.test_sets` has a test that does not.

    Parameters
    ----------
    genes
        Gene ids, or a result, whose calls at `fdr` are tested up and down apart, as by ``test_sets(method="ora")``.
    gene_sets
        Whatever `read_gene_sets` takes.
    tested
        The genes that could have been in the list: ids, or a result. By default those tested in the result `genes`.
        The whole genome would make any list look enriched in what the tissue expresses.
    min_size
        Sets with fewer tested genes are left out.

    Returns
    -------
    A row for each set, best first: its ``size`` in tested genes, its ``hits`` in the list and the number ``expected``,
    ``fold_enrichment``, ``pvalue``, ``padj``, and the ``genes`` that hit. For a result these are of the better
    ``direction``, whose p-value is doubled.

    Examples
    --------
    >>> import foldwise as fw
    >>> table = fw.evaluate.enrichment(["a", "b"], {"set": ["a", "b", "c"]}, list("abcdefghij"), min_size=3)
    >>> table["pvalue"].round(3).tolist()
    [0.067]
    """
    require_rate("fdr", fdr)
    require_count("min_size", min_size)
    universe, called = (
        _ids(_tested(genes if tested is None else tested, tested is not None)),
        _ids(called_genes(genes, fdr)),
    )
    if len(strays := called.difference(universe)):
        notify(f"{listing(strays)} of the list were not among the tested genes, and are left out.")
    listed, signs, annotation = universe.isin(called), None, None
    if result := next((given for given in (genes, tested) if isinstance(given, Result)), None):
        table, study = result.table.set_axis(as_text(result.table.index)).reindex(universe), result.prepared.study
        annotation = None if study.annotation is None else table.filter(study.annotation.columns)
        if result is genes and len(result.hypothesis.constraints) == 1:
            signs = np.where(table["log2fc"] < 0, -1.0, 1.0)
    matched = MatchedSets.of(as_gene_sets(gene_sets), universe, annotation, min_size, len(universe))
    sets = matched.among(np.arange(len(universe)))
    columns = over_representation(sets.members, listed, signs)
    found = pd.DataFrame({"size": sets.members.sizes, **columns}, matched.names[sets.numbers])
    found.insert(5, "padj", adjust(found["pvalue"]))
    sides, ids = listed * (1 if signs is None else signs), universe.to_numpy()
    each = zip(map(sets.members.members, range(len(found))), found.get("direction", np.ones(len(found))), strict=True)
    found.insert(6, "genes", [", ".join(ids[members[sides[members] == side]]) for members, side in each])
    return found.sort_values("pvalue", kind="stable")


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


def _ids(genes: Iterable[Any]) -> pd.Index:
    return as_text(genes).str.strip().unique().sort_values()
