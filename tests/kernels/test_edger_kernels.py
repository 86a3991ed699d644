"""edgeR's fast kernels against slow, obvious ones."""

import mpmath
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import foldwise as fw
from foldwise._base.arrays import Matrix
from foldwise._core import edger as core
from foldwise._core.smooth import peaks
from foldwise._kernels.negbin import CountData
from foldwise._methods.edger.condensed import condensed
from foldwise._methods.edger.counts import coefficients, fit_glm

seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def powers_of_ten(least, most):
    return st.floats(least, most).map(lambda power: 10.0**power)


def lower_tail(first, second, sizes):
    """P(X <= first | X + Y = first + second) for negative binomial X and Y with these sizes, to 40 digits."""
    with mpmath.workdps(40):
        (a, b), total = map(mpmath.mpf, sizes), first + second
        term = tail = mpmath.beta(a, b + total) / mpmath.beta(a, b)
        for x in range(first):
            term *= (total - x) * (x + a) / ((x + 1) * (total - x - 1 + b))
            tail += term
        return tail


def ours(first, second, samples, dispersion, alternative):
    x, y = (np.eye(1, count)[0] * total for total, count in zip((first, second), samples, strict=True))
    return fw.stats.nb_exact(x, y, dispersion, alternative=alternative, approximate_above=np.inf)


@seeded
@given(
    first=st.one_of(st.integers(0, 30), st.integers(0, 3000)),
    second=powers_of_ten(0, 9).map(int),
    samples=st.tuples(st.integers(1, 60), st.integers(1, 60)),
    dispersion=powers_of_ten(-6, 1.5),
)
@example(0, 1000, (1, 1), 1e-6)
@example(30_000, 45_000, (3, 3), 0.1)
@example(30_000, 2 * 10**9, (1, 2), 3.0)
@example(20_000, 20_100, (50, 50), 1e-6)
def test_tail_sums_agree_with_mpmath(first, second, samples, dispersion):
    expected = float(lower_tail(first, second, np.divide(samples, dispersion)))
    assert_allclose(ours(first, second, samples, dispersion, "less"), expected, rtol=1e-9, atol=1e-310)
    assert_allclose(ours(second, first, samples[::-1], dispersion, "greater"), expected, rtol=1e-9, atol=1e-310)


@settings(seeded, max_examples=25)
@given(st.integers(0, 2000), st.integers(2, 60), powers_of_ten(-5, -2), st.floats(200, 300))
def test_the_furthest_tails_agree_with_mpmath(first, samples, dispersion, digits):
    def excess(log_second):
        tail = ours(first, int(np.exp(log_second)), (samples, samples), dispersion, "less")
        return np.log10(max(tail, 1e-320)) + digits

    second = int(np.exp(optimize.brentq(excess, np.log(first + 1), 30, xtol=1e-4)))
    expected = float(lower_tail(first, second, [samples / dispersion] * 2))
    assert 1e-302 < expected < 1e-198
    assert_allclose(ours(first, second, (samples, samples), dispersion, "two-sided"), 2 * expected, rtol=1e-9)


def test_sums_of_any_size_reach_the_beta_limit():
    assert_allclose(ours(3e12, 7e12, (4, 4), 0.2, "less"), special.betainc(20, 20, 0.3), rtol=1e-9)


def test_no_dispersion_is_binomial():
    assert_allclose(ours(12, 60, (1, 2), 0, "less"), stats.binom.cdf(12, 72, 1 / 3), rtol=1e-12)


def test_the_approximation_starts_where_both_sums_pass_900():
    summed, default = (
        fw.stats.nb_exact([[900], [901]], [[1500], [1500]], 0.02, approximate_above=limit) for limit in (np.inf, 900)
    )
    shape = 1200.5 / (1 + 0.02 * 1200.5)
    assert_allclose(default, [summed[0], 2 * special.betainc(shape, shape, 901.5 / 2401)], rtol=1e-12)


def test_library_sizes_are_adjusted_for():
    assert fw.stats.nb_exact([100, 200], [400, 800], 0.05) < 1e-6
    assert fw.stats.nb_exact([100, 200], [400, 800], 0.05, library_sizes=[1, 2, 4, 8]) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, -2], [3], 0.1), r"x must be finite.*\(1,\)"),
        (([1], [np.nan], 0.1), "y must be finite"),
        (([[1], [2]], [[3]], 0.1), "same genes"),
        (([1], [], 0.1), "needs a sample"),
        (([[1], [2]], [[3], [4]], [0.1] * 3), "one for each gene"),
        (([1], [1e17], 0.1), "sums up to"),
    ],
)
def test_bad_input_to_the_exact_test_is_refused(arguments, message):
    with pytest.raises(fw.InputError, match=message):
        fw.stats.nb_exact(*arguments)


@settings(seeded, max_examples=300)
@given(powers_of_ten(-3, 7), powers_of_ten(-1.5, 1.5), powers_of_ten(-8, 2), st.floats(-25, 25))
def test_quantiles_are_mapped_as_scipy_maps_them(mean, ratio, dispersion, deviate):
    means = np.array([mean, mean * ratio])
    scales = 1 + dispersion * means
    (shape, other), tail = means / scales, special.ndtr(-abs(deviate))
    inverse = special.gammainccinv if deviate > 0 else special.gammaincinv
    count = inverse(shape, tail) * scales[0]
    normal = means[1] + (count - mean) * np.sqrt(ratio * scales[1] / scales[0])
    gamma = inverse(other, tail) * scales[1] if count > 1e-300 else 0
    data = CountData.of(Matrix.of([[count, 0]]), np.log([1, ratio**2]), np.ones((2, 1)))
    carried = core.equalized(data, np.log([[mean]]), np.array([[dispersion]]), [0, 1])[0, 0]
    assert_allclose(carried, (normal + gamma) / 2, atol=1e-6 * (abs(normal) + gamma) + 1e-14 * mean)


@pytest.mark.parametrize("dispersion", [0, 1e-4, 0.03, 0.7, 4, 20])
def test_deviance_moments_are_the_sums_over_the_distribution(dispersion):
    table, size = core.deviance_moments(dispersion), 1 / max(dispersion, 1e-9)
    for knot in range(40, 780 if dispersion < 1 else 700, 23):
        mean = np.exp(knot / 32 - 16)
        counts = np.arange(60 + 3 * mean + 40 * mean * dispersion + 40 * dispersion * (mean > 1e-3))
        mass = stats.nbinom.pmf(counts, size, size / (size + mean)) if dispersion else stats.poisson.pmf(counts, mean)
        deviance = 2 * (
            special.xlogy(counts, counts / mean) - (counts + size) * np.log1p((counts - mean) / (mean + size))
        )
        expected = np.average(deviance, weights=mass)
        scale = 2 * expected / np.average((deviance - expected) ** 2, weights=mass)
        assert_allclose(table[knot], [scale, scale * expected], rtol=2e-5, err_msg=str(mean))


def test_count_parts_are_log_gammas_in_and_beyond_the_table():
    counts = np.random.default_rng(0).geometric(0.02, (300, 20)) - 1.0
    counts[::7, 3], counts[::5, 4] = 3e9, 2.5
    sizes = 1 / np.geomspace(1e-4, 100, 21)
    expected = (special.gammaln(counts[..., None] + sizes) - special.gammaln(sizes)).sum(axis=1)
    assert_allclose(core.count_parts(counts, (1 / sizes).tolist()), expected, rtol=1e-11)


def test_profiles_are_the_adjusted_likelihood_at_its_maximum():
    random = np.random.default_rng(1)
    design = np.column_stack([np.ones(9), np.arange(9) % 2, random.normal(size=9)])
    counts, offsets = random.geometric(0.05, (5, 9)).astype(float), random.normal(size=9)
    weights, steps = np.minimum(random.uniform(0.2, 2, (5, 9)), 1), 0.01 * 3.0 ** np.arange(6)

    def slow(y, w, dispersion):
        def loss(coefficients):
            mean = np.exp(offsets + design @ coefficients)
            return -(w * (y * np.log(dispersion * mean) - (y + 1 / dispersion) * np.log1p(dispersion * mean))).sum()

        best = optimize.minimize(loss, np.zeros(3), jac="3-point", tol=1e-10)
        information = w / (np.exp(-offsets - design @ best.x) + dispersion)
        gammas = special.gammaln(w * (y + 1 / dispersion)) - special.gammaln(w / dispersion)
        return gammas.sum() - best.fun - np.linalg.slogdet(design.T * information @ design)[1] / 2

    data = CountData.of(Matrix(counts), offsets, design, Matrix(weights))
    expected = [[slow(y, w, step) for step in steps] for y, w in zip(counts, weights, strict=True)]
    profiles = core.profiles(data, np.ones((5, 1)), steps.tolist(), whole=True)
    assert_allclose(profiles.log_likelihood, expected, atol=3e-5, rtol=0)
    assert (profiles.df == 6).all()


@seeded
@given(st.floats(-2, 12), st.floats(-0.01, 0.01))
def test_the_peak_of_a_cubic_is_found_exactly(top, skew):
    distance = np.arange(11) - top
    assert_allclose(peaks((skew * distance**3 - distance**2)[None])[0, 0], np.clip(top, 0, 10), atol=1e-7)


@settings(seeded, max_examples=25)
@given(st.integers(0, 999), powers_of_ten(-3, 0), st.sampled_from([0, 1e-4, 0.1, 30]), st.sampled_from([None, 1]))
@example(118, 0.6195, 1e-4, None)
@example(144, 1.0, 1e-4, None)
def test_condensed_groups_give_the_fits_of_their_samples(seed, spread, dispersion, digits):
    random = np.random.default_rng(seed)
    offsets = 15 + spread * random.uniform(-1, 1, 163).round(digits or 15)
    design = np.column_stack([np.ones(163), np.arange(163) % 2, np.arange(163) >= 160])
    counts = random.negative_binomial(0.5, 1 / (1 + np.geomspace(0.02, 1e5, 16)[:, None]), (16, 163))
    counts[:, 0] += 1
    counts[3, 1::2] = 0
    data = CountData.of(Matrix(counts), offsets, design)
    summary = condensed(data)
    assert len(summary.design) < 40 or not np.ptp(offsets)
    ours, theirs = (fit_glm(each, dispersion).log_likelihood for each in (summary, data))
    assert_allclose(ours, theirs, atol=1e-6, rtol=1e-12)
    assert_allclose(*(coefficients(each, dispersion, prior_count=0.125) for each in (summary, data)), atol=1e-6)
    profiles = [core.profiles(each, np.ones((16, 1)), [0.01, 0.1, 1], whole=False) for each in (summary, data)]
    assert_allclose(*(np.diff(each.log_likelihood) for each in profiles), atol=1e-4, rtol=1e-10)
