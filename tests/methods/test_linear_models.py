from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import optimize

import foldwise as fw
from foldwise._base.arrays import Matrix
from foldwise._core.linear import block_correlations
from foldwise._design.shuffles import Exchange
from foldwise._kernels.linear import Observations
from saved_methods import B_VS_A, assert_agrees, saved

COUNTS, SAMPLES, GAPS = saved("counts"), saved("samples"), saved("gaps")
SPARSE, WEIGHTS = saved("sparse"), saved("weights")
BY_CELL = {"design": "~ cell + group"}
# R stops each gene's search for its correlation at about this precision.
BLOCKS = 1e-3
# Our step for the samples' weights leaves out a second-order term, which shows only where values are missing.
UNEVEN = 1e-4


@pytest.mark.parametrize(
    ("name", "method", "options", "tolerance"),
    [
        ("voom", fw.Voom(), {}, 1e-7),
        ("voom-blocks", fw.Voom(), BY_CELL, 1e-7),
        ("voom-f", fw.Voom(), BY_CELL | {"contrast": "group"}, 1e-7),
        ("voom-threshold", fw.Voom(), {"lfc_threshold": 0.5}, 1e-7),
        ("voom-slope", fw.Voom(), {"design": "~ group + age", "contrast": "age"}, 1e-7),
        ("voom-at", fw.Voom(), {"design": "~ cell * group", "at": {"cell": "y"}}, 1e-7),
        ("voom-robust", fw.Voom(robust=True), {}, 1e-6),
        ("voom-weights", fw.Voom(sample_weights=True), BY_CELL, 1e-6),
        ("voom-donor", fw.Voom(block="donor"), {}, BLOCKS),
        ("voom-donor-f", fw.Voom(block="donor"), {"contrast": "group"}, BLOCKS),
        ("voom-donor-weights", fw.Voom(sample_weights=True, block="donor"), {}, BLOCKS),
        ("limma", fw.Limma(), BY_CELL, 1e-7),
        ("limma-trend-robust", fw.Limma(trend=True, robust=True), BY_CELL, 1e-6),
        ("limma-donor", fw.Limma(block="donor"), {}, BLOCKS),
        ("limma-weights", fw.Limma(sample_weights=True), BY_CELL, 1e-7),
        ("limma-given", fw.Limma(trend=True), BY_CELL | {"weights": WEIGHTS}, 1e-6),
        ("voom-given", fw.Voom(), BY_CELL | {"weights": WEIGHTS}, 1e-6),
    ],
)
def test_counts_agree_with_limma(name, method, options, tolerance):
    options = {"contrast": B_VS_A, "method": method} | options
    table = fw.compare(COUNTS, SAMPLES, threads=1, **options).table
    assert_agrees(table, name, tolerance)
    assert_frame_equal(table, fw.compare(COUNTS, SAMPLES, threads=3, **options).table, check_exact=True)


@pytest.mark.parametrize(
    ("name", "method", "options", "tolerance"),
    [
        ("zeros", {}, BY_CELL, 1e-6),
        ("zeros-slope", {}, {"design": "~ group + age"}, 1e-6),
        ("zeros-given", {}, BY_CELL | {"weights": WEIGHTS}, 1e-6),
        ("zeros-weights", {"sample_weights": True}, BY_CELL, UNEVEN),
        ("zeros-donor", {"block": "donor"}, {}, BLOCKS),
        ("zeros-donor-weights", {"block": "donor", "sample_weights": True}, {}, BLOCKS),
    ],
)
def test_structural_zeros_agree_with_voomlmfit(name, method, options, tolerance):
    options = {"contrast": B_VS_A, "method": fw.Voom(structural_zeros=True, **method)} | options
    table = fw.compare(SPARSE, SAMPLES, threads=1, **options).table
    assert_agrees(table, name, tolerance)
    assert_frame_equal(table, fw.compare(SPARSE, SAMPLES, threads=3, **options).table, check_exact=True)


@pytest.mark.parametrize(
    ("name", "method", "tolerance"),
    [("gaps-weights", fw.Limma(sample_weights=True), UNEVEN), ("gaps-donor", fw.Limma(block="donor"), BLOCKS)],
)
def test_missing_values_go_with_sample_weights_and_blocks(name, method, tolerance):
    options = {} if method.block else BY_CELL
    table = fw.compare(GAPS, SAMPLES, B_VS_A, method=method, scale="log2", **options).table
    assert_agrees(table, name, tolerance, ["log2fc", "statistic", "pvalue"])


def test_voom_weights_serve_another_design():
    voom = fw.fit(COUNTS, SAMPLES, "~ group", method=fw.Voom(sample_weights=True)).test(B_VS_A).model.observations
    other = replace(voom, matrix=np.column_stack([np.ones(18), SAMPLES["age"]])).take(np.arange(5, 20))
    slow = [
        np.polyfit(SAMPLES["age"], y, 1, w=np.sqrt(w))[::-1]
        for y, w in zip(voom.log_values()[5:20], voom.precisions()[5:20], strict=True)
    ]
    assert_allclose(other.fit().coefficients, slow, rtol=1e-9)


def test_batch_removal_agrees_with_limma():
    ours = fw.normalize.remove_batch(GAPS[:40], SAMPLES["cell"], groups=SAMPLES["group"], covariates=SAMPLES["age"])
    assert_allclose(ours, saved("batch_removed"), atol=1e-8)


def test_design_and_contrast_matrices_can_be_given():
    contrast = pd.DataFrame({"others - a": {"a": -1, "b": 0.5, "c": 0.5}})
    fit = fw.fit(COUNTS, SAMPLES, pd.get_dummies(SAMPLES["group"]), method="limma")
    assert_agrees(fit.test(contrast).table, "limma-matrix")


@pytest.mark.parametrize(
    ("name", "method", "contrast"),
    [
        ("gaps", fw.Limma(), B_VS_A),
        ("gaps-f", fw.Limma(), "group"),
        ("gaps-trend-robust", fw.Limma(True, True), B_VS_A),
    ],
)
def test_missing_values_agree_with_limma(name, method, contrast):
    table = fw.compare(GAPS, SAMPLES, contrast, method=method, scale="log2", **BY_CELL).table
    assert_agrees(table, name, 1e-6)
    assert table.loc["g001", "status"] == "too many missing values"
    assert_allclose(table["mean"], GAPS.mean(axis=1))


def test_a_missing_reference_group_spares_the_other_contrasts():
    gaps = GAPS.copy()
    gaps.loc["g010", SAMPLES["group"] == "a"] = gaps.loc["g011"] = np.nan
    fit = fw.fit(gaps, SAMPLES, "~ group", method=fw.Limma(trend=True), scale="log2")
    means = gaps.loc["g010"].groupby(SAMPLES["group"]).mean()
    assert fit.test(("group", "c", "b")).table.loc["g010", "log2fc"] == pytest.approx(means["c"] - means["b"])
    assert fit.test(B_VS_A).table.loc[["g010", "g011"], ["log2fc", "pvalue"]].isna().all(axis=None)


def test_linear_values_are_logged():
    linear = fw.compare(COUNTS, SAMPLES, B_VS_A, method="limma", scale="linear")
    logged = fw.compare(np.log2(COUNTS + 1), SAMPLES, B_VS_A, method="limma", scale="log2")
    assert_allclose(linear.table["pvalue"], logged.table["pvalue"], rtol=1e-9)


@pytest.mark.parametrize("method", ["limma", "ttest"])
def test_zeros_among_large_intensities_lie_at_the_limit_of_detection(method):
    intensities = 2 ** np.random.default_rng(0).normal(np.linspace(30, 34, 300)[:, None], 0.3, (300, 18))
    intensities[-1, SAMPLES["group"] == "a"] = 0
    small, large = (
        fw.compare(
            pd.DataFrame(intensities * unit, columns=SAMPLES.index), SAMPLES, B_VS_A, method=method, scale="linear"
        )
        for unit in (1e-3, 1)
    )
    assert 4 < large.table["log2fc"].iloc[-1] < 6
    assert_allclose(small.table["log2fc"], large.table["log2fc"], atol=1e-9)


def test_the_noisy_sample_gets_the_least_weight():
    weights = fw.fit(COUNTS, SAMPLES, "~ cell + group", method=fw.Voom(sample_weights=True)).samples["weight"]
    assert weights.idxmin() == "s05"
    assert weights.prod() == pytest.approx(1)


def test_correlations_maximise_the_restricted_likelihood():
    random = np.random.default_rng(1)
    donors = np.repeat(np.arange(12), random.integers(1, 4, 12))
    design = np.column_stack([np.ones(len(donors)), random.normal(size=len(donors))])
    values = random.normal(size=(15, len(donors))) + random.normal(size=(15, 12))[:, donors]

    def cost(correlation, y):
        inverse = np.linalg.inv(
            np.where(donors == donors[:, None], correlation, 0) + (1 - correlation) * np.eye(len(y))
        )
        information = design.T @ inverse @ design
        residuals = y - design @ np.linalg.solve(information, design.T @ inverse @ y)
        squares = np.log(residuals @ inverse @ residuals)
        return np.linalg.slogdet(information)[1] - np.linalg.slogdet(inverse)[1] + (len(y) - 2) * squares

    slow = [optimize.fminbound(cost, -0.49, 0.99, (y,), xtol=1e-9) for y in values]
    members = [np.flatnonzero(donors == donor).tolist() for donor in range(12)]
    assert_allclose(block_correlations(Observations(Matrix(values), None, design), members), slow, atol=1e-6)


@pytest.mark.parametrize(("block", "reason"), [("age", "No two samples"), ("group", "already tells")])
def test_a_block_that_adds_nothing_is_said_to(block, reason):
    with pytest.warns(fw.Notice, match=reason):
        assert_agrees(fw.compare(COUNTS, SAMPLES, B_VS_A, method=fw.Voom(block=block)).table, "voom")


def test_donors_nested_in_groups_point_to_block():
    sheet = SAMPLES.assign(mouse=SAMPLES["group"] + SAMPLES["cell"])
    with pytest.raises(fw.InputError, match=r"Voom\(block='mouse'\)"):
        fw.compare(COUNTS, sheet, B_VS_A, design="~ mouse + group")


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SAMPLES.drop(columns="donor"), "no column 'donor'"),
        (SAMPLES.assign(donor=SAMPLES["donor"].drop("s03")), "no value for 's03'"),
        (SAMPLES.iloc[:5], "cannot be estimated from 5 samples in 2 blocks"),
    ],
)
def test_bad_blocks_are_refused(sheet, message):
    with pytest.raises(fw.InputError, match=message):
        fw.compare(COUNTS, sheet, B_VS_A, method=fw.Voom(block="donor"))


def test_genes_that_never_vary_leave_the_weights_usable():
    random = np.random.default_rng(0)
    counts = np.vstack([random.poisson(600, (80, 1)) * np.ones(6), random.gamma(0.3, 300, (40, 6))])
    sheet = pd.DataFrame({"group": list("ababab"), "pair": list("xxyyzz")})
    options = {"design": "~ pair + group", "method": "voom", "keep": "all", "factors": np.ones(6)}
    assert fw.compare(counts, sheet, ("group", "b", "a"), **options).table["pvalue"].notna().all()


def test_a_gene_with_no_variance_of_its_own_and_no_prior_is_untested():
    logs = np.array([[1, 2, 4, 4.5], [1, np.nan, 2, np.nan]])
    table = fw.compare(logs, pd.DataFrame({"group": list("aabb")}), "group", method="limma", scale="log2").table
    assert table["status"].tolist() == ["ok", "too many missing values"]


@pytest.mark.parametrize(
    ("method", "design", "question"),
    [
        (fw.Voom(), "~ group", {}),
        (fw.Voom(robust=True), "~ cell + group", {"lfc_threshold": 0.3}),
        (fw.Voom(), "~ pair + group", {"alternative": "less"}),
    ],
)
def test_shuffles_side_by_side_agree_with_refitting(method, design, question):
    result = fw.compare(COUNTS, SAMPLES, B_VS_A, design=design, method=method, **question)
    exchange = Exchange.of(result.prepared.study.design, result.hypothesis)
    orders = np.array([exchange.draw(seed) for seed in range(12)])
    for order, pvalue in zip(orders, result.model.shuffled(result.hypothesis)(orders), strict=True):
        refitted = method.fit(result.prepared, exchange.relabelled(order)).test(result.hypothesis)
        assert_allclose(pvalue, refitted.pvalue, rtol=1e-9)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (fw.Voom(), {"design": "~ age + group"}),
        (fw.Voom(), {"weights": WEIGHTS}),
        (fw.Voom(), {"reduced": "~ 1"}),
        (fw.Voom(sample_weights=True), {}),
        (fw.Voom(structural_zeros=True), {}),
    ],
)
def test_other_shuffles_are_refitted(method, options):
    result = fw.compare(COUNTS, SAMPLES, B_VS_A, method=method, **options)
    assert result.model.shuffled(result.hypothesis) is None
