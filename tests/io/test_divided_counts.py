import gzip
import shutil
from io import StringIO

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import foldwise as fw
from saved_subgene import DESIGN, EXAMPLES, NEAR, SHEET, TREATED, assert_agrees, run, saved

SALMON = EXAMPLES / "salmon"
DRAWS = "aux_info/bootstrap/bootstraps.gz"


@pytest.fixture
def salmon(tmp_path):
    return shutil.copytree(SALMON, tmp_path / "salmon")


def quantification(folder):
    quant = pd.read_csv(folder / "quant.sf", sep="\t")
    return quant, np.frombuffer(gzip.decompress((folder / DRAWS).read_bytes())).reshape(-1, len(quant))


def write_kallisto(folder, quant, draws, form):
    folder.mkdir()
    table = quant.set_axis(["target_id", "length", "eff_length", "tpm", "est_counts"], axis=1).iloc[:, [0, 1, 2, 4, 3]]
    if form != "h5 alone":
        table.to_csv(folder / "abundance.tsv", sep="\t", index=False)
    if form == "plaintext":
        for i, draw in enumerate(draws):
            table.assign(est_counts=draw).to_csv(folder / f"bs_abundance_{i}.tsv", sep="\t", index=False)
        return
    with h5py.File(folder / "abundance.h5", "w") as file:
        file["est_counts"], file["aux/ids"] = table["est_counts"], np.array(table["target_id"].tolist(), dtype="S")
        file["aux/lengths"], file["aux/eff_lengths"] = table["length"].astype("i4"), table["eff_length"]
        file["aux/num_bootstrap"] = np.array([len(draws)], dtype="i4")
        for i, draw in enumerate(draws):
            file[f"bootstrap/bs{i}"] = draw


def test_salmon_agrees_with_r():
    divided, plain = fw.read_transcripts(SALMON), fw.read_transcripts(SALMON / "*/quant.sf", divide=False)
    overdispersion = saved("overdispersion")["overdispersion"]
    assert_allclose(divided.annotation["overdispersion"], overdispersion, rtol=1e-9)
    assert_allclose(divided.counts, plain.counts.div(overdispersion, axis=0), rtol=1e-9)
    assert_allclose(plain.counts["s03"], quantification(SALMON / "s03")[0]["NumReads"])
    assert_agrees(fw.compare(divided, SHEET, TREATED, design=DESIGN, method="edger").table, "transcripts", NEAR)


@pytest.mark.parametrize("form", ["both", "h5 alone", "plaintext"])
def test_kallisto_gives_the_same_in_any_row_order(tmp_path, form):
    for sample in SHEET.index:
        quant, draws = quantification(SALMON / sample)
        step = -1 if sample == "s02" else 1
        write_kallisto(tmp_path / sample, quant[::step], draws[:, ::step], form)
    ours, expected = fw.read_transcripts(tmp_path), fw.read_transcripts(SALMON)
    assert_frame_equal(ours.counts, expected.counts)
    assert_frame_equal(ours.annotation, expected.annotation)


def test_samples_without_resamples_are_named(salmon):
    shutil.rmtree(salmon / "s01/aux_info")
    with pytest.warns(fw.Notice, match="no bootstrap or Gibbs samples for 's01'"):
        read = fw.read_transcripts(salmon)
    assert_frame_equal(read.annotation, fw.read_transcripts(sorted(SALMON.iterdir())[1:]).annotation)
    with pytest.raises(fw.InputError, match="numGibbsSamples"):
        fw.read_transcripts(salmon / "s01")


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (DRAWS, lambda data: data[:-100], "cut off"),
        (DRAWS, lambda data: gzip.compress(gzip.decompress(data)[:-8]), "ends before"),
        (DRAWS, lambda data: data + data, "more than the 10"),
        (DRAWS, lambda data: gzip.compress(b"\xff" * len(gzip.decompress(data))), "does not hold a count"),
        ("aux_info/meta_info.json", lambda data: data[:-5], "damaged"),
        ("quant.sf", lambda data: data[: data.rindex(b"tx")], "is not of the"),
        ("quant.sf", lambda data: data.replace(b"tx001", b"other"), "different indexes"),
    ],
)
def test_damage_is_named(salmon, name, damage, message):
    path = salmon / "s05" / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(fw.InputError, match=f"s05.*{message}"):
        fw.read_transcripts(salmon)


def test_commands():
    done = run("transcripts", SALMON)
    assert done.exit_code == 0, done.output
    assert_agrees(pd.read_csv(StringIO(done.stdout), index_col="transcript"), "transcripts", NEAR)
    done = run("usage", SALMON, "--divide", "--parents", EXAMPLES / "tx2gene.csv")
    usage = fw.fit(fw.read_transcripts(SALMON), SHEET, DESIGN).test_usage(TREATED, EXAMPLES / "tx2gene.csv")
    assert_allclose(pd.read_csv(StringIO(done.stdout))["pvalue"], usage.table["pvalue"])
    assert run("transcripts", EXAMPLES / "counts.csv").exit_code == 2
