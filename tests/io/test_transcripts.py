from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise._io.reading import as_experiment

HERE = Path(__file__).parent / "tximport"
MAP = pd.read_csv(HERE / "tx2gene.csv")


def assert_as_in_r(ours, name):
    theirs = pd.read_csv(HERE / f"{name}.csv", index_col=0)
    pd.testing.assert_frame_equal(ours.sort_index(), theirs, check_names=False, rtol=1e-11, atol=1e-11)


def test_counts_and_lengths_are_tximports():
    with pytest.warns(fw.Notice, match="3 of 100 transcripts.*'T001.1'"):
        experiment = fw.read_experiment(HERE / "quants", tx2gene=HERE / "tx2gene.csv")
    assert_as_in_r(experiment.counts, "counts")
    assert_as_in_r(experiment.lengths, "lengths")


def test_summing_later_gives_the_same():
    experiment = as_experiment(fw.read_experiment(HERE / "quants"), tx2gene=MAP)
    assert_as_in_r(experiment.lengths, "lengths")


@pytest.mark.parametrize(
    "tx2gene", [MAP.iloc[:, ::-1], MAP.set_index("transcript"), dict(MAP.to_numpy()), MAP.set_axis([0, 1], axis=1)]
)
def test_maps_in_memory(tx2gene):
    assert_as_in_r(fw.read_counts(HERE / "quants", tx2gene=tx2gene), "counts")


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("order", [1, -1])
def test_maps_in_files(header, order, tmp_path):
    MAP.iloc[:, ::order].to_csv(tmp_path / "map", sep="\t", header=header, index=False)
    assert_as_in_r(fw.read_counts(HERE / "quants", tx2gene=tmp_path / "map"), "counts")


def test_a_gtf_without_versions(tmp_path):
    lines = [
        f'1\tx\t{feature}\t1\t9\t.\t+\t.\tgene_id "{gene}"; transcript_id "{name[:-2]}"; gene_name "n{gene}";\n'
        for name, gene in MAP.to_numpy()
        for feature in ("transcript", "exon")
    ]
    (tmp_path / "genes").write_text("".join(["#!genome-build x\n", *lines]))
    with pytest.warns(fw.Notice, match="only in their version"):
        experiment = fw.read_experiment(HERE / "quants", tx2gene=tmp_path / "genes")
    assert_as_in_r(experiment.counts, "counts")
    np.testing.assert_array_equal(experiment.annotation["gene_name"], "n" + experiment.counts.index)


def test_isoform_numbers_are_not_versions():
    counts = pd.DataFrame({"a": [1, 2, 4]}, ["2L52.1", "2L52.2", "T1|G|x"])
    summed = as_experiment(counts, tx2gene={"2L52.1": "x", "T1": "y"}).counts
    assert summed["a"].to_dict() == {"x": 1, "y": 4}


def test_a_transcript_in_two_genes_is_refused():
    with pytest.raises(fw.InputError, match=r"more than one gene for 'T004\.1'"):
        fw.read_counts(HERE / "quants", tx2gene=pd.concat([MAP, MAP[:1].assign(gene="other")]))


SHEET = pd.DataFrame(
    {"group": list("aaabbb"), "batch": list("xyzxxy"), "rin": [7.1, 8.4, 6.2, 9, 7.7, 8]},
    [f"s{i}" for i in range(1, 7)],
)


@pytest.mark.parametrize("method", ["voom", "wilcoxon"])
def test_methods_without_offsets_get_length_scaled_counts(method):
    ours = fw.compare(HERE / "quants", SHEET, ("group", "b", "a"), method=method, tx2gene=MAP).table
    theirs = fw.compare(HERE / "scaled.csv", SHEET, ("group", "b", "a"), method=method).table
    pd.testing.assert_frame_equal(ours.sort_index(), theirs, rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "method", "bound"),
    # DESeq2's dispersions come from a search, so they agree less closely than a given one does.
    [("deseq2", fw.DESeq2(trend="mean"), 1e-4), ("edger", fw.EdgeR(test="lrt", dispersion=0.2), 1e-7)],
)
def test_count_models_get_offsets(name, method, bound):
    result = fw.compare(HERE / "quants", SHEET, ("group", "b", "a"), method=method, tx2gene=MAP, keep="all")
    theirs = pd.read_csv(HERE / f"{name}.csv", index_col=0)
    np.testing.assert_allclose(result.table.loc[theirs.index, theirs.columns], theirs, rtol=0, atol=bound)
    if name == "deseq2":
        assert_as_in_r(result.normalized(), "deseq2_normalized")


def test_tpm_is_the_quantifiers():
    assert_as_in_r(fw.normalize.tpm(fw.read_experiment(HERE / "quants", tx2gene=MAP)), "tpm")


def test_remove_batch_is_limmas():
    logs, sheet = np.log2(fw.read_counts(HERE / "scaled.csv") + 1), SHEET[::-1]
    adjusted = fw.normalize.remove_batch(logs, sheet["batch"], groups=sheet["group"], covariates=sheet["rin"])
    assert_as_in_r(adjusted, "without_batch")
