"""scanpy's ``rank_genes_groups``."""

from collections.abc import Iterable
from math import log
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foldwise._base import thread_pool
from foldwise._base.arrays import Mask
from foldwise.dropin import _markers
from foldwise.dropin._groups import choose_groups
from foldwise.errors import InputError, listing, notify, require_choice, require_count

_METHODS = ("t-test", "t-test_overestim_var", "wilcoxon")
_CORRECTIONS = {"benjamini-hochberg": "bh", "bonferroni": "bonferroni"}


def rank_genes_groups(
    adata: Any,
    groupby: str,
    *,
    mask: ArrayLike | str | None = None,
    mask_var: ArrayLike | str | None = None,
    use_raw: bool | None = None,
    groups: str | Iterable[object] = "all",
    reference: str = "rest",
    n_genes: int | None = None,
    rankby_abs: bool = False,
    pts: bool = False,
    key_added: str | None = None,
    copy: bool = False,
    out: bool = False,
    method: str | None = None,
    corr_method: str = "benjamini-hochberg",
    tie_correct: bool = False,
    layer: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **kwds: Any,
) -> Any:
    """Rank the genes of each group of cells, with the arguments and results of ``scanpy.tl.rank_genes_groups``.

    The values should be ``log1p`` of normalised counts. They may be dense, sparse, backed by a file or a Dask array;
    a sparse matrix is never made dense, and none is changed. The result goes to ``adata.uns[key_added]``, where
    scanpy's plots and ``scanpy.get.rank_genes_groups_df`` find it.

    Unlike scanpy, this leaves cells without a label out of the rest, drops unused categories, and tests the other
    groups when one has a single cell.

    Parameters
    ----------
    groupby
        The column of ``adata.obs`` with the groups.
    mask, mask_var
        Two names for one option. The genes to test: a boolean mask, or a column of ``adata.var`` that holds one.
    use_raw, layer
        Which values to test. By default those of ``adata.raw`` if it exists, and otherwise ``adata.X``.
    groups, reference
        The groups to test, each against all other cells or against one group.
    n_genes, rankby_abs
        How many genes to list, and whether by the size of the score rather than by the score.
    pts
        Whether to add the share of cells that express each gene.
    method
        ``"t-test"`` (Welch's, the default), ``"t-test_overestim_var"`` or ``"wilcoxon"``.
    corr_method
        ``"benjamini-hochberg"`` or ``"bonferroni"``.
    tie_correct
        Whether the Wilcoxon test corrects its variance for ties.

    Returns
    -------
    With `out`, the result, which is then not stored. With `copy`, a copy of `adata` that holds it. Otherwise None.
    """
    if method == "logreg":
        raise InputError("foldwise has the Wilcoxon and t tests. For method='logreg', use scanpy.tl.rank_genes_groups.")
    method = "t-test" if method is None else method
    require_choice("method", method, _METHODS)
    require_choice("corr_method", corr_method, _CORRECTIONS)
    if n_genes is not None:
        require_count("n_genes", n_genes)
    rankby_abs = not kwds.pop("only_positive", not rankby_abs)
    # Options of later versions of scanpy, which would change the result.
    if kwds.pop("use", None) is not None or not kwds.pop("mean_in_log_space", True):
        raise InputError("foldwise takes neither use= nor mean_in_log_space=False. For the first, give layer=.")
    if mask is not None and mask_var is not None:
        raise InputError("Give mask= or mask_var=, not both.")
    if kwds:
        notify(f"The Wilcoxon and t tests have no use for {listing(kwds)}.")
    if groupby not in adata.obs:
        raise InputError(f"adata.obs has no column {groupby!r}. Its columns are {listing(adata.obs)}.")
    use_raw = (adata.raw is not None and layer is None) if use_raw is None else use_raw

    adata = adata.copy() if copy else adata
    selection = _select(adata, use_raw, layer, mask_var if mask is None else mask)
    # As in scanpy, whose plots count on it. It also puts cluster "10" after "9".
    adata.strings_to_categoricals()
    chosen = choose_groups(adata.obs[groupby], groups, reference)
    base = adata.uns.get("log1p", {}).get("base")
    log_base = 1.0 if base is None else log(base)
    plan = _markers.Plan(chosen.labels, method, bool(tie_correct), chosen.reference is not None, log_base)
    listed = min(n_genes or len(selection.genes), len(selection.genes))
    with thread_pool.using(threads):
        scores = _markers.score(selection, plan, len(chosen.tested), count_cells=pts, progress=progress)
        tables = _markers.best_genes(scores, listed, absolute=rankby_abs, correction=_CORRECTIONS[corr_method])
    shares = _markers.shares(scores, chosen, selection.names) if pts else {}
    del scores  # With thousands of groups, these are as large as the matrix.

    params = {"groupby": groupby, "reference": reference, "method": method, "use_raw": use_raw, "layer": layer}
    found = {
        "params": params | {"corr_method": corr_method},
        **shares,
        **_markers.as_records(tables, selection.names, chosen.tested),
    }
    if out:
        return found
    adata.uns["rank_genes_groups" if key_added is None else key_added] = found
    return adata if copy else None


def _select(adata: Any, use_raw: bool, layer: str | None, mask: ArrayLike | str | None) -> _markers.Selection:
    if use_raw and adata.raw is None:
        raise InputError("Received `use_raw=True`, but `adata.raw` is empty.")
    if use_raw and layer is not None:
        raise InputError("Cannot specify `layer` and have `use_raw=True`.")
    if layer is not None and layer not in adata.layers:
        raise InputError(f"adata has no layer {layer!r}. Its layers are {listing(adata.layers)}.")
    holder = adata.raw if use_raw else adata
    matrix = holder.X if layer is None else adata.layers[layer]
    if matrix is None:
        raise InputError(f"adata.X is empty. Give layer= one of {listing(adata.layers)}.")
    genes = np.arange(holder.n_vars) if mask is None else np.flatnonzero(_gene_mask(adata, holder, mask))
    if not len(genes):
        raise InputError("There are no genes to test.")
    return _markers.Selection(matrix, genes, holder.var_names[genes], adata.obs_names)


def _gene_mask(adata: Any, holder: Any, given: ArrayLike | str) -> Mask:
    """A mask of the holder's genes. Those of ``adata.raw`` may differ from adata's, and are then matched by name."""
    if isinstance(given, str) and given not in adata.var:
        raise InputError(f"Did not find `adata.var[{given!r}]`. Its columns are {listing(adata.var)}.")
    mask = np.asarray(adata.var[given] if isinstance(given, str) else given)
    if mask.dtype != bool:
        raise InputError(f"Mask array must be boolean, not {mask.dtype}.")
    if mask.shape == (adata.n_vars,) and not holder.var_names.equals(adata.var_names):
        return holder.var_names.isin(adata.var_names[mask])
    if mask.shape != (holder.n_vars,):
        raise InputError(f"The shape of the mask, {mask.shape}, does not match the {adata.n_vars:,} genes.")
    return mask
