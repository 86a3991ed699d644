"""The named tests against R and against their definitions, and what all tests share."""

import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import foldwise as fw
from foldwise._report.sets import sets_section
from foldwise._sets import SET_METHODS, SetTest

ROOT = Path(__file__).parents[2]
COUNTS = pd.read_csv(ROOT / "examples/counts.csv", index_col=0)
SAMPLES = pd.read_csv(ROOT / "examples/samples.csv", index_col=0)
SAMPLES = SAMPLES.assign(dose=np.repeat(["high", "low", "none"], 4), donor=list("abcdeabcdefg"))
SETS = fw.read_gene_sets(ROOT / "examples/sets.gmt")
LIMMA = pd.read_csv(ROOT / "tests/r/sets/limma.csv", index_col="set")
CONTRAST = ("group", "treated", "control")
TRUE = {"induced": 1, "induced_early": 1, "repressed": -1}
CASES = {
    "voom": (CONTRAST, "~ batch + group", fw.Voom()),
    "contrast": (("dose", "none", "low"), "~ dose + age", fw.Voom()),
    "trend": (CONTRAST, "~ group", fw.Limma(trend=True, robust=True)),
    "blocks": (CONTRAST, "~ group", fw.Voom(block="donor")),
}


@cache
def compared(case="voom"):
    contrast, design, method = CASES[case]
    return fw.compare(COUNTS, SAMPLES, contrast, design=design, method=method)


def beside_r(case, **options):
    saved = LIMMA[LIMMA["case"] == case]
    return compared(case).test_sets(SETS, **options).table.loc[saved.index], saved


@pytest.mark.parametrize("case", ["voom", "contrast", "trend"])
def test_camera_is_limmas(case):
    table, saved = beside_r(case, method="camera")
    assert table["size"].tolist() == saved["size"].tolist()
    assert table["direction"].map({1: "Up", -1: "Down"}).tolist() == saved["camera_direction"].tolist()
    np.testing.assert_allclose(table["pvalue"], saved["camera"], 1e-6)
    table, _ = beside_r(case, method="camera", correlation="estimate")
    np.testing.assert_allclose(table[["pvalue", "correlation"]], saved[["estimated", "correlation"]], 1e-6)


def test_preranked_camera_is_limmas():
    table, saved = beside_r("voom", method="camera_preranked")
    np.testing.assert_allclose(table["pvalue"], saved["preranked"], 1e-6)


@pytest.mark.parametrize("case", CASES)
def test_fry_and_roast_are_limmas(case):
    table, saved = beside_r(case, method="fry", undirected=True)
    assert table["direction"].map({1: "Up", -1: "Down"}).tolist() == saved["fry_direction"].tolist()
    # R's search for each gene's correlation within blocks stops early.
    bound = 1e-2 if case == "blocks" else 1e-6
    np.testing.assert_allclose(table[["pvalue", "pvalue_mixed"]], saved[["fry", "fry_mixed"]], bound)
    table, _ = beside_r(case, method="roast", undirected=True, resamples=19_999)
    np.testing.assert_allclose(table[["share_up", "share_down"]], saved[["share_up", "share_down"]])
    ours, theirs = table[["pvalue", "pvalue_mixed"]].to_numpy(), saved[["roast", "roast_mixed"]].to_numpy()
    assert (np.abs(ours - theirs) < 4.5 * np.sqrt((ours + theirs) / 20_000)).all()


@pytest.mark.parametrize("rank_by", [None, "statistic"])
def test_gsea_walks_down_the_ranked_genes(rank_by):
    result = compared()
    ranked = result.table["statistic"].dropna().sort_values(ascending=False) if rank_by else result.ranked()
    for name, row in result.test_sets(SETS, method="gsea", rank_by=rank_by).table.iterrows():
        inside = ranked.index.isin(SETS[name])
        walk = np.cumsum(ranked.abs().to_numpy() * inside / ranked[inside].abs().sum() - ~inside / (~inside).sum())
        peak = np.abs(walk).argmax()
        assert row["es"] == pytest.approx(walk[peak])
        edge = ranked.index[inside & (np.arange(len(walk)) <= peak if walk[peak] > 0 else np.arange(len(walk)) > peak)]
        assert row["leading_genes"].split(", ") == edge[:: row["direction"]].tolist()


def test_over_representation_takes_up_and_down_apart():
    genes = compared().table.dropna(subset="padj")
    table = compared().test_sets(SETS, method="ora").table
    for name in "induced", "repressed", "random_01":
        row = table.loc[name]
        called = (genes["padj"] < 0.05) & (np.sign(genes["log2fc"]) == row["direction"])
        fisher = stats.fisher_exact(pd.crosstab(called, genes.index.isin(SETS[name])), alternative="greater")
        assert row["pvalue"] == pytest.approx(min(1, 2 * fisher.pvalue))
        assert set(row["leading_genes"].split(", ")) - {""} == set(genes.index[called]) & set(SETS[name])
    columns = ["size", "hits", "direction", "pvalue", "padj"]
    pd.testing.assert_frame_equal(fw.evaluate.enrichment(compared(), SETS).loc[table.index, columns], table[columns])


@pytest.mark.parametrize("genes_method", ["auto", "deseq2", "edger", "limma", "wilcoxon"])
def test_every_test_follows_every_method(genes_method):
    fit = fw.fit(COUNTS, SAMPLES, "~ group", method=genes_method)
    result, reverse = fit.test(CONTRAST), fit.test(("group", "control", "treated"))
    for method in SET_METHODS:
        found = result.test_sets(SETS, method=method)
        assert found.significant()["direction"].filter(TRUE).to_dict() == TRUE
        assert reverse.test_sets(SETS, method=method).table.at["repressed", "direction"] == 1
        assert found.table["group"].filter(TRUE).nunique() == 2
        test = pickle.loads(pickle.dumps(SetTest.of(result, SETS, method=method)))
        np.testing.assert_array_equal(test.padj(result), found.table["padj"].reindex(test.names))


def test_ids_match_without_versions_and_through_the_annotation():
    expected = compared().test_sets(SETS).table["pvalue"]
    ids = pd.Index([f"ENSG{i:011}" for i in range(len(COUNTS))])
    annotation = pd.DataFrame({"symbol": COUNTS.index, "entrez_id": np.arange(len(ids)) + 50}, ids)
    result = fw.compare(COUNTS.set_axis(ids + ".12"), SAMPLES, CONTRAST, design="~ batch + group", method="voom")
    for spelling in COUNTS.index, ids, annotation["entrez_id"].to_numpy():
        sets = {name: spelling[COUNTS.index.get_indexer(genes)] for name, genes in SETS.items()}
        found = result.test_sets(sets, annotation=annotation)
        pd.testing.assert_series_equal(found.table["pvalue"], expected)
        assert found.table["leading_genes"].iloc[0].startswith("gene")
    with pytest.raises(fw.InputError, match=r"ids such as 'gene.*the study has 'ENSG"):
        result.test_sets(SETS)


def test_lengths_are_not_taken_for_entrez_ids():
    result = fw.compare(COUNTS.assign(Length=np.arange(2000)), SAMPLES, CONTRAST, method="voom")
    with pytest.raises(fw.InputError, match="Only 0 of"):
        result.test_sets({"a": range(100)})


def test_several_fold_changes_have_no_direction():
    result = fw.compare(COUNTS, SAMPLES, "dose", method="voom")
    for method in "auto", "ora":
        found = result.test_sets(SETS, method=method)
        assert set(found.table.index[:3]) == set(TRUE)
        assert not found.table["direction"].any()
    with pytest.raises(fw.InputError, match="one fold change"):
        result.test_sets(SETS, method="fry")


def test_a_threshold_on_the_genes_is_not_passed_over_in_silence():
    result = fw.compare(COUNTS, SAMPLES, CONTRAST, design="~ batch + group", method="voom", lfc_threshold=1)
    with pytest.warns(fw.Notice, match="tested for any change"):
        table = result.test_sets(SETS).table
    pd.testing.assert_frame_equal(table, compared().test_sets(SETS).table)


def test_comparisons_are_tested_one_by_one(tmp_path):
    pairs = fw.compare_pairs(COUNTS, SAMPLES, column="dose", method="voom")
    found = pairs.test_sets(SETS, method="fry")
    for key, result in pairs.items():
        pd.testing.assert_frame_equal(found[key].table, result.test_sets(SETS, method="fry").table)
    found.write(tmp_path / "sets.csv")
    assert pd.read_csv(tmp_path / "sets.csv").columns[:3].tolist() == ["set", "numerator", "denominator"]
    assert str(found).count("fry") == 3


def test_summary_genes_and_figures():
    found = compared().test_sets(SETS)
    assert "3 at FDR 5%: 2 up, 1 down, in 2 groups" in str(found)
    genes = found.genes("repressed")
    assert ", ".join(genes.index[genes["leading"]]) == found.table.at["repressed", "leading_genes"]
    assert (genes["log2fc"][genes["leading"]] < 0).all()
    assert "(+1)" in "".join(label.get_text() for label in fw.plot.set_dots(found, top=3).get_yticklabels())
    gsea = compared().test_sets(SETS, method="gsea")
    heights = fw.plot.running_score(gsea, "repressed").lines[0].get_ydata()
    assert heights.min() == pytest.approx(gsea.table.at["repressed", "es"])
    assert fw.plot.barcode(found, "repressed").lines[0].get_ydata()[-1] > 2
    assert len(sets_section(found, 0.05).table) == 2
    with pytest.raises(fw.InputError, match="include 'repressed'"):
        found.genes("represed")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gsva"}, "method must be"),
        ({"min_size": 100}, "No gene set has from 100"),
        ({"max_size": 5}, "max_size"),
        ({"correlation": 0.1}, "is for method='camera'"),
        ({"method": "camera", "correlation": 1}, "correlation must be"),
        ({"method": "camera_preranked", "correlation": "estimate"}, "no residuals"),
        ({"method": "roast", "resamples": 10**9}, "resamples"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(fw.InputError, match=message):
        compared().test_sets(SETS, **options)
