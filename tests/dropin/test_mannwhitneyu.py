"""The drop-in for SciPy's mannwhitneyu, beside SciPy's own."""

import inspect
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

import foldwise as fw


def outcome(function, *samples, **options):
    """The result or the kind of error, and whether it warned of small samples."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return function(*samples, **options), any("too small" in str(warning.message) for warning in caught)
        except ValueError:
            return None, False


@st.composite
def calls(draw):
    random = np.random.default_rng(draw(st.integers(0, 999)))
    tests = draw(st.lists(st.integers(1, 3), max_size=2))
    axis = draw(st.integers(-len(tests) - 1, len(tests)))
    levels, missing = draw(st.sampled_from([1, 4, 60, 10**9])), draw(st.sampled_from([0, 0, 0.1, 0.7]))
    samples = []
    for _ in range(2):
        shape = [draw(st.sampled_from([length, 1])) for length in tests]
        shape.insert(axis % (len(tests) + 1), draw(st.integers(0, 12)))
        values = np.where(random.random(shape) < missing, np.nan, random.integers(levels, size=shape))
        samples.append(np.ma.array(values, mask=random.random(shape) < 0.2) if draw(st.integers(0, 4)) == 4 else values)
    options = st.fixed_dictionaries(
        {"axis": st.sampled_from([axis, axis, axis, None, (0, -1)])},
        optional={
            "use_continuity": st.booleans(),
            "alternative": st.sampled_from(["two-sided", "Less", "greater"]),
            "method": st.sampled_from(["auto", "exact", "asymptotic"]),
            "nan_policy": st.sampled_from(["omit", "propagate", "raise"]),
            "keepdims": st.booleans(),
        },
    )
    return samples, draw(options)


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(calls())
def test_agrees_with_scipy(call):
    samples, options = call
    expected, warned = outcome(stats.mannwhitneyu, *samples, **options)
    found, warns = outcome(fw.dropin.mannwhitneyu, *samples, **options)
    assert (found is None, warns) == (expected is None, warned)
    if found is not None:
        assert np.shape(found) == np.shape(expected)
        np.testing.assert_allclose(found, list(expected), rtol=1e-10)
        assert hasattr(found, "zstatistic") == (options.get("method") == "asymptotic")
        if hasattr(expected, "zstatistic"):
            np.testing.assert_allclose(found.zstatistic, expected.zstatistic, rtol=1e-10)


@pytest.mark.parametrize(("alternative", "excess"), [("two-sided", -4), ("less", -4), ("greater", -5)])
def test_zstatistic(alternative, excess):
    found = fw.dropin.mannwhitneyu([1, 2, 3], [7, 8, 9], alternative=alternative, method="asymptotic")
    assert found.zstatistic == pytest.approx(excess / np.sqrt(5.25))


def test_has_scipys_signature():
    def defaults(function):
        return [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()]

    assert defaults(fw.dropin.mannwhitneyu) == defaults(stats.mannwhitneyu)


@pytest.mark.parametrize(("given", "returned"), [("float32", "float32"), ("uint8", "float64"), ("bool", "float64")])
def test_result_types(given, returned):
    result = fw.dropin.mannwhitneyu(np.array([1, 1, 0], given), np.array([0, 0], given))
    assert (result.statistic, result.pvalue.dtype) == (5, returned)


def test_can_replace_scipys_own(monkeypatch):
    monkeypatch.setattr(stats, "mannwhitneyu", fw.dropin.mannwhitneyu)
    assert stats.mannwhitneyu([7, 8, 9], [1, 2, 3], method=stats.PermutationMethod()).pvalue == pytest.approx(0.1)


def test_points_sparse_input_to_rank_sum():
    with pytest.raises(fw.InputError, match="rank_sum"):
        fw.dropin.mannwhitneyu(sparse.eye_array(3), sparse.eye_array(3))
