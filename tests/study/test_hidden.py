"""Hidden factors: against svaseq, against plain algebra, and on batches that are known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

import foldwise as fw
from foldwise._kernels.hidden import count_factors, local_fdr

SAVED = Path(__file__).parents[1] / "r/hidden"
COUNTS, SAMPLES, SVASEQ = (pd.read_csv(SAVED / f"{x}.csv", index_col=0) for x in ("counts", "samples", "factors"))
LOGS, SHEET, CONTROLS = np.log2(COUNTS + 1), SAMPLES[["group", "lane"]], COUNTS.index[:100]
B_VS_A, DESIGN = ("group", "b", "a"), "~ lane + group"


def least_cosine(first, second):
    return np.cos(linalg.subspace_angles(np.asarray(first), np.asarray(second)).max())


def test_the_factors_span_svaseqs():
    factors = fw.hidden_factors(LOGS, SHEET, DESIGN, scale="log2", n=2)
    assert least_cosine(factors, SVASEQ.filter(like="sva")) > 0.9999
    assert_allclose([factors.mean(), factors.std()], [[0, 0], [1, 1]], atol=1e-10)


@pytest.mark.parametrize("method", ["sva", "ruv"])
def test_control_genes_give_supervised_svaseq(method):
    fit = fw.fit(COUNTS, SHEET, DESIGN, control_genes=CONTROLS, hidden=2, hidden_method=method, method="voom")
    logs = np.log2(fit.normalized().loc[CONTROLS][fit.prepared.kept[:100]] + 1)
    assert least_cosine(fit.hidden.table, np.linalg.svd(logs.sub(logs.mean(axis=1), axis=0))[2][:2].T) > 1 - 1e-9
    # R was given the counts without normalisation.
    assert least_cosine(fit.hidden.table, SVASEQ.filter(like="controls")) > 0.99


def test_ruv_takes_the_components_of_the_residuals_and_finds_their_link_with_the_groups():
    x = pd.get_dummies(SHEET, drop_first=True).assign(one=1).to_numpy(float)
    outside = np.eye(16) - x @ np.linalg.pinv(x)
    components = np.linalg.svd(stats.zscore(LOGS.to_numpy() @ outside, axis=1))[2][:2].T
    factors = fw.hidden_factors(LOGS, SHEET, DESIGN, scale="log2", method="ruv", n=2).to_numpy()
    assert least_cosine(outside @ factors, components) == pytest.approx(1)
    batch = 2 * x[:, 0] + np.random.default_rng(0).normal(size=16)
    logs = 0 * LOGS + np.random.default_rng(1).normal(size=LOGS.shape) + np.outer(np.linspace(-2, 2, 400), batch)
    found = fw.hidden_factors(logs, SHEET, "~ group", scale="log2", method="ruv", n=1)
    assert abs(np.corrcoef(found["hidden1"], batch)[0, 1]) > 0.99


def test_the_batches_are_found_and_counted_from_counts_of_any_depth():
    thinned = np.random.default_rng(0).binomial(COUNTS, np.resize([1, 0.3, 0.6], 16))
    factors = fw.hidden_factors(pd.DataFrame(thinned, COUNTS.index, COUNTS.columns), SHEET, DESIGN)
    batches = SAMPLES[["first", "second"]]
    assert list(factors) == ["hidden1", "hidden2"]
    assert least_cosine(factors, batches - batches.mean()) > 0.97


@pytest.mark.parametrize("count", [0, 1, 4])
@pytest.mark.parametrize("unevenness", [0, 0.15])
def test_the_number_of_factors(count, unevenness):
    rng = np.random.default_rng(count)
    noise = rng.normal(size=(2000, 30)) * rng.lognormal(0, unevenness, 30)
    values = noise + rng.normal(0, 0.6, (2000, count)) @ rng.normal(size=(count, 30))
    assert count_factors(values, np.ones((30, 1))) == count


def test_the_local_fdr_is_that_of_a_known_mixture():
    rng = np.random.default_rng(0)
    probits = rng.normal(np.repeat([0, -3], [16_000, 4_000]))
    exact = 1 / (1 + 0.25 * stats.norm.pdf(probits, -3) / stats.norm.pdf(probits))
    assert np.abs(local_fdr(stats.norm.cdf(probits)) - exact).mean() < 0.03


@pytest.mark.parametrize("method", ["voom", "deseq2", "edger", "wilcoxon", "auto"])
def test_the_factors_take_out_a_batch_that_goes_with_the_groups(method):
    options = {"design": DESIGN, "method": method, "independent": True}
    errors = [
        fw.compare(COUNTS, SHEET, B_VS_A, hidden=hidden, **options).table.loc[CONTROLS, "pvalue"].lt(0.05).mean()
        for hidden in (None, 2)
    ]
    assert errors[1] < 0.12
    assert errors[1] <= errors[0]


def test_the_summary_says_when_a_factor_goes_with_the_groups():
    rng, treated = np.random.default_rng(0), (SHEET["group"] == "b").to_numpy()
    for batch, told in (3 * treated + rng.normal(size=16), True), (np.resize([1, -1], 16), False):
        logs = 0 * LOGS + rng.normal(size=LOGS.shape) + np.outer(rng.normal(size=len(LOGS)), batch)
        summary = fw.compare(logs, SHEET[["group"]], B_VS_A, scale="log2", hidden=1, method="limma").summary()
        assert "1 factor by svaseq" in summary
        assert ("'group' explains much of hidden1" in summary) == told


def test_noise_gives_no_factor():
    logs = 0 * LOGS + np.random.default_rng(0).normal(size=LOGS.shape)
    with pytest.warns(fw.Notice, match="No hidden factor"):
        result = fw.compare(logs, SHEET, B_VS_A, scale="log2", hidden="auto")
    pd.testing.assert_frame_equal(result.table, fw.compare(logs, SHEET, B_VS_A, scale="log2").table)


def test_a_reduced_design_keeps_the_factors():
    fit = fw.fit(COUNTS, SHEET, DESIGN, hidden=2, method="voom")
    assert_allclose(fit.test(reduced="~ lane").table["pvalue"], fit.test(B_VS_A).table["pvalue"], rtol=1e-8)


@pytest.mark.parametrize(
    ("genes", "options", "message"),
    [
        (400, {"n": 13}, "leave no replicates"),
        (400, {"n": -1}, "number of hidden factors"),
        (400, {"method": "peer"}, "method for hidden factors"),
        (30, {"n": 1}, "only .* pass the filter"),
        (400, {"n": 3, "control_genes": CONTROLS[:2]}, "need as many genes"),
    ],
)
def test_what_cannot_be_estimated_is_refused(genes, options, message):
    with pytest.raises(fw.InputError, match=message):
        fw.hidden_factors(COUNTS[:genes], SHEET, DESIGN, **options)
