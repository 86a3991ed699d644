import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import foldwise as fw

CONTRAST = ("group", "treated", "control")


def assert_same(first, second, sign=1):
    assert_allclose(first.table["log2fc"], sign * second.table["log2fc"], atol=1e-8)
    assert_allclose(first.table["pvalue"], second.table["pvalue"], rtol=1e-7)


def test_every_way_to_name_a_contrast_agrees(example):
    counts, samples = example
    fit = fw.fit(counts, samples, "~ batch + group")
    assert fit.coefficients == ["Intercept", "batch[T.b]", "group[T.treated]"]
    expected = fit.test(CONTRAST)
    for contrast in ["group", "group[T.treated]", {"group[T.treated]": 1}, [0, 0, 1], [CONTRAST]]:
        assert_same(fit.test(contrast), expected)
    assert_same(fit.test(reduced="~ batch"), expected)
    assert_same(fit.test(("group", "control", "treated")), expected, -1)
    for design in ["~ 0 + group + batch", "~ factor(batch) + C(group, contr.sum)"]:
        assert_same(fw.compare(counts, samples, CONTRAST, design=design), expected)
    matrix = pd.DataFrame(fit.study.design.matrix, samples.index, ["one", "batch", "treated"]).iloc[::-1]
    assert_same(
        fw.compare(counts, samples, {"treated": 1}, design=matrix, keep=expected.table["pvalue"].notna()), expected
    )


def test_a_covariate_far_from_zero_keeps_its_digits(example):
    counts, samples = example
    near, far = (
        fw.compare(counts, samples.assign(age=samples["age"] + start), "age", design="~ group + age")
        for start in (0, 20240101)
    )
    assert_same(near, far)


def test_at_a_number_equals_centring_on_it(example):
    counts, samples = example
    at = fw.compare(counts, samples, CONTRAST, design="~ age * group", at={"age": 40})
    centred = fw.fit(counts, samples.assign(age=samples["age"] - 40), "~ age * group", variable="group")
    assert_same(at, centred.test({"group[T.treated]": 1}))


def test_transforms_find_their_columns(example):
    counts, samples = example
    samples = samples.assign(**{"my age": samples["age"], "scale": samples["age"]})
    expected = fw.compare(counts, samples, CONTRAST, design="~ age * group", at={"age": 40})
    for term, column in [
        ("scale(age)", "age"),
        ("center(`my age`)", "my age"),
        ("np.abs(scale)", "scale"),
        ("I(age - age.mean())", "age"),
    ]:
        assert_same(fw.compare(counts, samples, CONTRAST, design=f"~ {term} * group", at={column: 40}), expected)
    assert fw.compare(counts, samples, "age", design="~ bs(age, df=3) + group").test == "moderated F test"


def test_unnamed_counts_are_not_paired_with_a_reordered_sheet(example):
    counts, samples = example
    with pytest.raises(fw.InputError, match="out of order"):
        fw.compare(counts.to_numpy(), samples.reset_index(drop=True).iloc[::-1], CONTRAST)


def test_a_mask_of_zeros_and_ones_is_no_list_of_ids(example):
    counts, samples = example
    mask = counts.sum(axis=1).to_numpy() > 50
    assert_same(*(fw.compare(counts.to_numpy(), samples, CONTRAST, keep=keep) for keep in (mask, mask.astype(int))))


def test_a_slope_within_one_group(example):
    fit = fw.fit(*example, "~ group * age", variable="group")
    assert_same(fit.test("age", at={"group": "treated"}), fit.test({"age": 1, "group[T.treated]:age": 1}))


def test_odd_column_names_need_no_quoting_in_a_contrast(example):
    counts, samples = example
    for name in ["my group", "cell.type", "class", "C", "a:b", "2nd"]:
        renamed = samples.rename(columns={"group": name})
        assert_same(fw.compare(counts, renamed, (name, *CONTRAST[1:])), fw.compare(counts, samples, CONTRAST))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": "~ batch * group"}, r"depends on 'batch'.*at=\{'batch': 'a'\}"),
        ({"design": "~ batch + group", "at": {"batch": "a"}}, "does not cross"),
        ({"design": "~ batch"}, "'group' is not in the design"),
        ({"design": "~ bacth + group"}, "Did you mean 'batch'"),
        ({"design": "y ~ group"}, "nothing left of"),
        ({"design": "~ group + log(age - 100)"}, "no finite value"),
        ({"design": "~ group + nonsense(age)"}, "cannot be evaluated"),
        ({"contrast": ("group", "treatd", "control")}, "Did you mean 'treated'"),
        ({"contrast": ("group", "control", "control")}, "with itself"),
        ({"contrast": ("group", "treated"), "design": "~ group"}, r"\(column, numerator, denominator\)"),
        ({"contrast": {"grouptreated": 1}, "design": "~ group"}, r"group\[T.treated\]"),
        ({"alternative": "within"}, "lfc_threshold"),
        ({"shrink": "normal"}, "DESeq2"),
        ({"method": "deseq"}, "'deseq2'"),
    ],
)
def test_refusals_name_the_cause(example, options, message):
    with pytest.raises(fw.InputError, match=message):
        fw.compare(*example, **{"contrast": CONTRAST} | options)


def test_the_summary_names_a_column_that_no_design_can_hold(example):
    counts, samples = example
    result = fw.compare(counts, samples.assign(extra=list("uuuuuuvvvvvv")), CONTRAST, design="~ batch + group")
    assert result.hints == ["'extra' changes exactly with 'group'. No design can tell their effects apart."]
    assert result.hints[0] in str(result)


def test_harmless_columns_get_no_advice(example):
    counts, samples = example
    samples = samples.assign(
        file=samples.index + ".bam", site="here", tags=[["x"]] * 12, donor=list("uvwxyz") * 2, sex=list("ffmmfm") * 2
    )
    assert fw.compare(counts, samples, CONTRAST, design="~ donor + group").hints == []


def cohort(size, genes=15_000):
    counts = np.random.default_rng(size).poisson(50, (genes, 2 * size))
    return counts, pd.DataFrame(
        {"group": np.repeat(["control", "treated"], size), "pair": [f"p{i}" for i in range(size)] * 2}
    )


def test_rs_spellings_mean_what_they_do_in_r(example):
    counts, samples = example
    fit = fw.fit(counts, samples.assign(age=samples["age"] * 10**6), "~ as.factor(batch) + I(age^3) + group")
    assert_allclose(fit.study.design.matrix[:, 2], (samples["age"] * 1e6) ** 3)


def test_groups_made_by_an_expression_are_that_expressions(example):
    counts, samples = example
    expected = fw.compare(counts, samples.assign(old=samples["age"] > 50), CONTRAST, design="~ old + group")
    assert_same(fw.compare(counts, samples, CONTRAST, design="~ C(age > 50) + group"), expected)


def test_numbered_donors_are_no_silent_slope():
    counts, samples = cohort(30, 50)
    with pytest.warns(fw.Notice, match=r"C\(pair\)"):
        fw.fit(counts, samples.assign(pair=np.arange(60) % 20 * 7 + 101), "~ pair + group")


def test_a_reduced_design_is_named_and_must_drop_the_contrast(example):
    fit = fw.fit(*example, "~ batch + group", method="deseq2")
    assert "against '~ batch'" in str(fit.test(CONTRAST, reduced="~ batch"))
    with pytest.raises(fw.InputError, match="keeps 'group: treated vs control'"):
        fit.test(CONTRAST, reduced="~ group")


@pytest.mark.parametrize("design", ["~ 0 + batch:group", "~ batch:group"])
def test_an_interaction_without_lower_terms_is_still_the_interaction(example, design):
    expected, result = (fw.compare(*example, "batch:group", design=given) for given in ("~ batch * group", design))
    assert_same(result, expected)


def test_a_nested_term_is_not_called_an_interaction(example):
    result = fw.compare(*example, "batch:group", design="~ batch + batch:group")
    assert result.hypothesis.contrast.label == "batch:group: any effect within the levels of batch"
    assert_same(result, fw.compare(*example, design="~ batch + batch:group", reduced="~ batch", variable="batch:group"))


def test_a_reduced_design_gives_the_later_level_over_the_earlier(example):
    fit = fw.fit(*example, "~ 0 + batch + group")
    assert_same(fit.test(reduced="~ group"), fit.test(("batch", "b", "a")))


def test_the_scale_of_weights_changes_no_pvalue(example):
    fit = fw.fit(*example, "~ group", method="edger")
    assert_allclose(*(fit.test({"group[T.treated]": weight}).table["pvalue"] for weight in (1e-12, 1)))


@pytest.mark.parametrize("levels", [(True, False), (pd.Timestamp("2021"), pd.Timestamp("2020"))])
def test_levels_need_not_be_text(example, levels):
    counts, samples = example
    recoded, options = samples["group"].map(dict(zip(CONTRAST[1:], levels, strict=True))), {"at": {"age": 40}}
    assert_same(
        fw.compare(counts, samples.assign(group=recoded), ("group", *levels), **options),
        fw.compare(counts, samples, CONTRAST, **options),
    )


@pytest.mark.parametrize(
    ("term", "age", "message"),
    [
        ("log(age)", 0, "no finite value, at age = 0"),
        ("bs(age, df=3)", 400, "cannot be evaluated"),
        ("age", [1, 2], "needs a number"),
    ],
)
def test_a_place_where_the_design_has_no_row_is_refused(example, term, age, message):
    with pytest.raises(fw.InputError, match=message):
        fw.compare(*example, CONTRAST, design=f"~ {term} * group", at={"age": age})


@pytest.mark.parametrize("design", ["~ pair + group", "~ C(number) + group", "~ row * column + group"])
def test_a_design_past_the_limit_is_refused_before_it_is_built(design):
    counts, samples = cohort(7000, 1)
    number = np.arange(len(samples)) % 7000
    samples = samples.assign(number=number, row=(number % 1000).astype(str), column=(number // 7).astype(str))
    with pytest.raises(fw.InputError, match="4,000 coefficients"):
        fw.compare(counts, samples, CONTRAST, design=design)
