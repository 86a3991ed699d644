import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

import foldwise as fw
from foldwise._cli import main
from studies import simulated

COUNTS, SHEET = simulated()
CONTRASTS = {"b": ("group", "b", "a"), "c against the rest": "c - (a + b) / 2", "cells": ("cell", "y", "x")}
DESIGN = "~ cell + group"


@pytest.fixture(scope="module")
def study():
    return fw.compare_many(COUNTS, SHEET, CONTRASTS, design=DESIGN)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    COUNTS.to_csv("c.csv"), SHEET.to_csv("s.csv")
    return lambda flags, name="compare": CliRunner().invoke(main, f"{name} c.csv --samples s.csv {flags}")


def test_each_contrast_gets_what_compare_gives_and_one_design_is_fitted_once(study):
    for name, contrast in CONTRASTS.items():
        pd.testing.assert_frame_equal(study[name].table, fw.compare(COUNTS, SHEET, contrast, design=DESIGN).table)
    assert study["b"].model is study["c against the rest"].model


def test_each_row_names_its_contrast_and_method(study):
    assert list(study.table.columns[:2]) == ["contrast", "method"]
    assert list(study.table["contrast"].unique()) == list(CONTRASTS) and set(study.table["method"]) == {"Steady"}
    pairs = fw.compare_pairs(COUNTS, SHEET, column="group", method="voom").table
    assert pairs.iloc[0, :4].tolist() == ["b", "a", "group: b vs a", "Voom"]


def test_either_order_of_a_pair_is_a_key(study):
    for found in study, fw.compare_pairs(COUNTS, SHEET, column="group"):
        np.testing.assert_allclose(found["a", "b"].table["log2fc"], -found["b", "a"].table["log2fc"], atol=1e-12)
        assert ("a", "z") not in found


def test_calls_and_their_tally(study):
    calls, tally = study.calls(), study.tally()
    for name, result in study.items():
        called = result.significant()
        assert calls[name][calls[name] != 0].to_dict() == np.sign(called["log2fc"]).to_dict()
        assert tally.loc[name, ["calls", "up"]].tolist() == [len(called), (called["log2fc"] > 0).sum()]


def test_an_fdr_across_all_comparisons(study):
    together = fw.compare_many(COUNTS, SHEET, CONTRASTS, design=DESIGN, adjust_across=True)
    np.testing.assert_array_equal(together.table["padj"], fw.stats.adjust(study.table["pvalue"].to_numpy()))
    np.testing.assert_array_equal(together["a", "b"].table["padj"], together["b"].table["padj"])
    assert "all 3 comparisons" in str(together)


def test_the_sheet_of_nf_core(tmp_path):
    sheet = SHEET.assign(run=np.arange(len(SHEET)) // 6 + 1)
    (tmp_path / "contrasts.csv").write_text(
        "id,variable,reference,target,blocking,exclude_samples_col,exclude_samples_values\n"
        "plain,group,a,b,,,\nblocked,group,a,c,cell;run,,\nfewer,cell,x,y,NA,group,c\n"
    )
    found = fw.compare_many(COUNTS, sheet, tmp_path / "contrasts.csv", method="voom")
    for name, samples, contrast, design in [
        ("plain", sheet, ("group", "b", "a"), None),
        ("blocked", sheet, ("group", "c", "a"), "~ cell + C(run) + group"),
        ("fewer", sheet[sheet["group"] != "c"], ("cell", "y", "x"), None),
    ]:
        expected = fw.compare(COUNTS, samples, contrast, design=design, method="voom")
        pd.testing.assert_frame_equal(found[name].table, expected.table)


@pytest.mark.parametrize("heading", ["blocking", "formula", "contrast"])
def test_nothing_in_a_sheet_of_contrasts_runs(heading, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    row = {"variable": "group", "reference": "a", "target": "b", heading: "group + open('ran', 'w')"}
    with pytest.raises(fw.InputError):
        fw.compare_many(COUNTS, SHEET, pd.DataFrame([row]))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("contrasts", "message"),
    [
        ({"fine": "b - a", "typo": ("group", "bb", "a")}, "typo: "),
        (["b - a", "b - a"], "More than one contrast is called 'b - a'"),
        ({}, "no contrast"),
        (("group", "b", "a"), "mapping from names"),
        (pd.DataFrame({"what": ["b - a"]}), "needs the columns"),
    ],
)
def test_contrasts_that_cannot_be_tested_are_refused(contrasts, message):
    with pytest.raises(fw.InputError, match=message):
        fw.compare_many(COUNTS, SHEET, contrasts)


def test_a_workbook_and_ranked_lists(study, tmp_path):
    study.write(tmp_path / "new" / "study.xlsx")
    assert openpyxl.load_workbook(tmp_path / "new" / "study.xlsx").sheetnames == [*CONTRASTS, "All comparisons"]
    sheet = pd.read_excel(tmp_path / "new" / "study.xlsx", "cells", index_col=0)
    np.testing.assert_allclose(sheet["pvalue"], study["cells"].table["pvalue"])
    study.write(tmp_path / "genes.rnk")
    written = pd.read_csv(tmp_path / "genes.c_against_the_rest.rnk", sep="\t", header=None, index_col=0)[1]
    assert written.index.tolist() == study["c against the rest"].ranked().index.tolist()


def test_a_covariate_that_is_constant_in_one_cell_type_is_dropped_there():
    sheet = SHEET.assign(site=np.where((SHEET["cell"] == "y") & (SHEET["pair"] == "p1"), "far", "near"))
    each = fw.compare_each(COUNTS, sheet, ("group", "b", "a"), by="cell", design="~ site + group")
    assert [len(each[cell].design.coefficients) for cell in "xy"] == [3, 4]


def test_repeated_contrasts_on_the_command_line(command):
    run = command(
        "--contrast group b a --contrast group c a --contrast 'c - b' --term group -o out/all.csv --calls calls.csv"
    )
    assert run.exit_code == 0, run.output
    names = ["b vs a", "c vs a", "c - b", "group"]
    assert list(pd.read_csv("out/all.csv")["contrast"].unique()) == names == list(pd.read_csv("calls.csv", index_col=0))


def test_no_flag_is_dropped_in_silence(command):
    assert "--design is given more than once" in command("--term group --design ~group --design ~cell+group").output
    assert "once" in command("--contrast group b a --contrast group c a", "audit").output


def test_a_result_written_as_rnk_is_the_ranked_list(command):
    assert command("--contrast group b a -o x.rnk").exit_code == 0
    written = pd.read_csv("x.rnk", sep="\t", header=None, index_col=0)
    np.testing.assert_allclose(written.squeeze(), fw.compare(COUNTS, SHEET, ("group", "b", "a")).ranked())


def test_a_saved_fit_takes_many_contrasts(command):
    first = command("--contrast group b a --contrast group c a --save-fit f.fit")
    again = CliRunner().invoke(main, "test f.fit --contrast group b a --contrast group c a")
    assert (again.exit_code, again.stdout) == (0, first.stdout)
