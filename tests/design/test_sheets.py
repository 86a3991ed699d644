"""How the columns of a sample sheet are read: the order of levels, and cells as people type them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import foldwise as fw
from foldwise._design import build_design
from foldwise._io.columns import as_factor

CONTRAST = ("group", "treated", "control")


def log2fc(*arguments, **options):
    return fw.compare(*arguments, method="voom", **options).table["log2fc"]


def test_declared_order_sets_the_sign_of_an_interaction(example):
    counts, samples = example
    samples = samples.assign(genotype=samples["batch"].map({"a": "WT", "b": "KO"}))
    expected = log2fc(counts, samples, "batch:group")
    declared = samples.assign(genotype=pd.Categorical(samples["genotype"], ["unused", "WT", "KO"]))
    assert_allclose(log2fc(counts, samples, "genotype:group"), -expected, atol=1e-9)
    assert_allclose(log2fc(counts, declared, "genotype:group"), expected, atol=1e-9)
    assert_allclose(log2fc(counts, samples, "genotype:group", levels={"Genotype": ["wt"]}), expected, atol=1e-9)


@pytest.mark.parametrize("dtype", [object, "category", "string"])
@pytest.mark.parametrize("levels", [("T0", "T15", "T120"), ("0.25uM", "0.5uM", "10uM", "DMSO"), ("-20C", "-4C", "4C")])
def test_numbers_within_text_sort_as_numbers(levels, dtype):
    assert as_factor(pd.Series(levels[::-1], dtype=dtype)).levels == levels


@pytest.mark.parametrize("word", ["n/a", "N/A", "#DIV/0!", "None", " "])
@pytest.mark.parametrize("column", ["age", "batch"])
def test_a_word_for_no_value_is_missing(example, column, word):
    counts, samples = example
    typed = samples.astype({column: str})
    typed.loc["s03", column] = word
    options = {"design": f"~ {column} + group"}
    with pytest.raises(fw.InputError, match=f"'{column}'.*no value for 's03'.*missing='drop'"):
        log2fc(counts, typed, CONTRAST, **options)
    factors = np.linspace(1, 2, 12) * counts.sum().to_numpy()
    with pytest.warns(fw.Notice, match=r"Left out.*'s03'"):
        dropped = log2fc(counts, typed, CONTRAST, missing="drop", factors=factors, **options)
    expected = log2fc(
        counts.drop(columns="s03"), samples.drop("s03"), CONTRAST, factors=np.delete(factors, 2), **options
    )
    assert_allclose(dropped, expected)


def test_none_is_a_group_where_it_is_named(example):
    counts, samples = example
    renamed, expected = samples.replace({"group": {"control": "None"}}), log2fc(*example, CONTRAST)
    assert_allclose(log2fc(counts, renamed, ("group", "treated", "None")), expected)
    assert_allclose(log2fc(counts, renamed, "group", levels={"group": ["None"]}), expected)


def test_a_word_among_numbers_is_named(example):
    counts, samples = example
    typed = samples.astype({"age": object})
    typed.loc["s05", "age"] = "4O"
    with pytest.raises(fw.InputError, match=r"'age'.*'4O' for 's05'"):
        log2fc(counts, typed, CONTRAST, design="~ age + group")
    assert_allclose(log2fc(counts, typed, CONTRAST), log2fc(*example, CONTRAST))


def test_invisible_characters_and_letter_case_make_no_group(example):
    counts, samples = example
    typed = samples.assign(group=["control\u200b", "\ufeffcontrol\xa0", *samples["group"][2:]])
    ours = log2fc(counts, typed, ("GROUP", "Treated", "CONTROL"), design="~ Batch * Group", at={"BATCH": "A"})
    assert_allclose(ours, log2fc(*example, CONTRAST, design="~ batch * group", at={"batch": "a"}))


def test_a_misspelt_group_is_pointed_out(example):
    counts, samples = example
    result = fw.compare(counts, samples.assign(group=["contol", *samples["group"][1:]]), CONTRAST, method="voom")
    assert "1 in other groups (contol)" in str(result) and "misspelling of 'control'" in str(result)


def test_ages_are_not_taken_for_codes():
    ages = np.random.default_rng(0).integers(40, 70, 100)
    assert build_design("~ age + onset", pd.DataFrame({"age": ages, "onset": ages[::-1]})).factors == {}
