"""The default holds its level where genes move together, in awkward designs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import foldwise as fw
from foldwise._design.random import RandomTerm
from foldwise._sets.samples import IndependentSamples, RelatedSamples

COUNT, SIZE = 400, 12
SETS = {f"set{i}": [f"g{gene}" for gene in range(i * SIZE, (i + 1) * SIZE)] for i in range(COUNT)}
CONTRAST = ("group", "b", "a")


def noise(rng, samples):
    """Each set has a factor of its own, from weak to as strong as the genes' own errors."""
    factors = rng.normal(size=(COUNT, samples)) * rng.uniform(0, 1, (COUNT, 1)) ** 2
    return rng.normal(size=(COUNT * SIZE, samples)) + factors.repeat(SIZE, axis=0)


def pvalues(values, sheet, design="~ group", **options):
    sheet = pd.DataFrame(sheet).rename(index="s{}".format)
    table = pd.DataFrame(8 + values / 2, columns=sheet.index).rename(index="g{}".format)
    result = fw.compare(table, sheet, CONTRAST, design=design, scale="log2", **({"method": "limma"} | options))
    return result.test_sets(SETS).table["pvalue"].reindex(SETS).to_numpy()


def assert_level(null, least=0.01):
    assert least < np.mean(null < 0.05) < 0.05 + 2.5 * np.sqrt(0.05 / len(null))
    assert null.min() > 0.02 / len(null)


@pytest.mark.parametrize(("first", "second", "spread"), [(3, 3, 1), (10, 10, 1), (24, 4, 1), (24, 6, 2)])
def test_two_groups(first, second, spread):
    group = np.repeat(["a", "b"], [first, second])
    values = noise(np.random.default_rng(0), len(group)) * np.where(group == "b", spread, 1)
    values[:SIZE] += 8 * (group == "b")
    found = pvalues(values, {"group": group})
    assert found[0] < 0.05 / COUNT
    assert_level(found[1:])


@pytest.mark.parametrize(("share", "mean"), [(0.02, 0), (0.5, 0), (0.3, 3)])
def test_genes_that_differ_on_their_own_make_no_sets(share, mean):
    rng, group = np.random.default_rng(1), np.repeat(["a", "b"], 20)
    changes = (rng.random(COUNT * SIZE) < share) * rng.normal(mean, 3, COUNT * SIZE)
    assert_level(pvalues(noise(rng, 40) + np.outer(changes, group == "b"), {"group": group}))


@pytest.mark.parametrize(
    ("design", "method"), [("~ group", fw.Limma(block="donor")), ("~ group + (1 | donor)", "auto")]
)
def test_repeated_samples_are_not_replicates(design, method):
    rng, donor = np.random.default_rng(2), np.repeat(range(6), [8, 5, 6, 2, 8, 7])
    values = noise(rng, 36) + noise(rng, 6)[:, donor] / 2
    sheet = {"group": np.where(donor < 3, "a", "b"), "donor": [f"d{i}" for i in donor]}
    assert_level(pvalues(values, sheet, design, method=method))


def test_hidden_factors_leave_the_level():
    rng, group = np.random.default_rng(3), np.repeat(["a", "b"], 6)
    shared = rng.normal(size=(COUNT, 3)).repeat(SIZE, axis=0) @ rng.normal(size=(3, 12))
    assert_level(pvalues(noise(rng, 12) + shared / 2, {"group": group}, hidden=3), least=-1)


def test_missing_values():
    rng, group = np.random.default_rng(4), np.repeat(["a", "b"], 8)
    values = noise(rng, 16)
    assert_level(pvalues(np.where(rng.random(values.shape) < 0.15, np.nan, values), {"group": group}))


def test_balanced_designs_give_the_exact_t_tests():
    rows, donor = np.random.default_rng(5).normal(size=(50, 24)), np.repeat(range(6), 4)
    rows += 9 * np.random.default_rng(6).normal(size=(50, 6))[:, donor]
    means, halves = rows.reshape(50, 6, 4).mean(axis=2), np.column_stack([np.ones(24), donor >= 3])
    pairs, odd = pd.DataFrame({"donor": np.arange(24) // 2}), np.column_stack([np.ones(24), np.arange(24) % 2])
    terms, ones = [RandomTerm(("donor",))], np.ones(24)
    for samples, exact in [
        (IndependentSamples(halves), stats.ttest_ind(rows[:, 12:], rows[:, :12], axis=1)),
        (
            RelatedSamples(halves, terms, pd.DataFrame({"donor": donor}), ones),
            stats.ttest_ind(*np.split(means.T, 2)[::-1]),
        ),
        (RelatedSamples(odd, terms, pairs, ones), stats.ttest_rel(rows[:, 1::2], rows[:, ::2], axis=1)),
    ]:
        assert samples.df == pytest.approx(exact.df[0])
        np.testing.assert_allclose(rows @ samples.contrast / np.sqrt(samples.variances(rows).guarded), exact.statistic)
