"""The default method's kernels, against their definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from foldwise._base.arrays import Matrix
from foldwise._core.steady import thinned_logs
from foldwise._kernels import steady
from foldwise._kernels.linear import Observations

quick = settings(max_examples=25, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32 - 1)


@quick
@given(seeds, st.integers(1, 700), st.integers(1, 11), st.sampled_from("CF"))
def test_gram_is_a_weighted_product(seed, genes, columns, order):
    random = np.random.default_rng(seed)
    table, weights = random.normal(size=(genes, columns)).copy(order), random.random(genes)
    assert_allclose(steady.gram(table, weights), table.T * weights @ table, atol=1e-11)


@pytest.mark.parametrize("order", "CF")
def test_thinned_logs_are_expectations_over_the_binomial(order):
    counts, shares = (
        np.repeat([[0], [1], [7], [15], [17], [160], [3000]], 5, axis=1),
        np.array([1, 0.9, 0.5, 0.1, 0.01]),
    )

    def expected(count, share):
        kept = np.arange(count + 1)
        return stats.binom.pmf(kept, count, share) @ special.digamma(1 + kept)

    logs = thinned_logs(counts.astype(float, order), shares, np.zeros(5), np.ones(7), np.zeros(7))
    assert_allclose(logs, np.vectorize(expected)(counts, shares), atol=2e-7)


def test_equalised_logs_have_one_mean_at_any_depth():
    sizes = np.repeat([1e6, 5e7], 20_000)
    counts = np.random.default_rng(0).poisson(np.outer([1, 3, 30], sizes / 1e6))
    logs = steady.equalised_logs(Matrix(counts), sizes, 1e6)
    assert_allclose(logs[:, :20_000].mean(axis=1), logs[:, 20_000:].mean(axis=1), atol=0.03)


@quick
@given(seeds, st.integers(0, 10))
def test_spread_sums_the_residuals_as_defined(seed, count):
    random, units = np.random.default_rng(seed), np.arange(14) // 2
    matrix = np.column_stack([np.ones(14), random.normal(size=14)])
    values, precisions = random.normal(size=(19, 14)), random.random((19, 14)) + 0.1
    fit = Observations(Matrix(values), None, matrix, weights=Matrix(precisions)).fit()
    residuals = (values - fit.coefficients @ matrix.T) * np.sqrt(precisions)
    directions, shares = np.linalg.qr(random.normal(size=(14, 14)))[0][:count], random.random(count)
    loadings, weights = residuals @ directions.T, random.normal(size=(2, 14))
    rest = residuals - loadings * shares @ directions

    sums = steady.spread(fit, steady.Components(directions, shares), [weights[0]], [weights[1]], units)
    assert_allclose(steady.residuals(fit, np.arange(19)), residuals, atol=1e-12)
    assert_allclose(sums.loadings, loadings, atol=1e-12)
    assert_allclose(sums.left, (residuals * rest).sum(axis=1) / np.square(residuals).sum(axis=1))
    by_unit = np.stack([residuals * weights[0], rest * weights[1]], axis=1).reshape(19, 2, 7, 2).sum(axis=3)
    assert_allclose(sums.squares, np.square(by_unit).sum(axis=2))


def test_robust_estimates_pass_over_the_genes_that_change():
    random = np.random.default_rng(0)
    loadings, noise = random.normal(size=(5000, 3)), random.normal(size=5000)
    changes = np.where(np.arange(5000) < 500, 8.0, 0)
    table = np.column_stack([loadings, loadings @ [1, -2, 0] + noise + changes])
    assert_allclose(steady.biweight_regression(table, np.ones(5000))[0], [1, -2, 0], atol=0.05)
    assert steady.mode_of(3 + noise + changes, np.ones(5000)) == pytest.approx(3, abs=0.05)
    assert steady.central_variance(2 * (noise + changes)) == pytest.approx(4, rel=0.08)


def test_normal_scores_have_the_tails_of_t():
    t, df = np.meshgrid([-3.0, -0.5, 0.1, 2.0], [4.0, 10.0, 100.0])
    assert_allclose(steady.normal_scores(t, df), special.ndtri(special.stdtr(df, t)), atol=0.015)


def test_the_expected_digamma_is_the_exponential_integral():
    means = np.geomspace(1e-6, 100, 50)
    assert_allclose(steady._expected_digamma(means), np.log(means) + special.exp1(means), atol=1e-10)
