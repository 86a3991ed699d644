import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import foldwise as fw
from foldwise._audit.benchmarking import power_at_fdr
from foldwise._cli import main
from foldwise.evaluate import simulate

CONTRAST = ("group", "treated", "control")
COUNTS, SAMPLES, TRUTH = simulate(600, 20, share=0.3, dispersion=0.02)
SAMPLES = SAMPLES.assign(
    pair=[f"p{i}" for i in range(20)] * 2, batch=list("x" * 5 + "y" * 15) * 2, age=np.arange(40) % 17.5
)


def seen_by_a_method(counts=COUNTS, **options):
    seen = []

    def spy(counts, samples):
        seen.append((counts, samples))
        return np.ones(len(counts))

    return fw.benchmark(counts, SAMPLES, CONTRAST, methods=spy, **{"replicates": 3} | options), seen


@pytest.mark.parametrize("truth", ["real", "thinning"])
def test_a_sound_method_holds_and_gains_power_with_samples(truth):
    scores = fw.benchmark(
        COUNTS, SAMPLES, CONTRAST, methods=["wilcoxon"], sizes=[2, 20], replicates=20, truth=truth, log2fc=(1, 2)
    )
    assert scores.table["target"].unique().tolist() == [1e-5, 1e-4, 1e-3, 0.01, 0.05]
    small, large = scores.table.query("target == 0.05").itertuples()
    assert small.power == 0
    assert large.power > 0.9
    assert 0 < large.fdr < 0.05 + 2 * large.fdr_se
    assert large.fdr_se == pytest.approx(scores.runs.query("target == 0.05 and n == 20")["fdr"].std() / 20**0.5)


def test_normalising_first_makes_no_false_positives_of_its_own():
    deeper = COUNTS * np.where(SAMPLES["group"] == "treated", 3, 1)
    scores = fw.benchmark(
        deeper, SAMPLES, CONTRAST, methods=["wilcoxon", "voom", "edger"], replicates=8, targets=[0.05]
    )
    assert scores.truth == "real"
    assert (scores.table["fdr"] < 0.07).all()


def test_null_genes_are_shuffled_within_pairs_and_true_genes_are_kept():
    scores, ((first, _), (second, _), _) = seen_by_a_method(design="~ pair + group", share=1)
    pd.testing.assert_frame_equal(first.T.groupby(SAMPLES["pair"]).sum(), second.T.groupby(SAMPLES["pair"]).sum())
    unchanged = (first == second).all(axis=1) & (first.std(axis=1) > 3)
    assert unchanged.sum() == pytest.approx(scores.true_genes, abs=5)
    assert TRUTH["differential"][unchanged].mean() > 0.98


def test_thinning_takes_reads_from_one_group_of_some_genes():
    with pytest.warns(fw.Notice, match="by thinning"):
        scores, ((counts, samples), *_) = seen_by_a_method(null := simulate(600, 20, share=0).counts, log2fc=(1, 1))
    shares = counts.T.groupby(samples["group"]).sum() / null.T.groupby(samples["group"]).sum()
    thinned = shares.loc[:, (shares < 1).any()]
    assert thinned.shape[1] == scores.true_genes
    assert (thinned.max() == 1).all()
    np.testing.assert_allclose(thinned.min(), 0.5, atol=0.12)


def test_drawn_samples_keep_pairs_and_the_balance_of_batches():
    for _, samples in seen_by_a_method(design="~ pair + group", sizes=[3])[1]:
        assert pd.crosstab(samples["pair"], samples["group"]).to_numpy().tolist() == [[1, 1]] * 3
    for _, samples in seen_by_a_method(design="~ batch + age + group", sizes=8, truth="thinning")[1]:
        assert pd.crosstab(samples["batch"], samples["group"]).to_numpy().tolist() == [[2, 2], [6, 6]]


def test_calibration_repairs_a_method_that_overstates():
    counts, samples, _ = simulate(600, 15, share=0, outliers=0.02)
    scores = fw.benchmark(counts, samples, CONTRAST, methods={"lrt": fw.EdgeR(test="lrt")}, replicates=5, calibrate=8)
    fdr = scores.table.query("target == 0.05").set_index("method")["fdr"]
    assert fdr["lrt"] > 0.3
    assert fdr["lrt, calibrated"] < 0.15


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([0, 0.1, 0.2, 0.5, 1, np.nan]), st.booleans()), max_size=15))
def test_power_at_an_actual_fdr_agrees_with_trying_every_cut(genes):
    pvalues, true = map(np.array, zip(*genes, (0.2, True), strict=True))
    lists = [true[pvalues <= cut] for cut in pvalues[~np.isnan(pvalues)]]
    best = max([0] + [called.sum() for called in lists if (~called).mean() <= 0.25])
    assert power_at_fdr(pvalues, true, [0.25]) == [best / true.sum()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": [21]}, "smallest group has 20"),
        ({"sizes": [1]}, "at least 2"),
        ({"sizes": []}, "at least 2"),
        ({"targets": [5]}, "between 0 and 1"),
        ({"log2fc": (2, 1)}, "log2fc must"),
        ({"methods": []}, "one method or more"),
        ({"methods": ["voom", fw.Voom()]}, "different names"),
        ({"scenario": "one-way", "truth": "real"}, "made by thinning"),
        ({"contrast": "age"}, "contrast of groups"),
        ({"contrast": ("batch", "y", "x"), "truth": "real"}, "No gene differs clearly"),
        ({"design": "~ batch + age + group", "sizes": [2]}, "cannot be fitted to 2 samples"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(fw.InputError, match=message):
        fw.benchmark(COUNTS, SAMPLES, **{"contrast": CONTRAST, "methods": "voom", "replicates": 1} | options)


def test_the_commands_give_pythons_tables(tmp_path):
    COUNTS.to_csv(tmp_path / "counts.csv")
    SAMPLES.to_csv(tmp_path / "samples.csv")

    def run(command, *flags):
        inputs = [str(tmp_path / "counts.csv"), "--samples", str(tmp_path / "samples.csv"), "--contrast", *CONTRAST]
        return CliRunner().invoke(main, [command, *inputs, *flags])

    shown = run("benchmark", "--methods", "voom,auto", "--sizes", "3,5", "--replicates", "2", "--seed", "4")
    scores = fw.benchmark(COUNTS, SAMPLES, CONTRAST, methods=["voom", "auto"], sizes=[3, 5], replicates=2, seed=4)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(shown.stdout)), scores.table, check_dtype=False)
    assert run("benchmark", "--sizes", "99").exit_code == 2

    calls, labels = tmp_path / "calls.csv", tmp_path / "labels.csv"
    shown = run("audit", "--permutations", "7", "--fdr", "0.8", "--calls", str(calls), "--labels", str(labels))
    check = fw.audit(COUNTS, SAMPLES, CONTRAST, permutations=7, fdr=0.8)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(shown.stdout), index_col=0), check.genes)
    assert pd.read_csv(calls)["calls"].tolist() == check.calls.tolist()
    assert (pd.read_csv(labels, index_col=0).to_numpy() == check.labels.to_numpy()).all()
    assert check.verdict in shown.stderr


def test_a_design_with_random_terms_is_benchmarked(example):
    counts, samples = example
    inputs = counts, samples.assign(donor=list("aabbccddeeff")), ("group", "treated", "control")
    scores = fw.benchmark(*inputs, design="~ group + (1 | donor)", methods="auto", replicates=2, targets=[0.05])
    assert scores.table["power"].item() > 0.1
