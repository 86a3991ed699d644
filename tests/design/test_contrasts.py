import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import foldwise as fw
from foldwise._design import Question, build_design
from foldwise._design.settling import settle_design

SHEET = pd.MultiIndex.from_product(
    [["wt", "mut"], [0, 15, 60, 120], ["Basal", "LP", "ML"]], names=["strain", "minute", "kind"]
).to_frame(index=False)
NESTED = pd.DataFrame(
    {"arm": list("xxxxyyyyyy"), "donor": list("aabbccddee"), "nth": list("ppqqppqqrr"), "visit": ["v1", "v2"] * 5}
)
pytestmark = pytest.mark.filterwarnings("ignore:Column 'minute' holds")


def resolved(contrast, design=None, sheet=SHEET, levels=None, **options):
    question = Question(contrast, **options)
    sheet, design, variable = settle_design(sheet, design, question, levels)
    design = build_design(design, sheet, variable)
    return design, question.on(design).contrast


def estimate(values, *arguments, **options):
    design, contrast = resolved(*arguments, **options)
    return contrast.weights @ np.linalg.lstsq(design.matrix, values, rcond=None)[0]


VALUES = np.random.default_rng(0).normal(size=len(SHEET))


def mean(**levels):
    return VALUES[(SHEET[list(levels)] == pd.Series(levels)).all(axis=1)].mean()


@pytest.mark.parametrize("design", [None, "~ 0 + kind", "~ strain + kind", "~ C(kind, contr.sum)"])
@pytest.mark.parametrize(
    "contrast",
    [
        "Basal - (LP + ML) / 2",
        "basal-0.5*lp-ml/2",
        "-(kindLP + kindML - 2 * kindBasal) * (1 / 2)",
        "stem = `Basal` - (kind[LP] + 'ML') / 2",
        ("Kind", "Basal", ["LP", "ML"]),
    ],
)
def test_a_group_against_the_mean_of_others(contrast, design):
    assert_allclose(estimate(VALUES, contrast, design), mean(kind="Basal") - (mean(kind="LP") + mean(kind="ML")) / 2)
    assert resolved(contrast, design)[1].meaning == "higher expression in Basal than in the mean of LP and ML"


@pytest.mark.parametrize(
    "design", [None, "~ strain * C(minute)", "~ 0 + strain:minute", "~ kind * strain + strain * minute"]
)
def test_a_difference_of_differences_between_cells(design):
    mutant, wild = (mean(strain=x, minute=60) - mean(strain=x, minute=0) for x in ("mut", "wt"))
    assert_allclose(estimate(VALUES, "(mut:60 - mut:0) - (wt:60 - 0:wt)", design), mutant - wild)


def test_levels_may_be_numbers_or_hold_signs():
    expected = (mean(minute=15) + mean(minute=60)) / 2 - mean(minute=0)
    assert_allclose(estimate(VALUES, "(15 + 60) / 2 - 0"), expected)
    sheet = SHEET.assign(kind=SHEET["kind"].map({"Basal": "C57BL/6J", "LP": "CD4+ T-cell", "ML": "CD4"}))
    for contrast in ("C57BL/6J-CD4+ T-cell", "C57BL.6J - CD4..T.cell"):
        assert_allclose(estimate(VALUES, contrast, sheet=sheet), mean(kind="Basal") - mean(kind="LP"))


def test_one_cell_less_another_is_a_pair():
    design, contrast = resolved("mut:60 - wt:60")
    assert (contrast.columns, contrast.levels, contrast.at) == (("strain",), (0, 1), {"minute": 60})
    assert contrast.describe_samples(design) == "24: 3 mut, 3 wt, 18 at other values of minute"


def test_a_list_of_three_is_a_pair_only_if_it_starts_with_a_column():
    assert resolved(["kind", "LP", "ML"])[1].levels == (1, 2)
    assert len(resolved(["15 - 0", "60 - 0", "120 - 0"])[1].weights) == 3


def test_groups_that_are_left_out_are_named():
    design, contrast = resolved(("kind", "ML", "Basal"))
    assert contrast.describe_samples(design) == "24: 8 ML, 8 Basal, 8 in other groups (LP)"


@pytest.mark.parametrize(
    ("contrast", "design", "message"),
    [
        ("Basal - LP - ML", None, "add up to zero"),
        ("Basal / LP", "~ kind", "a ratio is '-'"),
        ("Basal - Lum", "~ kind", "'Lum' is no column, level or coefficient"),
        ("Basal - wt", "~ kind + strain", "the same columns"),
        ("mut - wt", "~ kind * strain", "depends on 'kind'"),
        ("(mut:LP - mut:ML) - (wt:LP - wt:ML)", "~ kind + strain", "zero for every gene"),
        ("__import__('os').getcwd()", "~ kind", "is no column"),
        (("kind", "LP", ["LP", "ML"]), None, "with itself"),
    ],
)
def test_refusals_name_the_cause(contrast, design, message):
    with pytest.raises(fw.InputError, match=message):
        resolved(contrast, design)


def test_levels_of_two_columns_need_their_column():
    sheet = SHEET.assign(other=np.roll(SHEET["kind"], 1))
    with pytest.raises(fw.InputError, match=r"'kind', 'other'.*kind\[Basal\]"):
        resolved("LP - ML", sheet=sheet)
    assert resolved("other[LP] - ML", sheet=sheet)[1].columns == ("other",)


@given(st.lists(st.sampled_from([*"+-*/():=` 02", "LP", "ML", "wt", "60", "kindLP", "1e999"]), max_size=8))
def test_any_text_is_a_contrast_or_is_refused(tokens):
    try:
        assert np.isfinite(resolved("".join(tokens), "~ kind + strain * C(minute)")[1].weights).all()
    except fw.InputError as error:
        assert str(error).endswith((".", "?"))


@pytest.mark.parametrize("term", ["ns(minute, df=2)", "poly(minute, 2)", "log(minute + 1)", "(minute + I(minute^2))"])
def test_a_curve_within_one_group_is_that_groups_own(term):
    ours = estimate(VALUES, "minute", f"~ strain * {term}", at={"strain": "wt"})
    assert_allclose(ours, estimate(VALUES[:12], "minute", f"~ {term}", SHEET[:12]) * (2**0.5 if "poly" in term else 1))


@pytest.mark.parametrize(
    "design", ["~ arm + arm:nth + arm:visit", "~ arm + arm:donor + arm:visit", "~ donor + arm:visit"]
)
@pytest.mark.filterwarnings("ignore:Left out of the design")
def test_donors_within_arms_of_unequal_size(design):
    changes = np.diff(VALUES[:10])[::2]
    assert_allclose(estimate(VALUES[:10], ("visit", "v2", "v1"), design, NESTED, at={"arm": "x"}), changes[:2].mean())
    between = estimate(VALUES[:10], "(y:v2 - y:v1) - (x:v2 - x:v1)", design, NESTED)
    assert_allclose(between, changes[2:].mean() - changes[:2].mean())
    with pytest.raises(fw.InputError, match=r"depends on|only within"):
        resolved("y:v1 - x:v1", design, NESTED)


def test_an_empty_cell_is_dropped_from_a_nuisance_but_never_estimated():
    with pytest.warns(fw.Notice, match=r"arm\[x\]:nth\[T.r\]"), pytest.raises(fw.InputError, match="no sample has"):
        resolved(("nth", "r", "p"), "~ arm + arm:nth + visit", NESTED, at={"arm": "x"})
    with pytest.raises(fw.InputError, match="No sample informs"):
        resolved("arm:nth", "~ arm * nth", NESTED, levels={"arm": ["y"]})


@pytest.mark.parametrize(
    ("contrast", "design", "meaning"),
    [
        (("strain", "mut", "wt"), None, "higher expression in mut than in wt"),
        ("strain", "~ relevel(strain, 'wt')", "higher expression in mut than in wt"),
        ("strain", "~ C(strain, contr.sum)", "higher expression in wt than in mut"),
        ({"strain[T.wt]": -1}, "~ strain * kind", "higher expression in mut than in wt, at kind = Basal"),
        ("strainwt:kindLP", "~ strain * kind", "a higher ratio of LP to Basal in wt than in mut"),
        ("minute", "~ strain + log(minute + 1)", "expression that rises with log(minute + 1)"),
        ("strain:minute", None, "a higher slope on minute in wt than in mut"),
        ("late - early", "~ cut(minute, 2, labels=c('early', 'late'))", "higher expression in late than in early"),
        ("kind", None, None),
    ],
)
def test_a_contrast_says_what_a_positive_value_means(contrast, design, meaning):
    assert resolved(contrast, design)[1].meaning == meaning


@pytest.mark.parametrize("design", ["~ relevel(strain, 'wt')", "~ C(strain, contr.sum)", "~ 0 + strain"])
def test_the_sign_of_a_term_follows_its_label(design):
    sign = 1 if resolved("strain", design)[1].label.endswith("mut vs wt") else -1
    assert_allclose(estimate(VALUES, "strain", design), sign * (mean(strain="mut") - mean(strain="wt")))
