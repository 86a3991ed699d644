from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from foldwise._base import thread_pool
from foldwise._core.ash import shrink
from foldwise._kernels.ash import adaptive_shrinkage

ASHR = pd.read_csv(Path(__file__).parents[1] / "r/ash/ashr.csv", keep_default_na=False)


@pytest.mark.parametrize("case", ASHR["case"].unique())
def test_the_posterior_is_ashrs(case):
    saved = ASHR[ASHR["case"] == case]
    posterior = adaptive_shrinkage(saved["estimate"], saved["error"], saved["df"].astype(float))
    for column in "mean", "sd", "lfsr", "svalue":
        np.testing.assert_allclose(getattr(posterior, column), saved[column], atol=1e-5, err_msg=column)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([0.7, 1, 2, 3.5, 40, 1e5]), st.sampled_from([0.3, 3]))
def test_the_prior_is_the_best_and_the_posterior_is_its_integral(seed, df, unevenness):
    rng = np.random.default_rng(seed)
    errors, dfs = rng.lognormal(0, unevenness, 40), df * rng.choice([1.0, 3.0], 40)
    estimates = rng.normal(0, 3, 40) * rng.integers(0, 2, 40) + errors * rng.standard_t(dfs).clip(-20, 20)
    found = shrink(estimates, errors, dfs)
    nodes, node_weights = np.polynomial.legendre.leggauss(12)
    ratios = []
    for i, (estimate, error) in enumerate(zip(estimates, errors, strict=True)):
        # Pieces that lie within one ring of the prior, and that the likelihood is smooth across.
        near = estimate + error * np.sinh(np.linspace(-20, 20, 241))
        edges = np.unique(np.clip([*found.widths, *-found.widths, *near], -found.widths[-1], found.widths[-1]))
        halves = np.diff(edges)[:, None] / 2
        effects = np.append(0, edges[:-1, None] + halves * (nodes + 1))
        priors = np.zeros((len(found.widths), len(effects)))
        priors[0, 0], widths = 1, found.widths[1:, None]
        priors[1:, 1:] = (np.abs(effects[1:]) < widths) / (2 * widths) * (halves * node_weights).ravel()
        joint = priors * stats.t.pdf((estimate - effects) / error, dfs[i])
        ratios.append(joint.sum(axis=1) / (found.weights @ joint).sum())
        posterior = found.weights @ joint / (found.weights @ joint).sum()
        mean = posterior @ effects
        assert found.mean[i] == pytest.approx(mean, abs=1e-4 * error)
        assert found.sd[i] == pytest.approx(np.sqrt(posterior @ (effects - mean) ** 2), rel=1e-4, abs=1e-4 * error)
        assert found.lfsr[i] == pytest.approx(posterior[effects * estimate <= 0].sum(), abs=1e-5)
    slopes = np.sum(ratios, axis=0) + 9 / found.weights[0] * (found.widths == 0)
    assert slopes.max() / (40 + 9) == pytest.approx(1, abs=1e-5)


def test_missing_exact_and_extreme_estimates():
    estimates = np.array([np.nan, 1, np.inf, 1, 2, 0, 9, -5, 8])
    errors = np.array([1, np.nan, 1, 1, 0, 0, 0.3, 1e-3, 1e-9])
    posterior = adaptive_shrinkage(estimates, errors, [5, 5, 5, np.nan, 5, 5, 5, np.inf, np.inf])
    assert np.isnan([posterior.mean[:4], posterior.sd[:4], posterior.lfsr[:4], posterior.svalue[:4]]).all()
    np.testing.assert_allclose(posterior.mean[[4, 5, 7, 8]], [2, 0, -5, 8], rtol=1e-6)
    np.testing.assert_allclose(posterior.sd[[4, 5, 7, 8]], [0, 0, 1e-3, 1e-9], rtol=1e-3)
    np.testing.assert_allclose(posterior.lfsr[[4, 5, 7, 8]], [0, 1, 0, 0], atol=1e-12)
    assert np.isnan(adaptive_shrinkage([np.nan], [1]).svalue).all()


def test_threads_do_not_change_a_bit():
    rng = np.random.default_rng(0)
    estimates, errors, means = rng.standard_t(2, 3000), rng.lognormal(0, 0.5, 3000), []
    for threads in 1, 3:
        with thread_pool.using(threads):
            means.append(adaptive_shrinkage(estimates, errors, 6).mean)
    np.testing.assert_array_equal(*means)
