import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import foldwise as fw
from foldwise._design import build_design, resolve_contrast
from foldwise._design.formula import from_formula, rows_at, without_constant_terms
from foldwise._io.columns import quoted

SAVED = json.loads(gzip.decompress((Path(__file__).parents[1] / "r/formulas/saved.json.gz").read_bytes()))
SHEET = pd.DataFrame(SAVED["sheet"])
pytestmark = pytest.mark.filterwarnings("ignore:Column .* holds the numbers")


@pytest.mark.parametrize("saved", SAVED["matrices"], ids=lambda saved: saved["formula"])
def test_the_matrix_is_rs(saved):
    assert_allclose(from_formula(saved["formula"], SHEET).matrix, saved["matrix"], atol=1e-10)


@pytest.mark.parametrize("saved", SAVED["matrices"], ids=lambda saved: saved["formula"])
def test_a_made_up_sample_gets_the_row_of_a_real_one_like_it(saved):
    design = from_formula(saved["formula"], SHEET)
    assert_allclose(rows_at(design, SHEET[-3:].to_dict("records")), design.matrix[-3:], atol=1e-10)


@pytest.mark.parametrize(
    "formula", ["~ group * sex", "~ 0 + group", "~ group * ns(hour, df = 2)", "~ as.factor(hour)", "~ group / sex"]
)
def test_rs_names_of_coefficients_are_contrasts(formula):
    design = from_formula(formula, SHEET)
    names = (
        next((saved["names"] for saved in SAVED["matrices"] if saved["formula"] == formula), None)
        or {
            "~ 0 + group": ["groupa", "groupb", "groupc"],
            "~ group * sex": ["(Intercept)", "groupb", "groupc", "sexm", "groupb:sexm", "groupc.sexm"],
        }[formula]
    )
    assert_allclose(np.vstack([resolve_contrast(design, name).weights for name in names]), np.eye(len(names)))


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("~ sex:group", "Intercept group[T.b] group[T.c] sex[T.m]:group[a] sex[T.m]:group[b] sex[T.m]:group[c]"),
        ("~ sex/age - 1", "sex[f] sex[m] sex[f]:age sex[m]:age"),
        ("~ C(hour > 3) + np.log(age)", "Intercept C(hour>3)[T.True] np.log(age)"),
        ("~ C(group, contr.sum)", "Intercept C(group,contr.sum)[S.a] C(group,contr.sum)[S.b]"),
        ("~ C(sex, Treatment('m')) + I(age^2)", "Intercept C(sex,Treatment('m'))[T.f] I(age**2)"),
        ("~ SEX + log(Age)", "Intercept sex[T.m] log(age)"),
    ],
)
def test_the_names_of_coefficients(formula, names):
    assert [name.replace(" ", "") for name in from_formula(formula, SHEET).coefficients] == names.split()


CROSSED = pd.MultiIndex.from_product([*map(list, ["ab", "xyz", "pq"]), [1.5, 4.0]], names=list("fghn")).to_frame(
    index=False
)
TERMS = st.lists(st.lists(st.sampled_from("fghn"), min_size=1, unique=True), min_size=1, max_size=4)


@given(TERMS, st.booleans())
def test_a_formula_spans_the_cells_of_its_terms_with_no_column_to_spare(terms, intercept):
    matrix = from_formula(f"~ {int(intercept)} + " + " + ".join(map(":".join, terms)), CROSSED).matrix
    spanned = [np.ones((len(CROSSED), int(intercept)))]
    for term in terms:
        cells = CROSSED[[name for name in term if name != "n"]].assign(one="").sum(axis=1)
        spanned.append(pd.get_dummies(cells).to_numpy() * (CROSSED[["n"]].to_numpy() if "n" in term else 1))
    ranks = [np.linalg.matrix_rank(np.hstack(parts)) for parts in (spanned, [matrix], [*spanned, matrix])]
    assert ranks == [matrix.shape[1]] * 3


@pytest.mark.parametrize(
    "term",
    [
        "I(open('ran', 'w'))",
        "I(__import__('pathlib').Path('ran').touch())",
        "np.save('ran', age)",
        "I(age.tofile('ran'))",
        "I([open('ran', 'w') for x in age])",
        "{(lambda: open('ran', 'w'))()}",
        "np.add(age, 1, age)",
        "I(age.__class__)",
    ],
)
def test_no_text_is_run(term, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(fw.InputError):
        build_design(f"~ group + {term}", SHEET)
    assert not list(tmp_path.iterdir())


@given(st.text(min_size=1).filter(lambda name: "|" not in name))
def test_any_heading_is_one_name(heading):
    sheet = pd.DataFrame({heading: list("abab")})
    for formula in (f"~ {quoted(heading)}", f"~ C({quoted(heading)})"):
        assert build_design(formula, sheet).columns == (heading,)


def test_a_heading_that_looks_like_code_is_only_a_name(example, tmp_path, monkeypatch):
    counts, samples = example
    monkeypatch.chdir(tmp_path)
    heading = "age` + I(open('ran', 'w').write('x') * age) + `batch"
    result = fw.compare(counts, samples.rename(columns={"group": heading}), (heading, "treated", "control"))
    assert len(result.design.coefficients) == 2 and not list(tmp_path.iterdir())


@given(st.lists(st.sampled_from([*"+-*:/^(){},=`'~ 012", "group", "age", "ns", "C", "cut", "log", "%in%"]), max_size=9))
def test_any_text_is_a_design_or_is_refused(tokens):
    try:
        assert np.isfinite(from_formula("".join(tokens), SHEET).matrix).all()
    except fw.InputError as error:
        assert str(error).rstrip().endswith((".", "?"))


@pytest.mark.parametrize("joined", ["*", ":", "+"])
def test_crossing_twenty_factors_is_refused(joined):
    sheet = pd.DataFrame(np.random.default_rng(0).choice(["a", "b"], (30, 20))).add_prefix("f")
    with pytest.raises(fw.InputError, match="4,000 coefficients"):
        build_design(f"~ ({joined.join(sheet.columns)})^20", sheet)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ cut(age, c(30, 50, 70))", "in no group"),
        ("~ relevel(group, 'z')", "No sample has 'z'"),
        ("~ log(group)", "group holds groups"),
        ("~ sqr(age)", "no function sqr"),
        ("~ cell size", "backticks"),
        ("~ ns(hour, df=0)", "whole number"),
        ("~ I(3)", "a value for each sample"),
    ],
)
def test_refusals_name_the_cause(formula, message):
    with pytest.raises(fw.InputError, match=message):
        build_design(formula, SHEET)


def test_a_constant_covariate_is_dropped_from_every_term():
    with pytest.warns(fw.Notice, match="'sex'"):
        shorter = without_constant_terms("~ 0 + sex * group + log(age) + (1 | hour)", SHEET[SHEET["sex"] == "f"])
    assert shorter == "~ 0 + group + log(age) + (1 | hour)"
    assert without_constant_terms("~ sex", SHEET[:2], keep=["sex"]) == "~ sex"
