from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import foldwise as fw
from foldwise._kernels.scores import ordinal_residuals
from foldwise.evaluate import simulate

SAVED = Path(__file__).parents[1] / "r" / "wilcoxon"
COUNTS, SAMPLES, EXPECTED = (
    pd.read_csv(SAVED / name, index_col=0) for name in ("counts.csv.gz", "samples.csv", "pvalues.csv.gz")
)
B_VS_A = ("group", "b", "a")
TREATED = ("group", "treated", "control")


@pytest.mark.parametrize(
    ("case", "contrast", "options", "tolerance"),
    [
        ("rank_sum", B_VS_A, {}, 1e-10),
        ("greater", B_VS_A, {"alternative": "greater"}, 1e-10),
        ("paired", B_VS_A, {"design": "~ pair + group"}, 1e-10),
        ("blocked", B_VS_A, {"design": "~ batch + group"}, 1e-8),
        ("kruskal", "kind", {}, 1e-10),
        # R's fit has no ridge, and stops sooner.
        ("adjusted", B_VS_A, {"design": "~ age + batch + group"}, 1e-2),
    ],
)
def test_agrees_with_r(case, contrast, options, tolerance):
    table = fw.compare(COUNTS, SAMPLES, contrast, method="wilcoxon", keep="all", **options).table
    np.testing.assert_allclose(table["pvalue"], EXPECTED[case], rtol=tolerance)


def residuals_by_search(values, covariates):
    levels, count = np.unique(values, return_inverse=True)[1], covariates.shape[1]

    def chances(parameters):
        slopes, first, log_gaps = np.split(parameters, [count, count + 1])
        cuts = np.r_[-np.inf, first + np.r_[0, np.cumsum(np.exp(log_gaps))], np.inf]
        return special.expit(cuts[[levels + 1, levels]] - covariates @ slopes)

    def loss(parameters):
        return -np.log(np.subtract(*chances(parameters)) + 1e-300).sum() + 5e-4 * np.square(parameters[:count]).sum()

    return chances(optimize.minimize(loss, np.zeros(levels.max() + count), tol=1e-8).x).sum(axis=0) - 1


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 6), min_size=8, max_size=20).filter(np.ptp), st.integers(0, 99))
def test_residuals_agree_with_a_plain_search(values, seed):
    covariates = np.random.default_rng(seed).normal(size=(len(values), 2))
    fast = ordinal_residuals(np.array([values]), None, covariates)[0]
    np.testing.assert_allclose(fast, residuals_by_search(values, covariates), atol=1e-4)


def test_residuals_of_many_covariates_do_not_depend_on_other_genes():
    random = np.random.default_rng(0)
    covariates = np.linalg.qr(stats.zscore(random.normal(size=(40, 9))))[0] * np.sqrt(40)
    values = random.poisson(np.exp(random.normal(1, 2, (30, 1)) + random.normal(0, 0.4, (30, 9)) @ covariates.T))
    together = ordinal_residuals(values, None, covariates)
    for gene in range(0, 30, 6):
        np.testing.assert_array_equal(ordinal_residuals(values[[gene]], None, covariates)[0], together[gene])
        np.testing.assert_allclose(together[gene], residuals_by_search(values[gene], covariates), atol=1e-4)


def test_residuals_at_the_edges():
    values = np.array([[3.0, 1, 1, 7, 5, 2], [4] * 6])
    centred_ranks = (2 * stats.rankdata(values, axis=1) - 7) / 6
    np.testing.assert_allclose(ordinal_residuals(values, None, np.zeros((6, 0))), centred_ranks, atol=1e-12)
    covariate = stats.zscore(np.arange(200.0))[:, None]
    explained = ordinal_residuals(np.array([np.arange(200), np.arange(200) >= 100]), None, covariate)
    assert np.isfinite(explained).all()
    assert (np.abs(explained).mean(axis=1) < 0.05).all()


def test_adjusted_test_holds_its_fdr_under_confounding_and_outliers():
    counts, samples, truth = simulate(3000, 50, outliers=0.02, covariate=1, confounding=1.5)
    adjusted = fw.compare(counts, samples, TREATED, design="~ covariate + group", method="wilcoxon")
    calls = adjusted.significant()
    true = truth.loc[calls.index]
    assert true["differential"].mean() > 0.92
    assert true["differential"].sum() > 200
    assert (np.sign(calls["log2fc"]) == np.sign(true["log2fc"]))[true["differential"]].all()
    assert (
        truth.loc[fw.compare(counts, samples, TREATED, method="wilcoxon").significant().index, "differential"].mean()
        < 0.5
    )


def test_adjusted_test_ignores_units_and_order_and_follows_the_direction():
    def table(samples, contrast=B_VS_A, **options):
        return fw.compare(COUNTS, samples, contrast, design="~ age + batch + group", method="wilcoxon", **options).table

    plain = table(SAMPLES).dropna(subset="pvalue")
    other = SAMPLES.assign(age=1900 - 12 * SAMPLES["age"], batch=SAMPLES["batch"].replace("x", "z")).iloc[::-1]
    flipped = table(other, ("group", "a", "b"), alternative="less").loc[plain.index]
    np.testing.assert_allclose(flipped[["statistic", "log2fc"]], -plain[["statistic", "log2fc"]], atol=1e-6)
    up = plain["statistic"] > 0
    np.testing.assert_allclose(flipped["pvalue"][up], plain["pvalue"][up] / 2, rtol=1e-5)


def test_factors_are_crossed_until_that_wastes_samples():
    counts, samples, _ = simulate(50, 30)
    rng = np.random.default_rng(0)
    samples = samples.assign(**{name: rng.choice(list("uvwx"), 60) for name in "abc"}, sex=["f", "m"] * 30)

    def test(design):
        return fw.compare(counts, samples, TREATED, design=design, method="wilcoxon").test

    samples["site"] = list("ppqq" * 15)
    assert "van Elteren" in test("~ sex + site + group")
    assert "covariates" in test("~ a + b + c + group")


def test_pairs_with_a_covariate_are_refused():
    with pytest.raises(fw.InputError, match="needs at least 39 samples"):
        fw.compare(COUNTS, SAMPLES, B_VS_A, design="~ pair + age + group", method="wilcoxon")


@pytest.mark.parametrize("design", ["~ group", "~ batch + group", "~ pair + group", "~ age + batch + group"])
def test_an_outlier_does_not_turn_a_fold_change_against_the_ranks(design):
    random = np.random.default_rng(0)
    logs = random.normal(8, 0.3, (200, 24)) + np.outer(np.arange(200) < 20, SAMPLES["group"] == "b")
    logs[:20, 0] += 16
    counts = pd.DataFrame(2**logs, columns=SAMPLES.index).round()
    result = fw.compare(counts, SAMPLES, B_VS_A, design=design, method="wilcoxon", factors=np.ones(24))
    table = result.table
    assert (table["log2fc"][:20] > 0).all() and (result.ranked()[table.index[:20]] > 0).all()
    if design == "~ group":
        assert table["log2fc"][:20].median() == pytest.approx(1, abs=0.25)
    greater = fw.compare(
        counts, SAMPLES, B_VS_A, design=design, method="wilcoxon", factors=np.ones(24), alternative="greater"
    ).table
    assert (greater["log2fc"][greater["pvalue"] < 0.5] > 0).all()
    assert not {"direction", "adjusted_log2fc"} & set(table)


@pytest.mark.parametrize("contrast", [B_VS_A, "group"])
def test_the_fold_change_is_that_within_unbalanced_batches(contrast):
    random = np.random.default_rng(0)
    sheet = pd.DataFrame({"group": ["a"] * 30 + ["b"] * 30, "batch": list("x" * 24 + "y" * 6 + "x" * 6 + "y" * 24)})
    truth = random.choice([-0.5, 0.5], 300)
    logs = 9 + np.outer(truth, sheet["group"] == "b") + np.outer(random.normal(0, 2, 300), sheet["batch"] == "y")
    counts = np.round(2 ** (logs + random.normal(0, 0.2, logs.shape)))
    table = fw.compare(counts, sheet, contrast, design="~ batch + group", method="wilcoxon", factors=np.ones(60)).table
    np.testing.assert_allclose(table["log2fc"], truth, atol=0.25)


@pytest.mark.parametrize("design", ["~ group", "~ pair + group"])
def test_the_audit_is_exact_with_ties_too(design):
    counts = COUNTS.where(np.random.default_rng(0).random(COUNTS.shape) > 0.4, 0)
    result = fw.compare(counts, SAMPLES, B_VS_A, design=design, method="wilcoxon", keep="all")
    (pvalues,) = result.model.shuffled(result.hypothesis)(np.arange(24)[None])
    np.testing.assert_allclose(pvalues, result.table["pvalue"], rtol=1e-12)
