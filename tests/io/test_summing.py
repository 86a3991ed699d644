import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

import foldwise as fw
from foldwise._cli import main
from foldwise._io.reading import cells as cell_reader

RANDOM = np.random.default_rng(0)
DONORS = RANDOM.integers(0, 6, 600)
OBS = pd.DataFrame(
    {
        "donor": [f"d{donor}" for donor in DONORS],
        "group": np.where(DONORS < 3, "a", "b"),
        "kind": np.where((DONORS % 3 == 0) & (np.arange(600) < 200), "rare", RANDOM.choice(["B", "T"], 600)),
        "depth": RANDOM.random(600),
    },
    [f"c{i}" for i in range(600)],
)
VALUES = RANDOM.poisson(np.geomspace(0.2, 30, 40), (600, 40))
BY = ["donor", "kind"]


def cells(matrix=VALUES, obs=OBS):
    return anndata.AnnData(matrix, obs.copy(), pd.DataFrame({"symbol": "S"}, [f"g{i}" for i in range(40)]))


@pytest.mark.parametrize("backed", [False, True])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_pseudobulk_is_a_sum_by_group(storage, backed, tmp_path, monkeypatch):
    monkeypatch.setattr(cell_reader, "_VALUES_AT_ONCE", 4000)
    source = cells(storage(VALUES.astype(np.uint8)))
    if backed:
        source.write_h5ad(source := tmp_path / "cells.h5ad")
    summed = fw.pseudobulk(source, by=BY)
    groups = pd.DataFrame(VALUES, OBS.index).groupby(OBS["donor"] + "_" + OBS["kind"])
    np.testing.assert_array_equal(summed.counts.T.sort_index(), groups.sum())
    assert summed.samples["n_cells"].to_dict() == groups.size().to_dict()
    assert list(summed.samples) == ["donor", "group", "kind", "n_cells"]


def test_tables_and_matrices_of_cells():
    expected = fw.pseudobulk(cells(), by=BY).counts
    np.testing.assert_array_equal(fw.pseudobulk(sparse.coo_array(VALUES.T), OBS, by=BY).counts, expected)
    np.testing.assert_array_equal(fw.pseudobulk(cells().to_df().T.iloc[:, ::-1], OBS, by=BY).counts, expected)
    np.testing.assert_array_equal(fw.pseudobulk(cells().to_df(), OBS, by=BY).counts, expected)


def test_small_sums_are_named():
    with pytest.warns(fw.Notice, match="in column 'kind': 'tiny'"):
        summed = fw.pseudobulk(cells(obs=OBS.assign(kind=["tiny"] * 9 + ["T"] * 591)), by=BY)
    assert summed.samples["n_cells"].sum() == 591


def test_logarithms_and_negative_values_are_not_summed():
    with pytest.raises(fw.InputError, match="logarithms"):
        fw.pseudobulk(cells(np.log1p(VALUES)), by=BY)
    with pytest.raises(fw.InputError, match=r"'g\d+' has -1 in sample 'c0'"):
        fw.pseudobulk(cells(sparse.csr_matrix(VALUES - 1)), by=BY)


def test_each_cell_type_is_compared_on_its_own(tmp_path):
    summed = fw.pseudobulk(cells(), by=BY)
    results = fw.compare_each(summed, contrast=("group", "b", "a"), by="kind")
    alone = fw.compare(summed, summed.samples.query("kind == 'T'"), ("group", "b", "a"))
    pd.testing.assert_frame_equal(results["T"].table, alone.table)
    assert list(results) == ["B", "T"] and "no replicates" in results.skipped["rare"]

    cells().write_h5ad(tmp_path / "cells.h5ad")
    flags = f"--pseudobulk donor --pseudobulk kind --each kind --contrast group b a -o {tmp_path}/out.parquet"
    assert CliRunner().invoke(main, ["compare", str(tmp_path / "cells.h5ad"), *flags.split()]).exit_code == 0
    written = pd.read_parquet(tmp_path / "out.parquet")
    np.testing.assert_array_equal(written.query("kind == 'T'")["pvalue"], alone.table["pvalue"])


def test_lanes():
    counts = pd.DataFrame({"a1": [1, 8], "b1": [5, 6], "a2": [20, 9]}, ["g", "h"])
    lengths = pd.DataFrame({"a1": [100, 0], "b1": [50, 60], "a2": [200, 70]}, ["g", "h"])
    sheet = pd.DataFrame({"of": list("aab"), "lane": list("xyx"), "group": list("uuv")}, ["a1", "a2", "b1"])
    with pytest.warns(fw.Notice, match="mix different values of 'lane'"):
        summed = fw.sum_replicates(fw.Experiment(counts, lengths), sheet, by="of")
    assert summed.counts.to_dict("list") == {"a": [21, 17], "b": [5, 6]}
    assert summed.lengths.to_dict("list") == {"a": [175, 70], "b": [50, 60]}
    assert summed.samples["group"].to_dict() == {"a": "u", "b": "v"}
    with pytest.raises(fw.InputError, match="no value for 'a2'"):
        fw.sum_replicates(counts, sheet.assign(of=["a", None, "b"]), by="of")
