"""The rank kernels and the corrections, held to SciPy's answers, R's, and plain counting."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import sparse, special, stats

import foldwise as fw

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
alternatives = st.sampled_from(["two-sided", "greater", "less"])
TYPES = [*np.typecodes["AllInteger"], "bool", "float16", "float32", "float64", "longdouble", ">f8", ">i4"]
STORAGES = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "coo": sparse.coo_array,
}


@st.composite
def samples(draw, count, paired=False):
    """Groups as they are stored, and as float64. Their rows have ties, zeros, extremes, no ties, or one value."""
    dtype = np.dtype(draw(st.sampled_from(TYPES)))
    sizes = draw(st.lists(st.integers(1, 9) | st.integers(10, 70), min_size=count, max_size=count))
    sizes = [sizes[0]] * count if paired else sizes
    random, total = np.random.default_rng(draw(st.integers(0, 99))), sum(sizes)
    anything = hnp.from_dtype(np.dtype(float) if dtype.char == "g" else dtype, allow_nan=False)
    rows = [
        random.choice(np.array(draw(st.lists(anything, min_size=1, max_size=30)), dtype), total),
        random.poisson(0.7, total),
        random.permutation(total),
        np.abs(random.normal(0, 30, total)),
        np.full(total, draw(st.integers(0, 1))),
    ]
    groups = np.split(np.stack([row.astype(dtype) for row in rows]), np.cumsum(sizes)[:-1], axis=1)
    sparse_holds_it = dtype.isnative and dtype != np.float16
    store = STORAGES[draw(st.sampled_from(list(STORAGES)[: None if sparse_holds_it else 4]))]
    return [store(group) for group in groups], [group.astype(float) for group in groups]


def exact_pvalue(ways, observed, alternative):
    less, greater = ways[: observed + 1].sum() / ways.sum(), ways[observed:].sum() / ways.sum()
    return {"less": less, "greater": greater}.get(alternative, min(2 * less, 2 * greater, 1))


def subsets(ranks):
    """The number of subsets of the ranks, by size and doubled sum."""
    ways = np.zeros((len(ranks) + 1, int(2 * ranks.sum()) + 1))
    ways[0, 0] = 1
    for rank in (2 * ranks).astype(int):
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return ways


def assert_agrees(found, expected):
    np.testing.assert_allclose(np.transpose(found), expected, rtol=1e-9, atol=1e-11)


@quick
@given(samples(2), alternatives, st.booleans())
def test_rank_sum(groups, alternative, continuity):
    def expected(x, y):
        if len(np.unique([*x, *y])) == 1:
            return len(x) * len(y) / 2, 1
        test, ranks = stats.mannwhitneyu(x, y, continuity, alternative, method="asymptotic"), stats.rankdata([*x, *y])
        if max(len(x), len(y)) >= 50:
            return test
        return test.statistic, exact_pvalue(subsets(ranks)[len(x)], int(2 * ranks[: len(x)].sum()), alternative)

    stored, plain = groups
    found = fw.stats.rank_sum(*stored, alternative=alternative, continuity=continuity)
    assert_agrees(found, list(map(expected, *plain)))


@quick
@given(samples(2, paired=True), alternatives, st.booleans())
def test_signed_rank(groups, alternative, continuity):
    def expected(x, y):
        with np.errstate(over="ignore"):
            gaps = x[x != y] - y[x != y]
        if len(gaps) == 0:
            return 0, 1
        signed = np.sign(gaps) * stats.rankdata(np.abs(gaps))
        if len(x) < 50:
            signed += np.sign(gaps) * (len(x) - len(gaps))
            positive = signed[signed > 0].sum()
            return positive, exact_pvalue(subsets(np.abs(signed)).sum(axis=0), int(2 * positive), alternative)
        test = stats.wilcoxon(signed, correction=continuity, alternative=alternative, method="approx")
        return signed[signed > 0].sum(), test.pvalue

    stored, plain = groups
    found = fw.stats.signed_rank(*stored, alternative=alternative, continuity=continuity)
    assert_agrees(found, list(map(expected, *plain)))


@quick
@given(st.integers(2, 4).flatmap(samples))
def test_kruskal(groups):
    stored, plain = groups
    expected = [
        stats.kruskal(*rows) if len(np.unique(np.hstack(rows))) > 1 else (0, 1) for rows in zip(*plain, strict=True)
    ]
    statistic, pvalue = fw.stats.kruskal(*stored)
    # SciPy finds a statistic near zero by subtraction, and the p-value there goes as its square root.
    np.testing.assert_allclose(statistic, np.array(expected)[:, 0], rtol=1e-9, atol=1e-10)
    clear = statistic > 1e-3
    np.testing.assert_allclose(pvalue[clear], np.array(expected)[clear, 1], rtol=1e-9)
    assert (pvalue[statistic == 0] == 1).all()


@quick
@given(st.lists(st.floats(0, 1) | st.sampled_from([0, 0.01, 1, 1e-300, np.nan]), min_size=1, max_size=120))
def test_adjust(pvalues):
    values = np.array([*pvalues, 0.5])
    tested = values[~np.isnan(values)]
    holm = [max((tested >= other).sum() * other for other in tested[tested <= p]) for p in tested]
    expected = {method: stats.false_discovery_control(tested, method=method) for method in ("bh", "by")}
    for method, adjusted in (expected | {"holm": holm, "bonferroni": tested * len(tested)}).items():
        found = fw.stats.adjust(values, method)
        np.testing.assert_array_equal(np.isnan(found), np.isnan(values))
        np.testing.assert_allclose(found[~np.isnan(values)], np.minimum(adjusted, 1), rtol=1e-12, atol=1e-320)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_long_rows_at_any_thread_count(store):
    random = np.random.default_rng(0)
    shape = (10, 3000)
    rows = [
        random.poisson(3, shape),
        random.normal(size=shape),
        random.random(shape) ** 40,
        1 + 1e-13 * random.random(shape),
    ]
    x, y = np.split(np.vstack(rows), [1000], axis=1)
    found = fw.stats.rank_sum(store(x.T), store(y.T), axis=0, threads=1)
    assert_agrees(found, np.transpose(stats.mannwhitneyu(x, y, axis=1)))
    np.testing.assert_array_equal(found, fw.stats.rank_sum(store(x), store(y), threads=3))


@pytest.mark.parametrize("test", [fw.stats.rank_sum, fw.stats.signed_rank, fw.stats.kruskal])
@pytest.mark.parametrize(
    "store", [np.asarray, sparse.csr_array, lambda a: np.ma.array(np.nan_to_num(a), mask=np.isnan(a))]
)
def test_a_missing_value_spoils_only_its_gene(test, store):
    found = test(store(np.array([[1, np.nan, 3], [1, 2, 3]])), np.array([[4, 5, 7], [4, 6, 8]]))
    np.testing.assert_array_equal(np.isnan(found), [[True, False], [True, False]])


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_ties_are_exact_as_in_r(alternative, store):
    saved = pd.read_csv(Path(__file__).parents[1] / "r/wilcoxon/tied.csv.gz", index_col=0)
    values = saved.to_numpy()[:, :24]
    unpaired = fw.stats.rank_sum(store(values[:, :9]), store(values[:, 9:]), alternative=alternative)
    np.testing.assert_allclose(unpaired.pvalue, saved[f"rank_sum {alternative}"], rtol=1e-10)
    paired = fw.stats.signed_rank(store(values[:, :12]), store(values[:, 12:]), alternative=alternative)
    assert_agrees(paired, saved[[f"v {alternative}", f"signed_rank {alternative}"]])


def test_a_tied_gene_keeps_its_far_tail():
    found = fw.stats.rank_sum(np.arange(1.0, 41), np.zeros(40))
    assert found.pvalue == pytest.approx(2 / special.comb(80, 40), rel=1e-12, abs=0)


def test_sparse_differences():
    gaps = np.array([[0, 1, -2, 3, 0, 4], [0, 0, 0, 0, 0, 0]])
    np.testing.assert_array_equal(fw.stats.signed_rank(sparse.csr_array(gaps)), fw.stats.signed_rank(gaps))


def test_exact_tails_of_large_groups():
    x, y = np.arange(90.0), np.arange(80.0) + 40.5
    expected = stats.mannwhitneyu(x, y, method="exact").pvalue
    assert fw.stats.rank_sum(x, y, exact=True).pvalue == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (np.ones((2, 3)), np.ones((3, 3)), {}, "same genes"),
        (np.ones((2, 0)), np.ones((2, 3)), {}, "needs samples"),
        ([1, 2], [3, 4], {"axis": 1}, "no axis 1"),
        (["a"], ["b"], {}, "numbers"),
        (np.ones(2000), np.ones(2000), {"exact": True}, "too large for an exact test"),
    ],
)
def test_refusals(x, y, options, message):
    with pytest.raises(fw.InputError, match=message):
        fw.stats.rank_sum(x, y, **options)
