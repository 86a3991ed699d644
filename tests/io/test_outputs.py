"""Written tables, exports and all pairs."""

import io
import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import foldwise as fw
from foldwise._cli import main
from foldwise._io import writing
from foldwise._methods import method_classes

EXAMPLES = Path(__file__).parents[2] / "examples"
FORMATS = Path(__file__).parents[1] / "io/formats"
COUNTS, SHEET = fw.read_counts(EXAMPLES / "counts.csv"), fw.read_samples(EXAMPLES / "samples.csv")
CONTRAST = ("group", "treated", "control")
INPUTS = [EXAMPLES / "counts.csv", "--samples", EXAMPLES / "samples.csv"]
IDS = ["MARCH1", "007", "NA", "1-Mar", "=1+1", "-2+3", "@x", 'a,"b"', "é\x01"]


def run(*arguments, code=0):
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == code, outcome.stderr
    return outcome.stderr if code else outcome.stdout and pd.read_csv(io.StringIO(outcome.stdout), index_col=0)


@pytest.fixture(scope="module")
def result():
    return fw.compare(COUNTS, SHEET, CONTRAST)


@pytest.mark.parametrize("name", ["r.csv", "r.TSV", "r.csv.gz", "r.parquet", "r.xlsx"])
def test_results_read_back(name, result, tmp_path):
    result.write(path := tmp_path / name)
    if name.endswith("parquet"):
        table = pd.read_parquet(path)
    elif name.endswith("xlsx"):
        table = pd.read_excel(path, index_col=0)
    else:
        exact = dict.fromkeys(result.table.select_dtypes(float), lambda cell: float(cell or "nan"))
        table = pd.read_csv(path, sep="\t" if "TSV" in name else ",", index_col=0, converters=exact)
    pd.testing.assert_frame_equal(table, result.table, check_dtype=False, rtol=1e-15, atol=0)
    assert os.listdir(tmp_path) == [name]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(), min_size=1))
def test_every_float_survives_as_text(values):
    lines = b"".join(writing.delimited(pd.DataFrame({"x": values}), header=False)).decode().splitlines()
    np.testing.assert_array_equal([float(line.split(",")[1] or "nan") for line in lines], values)


def test_names_stay_text(tmp_path):
    table = pd.DataFrame({"=x": np.inf, "strand": "-"}, IDS)
    fw.write_table(table, tmp_path / "t.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "t.xlsx").active.rows
    assert [row[0].value for row in rows] == [*IDS[:-1], "é\ufffd"]
    assert {(cell.data_type, cell.number_format) for row in (header, *rows) for cell in row} == {("s", "@")}
    fw.write_table(table, tmp_path / "t.csv")
    text = pd.read_csv(tmp_path / "t.csv", index_col=0, dtype=str, keep_default_na=False)
    assert list(text.index) == [*IDS[:4], "'=1+1", "'-2+3", "'@x", *IDS[-2:]]
    assert text.iloc[0].to_dict() == {"'=x": "inf", "strand": "-"}


def test_a_failed_write_leaves_the_old_file(result, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "r.csv").write_text("old")
    monkeypatch.setattr(writing, "format_rows", interrupt)
    with pytest.raises(KeyboardInterrupt):
        result.write(tmp_path / "r.csv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_links_and_pipes_are_written_through(tmp_path):
    table = pd.DataFrame({"x": [1]}, ["g"])
    (tmp_path / "link.csv").symlink_to(tmp_path / "real.csv")
    fw.write_table(table, tmp_path / "link.csv")
    assert (tmp_path / "real.csv").read_text() == "gene,x\ng,1\n"
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        fw.write_table(table, tmp_path / "pipe")
        assert reader.read() == "gene,x\ng,1\n"


@pytest.mark.parametrize(
    ("name", "message"), [("in.csv", "twice"), ("r.json", "format"), ("in.csv/r.csv", "not a folder")]
)
def test_bad_outputs_are_refused_first(name, message, tmp_path):
    (tmp_path / "in.csv").write_text("mine")
    assert message in run("compare", tmp_path / "in.csv", "--term", "group", "-o", tmp_path / name, code=2)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("given", ["~/in/a.csv", "**/a.csv", "i*", "same.csv"])
def test_no_other_name_lets_an_output_replace_an_input(given, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    Path("in").mkdir()
    Path("in/a.csv").write_text("gene,a\nx,1\n")
    os.link("in/a.csv", "same.csv")
    assert "twice" in run("export", given, "-o", "in/a.csv", code=2)


@pytest.mark.parametrize("flag", ["--weight", "--at"])
def test_a_name_given_twice_is_refused(flag):
    assert "more than once for 'age'" in run("compare", *INPUTS, flag, "age", 1, flag, "age", 2, code=2)


def test_a_workbook_keeps_every_digit_and_refuses_what_does_not_fit(tmp_path):
    values = [0.1 + 0.2, 5e-300, 2.0**53]
    fw.write_table(pd.DataFrame({"x": values}), tmp_path / "t.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "t.xlsx").active["B"][1:]] == values
    with pytest.raises(fw.InputError, match="does not fit"):
        fw.write_table(pd.DataFrame({"x": ["y" * 40_000]}), tmp_path / "t.xlsx")


def test_ranked_list_and_normalized_counts(result, tmp_path):
    run("compare", *INPUTS, "--contrast", *CONTRAST, "--ranked", tmp_path / "x.rnk", "--normalized", tmp_path / "n.csv")
    ranked = pd.read_csv(tmp_path / "x.rnk", sep="\t", header=None, index_col=0)[1]
    tested = result.table.dropna().sort_values("statistic", ascending=False)
    assert list(ranked.index) == list(tested.index)
    np.testing.assert_allclose(10 ** -ranked.abs(), tested["pvalue"])
    np.testing.assert_allclose(fw.read_counts(tmp_path / "n.csv").mean(axis=1), result.table["mean"])
    with pytest.raises(fw.InputError, match="two-sided"):
        fw.compare(COUNTS, SHEET, CONTRAST, alternative="less").ranked()


@pytest.mark.parametrize("method", [name for name in method_classes() if name != "mixed"])
@pytest.mark.parametrize("lengths", [None, COUNTS[:300] % 50 + 500])
def test_every_method_gives_its_normalized_counts(method, lengths):
    result = fw.compare(COUNTS[:300], SHEET, CONTRAST, method=method, lengths=lengths)
    np.testing.assert_allclose(result.normalized().mean(axis=1), result.table["mean"])


def test_annotation_reaches_the_result_and_the_ranked_list():
    result = fw.compare(FORMATS / "gtex.gct", FORMATS / "samples.csv", ("condition", "treat", "ctrl"), keep="all")
    names, by_id = result.table["gene_name"], result.ranked()
    assert result.ranked("gene_name")[names["GENE05"]] == max(by_id[["GENE05", "GENE10"]], key=abs)


def test_exports():
    inputs = [FORMATS / "featurecounts.txt", "--values", "tpm"]
    experiment = fw.read_experiment(inputs[0])
    rates = experiment.counts.div(experiment.annotation["length"], axis=0)
    pd.testing.assert_frame_equal(run("export", *inputs), rates / rates.sum() * 1e6)
    logs = fw.normalize.cpm(COUNTS, fw.normalize.tmm(COUNTS), log=True)
    adjusted = run("export", *INPUTS, "--values", "log-cpm", "--remove-batch", "batch", "--design", "~ group")
    pd.testing.assert_frame_equal(adjusted, fw.normalize.remove_batch(logs, SHEET["batch"], groups=SHEET["group"]))
    summed = run("export", *INPUTS, "--sum-replicates", "batch")
    np.testing.assert_array_equal(summed, COUNTS.T.groupby(SHEET["batch"]).sum().T)
    assert "lengths" in run("export", *INPUTS, "--values", "tpm", code=2)


def test_remove_batch_with_gaps_and_confounding():
    adjusted = fw.normalize.remove_batch([[1, np.nan, 5, 7], [1, 2, np.nan, np.nan]], list("xxyy"))
    np.testing.assert_allclose(adjusted, [[3.5, np.nan, 2.5, 4.5], [1, 2, np.nan, np.nan]])
    with pytest.raises(fw.InputError, match="cannot be told apart"):
        fw.normalize.remove_batch([[1, 2, 5, 7]], list("xxyy"), groups=list("aabb"))


def test_all_pairs(tmp_path):
    sheet = SHEET.assign(dose=[1, 2, 3] * 4)
    pairs = fw.compare_pairs(COUNTS, sheet, column="dose", design="~ group + dose", lfc_threshold=0.1)
    assert list(pairs) == [(2, 1), (3, 1), (3, 2)]
    alone = fw.compare(COUNTS, sheet, ("dose", 3, 2), design="~ group + dose", lfc_threshold=0.1)
    pd.testing.assert_frame_equal(pairs[3, 2].table, alone.table)
    sheet.to_csv(tmp_path / "s.csv")
    flags = ["--pairs", "dose", "--design", "~ group + dose", "--lfc-threshold", 0.1]
    pd.testing.assert_frame_equal(run("compare", *INPUTS[:2], tmp_path / "s.csv", *flags), pairs.table)
