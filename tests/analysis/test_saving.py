import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import foldwise as fw
from foldwise._cli import main
from foldwise._methods import method_classes

SAVED = Path(__file__).parents[1] / "saved"
RANDOM = np.random.default_rng(0)
SHEET = pd.DataFrame(
    {"group": list("ab") * 6, "my batch": [1, 1, 2, 2, 3, 3] * 2, "age": RANDOM.normal(5000, 9, 12).round(1)},
    [f"s{i}" for i in range(12)],
).assign(day=pd.to_datetime(["2024-01-01"] * 11 + [None]))
COUNTS = pd.DataFrame(
    RANDOM.negative_binomial(8, 8 / (8 + np.geomspace(2, 2000, 150)[:, None]), (150, 12)),
    ["NA", "007", *(f"g{i}" for i in range(148))],
    SHEET.index,
)
CONTRAST = ("group", "b", "a")


def assert_round_trip(fit, path, *contrast, **options):
    fit.save(path)
    loaded = fw.load_fit(path)
    assert (loaded.method, loaded.coefficients) == (fit.method, fit.coefficients)
    ours, theirs = loaded.test(*contrast, **options), fit.test(*contrast, **options)
    pd.testing.assert_frame_equal(ours.table, theirs.table, check_exact=True)
    assert str(ours) == str(theirs)


def altered(tmp_path, change=None, **members):
    with zipfile.ZipFile(SAVED / "version_1.fit") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(parts["fit.json"])
    if change:
        change(document)
    with zipfile.ZipFile(tmp_path / "altered.fit", "w") as archive:
        for name, content in (parts | {"fit.json": json.dumps(document)} | members).items():
            archive.writestr(name, content)
    return tmp_path / "altered.fit"


@pytest.mark.parametrize(
    "method",
    [
        "auto",
        *method_classes(),
        fw.DESeq2(control_genes=COUNTS.index[90:]),
        fw.EdgeR("exact", approximate_above=np.inf),
    ],
)
def test_every_method_gives_the_same_after_loading(method, tmp_path):
    assert_round_trip(fw.fit(COUNTS, SHEET, "~ group", method=method), tmp_path / "f", CONTRAST)


def test_designs_and_options_survive(tmp_path):
    experiment = fw.Experiment(COUNTS, COUNTS % 7 + 900.0, pd.DataFrame({"name": "S", "size": 3}, COUNTS.index))
    fit = fw.fit(experiment, SHEET, "~ C(`my batch`) + group * age", keep=COUNTS.index[:99], variable="group")
    assert_round_trip(fit, tmp_path / "f", CONTRAST, at={"age": 5003})
    assert_round_trip(fit, tmp_path / "f", {"Intercept": 1})
    assert_round_trip(fit, tmp_path / "f", reduced="~ group")
    matrix = np.column_stack([np.ones(12), SHEET["age"]])
    assert_round_trip(fw.fit(COUNTS.to_numpy(), SHEET, matrix, factors=np.arange(9, 21)), tmp_path / "f", {"x1": 1})


def test_a_file_of_version_1_always_opens():
    """Never write these two files again: they stand for what users have stored."""
    result = fw.load_fit(SAVED / "version_1.fit").test(CONTRAST, at={"age": 5003})
    expected = pd.read_csv(SAVED / "version_1.csv", index_col=0, keep_default_na=False, na_values=[""])
    inputs = ["mean", "status", "gene_name", "length"]
    pd.testing.assert_frame_equal(result.table[inputs], expected[inputs], check_names=False, rtol=1e-7)
    # The table is of limma 3.62, whose voom had another span.
    np.testing.assert_allclose(result.table["log2fc"], expected["log2fc"], atol=0.1)
    fit = fw.load_fit(SAVED / "version_1.fit")
    again = fw.fit(
        fit.experiment, design=fit.study.design.formula, method="voom", keep=fit.study.keep, variable="group"
    )
    pd.testing.assert_frame_equal(result.table, again.test(CONTRAST, at={"age": 5003}).table)


@pytest.mark.parametrize("term", ["open('ran', 'w')", "{open('ran', 'w')}", "C(open('ran', 'w'))", "log (open)('ran')"])
def test_no_code_in_a_formula_is_run(term, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = fw.load_fit(altered(tmp_path, lambda document: document["design"].update(formula=f"~ group * age + {term}")))
    assert str(fit.test("group:age"))
    with pytest.raises(fw.InputError, match=r"no function open|not a valid formula"):
        fit.test(CONTRAST, at={"age": 1})
    with pytest.raises(fw.InputError, match=r"no function open|not a valid formula"):
        fw.fit(COUNTS, SHEET, str(fit.study.design.formula))
    assert not (tmp_path / "ran").exists()


def test_the_options_of_version_2_survive(tmp_path):
    sheet = SHEET.assign(group=pd.Categorical(SHEET["group"], ["b", "a"]), donor=list("ppqqrrssttuu"))
    for options in [
        {"design": "~ group + (1 | donor)", "weights": np.arange(1, 13), "independent": True},
        {"design": "~ ns(age, df=2) + group", "control_genes": COUNTS.index[50:], "keep": COUNTS.index[-5:]},
        {"design": "~ group", "hidden": 2, "hidden_method": "ruv"},
        {"design": "~ group", "method": fw.Voom(structural_zeros=True), "weights": COUNTS % 3 + 1},
    ]:
        assert_round_trip(fw.fit(COUNTS, sheet, **options), tmp_path / "f", "group", shrink="ash")


def test_a_file_of_version_2_always_opens():
    """Never write this file again: it stands for what users have stored."""
    fit = fw.load_fit(SAVED / "version_2.fit")
    assert fit.coefficients == ["Intercept", "group[T.a]", "hidden1"] and fit.independent
    study = fit.study
    assert (study.control_genes.sum(), study.of_interest.sum(), study.weights.shape) == (100, 5, (150, 12))
    assert fit.test("group").table["pvalue"].count() == 5


def saved_values(values):
    np.save(buffer := io.BytesIO(), values)
    return {"values.npy": buffer.getvalue()}


def test_a_fit_that_would_now_be_refused_opens_with_its_inputs(tmp_path):
    few = np.where(np.arange(60)[:, None] >= 54, COUNTS[-60:], 0)
    with pytest.warns(fw.Notice, match="now refuses.*too few to normalise"):
        fit = fw.load_fit(
            altered(
                tmp_path, lambda document: document.update(arrays=["values", "matrix", "centres"]), **saved_values(few)
            )
        )
    np.testing.assert_array_equal(fit.experiment.counts, few)
    assert fit.test("group:age").table["pvalue"].count() > 0


def test_pickles_are_not_loaded(tmp_path):
    with pytest.raises(fw.InputError, match="allow_pickle"):
        fw.load_fit(altered(tmp_path, **saved_values(np.array([{}], dtype=object))))


def test_other_files_are_refused(tmp_path):
    with pytest.raises(fw.InputError, match="Upgrade"):
        fw.load_fit(altered(tmp_path, lambda document: document.update(version=99)))
    with pytest.raises(fw.InputError, match="not a fit"):
        fw.load_fit(SAVED / "version_1.csv")
    (tmp_path / "cut").write_bytes((SAVED / "version_1.fit").read_bytes()[:-50])
    with pytest.raises(fw.InputError, match="cut off"):
        fw.load_fit(tmp_path / "cut")


@pytest.fixture(scope="module")
def small_fit(tmp_path_factory):
    fit = fw.fit(COUNTS[-20:], SHEET[["group"]], "~ group", factors=np.arange(9, 21), keep=COUNTS.index[-9:])
    fit.save(path := tmp_path_factory.mktemp("fit") / "f")
    return path, path.read_bytes(), fit.test(CONTRAST).table


@given(st.integers(1, 400) | st.integers(1, 10_000), st.integers(1, 255))
def test_a_damaged_byte_never_changes_a_result(small_fit, from_end, change):
    path, whole, expected = small_fit
    damaged = bytearray(whole)
    damaged[-from_end % len(whole)] ^= change
    path.write_bytes(damaged)
    with suppress(fw.InputError):
        pd.testing.assert_frame_equal(fw.load_fit(path).test(CONTRAST).table, expected)


@pytest.mark.parametrize("part", [{"formula": "~ group"}, {"terms": [["group", ["other"], [1]]]}])
def test_a_design_that_does_not_fit_itself_is_refused(part, tmp_path):
    with pytest.raises(fw.InputError, match="design"):
        fw.load_fit(altered(tmp_path, lambda document: document["design"].update(part))).test(CONTRAST, at={"age": 1})


def test_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    COUNTS.to_csv("c.csv"), SHEET.to_csv("s.csv")
    first = CliRunner().invoke(main, "compare c.csv --samples s.csv --contrast group b a --save-fit f.fit")
    again = CliRunner().invoke(main, "test f.fit --contrast group b a")
    assert (again.exit_code, again.stdout) == (0, first.stdout)
