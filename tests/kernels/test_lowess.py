import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from foldwise._kernels.smooth import lowess, weighted_lowess

seeded = settings(derandomize=True, max_examples=25, deadline=None)


def cloud(seed, count):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, count).round(2)
    return x, np.sin(x) + 0.3 * random.standard_t(3, count), random.uniform(0.1, 3, count)


def local_line(x, y, weights, at, radius):
    tricube = np.maximum(1 - (np.abs(x - at) / radius) ** 3, 0) ** 3
    return np.polyfit(x - at, y, 1, w=np.sqrt(tricube * weights))[1]


@seeded
@given(st.integers(0, 99), st.integers(40, 400), st.floats(0.3, 1), st.integers(0, 3))
def test_lowess_agrees_with_fitting_each_line(seed, count, span, iterations):
    (x, y, _), weights = cloud(seed, count), np.ones(count)
    knots, heights = lowess(x, y, span, iterations)
    for _ in range(iterations + 1):
        slow = [local_line(x, y, weights, at, np.sort(np.abs(x - at))[int(span * count + 1e-7) - 1]) for at in knots]
        residuals = np.abs(y - np.interp(x, knots, slow))
        weights = np.maximum(1 - (residuals / (6 * np.median(residuals))) ** 2, 0) ** 2
    # R's lowess rounds weights within a few millionths of zero or one.
    assert_allclose(heights, slow, atol=1e-5)
    assert (knots[0], knots[-1]) == (x.min(), x.max())


@seeded
@given(st.integers(0, 99), st.integers(40, 400), st.floats(0.3, 0.99))
def test_weighted_lowess_agrees_with_fitting_each_line(seed, count, span):
    x, y, weights = cloud(seed, count)
    for at, height in zip(*weighted_lowess(x, y, weights, span), strict=True):
        order = np.argsort(np.abs(x - at))
        furthest = order[np.searchsorted(np.cumsum(weights[order]), span * weights.sum())]
        assert_allclose(height, local_line(x, y, weights, at, abs(x[furthest] - at)), atol=1e-9)


def test_points_at_one_place_give_their_mean():
    assert_allclose(lowess(np.ones(4), np.array([1.0, 2, 3, 6]), 0.5, 0), [[1], [3]])
