import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from foldwise._base import thread_pool
from foldwise._kernels.tails import f_tail, t_critical, t_tail

STATISTICS = [1e-12, 0.01, 0.5, 1, 1.3, 2, 3.5, 5.9, 6.1, 12, 80, 1e3]


def exact_log_tail(f, df1, df2):
    with mpmath.workdps(50):
        f, a, b = mpmath.mpf(f), mpmath.mpf(df2) / 2, mpmath.mpf(df1) / 2
        if df2 == np.inf:
            return float(mpmath.log(mpmath.gammainc(b, b * f, regularized=True)))
        return float(mpmath.log(mpmath.betainc(a, b, 0, a / (a + b * f), regularized=True)))


@pytest.mark.parametrize("df1", [0.3, 1, 2, 5, 41])
@pytest.mark.parametrize("df2", [0.05, 1, 2.7, 9, 110.5, 1400, np.inf])
def test_f_tail_agrees_with_mpmath(df1, df2):
    exact = np.array([exact_log_tail(f, df1, df2) for f in STATISTICS])
    assert_allclose(f_tail(STATISTICS, df1, df2, log=True), exact, rtol=1e-11, atol=1e-13)
    assert_allclose(f_tail(STATISTICS, df1, df2), np.exp(exact), rtol=1e-11, atol=1e-307)


@pytest.mark.parametrize("df", [1, 4.2, 300, 2e6, np.inf])
def test_t_tail_agrees_with_scipy(df):
    t = np.linspace(-8, 35, 400)
    assert_allclose(t_tail(t, df), stats.t.sf(t, df), rtol=1e-10)


def test_the_ends_and_missing_values():
    assert_array_equal(f_tail([0, np.inf, np.nan, 1, 1], 2, [3, 3, 3, 0, np.nan]), [1, 0, np.nan, np.nan, np.nan])
    assert f_tail([], 1, 2).shape == (0,)


def test_a_tail_depends_neither_on_its_neighbours_nor_on_threads():
    f, df = np.random.default_rng(0).exponential([[4], [30]], (2, 999))
    with thread_pool.using(3):
        together = f_tail(f, 3, df)
    assert_array_equal(together, [f_tail(one, 3, own) for one, own in zip(f, df, strict=True)])


def test_critical_values_are_the_quantiles_of_t():
    df = np.array([0.05, 0.5, 1, 2.5, 30, 1e5, np.inf])
    assert_allclose(t_critical(df, 0.05), stats.t.isf(0.025, df), rtol=1e-10)
    assert_array_equal(t_critical(np.array([np.nan, 1e-3]), 0.05), [np.nan, np.inf])
