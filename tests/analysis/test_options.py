import inspect

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import foldwise as fw
from foldwise._cli import main
from studies import B_VS_A, simulated

COUNTS, SHEET = simulated()


@pytest.mark.parametrize("function", [fw.fit, fw.compare, fw.compare_many, fw.audit, fw.benchmark, fw.Fit.test])
def test_help_shows_every_keyword_with_its_type(function):
    for name, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert name == "self" or (parameter.annotation is not parameter.empty and name in function.__doc__)


def test_the_defaults_that_are_shown_are_those_in_force():
    shown = {name: one.default for name, one in inspect.signature(fw.compare).parameters.items()}
    result = fw.compare(**shown | {"counts": COUNTS, "samples": SHEET, "contrast": B_VS_A})
    assert result.table.equals(fw.compare(COUNTS, SHEET, B_VS_A).table)
    with pytest.raises(TypeError, match="no option 'desing'"):
        fw.compare(COUNTS, SHEET, B_VS_A, desing="~ group")


@pytest.mark.parametrize("method", ["auto", "deseq2", "edger", "voom", "wilcoxon"])
def test_genes_of_interest_get_their_estimates_in_the_whole_analysis(method):
    whole = fw.compare(COUNTS, SHEET, B_VS_A, method=method).table
    targets = whole.nlargest(8, "log2fc").index
    table = fw.compare(COUNTS, SHEET, B_VS_A, method=method, keep=targets).table
    pd.testing.assert_frame_equal(table.loc[targets, ["log2fc", "pvalue"]], whole.loc[targets, ["log2fc", "pvalue"]])
    np.testing.assert_allclose(table.loc[targets, "padj"], fw.stats.adjust(whole.loc[targets, "pvalue"].to_numpy()))
    assert table["pvalue"].drop(targets).isna().all()


def test_an_audit_of_genes_of_interest_counts_only_those():
    check = fw.audit(COUNTS, SHEET, B_VS_A, keep=COUNTS.index[:5], fdr=0.9, permutations=10, method="wilcoxon")
    assert 0 < check.calls.max() <= 5 and check.genes["null_rate"][5:].isna().all()


@pytest.mark.parametrize("method", ["auto", "deseq2", "edger", "voom", "wilcoxon"])
def test_adaptive_shrinkage_leaves_the_test_alone(method):
    fit = fw.fit(COUNTS, SHEET, "~ group", method=method)
    plain, shrunk = fit.test(B_VS_A).table.dropna(subset="pvalue"), fit.test(B_VS_A, shrink="ash").table
    shrunk = shrunk.loc[plain.index]
    assert shrunk["pvalue"].equals(plain["pvalue"]) and shrunk["unshrunk_log2fc"].equals(plain["log2fc"])
    assert (shrunk["log2fc"].abs() <= plain["log2fc"].abs() + 1e-12).all() and shrunk["svalue"].between(0, 1).all()
    assert shrunk["log2fc"].abs().median() < plain["log2fc"].abs().median() / 2


@pytest.mark.parametrize(
    ("options", "message"), [({"method": "noiseq"}, "standard errors"), ({"contrast": "group"}, "one fold")]
)
def test_what_cannot_be_shrunk_is_refused(options, message):
    with pytest.raises(fw.InputError, match=message):
        fw.compare(COUNTS, SHEET, **{"contrast": B_VS_A, "shrink": "ash"} | options)


def test_hidden_factors_join_the_design():
    factors = fw.hidden_factors(COUNTS, SHEET, "~ group", n=2)
    by_hand = fw.compare(COUNTS, SHEET.join(factors), B_VS_A, design=f"~ group + {' + '.join(factors)}", method="edger")
    result = fw.compare(COUNTS, SHEET, B_VS_A, hidden=2, method="edger")
    pd.testing.assert_frame_equal(result.table, by_hand.table)


def test_an_audit_finds_the_hidden_factors_anew():
    options = {"hidden": 2, "method": "voom"}
    check = fw.audit(COUNTS, SHEET[["group"]], B_VS_A, permutations=3, fdr=0.9, **options)
    again = [fw.compare(COUNTS, labels.to_frame("group"), B_VS_A, **options) for _, labels in check.labels.items()]
    assert check.calls.tolist() == [len(result.significant(0.9)) for result in again]


def test_a_method_refuses_what_it_would_pass_over():
    with pytest.raises(fw.InputError, match="method='mixed'"):
        fw.fit(COUNTS, SHEET, "~ group + (1 | pair)", method="deseq2")
    with pytest.raises(fw.InputError, match="does not take weights"):
        fw.fit(COUNTS, SHEET, "~ group", method="wilcoxon", weights=COUNTS + 1)


def test_the_default_stops_at_lanes_and_named_methods_say_so():
    random = np.random.default_rng(0)
    lanes = pd.concat(
        {lane: pd.DataFrame(random.poisson(COUNTS), COUNTS.index, COUNTS.columns) for lane in "123"}, axis=1
    )
    sheet = pd.DataFrame({"group": SHEET["group"].tolist() * 3, "library": SHEET.index.tolist() * 3})
    lanes.columns = sheet.index = [f"run{number}" for number in sheet.index]
    with pytest.raises(fw.InputError, match=r"'library'.*independent=True"):
        fw.compare(lanes, sheet, B_VS_A)
    assert "independent=True" in str(fw.compare(lanes, sheet, B_VS_A, method="voom"))
    assert "independent=True" not in str(fw.compare(lanes, sheet, B_VS_A, independent=True))


def test_the_summary_counts_the_samples_that_are_compared_and_says_what_a_sign_means():
    facts = dict(fw.compare(COUNTS, SHEET, B_VS_A, design="~ cell * group", at={"cell": "y"}).facts())
    assert facts["Samples"] == "18: 3 b, 3 a, 3 in other groups (c), 9 at other values of cell"
    assert "higher expression in b than in a, at cell = y" in facts["Sign"]


def test_the_flags_of_a_study_reach_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sheet = SHEET.assign(age=SHEET["age"].where(SHEET.index != "s01"))
    COUNTS.to_csv("c.csv"), sheet.to_csv("s.csv")
    names = pd.DataFrame({"symbol": [f"S{gene}" for gene in range(len(COUNTS))]}, COUNTS.index)
    names.to_csv("genes.csv"), (tmp_path / "controls.txt").write_text("\n".join(COUNTS.index[::3]))
    run = CliRunner().invoke(
        main,
        "compare c.csv --samples s.csv --design ~age+cell --term cell --levels cell y,x --missing drop --block pair "
        "--annotation genes.csv --control-genes controls.txt --shrink ash -o r.csv",
    )
    assert run.exit_code == 0, run.output
    options = {"levels": {"cell": ["y", "x"]}, "annotation": names, "control_genes": COUNTS.index[::3], "shrink": "ash"}
    result = fw.compare(
        COUNTS, sheet, "cell", design="~ age + cell", missing="drop", method=fw.Steady(block="pair"), **options
    )
    pd.testing.assert_frame_equal(pd.read_csv("r.csv", index_col=0), result.table, check_names=False)
    assert "x vs y" in run.stderr
