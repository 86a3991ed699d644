from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from foldwise._base import thread_pool
from foldwise._kernels.sets import Membership, contrast_last, effects, preranked, rotate, walks
from foldwise._sets.scores import normal_plus_t_tails

QUICK = settings(max_examples=30, deadline=None, derandomize=True)
SETS = st.lists(st.lists(st.integers(0, 29), min_size=1, max_size=25, unique=True).map(sorted), min_size=1, max_size=6)


def membership(sets, universe=30):
    return Membership.of(list(map(len, sets)), np.concatenate(sets), universe)


def lists(sets):
    return [sets.members(number).tolist() for number in range(len(sets))]


def running_scores(members, weights):
    inside = np.isin(np.arange(len(weights)), members)
    rises = weights * inside if weights[members].any() else inside
    return np.append(0, np.cumsum(rises / rises.sum() - ~inside / (~inside).sum()))


@QUICK
@given(SETS, st.permutations(range(30)))
def test_members_are_renumbered_summed_and_cut(sets, order):
    kept, values, given = order[:20], np.arange(60.0).reshape(30, 2), membership(sets)
    assert lists(given.among(np.array(kept))) == [sorted(kept.index(g) for g in genes if g in kept) for genes in sets]
    np.testing.assert_array_equal(given.sums(values), [values[genes].sum(axis=0) for genes in sets])
    last = given.sizes % 2 == 0
    ends = [genes[:: -1 if back else 1][: len(genes) // 2] for genes, back in zip(sets, last, strict=True)]
    assert lists(given.ends(given.sizes // 2, last)) == ends


@QUICK
@given(SETS, st.lists(st.sampled_from([0, 0, 0.37, 1.1, 4.3]), min_size=30, max_size=30).map(np.array))
def test_the_walk_finds_the_extremes_of_the_running_score(sets, weights):
    walked = walks(membership(sets), weights.astype(float))
    for i, genes in enumerate(sets):
        scores = running_scores(genes, weights)
        assert [walked.top[i], walked.bottom[i]] == pytest.approx([scores.max(), scores.min()], abs=1e-12)
        assert scores[genes[walked.before_top[i] - 1] + 1] == pytest.approx(scores.max(), abs=1e-12)
        assert scores[genes[-int(walked.after_bottom[i])]] == pytest.approx(scores.min(), abs=1e-12)


def test_gsea_agrees_with_a_count_of_all_sets():
    weights = np.abs(np.sort(np.random.default_rng(0).standard_t(3, 40))[::-1])
    every = np.array(list(combinations(range(40), 4)))
    rises = weights[every] / weights[every].sum(axis=1, keepdims=True)
    tops = np.cumsum(rises, axis=1) - (every - np.arange(4)) / 36
    top, bottom = tops.max(axis=1), (tops - rises).min(axis=1)
    scores = np.where(top > -bottom, top, bottom)
    chosen = np.argsort(scores)[[0, 5, 60, 900, 20_000, -20_000, -900, -60, -5, -1]]
    found = preranked(membership(every[chosen], 40), weights, 4000, 0)
    np.testing.assert_allclose(found.score, scores[chosen])
    for score, normalized, pvalue in zip(found.score, found.normalized, found.pvalue, strict=True):
        alike = np.abs(scores[scores * score > 0])
        assert normalized == pytest.approx(score / alike.mean(), rel=0.02)
        # The log of the smallest has a standard error of about 0.3.
        assert np.log(pvalue) == pytest.approx(np.log(np.mean(alike >= abs(score) - 1e-9)), abs=0.9)


def test_tiny_gsea_pvalues_are_those_of_kolmogorov_and_smirnov():
    """With equal weights the score is the two-sample statistic, whose tail is known exactly."""
    sets = [np.arange(size) * step for step in (3, 7) for size in (30, 33, 36)]
    found = preranked(membership(sets, 400), np.ones(400), 1000, 0)
    for genes, pvalue in zip(sets, found.pvalue, strict=True):
        exact = stats.ks_2samp(genes, np.setdiff1d(np.arange(400), genes), method="exact").pvalue
        assert np.log(pvalue) == pytest.approx(np.log(exact), abs=3 * np.sqrt(-np.log(exact) / 100))
    assert found.pvalue.min() < 1e-17


@QUICK
@given(SETS, st.lists(st.booleans(), min_size=30, max_size=30).map(np.array))
def test_over_representation_is_hypergeometric(sets, listed):
    hits, pvalues = membership(sets).over_representation(listed)
    assert hits.tolist() == [listed[genes].sum() for genes in sets]
    np.testing.assert_allclose(pvalues, stats.hypergeom.sf(hits - 1, 30, list(map(len, sets)), listed.sum()), 1e-10)


def test_a_set_joins_the_better_set_that_explains_it():
    sets = [range(10), range(5, 15), range(20, 24), range(12, 29), [8, 9, 21, 22, 23], range(20, 30)]
    assert membership(sets).heads(np.arange(6)).tolist() == [0, 0, 2, 3, 2, 3]


@QUICK
@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_effects_hold_the_contrast_and_the_residual_sum_of_squares(seed, weighted, correlated):
    rng = np.random.default_rng(seed)
    values, matrix, contrast = rng.normal(size=(11, 9)), rng.normal(size=(9, 3)), rng.permutation([0, -2, seed % 2])
    weights = rng.lognormal(size=(11, 9)) if weighted else None
    whitening = np.eye(9) + np.tril(rng.normal(size=(9, 9)), -1) / 3 if correlated else None
    found = effects(values, weights, contrast_last(matrix, contrast), whitening)
    for gene, row in enumerate(found):
        scale = (whitening if correlated else np.eye(9)) * (np.sqrt(weights[gene]) if weighted else 1)
        x, y = scale @ matrix, scale @ values[gene]
        coefficients, squares = np.linalg.lstsq(x, y, rcond=None)[:2]
        assert row[0] == pytest.approx(contrast @ coefficients / np.sqrt(contrast @ np.linalg.solve(x.T @ x, contrast)))
        assert row[1:] @ row[1:] == pytest.approx(squares[0])


@QUICK
@given(SETS, st.sampled_from([2.0, 30.0, np.inf]))
def test_rotations_are_counted(sets, prior_df):
    rng = np.random.default_rng(0)
    values, directions = rng.normal(size=(30, 6)), rng.normal(size=(37, 6))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    turned, df = values @ np.vstack([np.eye(6)[0], directions]).T, min(prior_df + 5, 10_000)
    variances = 0.8 + ((values**2).sum(axis=1, keepdims=True) - turned**2 - 5 * 0.8) / (prior_df + 5)
    z = np.sign(turned) * np.sqrt((df + 19 / 12) * np.log1p(turned**2 / variances / (df + 1 / 12)))
    found = rotate(membership(sets), values, np.full(30, 0.8), np.full(30, prior_df), directions)
    np.testing.assert_allclose(found.scores, stats.norm.ppf(stats.t.cdf(turned / variances**0.5, df))[:, 0], atol=0.01)
    for counts, sizes in (found.beyond, lambda z: abs(z.sum(axis=0))), (found.beyond_mixed, lambda z: abs(z).sum(0)):
        assert counts.tolist() == [(sizes(z[genes]) > sizes(z[genes])[0]).sum() for genes in sets]


@pytest.mark.parametrize("df", [1, 2.5, 10, 300])
def test_the_tail_of_a_normal_plus_a_t(df):
    values, ones = np.array([0, 0.5, 3, 8, 25]), np.ones(5)
    np.testing.assert_allclose(normal_plus_t_tails(values, 0 * ones, ones, df), 2 * stats.t.sf(values, df), 1e-5)
    grid = np.linspace(-30, 30, 3001)
    direct = [2 * integrate.trapezoid(stats.norm.pdf(grid) * stats.t.sf(x - 2 * grid, df), grid) for x in values]
    np.testing.assert_allclose(normal_plus_t_tails(values, 4 * ones, ones, df), direct, 1e-5)


def test_threads_do_not_change_a_bit():
    rng = np.random.default_rng(0)
    sets, values = membership([np.arange(size) * 2 for size in range(5, 25)], 300), rng.normal(size=(300, 5))
    found = []
    for threads in 1, 3:
        with thread_pool.using(threads):
            rotated = rotate(sets, values, np.ones(300), np.ones(300), values / 2)
            found.append([preranked(sets, np.abs(values[:, 0]), 200, 0).pvalue, rotated.beyond])
    np.testing.assert_array_equal(*found)
