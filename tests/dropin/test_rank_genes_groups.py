"""The drop-in for scanpy's rank_genes_groups, beside scanpy's own."""

import inspect
import subprocess
import sys

import anndata
import dask.array
import matplotlib
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import foldwise as fw
from foldwise.dropin import _blocks

METHODS = ["wilcoxon", "t-test", "t-test_overestim_var"]
COLUMNS = ["scores", "logfoldchanges", "pvals", "pvals_adj"]


def cells(seed=0, size=90, genes=24, shift=0.0, store=np.asarray):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.resize(["9", "10", "B cell", "T"], size))
    counts = random.poisson(random.gamma(1, 1, genes) * np.where(labels == "T", 2, 1)[:, None])
    values = np.log1p(counts / random.choice([0.5, 1, 2], (size, 1))) - shift * (counts == 1)
    values[:, 3] = 0
    adata = anndata.AnnData(store(values), obs=pd.DataFrame({"type": labels}, [f"c{i}" for i in range(size)]))
    adata.var_names = [f"g{i}" for i in range(genes)]
    adata.var["wanted"] = np.arange(genes) % 5 > 0
    return adata


def ranked(adata, **options):
    fw.dropin.rank_genes_groups(adata, "type", **options)
    return adata.uns["rank_genes_groups"]


def assert_same(found, expected):
    for key in ["names", *COLUMNS]:
        pd.testing.assert_frame_equal(pd.DataFrame(found[key]), pd.DataFrame(expected[key]), check_exact=True)


def assert_like_scanpy(adata, **options):
    expected = sc.tl.rank_genes_groups(adata, "type", copy=True, **options).uns["rank_genes_groups"]
    found = ranked(adata, **options)
    assert found.keys() == expected.keys()
    assert found["params"] == expected["params"]
    for key in {"pts", "pts_rest"} & set(expected):
        pd.testing.assert_frame_equal(found[key], expected[key])
    for key in ["names", *COLUMNS]:
        assert (type(found[key]), found[key].dtype) == (type(expected[key]), expected[key].dtype)
    for group in expected["names"].dtype.names:
        # Genes with equal scores come in no stated order, so the order is checked on the scores.
        size = np.abs if options.get("rankby_abs") else np.asarray
        np.testing.assert_allclose(size(found["scores"][group]), size(expected["scores"][group]), 1e-6, 1e-6)
        for key in COLUMNS:
            ours, theirs = (
                pd.Series(each[key][group], each["names"][group]).sort_index() for each in (found, expected)
            )
            pd.testing.assert_series_equal(ours, theirs, rtol=1e-6, atol=1e-9 if key.startswith("p") else 1e-6)


@pytest.mark.filterwarnings("ignore:invalid value")
@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    st.builds(
        cells,
        st.integers(0, 99),
        st.integers(30, 150),
        shift=st.sampled_from([0, 1.5]),
        store=st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_matrix, sparse.csc_matrix]),
    ),
    st.fixed_dictionaries(
        {
            "method": st.sampled_from(["wilcoxon", None, *METHODS]),
            "reference": st.sampled_from(["rest", "10"]),
            "tie_correct": st.booleans(),
            "pts": st.booleans(),
        },
        optional={
            "groups": st.sampled_from([["T"], ["T", "10", "9"], [9]]),
            "rankby_abs": st.booleans(),
            "corr_method": st.just("bonferroni"),
            "mask_var": st.just("wanted"),
        },
    ),
)
def test_agrees_with_scanpy(adata, options):
    assert_like_scanpy(adata, **options)


def test_raw_layers_and_the_base_of_logarithms():
    adata = cells()
    adata.layers["other"] = cells(1).X
    adata.raw = cells(2, genes=30)
    adata.uns["log1p"] = {"base": 2}
    for options in [{}, {"use_raw": False}, {"use_raw": False, "layer": "other"}, {"n_genes": 3}]:
        assert_like_scanpy(adata, **options)
    assert ranked(adata, layer="other")["params"]["use_raw"] is False
    narrowed = adata[:, ["g7", "g5", "g2"]].copy()
    assert set(ranked(narrowed, mask_var="wanted")["names"]["T"]) == {"g7", "g2"}


def test_has_scanpys_defaults():
    ours, theirs = (inspect.signature(each.rank_genes_groups).parameters for each in (fw.dropin, sc.tl))
    # From 1.13 on, scanpy looks some defaults up in a preset.
    plain = {name: each.default for name, each in theirs.items() if type(each.default).__name__ != "Default"}
    assert {name: ours[name].default for name in plain} == plain


def untidy(matrix):
    """The same matrix with every value stored as two halves, with stored zeros, and with its indices out of order."""
    lines = np.repeat(np.arange(len(matrix.indptr) - 1), np.diff(matrix.indptr))
    order = np.lexsort([np.random.default_rng(0).random(3 * matrix.nnz), np.tile(lines, 3)])
    values = np.concatenate([matrix.data / 2, matrix.data / 2, 0 * matrix.data])
    indices = np.concatenate([matrix.indices, matrix.indices, matrix.indices // 2])
    return type(matrix)(
        (values[order], indices[order].astype("int64"), 3 * matrix.indptr.astype("int64")), matrix.shape
    )


@pytest.mark.parametrize("method", METHODS[:2])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint16", "int64"])
def test_storage_and_threads_change_nothing(method, kind, dtype):
    adata = cells(shift=0 if dtype == "uint16" else 2.5)
    adata.X = adata.X.astype(dtype)
    expected = ranked(adata, method=method, tie_correct=True, threads=1)
    adata.X = untidy(kind(adata.X)) if dtype == "float32" else kind(adata.X)
    before = adata.X.indices.copy()
    assert_same(ranked(adata, method=method, tie_correct=True, threads=3), expected)
    np.testing.assert_array_equal(adata.X.indices, before)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("place", ["file", "raw file", (20, 24), (90, 2), (7, 10)])
@pytest.mark.parametrize("block", [400, _blocks.BLOCK_VALUES])
def test_backed_and_dask_go_through_in_blocks(store, place, block, tmp_path, monkeypatch):
    monkeypatch.setattr(_blocks, "BLOCK_VALUES", block)
    adata, options = cells(store=store), {"method": "wilcoxon", "mask_var": "wanted"}
    expected = ranked(adata.copy(), **options)
    if isinstance(place, str):
        adata.raw = adata if place == "raw file" else None
        adata.write_h5ad(tmp_path / "cells.h5ad")
        adata = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    else:
        adata.X = dask.array.from_array(cells().X, chunks=place).map_blocks(store)
    assert_same(ranked(adata, **options), expected)
    assert max(np.prod(each.shape) for _, each in _blocks.gene_blocks(adata.X)) <= block


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("reference", ["rest", "T"])
def test_a_constant_gene_has_a_pvalue_of_one(method, reference):
    adata = cells(store=sparse.csr_matrix)
    adata.X = sparse.csr_matrix(np.tile([0, 0.1, -1 / 3], (90, 8)))
    found = ranked(adata, method=method, reference=reference, tie_correct=True)
    assert (pd.DataFrame(found["pvals"]) == 1).all(axis=None)


@pytest.mark.parametrize("method", METHODS)
def test_unlabelled_cells_and_unused_categories_change_nothing(method):
    adata = cells()
    adata.obs["type"] = pd.Categorical(adata.obs["type"], ["unused", "9", "10", "T"])
    labelled = adata[adata.obs["type"].notna()].copy()
    with pytest.warns(fw.Notice, match="22 of the cells have no label in 'type'"):
        found = ranked(adata, method=method, pts=True)
    expected = ranked(labelled, method=method, pts=True)
    assert_same(found, expected)
    pd.testing.assert_frame_equal(found["pts_rest"], expected["pts_rest"])


def test_a_single_cell_is_named_and_the_other_groups_are_tested():
    adata = cells()
    adata.obs.loc["c0", "type"] = "rare"
    with pytest.warns(fw.Notice, match="'rare' since they only contain one cell"):
        found = ranked(adata)
    assert_like_scanpy(adata, groups=["9", "10", "B cell", "T"])
    assert_same(found, adata.uns["rank_genes_groups"])
    for options in [{"reference": "rare"}, {"groups": ["rare"]}]:
        with pytest.raises(fw.InputError, match="'rare' since"):
            ranked(adata, **options)


def test_counts_get_a_notice_and_missing_values_an_error():
    adata = cells()
    adata.X = np.round(adata.X * 1000)
    with pytest.warns(fw.Notice, match="look like raw counts"):
        assert np.isfinite(ranked(adata)["logfoldchanges"]["T"]).all()
    adata.X[5, 7] = np.nan
    with pytest.raises(fw.InputError, match=r"'g7' has a missing .* 'c5'"):
        ranked(adata, mask_var="wanted", key_added="failed")
    assert "failed" not in adata.uns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["NK"]}, "No cells have 'NK'"),
        ({"groups": "T"}, "sequence of groups"),
        ({"groups": ["T"], "reference": "T"}, "no group to test"),
        ({"reference": "NK"}, "needs to be one of"),
        ({"layer": "counts"}, "no layer 'counts'"),
        ({"use_raw": True}, "is empty"),
        ({"method": "logreg"}, "use scanpy"),
        ({"n_genes": 0}, "n_genes"),
        ({"mask_var": np.ones(3, bool)}, "shape of the mask"),
        ({"mask_var": np.ones(24)}, "boolean"),
        ({"mask_var": np.zeros(24, bool)}, "no genes"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fw.InputError, match=message):
        ranked(cells(), **options)


@pytest.mark.parametrize(("part", "value"), [("indices", -1), ("indices", 24), ("indptr", 10**6)])
def test_a_damaged_sparse_matrix_is_refused(part, value):
    adata = cells(store=sparse.csr_matrix)
    getattr(adata.X, part)[5] = value
    with pytest.raises(fw.InputError, match="sparse matrix"):
        ranked(adata)


def test_scanpy_reads_plots_and_saves_the_result(tmp_path):
    matplotlib.use("agg")
    adata = fw.dropin.rank_genes_groups(cells(), "type", method="wilcoxon", pts=True, copy=True)
    table = sc.get.rank_genes_groups_df(adata, None)
    assert table.shape == (4 * 24, 8)
    assert len(sc.pl.rank_genes_groups(adata, n_genes=3, show=False)) == 4
    assert "mainplot_ax" in sc.pl.rank_genes_groups_dotplot(adata, n_genes=2, dendrogram=False, show=False)
    matplotlib.pyplot.close("all")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    pd.testing.assert_frame_equal(sc.get.rank_genes_groups_df(anndata.read_h5ad(tmp_path / "cells.h5ad"), None), table)


def test_importing_loads_no_optional_library():
    code = "import sys, foldwise as fw; fw.dropin.rank_genes_groups, fw.dropin.mannwhitneyu; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert not {"scanpy", "anndata", "pydeseq2", "dask"} & set(loaded)


@pytest.mark.parametrize("accessors", [False, True])
def test_references_of_newer_scanpy(accessors):
    adata = cells()
    adata.layers["other"], adata.raw = cells(1).X, cells(2)
    expected = ranked(adata.copy(), mask_var="wanted", layer="other")
    forms = ["obs.type", "var.wanted", "layers.other"]
    groupby, mask, use = map(pytest.importorskip("anndata.acc").A.resolve, forms) if accessors else forms
    found = fw.dropin.rank_genes_groups(adata, groupby, mask=mask, use=use, out=True)
    assert_same(found, expected)
    assert found["params"] == expected["params"] and not adata.uns
    with pytest.raises(fw.InputError, match="no column"):
        fw.dropin.rank_genes_groups(adata, mask)


@pytest.mark.parametrize("reference", ["rest", "10"])
def test_fold_changes_of_plain_means(reference):
    adata = cells()
    found = ranked(adata, mean_in_log_space=False, reference=reference)
    others = adata.obs["type"] != "T" if reference == "rest" else adata.obs["type"] == reference
    above, below = (np.expm1(adata.to_df()[side]).mean() + 1e-9 for side in (adata.obs["type"] == "T", others))
    np.testing.assert_allclose(found["logfoldchanges"]["T"], np.log2(above / below)[found["names"]["T"]], atol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: 1e4 * x / x.sum(axis=1, keepdims=True), "since they reach"),
        (lambda x: 25 * x / x.sum(axis=1, keepdims=True), "equal totals"),
        (lambda x: x - x.mean(axis=0), "look scaled"),
    ],
)
@pytest.mark.parametrize("store", [np.asarray, sparse.csc_matrix])
def test_values_that_are_not_logarithms_get_a_notice(change, message, store, recwarn):
    adata = cells(store=store)
    ranked(adata)
    assert not [warning for warning in recwarn if warning.category is fw.Notice]
    adata.X = store(change(cells().X))
    with pytest.warns(fw.Notice, match=message):
        ranked(adata)
