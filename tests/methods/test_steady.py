"""The default method, on simulated studies of each kind that has made a method miss its FDR."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import foldwise as fw
from studies import ANSWERS, arguments, assert_alike, simulated

B_VS_A = ("group", "b", "a")
GENES = 2000


def study(sizes, seed=0, share=0.1, one_way=False, hidden=0.0, spread=1.0, depth=1.0, confounded=0.0, genes=GENES):
    """Counts, a sheet and the true log2 fold changes. The options that tell the groups apart act on group b."""
    random, b = np.random.default_rng(seed), np.repeat([False, True], sizes)
    truth = random.normal(0, 1, genes) * (random.random(genes) < share)
    truth = np.abs(truth) if one_way else truth
    noise = random.normal(size=(genes, len(b))) * random.lognormal(-1.3, 0.3, (genes, 1)) * np.where(b, spread, 1)
    factors = random.normal(size=(3, len(b))) + confounded * b
    logs = (
        random.normal(8, 1.5, (genes, 1)) + np.outer(truth, b) + noise + random.normal(0, hidden, (genes, 3)) @ factors
    )
    names = [f"s{sample:03}" for sample in range(len(b))]
    counts = pd.DataFrame(random.poisson(2**logs * np.where(b, depth, 1)), columns=names)
    return counts, pd.DataFrame({"group": np.where(b, "b", "a")}, names), truth


def scores(sizes, method="auto", replicates=8, **kind):
    """The mean share of false calls, and the mean number of true ones."""
    found = []
    for seed in range(replicates):
        counts, sheet, truth = study(sizes, seed, **kind)
        called = fw.compare(counts, sheet, B_VS_A, method=method).table["padj"].to_numpy() < 0.05
        found.append([(called & (truth == 0)).sum() / max(called.sum(), 1), (called & (truth != 0)).sum()])
    return np.mean(found, axis=0)


@pytest.mark.parametrize(
    ("sizes", "kind"),
    [
        pytest.param((40, 40), {"share": 0.25, "one_way": True}, id="one-way"),
        pytest.param((24, 8), {"spread": 2.0}, id="spread"),
        pytest.param((30, 30), {"depth": 0.005}, id="shallow"),
    ],
)
def test_the_fdr_holds_where_vooms_does_not(sizes, kind):
    assert scores(sizes, **kind)[0] < 0.06 < scores(sizes, "voom", **kind)[0]


def test_shared_variation_is_taken_out_of_sparse_changes():
    (fdr, found), (_, by_voom) = (scores((12, 12), method, hidden=0.3) for method in ("auto", "voom"))
    assert fdr < 0.06
    assert found > 1.4 * by_voom


@pytest.mark.parametrize("kind", [{"share": 0.9}, {"confounded": 4.0}], ids=["dense", "along a component"])
def test_broad_changes_are_left_whole(kind):
    counts, sheet, _ = study((12, 12), hidden=0.2, **kind)
    result, plain = (fw.compare(counts, sheet, B_VS_A, method=each) for each in ("auto", fw.Steady(components=False)))
    assert "the changes are broad, so no components taken out" in str(result.summary())
    pd.testing.assert_frame_equal(result.table, plain.table)


@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (12, 12), (45, 3), (3, 45), (160, 160)])
def test_a_knocked_out_gene_is_found(sizes):
    counts, sheet, _ = study(sizes, share=0, hidden=0.1)
    gene = counts.mean(axis=1).sub(1000).abs().idxmin()
    counts.loc[gene, sheet["group"] == "b"] = 0
    row = fw.compare(counts, sheet, B_VS_A).table.loc[gene]
    assert row["padj"] < 0.05
    assert row["log2fc"] < -7


@pytest.mark.parametrize("sizes", [(3, 3), (5, 15), (20, 20)])
def test_intervals_cover_the_truth_and_agree_with_the_test(sizes):
    covered = []
    for seed in range(6):
        counts, sheet, truth = study(sizes, seed, hidden=0.2)
        table = fw.compare(counts, sheet, B_VS_A).table.assign(truth=truth).dropna()
        assert ((table["log2fc_low"] * table["log2fc_high"] > 0) == (table["pvalue"] < 0.05)).all()
        assert_allclose(table["statistic"], table["log2fc"] / table["log2fc_se"])
        covered.append(table["truth"].between(table["log2fc_low"], table["log2fc_high"]).mean())
    assert 0.93 < np.mean(covered) < 0.98


@pytest.mark.parametrize(
    ("design", "contrast"), [("~ site", "site"), ("~ group + age", "age"), ("~ group * site", "group:site")]
)
def test_other_hypotheses_hold_their_level(design, contrast):
    shares = []
    for seed in range(6):
        counts, sheet, _ = study((12, 12), seed, share=0, hidden=0.2)
        sheet = sheet.assign(site=list("xyzz") * 6, age=np.random.default_rng(seed).lognormal(size=24))
        shares.append((fw.compare(counts, sheet, contrast, design=design).table["pvalue"].dropna() < 0.05).mean())
    assert 0.02 < np.mean(shares) < 0.06


def test_the_users_normalisation_is_not_overruled():
    counts, sheet, _ = study((6, 6), share=0)
    counts.iloc[100:, 6:] *= 2
    given = {"factors": pd.Series(1.0, sheet.index, name="size_factor")}, {"control_genes": counts.index[:100]}
    for options in given:
        result = fw.compare(counts, sheet, B_VS_A, **options)
        assert result.table["log2fc"].iloc[100:].median() == pytest.approx(1, abs=0.06)
        assert "nothing centred or taken out" in str(result.summary())


def test_a_panel_leans_on_no_crowd():
    counts, sheet, _ = study((6, 6), genes=300)
    result, plain = (fw.compare(counts, sheet, B_VS_A, method=each) for each in ("auto", fw.Steady(centre=False)))
    assert "genes are too few" in str(result.summary())
    pd.testing.assert_frame_equal(result.table, plain.table)


@pytest.mark.parametrize("sizes", [(4, 9), (150, 170)])
def test_the_result_hangs_on_no_order_and_no_threads(sizes):
    counts, sheet, _ = study(sizes, hidden=0.2)
    table = fw.compare(counts, sheet, B_VS_A, threads=1).table
    pd.testing.assert_frame_equal(fw.compare(counts, sheet, B_VS_A, threads=3).table, table, check_exact=True)
    turned = fw.compare(counts.iloc[::-1, ::-1], sheet[::-1], ("group", "a", "b")).table[::-1]
    assert_allclose(turned["log2fc"], -table["log2fc"], atol=1e-7)
    assert_allclose(turned["pvalue"], table["pvalue"], rtol=1e-5)


def test_missing_values_and_copies_of_samples_do_no_harm():
    counts, sheet, truth = study((10, 10), hidden=0.2)
    logs = np.log2(counts + 1.0)
    logs.iloc[:, 1] = logs.iloc[:, 0]
    logs.iloc[:200] = logs.iloc[:200].mask(np.random.default_rng(0).random((200, 20)) < 0.2)
    table = fw.compare(logs, sheet, B_VS_A, scale="log2").table
    assert "ok" in set(table["status"].iloc[:200])
    assert (table["pvalue"][truth == 0] < 0.01).mean() < 0.025
    assert np.corrcoef(table["log2fc"][truth != 0], truth[truth != 0])[0, 1] > 0.95


@pytest.mark.parametrize("question", ANSWERS["auto"].split())
def test_every_question_is_answered_alike_in_any_order_by_enough_genes_for_components(question):
    counts, sheet = simulated(genes=900)
    options = arguments(question, counts)
    first, second = (fw.compare(table, sheet, **options).table for table in (counts, counts.iloc[::-1, ::-1]))
    assert first["pvalue"].notna().sum() > 600
    assert_alike(first, second)


@pytest.mark.parametrize("sizes", [(1, 2), (1, 9), (2, 2), (2, 40)])
def test_the_smallest_groups_get_sound_pvalues(sizes):
    counts, sheet, truth = study(sizes, hidden=0.05)
    table = fw.compare(counts, sheet, B_VS_A).table
    assert set(table["status"]) <= {"ok", "filtered"}
    assert 0.01 < (table["pvalue"][truth == 0] < 0.05).mean() < 0.07
