"""Tables and matrices in memory, and single-cell files."""

import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import io, sparse

import foldwise as fw
from foldwise._base import limits
from foldwise._io.reading import as_experiment

VALUES = np.random.default_rng(0).poisson(np.geomspace(0.5, 500, 60)[:, None], (60, 6))
COUNTS = pd.DataFrame(VALUES, [f"g{i}" for i in range(60)], [f"s{i}" for i in range(6)])
SHEET = pd.DataFrame({"group": list("aaabbb")}, COUNTS.columns)
CONTRAST = ("group", "b", "a")


def assert_same_result(counts, samples=None, **options):
    ours = fw.compare(counts, samples, CONTRAST, method="voom", **options).table
    plain = fw.compare(COUNTS, SHEET, CONTRAST, method="voom").table
    pd.testing.assert_frame_equal(ours[plain.columns], plain, check_names=False)
    return ours


def annotated(matrix, **more):
    return anndata.AnnData(matrix, SHEET, pd.DataFrame({"symbol": "S"}, COUNTS.index), **more)


def test_a_frame_of_numbers_is_not_copied():
    assert as_experiment(COUNTS).counts is COUNTS


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_tables_without_an_index(make):
    counts = COUNTS.reset_index(names="gene_id").assign(gene_name="S").to_dict("list")
    table = assert_same_result(make(counts), make(SHEET.reset_index(names="run")[::-1].to_dict("list")))
    assert set(table["gene_name"]) == {"S"}


def test_samples_as_rows_beside_their_descriptions():
    sheet = SHEET.assign(age=[31, 42, 53, 64, 25, 36])
    assert_same_result(COUNTS.T.join(sheet), sheet)


def test_a_sheet_that_names_files():
    sheet = SHEET.assign(file=SHEET.index + ".rna_seq.augmented_star_gene_counts.tsv").set_axis(list("uvwxyz"))
    with pytest.warns(fw.Notice, match="by column 'file'"):
        assert_same_result(COUNTS, sheet)


def test_one_mistyped_name_does_not_hand_the_matching_to_another_column():
    sheet = SHEET.assign(partner=SHEET.index[::-1]).rename(index={"s0": "typo"})
    with pytest.raises(fw.InputError, match="'typo'"):
        fw.compare(COUNTS, sheet, CONTRAST)


def test_row_numbers_do_not_stand_in_for_mistyped_names():
    sheet = SHEET.assign(sample=[5, 4, 3, 2, 1, 99]).reset_index(drop=True)
    with pytest.raises(fw.InputError, match="'99'"):
        fw.compare(COUNTS.set_axis(list("012345"), axis=1), sheet, CONTRAST)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_anndata_in_memory_backed_and_by_path(storage, tmp_path):
    data = annotated(storage(VALUES.T.astype(np.float32)))
    assert set(assert_same_result(data)["symbol"]) == {"S"}
    data.write_h5ad(tmp_path / "data.h5ad")
    assert_same_result(anndata.read_h5ad(tmp_path / "data.h5ad", backed="r"))
    assert_same_result(tmp_path / "data.h5ad")
    assert_same_result(fw.read_experiment(tmp_path / "data.h5ad"))
    (tmp_path / "cut.h5ad").write_bytes((tmp_path / "data.h5ad").read_bytes()[:-999])
    with pytest.raises(fw.InputError, match="cut off"):
        fw.read_counts(tmp_path / "cut.h5ad")


def test_counts_in_a_layer_or_in_raw():
    data = annotated(np.log1p(VALUES.T), layers={"counts": VALUES.T, "spliced": VALUES.T // 2})
    with pytest.warns(fw.Notice, match="'counts', not from X"):
        assert_same_result(data)
    np.testing.assert_array_equal(fw.read_counts(data, layer="spliced"), VALUES // 2)
    with pytest.raises(fw.InputError, match="'spliced'"):
        fw.read_counts(data, layer="typo")
    logs = fw.compare(data, contrast=CONTRAST, method="wilcoxon", scale="log2").table
    np.testing.assert_allclose(logs["mean"], np.log1p(VALUES).mean(axis=1))
    fewer = anndata.AnnData(np.log1p(VALUES.T[:, :5]), SHEET)
    fewer.raw = annotated(VALUES.T)
    assert_same_result(fewer)


def write_tenx(folder, *, old=False):
    folder.mkdir(parents=True)
    extra = [] if old else ["CD3\tCD3\tAntibody Capture\n"]
    io.mmwrite(folder / "matrix.mtx", sparse.coo_matrix(np.vstack([VALUES, VALUES[: len(extra)]])), comment="made up")
    features = [f"{gene}\tS" + ("\n" if old else "\tGene Expression\n") for gene in COUNTS.index]
    (folder / ("genes.tsv" if old else "features.tsv")).write_text("".join(features + extra))
    (folder / "barcodes.tsv").write_text("\n".join(COUNTS.columns) + "\n")
    for file in [] if old else list(folder.iterdir()):
        file.with_name(file.name + ".gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()


@pytest.mark.parametrize("old", [False, True])
def test_tenx_folder(old, tmp_path):
    write_tenx(tmp_path / "x", old=old)
    counts = fw.read_counts(tmp_path / "x")
    np.testing.assert_array_equal(counts.sparse.to_coo().toarray(), VALUES)
    assert_same_result(counts, SHEET)
    assert set(assert_same_result(tmp_path / "x", SHEET)["gene_name"]) == {"S"}


@pytest.mark.parametrize("name", ["matrix.mtx", "barcodes.tsv"])
def test_a_cut_off_tenx_file_is_refused(name, tmp_path):
    write_tenx(tmp_path / "x", old=True)
    (tmp_path / "x" / name).write_text("".join((tmp_path / "x" / name).read_text().splitlines(True)[:-2]))
    with pytest.raises(fw.InputError, match="cut off"):
        fw.read_counts(tmp_path / "x")


@pytest.mark.parametrize(
    ("entry", "expected"),
    [("1 1 1e+05\n", 100_000), ("1\t1\t7.5", 7.5), ("1 1 7 ", 7), ("1 1 7x", "damaged"), ("0 1 7\n", "outside")],
)
def test_a_matrix_market_entry_is_read_whole(entry, expected, tmp_path):
    write_tenx(folder := tmp_path / "x", old=True)
    start = "%%MatrixMarket matrix coordinate integer general\n%\n{} {} 1\n".format(*VALUES.shape)
    (folder / "matrix.mtx").write_text(start + entry)
    if isinstance(expected, str):
        with pytest.raises(fw.InputError, match=expected):
            fw.read_counts(folder)
    else:
        assert fw.read_counts(folder).iloc[0, 0] == expected


def test_tenx_runs_sum_by_a_sheet_of_runs(tmp_path):
    for run in ("a", "b"):
        write_tenx(tmp_path / run / "outs/filtered_feature_bc_matrix")
        write_tenx(tmp_path / run / "outs/raw_feature_bc_matrix")
    assert fw.read_counts(tmp_path).columns.is_unique
    summed = fw.pseudobulk(tmp_path, pd.DataFrame({"dose": [2, 1]}, ["b", "a"]), by="sample", min_cells=1)
    np.testing.assert_array_equal(summed.counts["b"], VALUES.sum(axis=1))
    assert summed.samples["dose"].to_dict() == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    "views",
    [
        ["Solo.out/Gene/filtered", "Solo.out/Gene/raw", "Solo.out/GeneFull/filtered", "Solo.out/SJ/raw"],
        ["outs/filtered_gene_bc_matrices/GRCh38", "outs/raw_gene_bc_matrices/GRCh38"],
        ["outs/per_sample_outs/x/count/sample_filtered_feature_bc_matrix", "outs/multi/count/raw_feature_bc_matrix"],
        ["outs/per_sample_outs/x/sample_filtered_feature_bc_matrix", "outs/filtered_feature_bc_matrix"],
    ],
)
def test_each_cell_counts_once(views, tmp_path):
    for run in ("a", "b"):
        for view in views:
            write_tenx(tmp_path / "raw_data" / run / view)
        (tmp_path / "raw_data" / run / views[0] / "._matrix.mtx.gz").write_bytes(b"\0\5\26\7")
    with pytest.warns(fw.Notice, match=f"Took .*{views[0].split('/')[-1]}.*same cells again"):
        summed = fw.pseudobulk(tmp_path, by="sample", min_cells=1).counts
    assert summed.to_dict("list") == {run: VALUES.sum(axis=1).tolist() for run in ("a", "b")}


def test_the_same_cells_are_known_under_any_name(tmp_path):
    matrix = sparse.csc_matrix(np.arange(60).reshape(2, 30)[:, ::-1])
    for name, cells in {"all": 30, "called": 20, "copy": 20}.items():
        (folder := tmp_path / name).mkdir()
        io.mmwrite(folder / "matrix.mtx", matrix[:, :cells])
        (folder / "genes.tsv").write_text("g1\tA\ng2\tB\n")
        (folder / "barcodes.tsv").write_text("".join(f"cell{i}\n" for i in range(cells)))
    with pytest.raises(fw.InputError, match=r"all.*called.*same cells"):
        fw.read_counts([tmp_path / "all", tmp_path / "called"])
    with pytest.warns(fw.Notice, match=r"called.*copy.*count twice"):
        fw.read_counts([tmp_path / "called", tmp_path / "copy"])


def test_a_run_that_has_only_a_raw_matrix_is_kept(tmp_path):
    write_tenx(tmp_path / "a/filtered_feature_bc_matrix")
    write_tenx(tmp_path / "b/raw_feature_bc_matrix")
    with pytest.warns(fw.Notice, match="empty droplets"):
        assert set(fw.read_experiment(tmp_path).samples["sample"]) == {"a", "b"}


def test_cell_ranger_2_hdf5_in_a_folder(tmp_path):
    matrix = sparse.csc_matrix(VALUES)
    for stage in ("raw", "filtered"):
        with h5py.File(tmp_path / f"{stage}_gene_bc_matrices_h5.h5", "w") as file:
            for name in ("data", "indices", "indptr", "shape"):
                file[f"GRCh38/{name}"] = getattr(matrix, name)
            for name, cells in {"barcodes": COUNTS.columns, "genes": COUNTS.index, "gene_names": COUNTS.index}.items():
                file[f"GRCh38/{name}"] = np.array(cells, dtype="S")
    assert_same_result(tmp_path, SHEET)


def test_a_lazy_anndata(tmp_path):
    pytest.importorskip("xarray")
    annotated(sparse.csr_matrix(VALUES.T)).write_h5ad(tmp_path / "data.h5ad")
    with h5py.File(tmp_path / "data.h5ad") as file:
        summed = fw.pseudobulk(anndata.experimental.read_lazy(file), by="group", min_cells=1)
    np.testing.assert_array_equal(summed.counts["a"], VALUES[:, :3].sum(axis=1))


@pytest.mark.parametrize("form", [sparse.csr_matrix, pd.DataFrame.sparse.from_spmatrix, lambda x: annotated(x.T)])
def test_a_sparse_matrix_is_not_filled_in_past_memory(form, monkeypatch):
    monkeypatch.setattr(limits, "_memory", lambda: 1000)
    with pytest.raises(fw.InputError, match=r"GB of memory.*pseudobulk"):
        fw.compare(form(sparse.csr_matrix(VALUES)), SHEET, CONTRAST)


def test_tenx_hdf5(tmp_path):
    matrix = sparse.csc_matrix(VALUES)
    texts = {"barcodes": COUNTS.columns, "features/id": COUNTS.index, "features/name": COUNTS.index}
    with h5py.File(tmp_path / "x.h5", "w") as file:
        for name in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{name}"] = getattr(matrix, name)
        for name, cells in (texts | {"features/feature_type": ["Gene Expression"] * 60}).items():
            file[f"matrix/{name}"] = np.array(cells, dtype="S")
    assert_same_result(tmp_path / "x.h5", SHEET)


def test_a_matrix_past_the_limit_is_refused_before_it_is_filled_in():
    with pytest.raises(fw.InputError, match="at most 2,000,000,000 values"):
        fw.compare(sparse.coo_matrix((10**6, 10**6)), SHEET, CONTRAST)


@pytest.mark.parametrize("counts", [None, 3, [1, 2], [[1], [1, 2]], np.ones((2, 2, 2)), []])
def test_what_is_no_table(counts):
    with pytest.raises(fw.InputError):
        as_experiment(counts)
