import numpy as np
import pandas as pd
import pytest
from scipy import stats

import foldwise as fw
from foldwise import evaluate

CONTRAST = ("group", "treated", "control")
COUNTS, SAMPLES, TRUTH = evaluate.simulate(800, 12, dispersion=0.05)
SAMPLES = SAMPLES.assign(batch=list("xxxxyyyyzzzz") * 2)


def spy_on(seen):
    def spy(counts, samples):
        seen.append(samples)
        return np.ones(len(counts))

    return spy


def test_simulated_counts_have_the_stated_truth():
    counts, samples, truth = evaluate.simulate(400, 100, share=0.25, seed=3)
    table = fw.compare(counts, samples, CONTRAST, method="edger").table.dropna(subset="pvalue")
    assert truth["differential"].sum() == 100
    assert truth["differential"].equals(truth["log2fc"] != 0)
    assert (table["log2fc"] - truth["log2fc"]).abs().quantile(0.95) < 0.25
    assert counts.equals(evaluate.simulate(400, 100, share=0.25, seed=3).counts)


def test_held_out_sets_are_apart_and_balanced_and_scored_as_plain_fits():
    seen, design = [], "~ batch + group"
    methods = {"spy": spy_on(seen), "voom": "voom", "edger": "edger"}
    table = evaluate.held_out(COUNTS, SAMPLES, CONTRAST, design=design, methods=methods, splits=2)
    assert len(table) == 2 * 3 * 3
    test, rest = seen[:2]
    assert (pd.crosstab(test["batch"], test["group"]) == 1).all(axis=None)
    assert sorted([*test.index, *rest.index]) == SAMPLES.index.tolist()
    called = fw.compare(COUNTS, test, CONTRAST, design=design, method="voom").significant()["log2fc"]
    verified = fw.compare(COUNTS, rest, CONTRAST, design=design, method="edger").significant()["log2fc"]
    row, shared = (
        table.set_index(["split", "method", "verifier"]).loc[0, "voom", "edger"],
        (called * verified > 0).sum(),
    )
    assert shared > 0
    assert (row["precision"], row["sensitivity"]) == (shared / len(called), shared / len(verified))


def test_null_splits_use_one_condition_and_find_nominal_rates():
    seen = []
    methods = ["voom", spy_on(seen)]
    table = evaluate.null_splits(COUNTS, SAMPLES, CONTRAST, design="~ batch + group", methods=methods, splits=8)
    for samples in seen:
        assert (SAMPLES.loc[samples.index, "group"] == "control").all()
        assert (pd.crosstab(samples["batch"], samples["group"]) == 2).all(axis=None)
    assert len({tuple(samples["group"]) for samples in seen}) > 4
    rates = table.query("method == 'voom'").groupby("alpha")["false_positive_rate"].mean()
    assert rates[0.05] == pytest.approx(0.05, abs=0.015)
    controls = SAMPLES.query("group == 'control'")
    assert set(evaluate.null_splits(COUNTS, controls, CONTRAST, methods="voom", sizes=[2, 3], splits=1)["n"]) == {2, 3}


def test_overlap_counts_shared_calls():
    results = [fw.compare(COUNTS, SAMPLES, CONTRAST, method=method) for method in ("voom", "wilcoxon")]
    voom, ranks = (set(result.significant().index) for result in results)
    assert evaluate.overlap(results).loc["voom"].to_dict() == {"voom": len(voom), "wilcoxon": len(voom & ranks)}


def test_normality_is_calibrated_and_sees_outliers():
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(4000, 24)) + 5 * (SAMPLES["batch"] == "x").to_numpy(), columns=SAMPLES.index)
    values.iloc[:50, 3] += 12
    pvalues = evaluate.normality(values, SAMPLES, "~ batch", scale="log2")["pvalue"]
    assert pvalues[:50].max() < 0.001
    assert (pvalues[50:] < 0.05).mean() == pytest.approx(0.05, abs=0.015)


def test_goodness_of_fit_is_calibrated_and_sees_outliers():
    counts, samples, _ = evaluate.simulate(2000, 25)
    spoiled = counts.index[counts.mean(axis=1) > 50][:30]
    counts.loc[spoiled, "s03"] *= 100
    table = evaluate.goodness_of_fit(counts, samples, "~ group")
    assert table.loc[spoiled, "pvalue"].max() < 0.001
    assert (table["pvalue"].drop(spoiled).dropna() < 0.05).mean() == pytest.approx(0.05, abs=0.02)


def test_enrichment_is_fishers_test_against_the_tested_genes(tmp_path):
    result = fw.compare(COUNTS, SAMPLES, CONTRAST)
    true, some = TRUTH.index[TRUTH["differential"]], TRUTH.index[:200]
    gmt = tmp_path / "sets.gmt"
    gmt.write_bytes(
        "\ufeffsome\t\t{}\t\r\n\r\ntrue\tna\tunknown\t{}\r\ntiny\tna\tgene001".format(
            *map("\t".join, (some, true))
        ).encode()
    )
    table = evaluate.enrichment(result.significant().index, gmt, result)
    assert table.index.tolist() == ["true", "some"]
    tested = result.table["padj"].dropna()
    fisher = stats.fisher_exact(pd.crosstab(tested < 0.05, tested.index.isin(some)), alternative="greater")
    assert table.loc["some", "pvalue"] == pytest.approx(fisher.pvalue)
    assert table.equals(evaluate.enrichment(result.significant().index, {"some": some, "true": true}, tested.index))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate.enrichment(["g1"], {"set": ["g1"]}), "tested="),
        (lambda: evaluate.enrichment(["g1"], {"set": ["TP53"]}, ["g1"]), "such as 'TP53'"),
        (lambda: evaluate.enrichment(["g1"], __file__, ["g1"]), "no tabs"),
        (lambda: evaluate.held_out(COUNTS, SAMPLES, CONTRAST, methods="voom", size=11), "left over"),
        (lambda: evaluate.null_splits(COUNTS, SAMPLES.iloc[9:], CONTRAST, methods="voom"), "four samples"),
        (lambda: evaluate.null_splits(COUNTS, SAMPLES, "group", methods="voom"), "condition to split"),
        (
            lambda: evaluate.null_splits(COUNTS, SAMPLES.assign(id=SAMPLES.index), CONTRAST, design="~ id + group"),
            "own 'id'",
        ),
        (lambda: evaluate.normality(COUNTS, SAMPLES.iloc[10:14], "~ group"), "more samples"),
        (lambda: evaluate.simulate(share=2), "from 0 to 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(fw.InputError, match=message):
        call()
