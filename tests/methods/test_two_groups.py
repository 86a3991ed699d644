"""The t tests, SAM and NOISeq."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats

import foldwise as fw
from foldwise._kernels.noiseq import dominated, pooled_noise
from foldwise._methods.noiseq.plain import _some_pairs
from foldwise._methods.sam import against_shuffles
from foldwise._methods.two_groups import TwoGroups
from saved_methods import B_VS_A, assert_agrees, r_result, saved

COUNTS, SAMPLES = saved("counts"), saved("samples")
TWO = SAMPLES[SAMPLES["group"] != "c"]


@pytest.mark.parametrize(
    ("name", "equal_var", "design"),
    [("welch", False, None), ("student", True, None), ("paired", False, "~ pair + group")],
)
def test_t_tests_agree_with_r(name, equal_var, design):
    shuffled = SAMPLES.sample(frac=1, random_state=0)
    assert_agrees(fw.compare(COUNTS, shuffled, B_VS_A, design=design, method=fw.TTest(equal_var)).table, name)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_t_tests_of_unequal_groups_agree_with_scipy(alternative):
    logs, sheet = np.log2(COUNTS + 1), TWO.iloc[:-3]
    logs.iloc[0] = np.where(SAMPLES["group"] == "a", 3.3, 4.4)
    table = fw.compare(logs, sheet, B_VS_A, method="ttest", scale="log2", alternative=alternative).table
    varying = logs[logs[sheet.index].std(axis=1) > 1e-9][1:]
    sides = (varying[sheet.index[sheet["group"] == level]] + 1e-3 for level in "ba")
    expected = stats.ttest_ind(*sides, axis=1, equal_var=False, alternative=alternative)
    assert_allclose(table.loc[varying.index, "pvalue"], expected.pvalue, rtol=1e-9)
    assert table["status"].iloc[0] == "no variance"


def test_noiseq_normalises_by_control_genes():
    controls = COUNTS.index[-100:]
    doubled = COUNTS * np.where(np.outer(~COUNTS.index.isin(controls), SAMPLES["group"] == "b"), 4, 1)
    result = fw.compare(doubled, TWO, B_VS_A, method="noiseq", control_genes=list(controls))
    assert result.table["log2fc"].drop(controls).median() == pytest.approx(2, abs=0.2)
    assert "100 control genes" in " ".join(result.prepared.record)


def test_a_sample_with_no_partner_is_left_out():
    options = {"design": "~ pair + group", "method": "ttest", "scale": "log2"}
    odd, even = (fw.compare(np.log2(COUNTS + 1), TWO.iloc[start:], B_VS_A, **options) for start in (1, 2))
    assert odd.test == "paired t test of 5 pairs"
    assert_array_equal(odd.table["pvalue"], even.table["pvalue"])


@pytest.mark.parametrize(("name", "design"), [("unpaired", "~ group"), ("paired", "~ pair + group")])
def test_sam_agrees_with_samr_on_the_same_shuffles(name, design):
    logs, shuffles = saved("sam").iloc[:, :10], saved("sam_shuffles").set_index("test").loc[name].to_numpy()
    sheet = pd.DataFrame({"group": list("bbbbbaaaaa"), "pair": list("vwxyz") * 2}, logs.columns)
    result = fw.compare(logs, sheet, B_VS_A, design=design, method="sam", scale="log2")
    outcome = against_shuffles(
        result.prepared, TwoGroups.of("SAM", result.design, result.hypothesis, "blocks"), shuffles
    )
    assert_allclose(outcome.statistic, saved("sam")[f"{name} statistic"], rtol=1e-7)
    assert_allclose(outcome.padj, saved("sam")[f"{name} padj"].clip(upper=1), rtol=1e-7)
    # Rounding decides whether a shuffle that ties with a gene's score counts, which is one in 18,000.
    assert_allclose(outcome.pvalue, saved("sam")[f"{name} pvalue"].clip(upper=1), atol=1.01 / 18_000)
    theirs = (saved("sam")[f"{name} padj"] < 0.1).sum()
    assert len(result.significant(0.1)) == pytest.approx(theirs, rel=0.25)


def test_shuffles_stay_within_blocks_and_pairs():
    for column in ("cell", "pair"):
        result = fw.compare(COUNTS, SAMPLES, B_VS_A, design=f"~ {column} + group", method="sam")
        groups = TwoGroups.of("SAM", result.design, result.hypothesis, "blocks")
        strata, shuffles = SAMPLES[column].to_numpy(), groups.shuffles(40, 0)
        assert (np.sort(strata[shuffles[:, :6]]) == np.sort(strata[groups.samples[:6]])).all()
        assert len(np.unique(shuffles, axis=0)) > 20


@pytest.mark.parametrize(
    ("name", "options", "samples", "seeds", "max_error"),
    [
        ("noiseqbio", {}, 12, 20, 0.03),
        ("noiseqbio-few", {}, 6, 20, 0.03),
        ("noiseq-biological", {"bio": False}, 12, 1, 1e-8),
        ("noiseq-technical", {"bio": False, "technical": True}, 12, 1, 1e-8),
        ("noiseq-no", {"bio": False}, 2, 1, 0.04),
    ],
)
def test_noiseq_agrees_with_r(name, options, samples, seeds, max_error):
    tables = [
        fw.compare(COUNTS, TWO.iloc[:samples], B_VS_A, method=fw.NOISeq(seed, **options)).table for seed in range(seeds)
    ]
    table, probability = tables[0], sum(table["probability"] for table in tables) / seeds
    assert_agrees(table, name, columns=["log2fc", "statistic"])
    # NOISeqBIO's probabilities move with the seed, so both sides are means over seeds.
    assert (probability - r_result(name)["probability"]).abs().max() < max_error
    assert_array_equal(table["padj"], 1 - table["probability"])
    assert table["pvalue"].isna().all()
    assert (table["status"] == "ok").equals(table["padj"].notna())


@pytest.mark.parametrize("method", ["ttest", "sam", "noiseq", "dearseq", fw.NOISeq(bio=False)])
def test_the_fold_change_is_the_numerator_over_the_denominator(method):
    counts = COUNTS.copy()
    counts.iloc[0] = np.where(SAMPLES["group"] == "b", 4000, 500) + np.arange(18)
    assert fw.compare(counts, SAMPLES, B_VS_A, method=method).table["log2fc"].iloc[0] > 2
    assert fw.compare(counts, SAMPLES, ("group", "a", "b"), method=method).table["log2fc"].iloc[0] < -2


@pytest.mark.parametrize(("kind", "samples"), [(fw.SAM, 12), (fw.NOISeq, 12), (fw.NOISeq, 6)])
def test_results_depend_on_the_seed_and_not_on_threads(kind, samples):
    one, same, other = (
        fw.compare(COUNTS, TWO.iloc[:samples], B_VS_A, method=kind(seed=seed), threads=threads).table
        for seed, threads in [(1, 1), (1, 3), (2, 1)]
    )
    assert_frame_equal(one, same, check_exact=True)
    assert not one["padj"].equals(other["padj"])


@pytest.mark.parametrize("bio", [True, False])
def test_noiseq_refuses_replicates_that_are_copies(bio):
    copies = COUNTS.iloc[:, [0] * 12].set_axis(TWO.index, axis=1)
    with pytest.raises(fw.InputError, match="replicates that differ"):
        fw.compare(copies, TWO, B_VS_A, method=fw.NOISeq(bio=bio))


def test_dominated_points_agree_with_counting():
    random = np.random.default_rng(0)
    points, noise = (
        (random.integers(top, size=200, dtype=np.uint32), random.integers(9, size=200) / 2) for top in (20, 30)
    )
    slow = ((noise[0] <= points[0][:, None]) & (noise[1] <= points[1][:, None])).sum(axis=1)
    assert_array_equal(dominated(points, noise), slow)


def test_noise_is_pooled_among_genes_of_like_expression():
    values = np.repeat([10.0, 1e4], 150)[:, None] + np.random.default_rng(0).normal(size=(300, 4))
    deals = pooled_noise(values, 1, 0)
    assert np.abs(deals.mean - deals.other_mean).max() < 5
    assert 0.3 < np.median(deals.variance) < 1.2


@pytest.mark.parametrize(
    ("method", "sheet", "options", "message"),
    [
        ("ttest", SAMPLES, {"design": "~ cell + group"}, "cannot adjust for 'cell'"),
        ("sam", SAMPLES, {"design": "~ age + group"}, "cannot adjust for 'age'"),
        ("noiseq", SAMPLES, {"design": "~ pair + group"}, "cannot adjust for 'pair'"),
        ("sam", SAMPLES, {"contrast": "group"}, "compares two groups"),
        ("ttest", TWO.iloc[:3], {}, "two samples in each group"),
        ("noiseq", TWO.iloc[:2], {}, "bio=False"),
        ("noiseq", SAMPLES, {"adjust": "holm"}, "does not take adjust="),
        ("sam", SAMPLES, {"lfc_threshold": 1}, "does not take lfc_threshold="),
    ],
)
def test_what_cannot_be_tested_is_refused(method, sheet, options, message):
    with pytest.raises(fw.InputError, match=message):
        fw.compare(COUNTS, sheet, method=method, **({"contrast": B_VS_A} | options))


def test_pairs_of_replicates_are_drawn_without_repeats():
    for samples, count in [(1, 0), (2, 1), (8, 28), (10**6, 30)]:
        one, other = _some_pairs(samples, np.random.default_rng(0))
        assert len({(a, b) for a, b in zip(one, other, strict=True) if 0 <= a < b < samples}) == len(one) == count
