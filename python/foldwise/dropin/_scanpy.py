"""scanpy's ``rank_genes_groups``."""

from collections.abc import Iterable
from math import log
from typing import Any

import numpy as np

from foldwise._base import thread_pool
from foldwise._base.arrays import Mask
from foldwise.dropin import _markers
from foldwise.dropin._groups import choose_groups
from foldwise.errors import InputError, listing, notify, require_choice, require_count

_METHODS = ("t-test", "t-test_overestim_var", "wilcoxon")
_CORRECTIONS = {"benjamini-hochberg": "bh", "bonferroni": "bonferroni"}


def rank_genes_groups(
    adata: Any,
    groupby: Any,
    *,
    mask: Any = None,
    mask_var: Any = None,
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
    use: Any = None,
    mean_in_log_space: bool = True,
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
    adata
        The cells x genes.
    groupby
        The column of ``adata.obs`` with the groups: ``"leiden"``, ``"obs.leiden"`` or ``A.obs["leiden"]``.
    mask, mask_var
        Two names for one option. The genes to test: a boolean mask, or a column of ``adata.var`` that holds one,
        in any of the forms of `groupby`.
    use_raw, layer, use
        Which values to test. By default those of ``adata.raw`` if it exists, and otherwise ``adata.X``.
        `use` is ``"X"``, ``"layers.name"`` or such an accessor.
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
    mean_in_log_space
        Whether fold changes are of the means of the logarithms, or else of the means of the values before ``log1p``.
    key_added, copy, out
        Where the result goes.
    threads, progress
        How many threads to use, and whether to show a progress bar.

    Returns
    -------
    With `out`, the result, which is then not stored. With `copy`, a copy of `adata` that holds it. Otherwise None.

    Examples
    --------
    >>> import anndata
    >>> cells = anndata.AnnData(np.log1p([[9, 1], [7, 2], [0, 1], [1, 3]]), obs={"type": list("BBTT")})
    >>> rank_genes_groups(cells, "type", method="wilcoxon", out=True)["names"]["B"].tolist()
    ['0', '1']
    """
    if method == "logreg":
        raise InputError("foldwise has the Wilcoxon and t tests. For method='logreg', use scanpy.tl.rank_genes_groups.")
    method = "t-test" if method is None else method
    require_choice("method", method, _METHODS)
    require_choice("corr_method", corr_method, _CORRECTIONS)
    if n_genes is not None:
        require_count("n_genes", n_genes)
    rankby_abs = not kwds.pop("only_positive", not rankby_abs)
    if mask is not None and mask_var is not None:
        raise InputError("Give mask= or mask_var=, not both.")
    if kwds:
        notify(f"The Wilcoxon and t tests have no use for {listing(kwds)}.")
    if (column := _column(adata, groupby, "obs")) is None:
        raise InputError(f"adata.obs has no column {groupby!r}. Its columns are {listing(adata.obs)}.")
    if use is not None and (layer is not None or use_raw):
        raise InputError("Give one of use=, layer= and use_raw=True.")
    use_raw = (adata.raw is not None and layer is None and use is None) if use_raw is None else use_raw
    groupby, layer = column, layer if use is None else _layer(use)

    adata = adata.copy() if copy else adata
    selection = _select(adata, use_raw, layer, mask_var if mask is None else mask)
    # As in scanpy, whose plots count on it. It also puts cluster "10" after "9".
    adata.strings_to_categoricals()
    chosen = choose_groups(adata.obs[groupby], groups, reference)
    base = adata.uns.get("log1p", {}).get("base")
    log_base = 1.0 if base is None else log(base)
    plan = _markers.Plan(
        chosen.labels, method, bool(tie_correct), chosen.reference is not None, log_base, bool(mean_in_log_space)
    )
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


def _column(adata: Any, given: Any, axis: str) -> str | None:
    """The column of ``adata.obs`` or ``adata.var`` that a name or one of anndata's references means, if any."""
    if type(getattr(given, "acc", None)).__name__ == "MetaAcc" and given.acc.dim == axis:
        given = given.idx
    names = [given, given.removeprefix(f"{axis}.")] if isinstance(given, str) else []
    return next((name for name in names if name in getattr(adata, axis)), None)


def _layer(use: Any) -> str | None:
    if type(use).__name__ == "LayerAcc":
        return use.k
    if not isinstance(use, str) or not (use == "X" or use.startswith("layers.")):
        raise InputError(f"use= must be a layer, as in 'X' or 'layers.counts', not {use!r}.")
    return use.partition(".")[2] or None


def _select(adata: Any, use_raw: bool, layer: str | None, mask: Any) -> _markers.Selection:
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
    return _markers.Selection(matrix, genes, holder.var_names[genes], adata.obs_names, "log1p" in adata.uns)


def _gene_mask(adata: Any, holder: Any, given: Any) -> Mask:
    """A mask of the holder's genes. Those of ``adata.raw`` may differ from adata's, and are then matched by name."""
    if (column := _column(adata, given, "var")) is not None:
        given = adata.var[column]
    elif hasattr(given, "acc") and given.dims == {"var"} and given in adata:
        given = adata[given]
    elif isinstance(given, str) or hasattr(given, "acc"):
        raise InputError(f"Did not find {given!r} in `adata.var`. Its columns are {listing(adata.var)}.")
    mask = np.asarray(given)
    if mask.dtype != bool:
        raise InputError(f"Mask array must be boolean, not {mask.dtype}.")
    if mask.shape == (adata.n_vars,) and not holder.var_names.equals(adata.var_names):
        return holder.var_names.isin(adata.var_names[mask])
    if mask.shape != (holder.n_vars,):
        raise InputError(f"The shape of the mask, {mask.shape}, does not match the {adata.n_vars:,} genes.")
    return mask
