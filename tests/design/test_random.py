import pandas as pd
import pytest

import foldwise as fw
from foldwise._design.random import checked_random, split_random

SHEET = pd.DataFrame({"donor": [7, 7, 9, 9], "site": list("abab"), "time": [0.0, 1, 0, 2]})


@pytest.mark.parametrize(
    ("formula", "fixed", "terms"),
    [
        ("~ group + (1|donor)", "~ group", ["(1 | donor)"]),
        ("~(1 | donor)+group", "~ group", ["(1 | donor)"]),
        ("group + ((1 | factor(donor)))", "group", ["(1 | donor)"]),
        ("~ (1 | donor) + (1 | `my lane`)", "~ 1", ["(1 | donor)", "(1 | `my lane`)"]),
        ("~ a * b + (1 | x/y/z) - 1", "~ a * b - 1", ["(1 | x)", "(1 | x:y)", "(1 | x:y:z)"]),
        ("~ (a + b):c + (1 | x:y)", "~ (a + b):c", ["(1 | x:y)"]),
        ("~ t + (t | g)", "~ t", ["(1 + t | g)"]),
        ("~ t + (0 + t | g) + (t - 1 | h) + (-1 + t | i)", "~ t", ["(0 + t | g)", "(0 + t | h)", "(0 + t | i)"]),
        ("~ t + (1 + t + u || g)", "~ t", ["(1 | g)", "(0 + t | g)", "(0 + u | g)"]),
        (r"a + (1 | `x~\`|y`)", "a", [r"(1 | `x~\`|y`)"]),
        (r"~ `x\`|y` + (1 | g)", r"~ `x\`|y`", ["(1 | g)"]),
        ("~ I(a | b) + `c|d`", "~ I(a | b) + `c|d`", []),
    ],
)
def test_terms_are_read_as_lme4_reads_them(formula, fixed, terms):
    rest, found = split_random(formula)
    assert (rest, list(map(str, found))) == (fixed, terms)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ group + 1 | donor", "in parentheses"),
        ("~ group * (1 | donor)", "only be added"),
        ("~ group - (1 | donor)", "only be added"),
        ("~ (0 | donor)", "no effect"),
        ("~ ( | donor)", "no effect"),
        ("~ (1 | )", "plain columns"),
        ("~ (1 | a | b)", "one '|'"),
        ("~ (1 + log(time) | donor)", "plain columns"),
        ("~ (1 | donor + site)", "plain columns"),
        ("~ (1 | donr)", "Did you mean 'donor'"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_reason(formula, message):
    with pytest.raises(fw.InputError, match=message):
        checked_random(split_random(formula)[1], SHEET)


def test_numbers_group_as_names_do_and_groups_are_coded_against_the_intercept():
    with_intercept, without = split_random("~ (site + time | donor) + (0 + site | donor:site)")[1]
    assert with_intercept.levels(SHEET).tolist() == [0, 0, 1, 1]
    assert without.levels(SHEET).tolist() == [0, 1, 2, 3]
    effects = {name: values.tolist() for name, values in with_intercept.effects(SHEET).items()}
    assert effects == {"Intercept": [1, 1, 1, 1], "site[b]": [0, 1, 0, 1], "time": [0, 1, 0, 2]}
    assert list(without.effects(SHEET)) == ["site[a]", "site[b]"]
