"""Dearseq against its formulas written out in full, and on data with no differences."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import foldwise as fw
from foldwise._methods.dearseq.mixture import chi_squared_mixture_tail
from saved_methods import B_VS_A, saved

SAMPLES = saved("samples")
LOGS = np.log2(saved("counts")[saved("counts").min(axis=1) > 5] + 1)
GROUPS = pd.get_dummies(SAMPLES["group"], dtype=float)


def hat(matrix):
    return matrix @ np.linalg.pinv(matrix)


def slow_weights(y, design):
    """A local quadratic fit at every point, with no binning."""
    fitted = y @ hat(design)
    logs, x = np.log((y - fitted) ** 2).ravel(), stats.norm.cdf(stats.zscore(fitted.ravel(), ddof=1))
    bandwidth = 1.06 * min(x.std(ddof=1), stats.iqr(x) / 1.34) * len(x) ** -0.2
    grid = np.linspace(x.min(), x.max(), 300)
    heights = [np.polyfit(x - at, logs, 2, w=np.exp(-(((x - at) / bandwidth) ** 2) / 4))[2] for at in grid]
    return np.exp(-np.interp(x, grid, heights)).reshape(y.shape)


@pytest.mark.parametrize("block", [None, "donor"])
@pytest.mark.parametrize(("contrast", "tested"), [(B_VS_A, ["b"]), ("group", ["b", "c"])])
def test_the_score_test_follows_its_formula(contrast, tested, block):
    y, phi = LOGS.to_numpy(), GROUPS[tested].to_numpy()
    null = np.column_stack([np.ones(18), SAMPLES["age"], GROUPS.drop(columns=["a", *tested])])
    units = pd.get_dummies(SAMPLES[block] if block else SAMPLES.index, dtype=float).to_numpy()
    statistics, shares = [], []
    for residuals, weights in zip(y - y @ hat(null), slow_weights(y, np.hstack([null, phi])), strict=True):
        weighted = weights[:, None] * phi
        parts = units.T @ (residuals[:, None] * (weighted - hat(null) @ weighted))
        variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(parts.T)))
        statistics.append(np.square(residuals @ weighted).sum() / len(parts) / variances.sum())
        shares.append(variances / variances.sum())
    table = fw.compare(
        LOGS, SAMPLES, contrast, design="~ age + group", method=fw.Dearseq(block=block), scale="log2"
    ).table
    # The method bins the points and cuts its kernel short, which the formula does not.
    assert_allclose(table["statistic"], statistics, rtol=1e-2, atol=1e-3)
    assert_allclose(table["pvalue"], chi_squared_mixture_tail(np.array(statistics), np.array(shares)), atol=3e-3)


def test_the_mixture_tail_is_near_the_exact_one():
    x = np.array([1e-3, 0.2, 1, 1.001, 3, 10, 60])
    # Weights that come in equal pairs make a sum of two exponentials.
    exact = (0.8 * np.exp(-x / 0.8) - 0.2 * np.exp(-x / 0.2)) / 0.6
    # Far out, the saddlepoint overstates the tail of an exponential by Stirling's factor, 1.084.
    assert_allclose(chi_squared_mixture_tail(x, np.tile([0.4, 0.4, 0.1, 0.1], (7, 1))), exact, rtol=0.085)
    assert_allclose(chi_squared_mixture_tail(x, np.ones((7, 1))), stats.chi2.sf(x, 1), rtol=1e-10)


def test_permutation_pvalues_are_those_of_all_splits():
    sheet = SAMPLES[SAMPLES["group"] != "c"]
    options = {"method": fw.Dearseq("permutation"), "scale": "log2"}
    table = fw.compare(LOGS, sheet, B_VS_A, threads=1, **options).table
    residuals = stats.zscore(LOGS[sheet.index].to_numpy(), axis=1)
    scores = np.abs(residuals[:, list(combinations(range(12), 6))].sum(axis=2))
    exact = (scores >= np.abs(residuals[:, sheet["group"] == "b"].sum(axis=1))[:, None] - 1e-9).mean(axis=1)
    assert (np.abs(table["pvalue"] - exact) < 4.5 * np.sqrt(exact * (1 - exact) / 1000) + 2e-3).all()
    assert_frame_equal(table, fw.compare(LOGS, sheet, B_VS_A, threads=3, **options).table, check_exact=True)


@pytest.mark.parametrize(
    ("test", "design", "block", "donor_effect"),
    [
        ("asymptotic", "~ batch + within", None, 0),
        ("asymptotic", "~ three", None, 0),
        ("asymptotic", "~ between", "donor", 1),
        ("asymptotic", "~ within", "donor", 1),
        ("permutation", "~ age + within", None, 0),
        ("permutation", "~ three", None, 0),
        ("permutation", "~ between", "donor", 1),
        ("permutation", "~ within", "donor", 1),
        ("permutation", "~ donor + within", None, 1),
    ],
)
def test_null_genes_are_called_at_the_stated_rate(test, design, block, donor_effect):
    random, donors = np.random.default_rng(0), np.repeat(np.arange(60), 2)
    codes = {
        "donor": donors,
        "within": np.arange(120) % 2,
        "between": donors % 2,
        "batch": donors // 30,
        "three": np.arange(120) % 3,
    }
    sheet = pd.DataFrame(codes).astype(str).assign(age=random.normal(size=120))
    means = random.normal(5, 1, (2000, 1)) + donor_effect * random.normal(0, 0.5, (2000, 60))[:, donors]
    counts = pd.DataFrame(random.negative_binomial(8, 8 / (8 + np.exp(means))))
    result = fw.compare(counts, sheet, design.split()[-1], design=design, method=fw.Dearseq(test, block))
    assert 0.03 < (result.table["pvalue"].dropna() < 0.05).mean() < 0.07


@pytest.mark.parametrize(("rows", "design", "message"), [(6, None, "unreliable"), (18, "~ pair + group", "too small")])
def test_weak_asymptotics_get_a_notice(rows, design, message):
    with pytest.warns(fw.Notice, match=message):
        fw.compare(LOGS, SAMPLES.iloc[:rows], B_VS_A, design=design, method="dearseq", scale="log2")


def test_too_many_tested_coefficients_are_refused():
    sheet = pd.DataFrame({"donor": [f"d{number // 2}" for number in range(204)]})
    with pytest.raises(fw.InputError, match="at most 100 coefficients"):
        fw.compare(np.random.default_rng(0).poisson(50, (12, 204)), sheet, "donor", method="dearseq")
