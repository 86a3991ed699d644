import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import foldwise as fw
from foldwise._methods import method_classes
from foldwise.evaluate import simulate

CONTRAST = ("group", "treated", "control")
COUNTS, SAMPLES, TRUTH = simulate(300, 12, outliers=0.01, covariate=0.2)
SAMPLES = SAMPLES.assign(
    pair=[f"p{i}" for i in range(12)] * 2,
    batch=list("xxxxxyyyyyyy") * 2,
    donor=[f"d{i // 2}" for i in range(24)],
    kind=list("klm") * 8,
)
# So loose a rate gives every shuffle calls to compare.
LOOSE = 0.8


def welch(counts, samples):
    treated = (samples["group"] == "treated").to_numpy()
    values = np.log1p(counts / counts.sum() * 1e6).to_numpy()
    return stats.ttest_ind(values[:, treated], values[:, ~treated], axis=1, equal_var=False).pvalue


def assert_equals_plain_refits(contrast=CONTRAST, column="group", **options):
    check = fw.audit(COUNTS, SAMPLES, contrast, permutations=5, fdr=LOOSE, **options)
    real = fw.compare(COUNTS, SAMPLES, contrast, **options).table
    refits = [
        fw.compare(COUNTS, SAMPLES.assign(**{column: labels}), contrast, **options).table
        for _, labels in check.labels.items()
    ]
    called = np.array([table["padj"] < LOOSE for table in refits])
    assert check.observed == (real["padj"] < LOOSE).sum()
    assert check.calls.tolist() == called.sum(axis=1).tolist()
    np.testing.assert_array_equal(check.genes["null_rate"].fillna(0), called.mean(axis=0))
    key = "padj" if real["pvalue"].isna().all() else "pvalue"
    observed, null = real[key].dropna(), np.concatenate([table[key] for table in refits])
    ratios = np.array(
        [max((null <= p * (1 + 1e-10)).sum(), 1) / 5 / (observed <= p * (1 + 1e-10)).sum() for p in observed]
    )
    expected = [min(ratios[observed >= p].min(), 1) for p in observed]
    np.testing.assert_allclose(check.genes["calibrated_fdr"].dropna(), expected, rtol=1e-12)


@pytest.mark.parametrize("method", method_classes())
def test_a_shuffle_equals_a_plain_refit_by_every_method(method):
    assert_equals_plain_refits(method=method)


@pytest.mark.parametrize("method", ["wilcoxon", "voom"])
@pytest.mark.parametrize("alternative", ["two-sided", "less"])
@pytest.mark.parametrize("design", ["~ pair + group", "~ batch + group", "~ group + covariate + batch"])
def test_a_shuffle_equals_a_plain_refit_in_every_design(method, design, alternative):
    assert_equals_plain_refits(method=method, design=design, alternative=alternative)


@pytest.mark.parametrize(
    "options",
    [
        {"contrast": "kind", "column": "kind", "method": "wilcoxon"},
        {"contrast": "kind", "column": "kind", "method": "wilcoxon", "design": "~ covariate + kind"},
        {"contrast": ("kind", "m", "k"), "column": "kind", "method": "wilcoxon", "adjust": "by"},
        {"contrast": "covariate", "column": "covariate", "design": "~ group + covariate"},
        {"design": "~ batch * group", "at": {"batch": "y"}},
        {"design": "~ covariate * group", "at": {"covariate": 1}},
        {"contrast": "batch:group"},
        {"contrast": None, "design": "~ batch + group", "reduced": "~ batch"},
        {"contrast": {"group[treated]": 1, "group[control]": -1}, "design": "~ 0 + group"},
    ],
)
def test_a_shuffle_equals_a_plain_refit_for_every_question(options):
    assert_equals_plain_refits(**options)


def test_a_design_matrix_is_shuffled_in_its_tested_column():
    matrix = pd.DataFrame({"one": 1, "x": SAMPLES["covariate"], "treated": SAMPLES["group"] == "treated"}, dtype=float)
    check = fw.audit(COUNTS, SAMPLES, {"treated": 1}, design=matrix, permutations=6, fdr=LOOSE)
    refits = [
        fw.compare(COUNTS, SAMPLES, {"treated": 1}, design=matrix.assign(treated=check.labels[i])) for i in range(6)
    ]
    assert check.calls.tolist() == [len(result.significant(LOOSE)) for result in refits]


@pytest.mark.parametrize("block", ["pair", "batch"])
def test_labels_stay_within_blocks(block):
    labels = fw.audit(COUNTS, SAMPLES, CONTRAST, design=f"~ {block} + group", permutations=20).labels
    treated = (labels == "treated").groupby(SAMPLES[block]).sum()
    assert treated.eq((SAMPLES["group"] == "treated").groupby(SAMPLES[block]).sum(), axis=0).all(axis=None)
    assert not labels.eq(SAMPLES["group"], axis=0).all().any()


def test_groups_outside_the_contrast_keep_their_labels():
    labels = fw.audit(COUNTS, SAMPLES, ("kind", "m", "k"), permutations=10).labels
    assert (labels == "l").eq(SAMPLES["kind"] == "l", axis=0).all(axis=None)


@pytest.mark.parametrize(("block", "treated"), [("donor", {0, 2}), ("pair", {1})])
def test_a_methods_own_blocks_are_respected(block, treated):
    method = fw.Voom(block=block)
    labels = fw.audit(COUNTS, SAMPLES, CONTRAST, method=method, permutations=4).labels
    assert set((labels == "treated").groupby(SAMPLES[block]).sum().to_numpy().ravel()) == treated
    assert_equals_plain_refits(method=method)


@pytest.mark.parametrize(
    ("rows", "options", "ways"),
    [
        ([0, 1, 2, 12, 13, 14], {}, 9),
        ([0, 1, 2, 12, 13, 14], {"alternative": "greater"}, 19),
        ([0, 1, 12, 13, 14], {}, 9),
        ([0, 1, 2, 3, 12, 13, 14, 15], {"design": "~ pair + group"}, 7),
        ([0, 1, 2, 3, 4, 5], {"contrast": "kind"}, 14),
    ],
)
def test_few_shuffles_are_each_run_once(rows, options, ways):
    check = fw.audit(COUNTS, SAMPLES.iloc[rows], **{"contrast": CONTRAST} | options)
    assert check.exhaustive
    assert len(check.calls) == len(check.labels.T.drop_duplicates()) == ways
    assert check.genes["calibrated_fdr"].min() >= 1 / (ways + 1)
    assert "too few shuffles to calibrate" in str(check)


def test_the_seed_alone_fixes_the_result():
    one, many, fewer, other = (
        fw.audit(COUNTS, SAMPLES, CONTRAST, method="voom", fdr=LOOSE, **{"permutations": 21} | options)
        for options in [{"threads": 1}, {"threads": 5}, {"permutations": 6}, {"seed": 1}]
    )
    pd.testing.assert_frame_equal(one.genes, many.genes, check_exact=True)
    assert one.calls.tolist() == many.calls.tolist()
    assert one.labels.iloc[:, :6].equals(fewer.labels)
    assert not one.labels.equals(other.labels)


def test_the_shuffles_of_a_seed_never_change():
    labels = fw.audit(COUNTS, SAMPLES, CONTRAST, permutations=1).labels
    assert "".join(labels[0].str[0]) == "ccttcttctttcccttctccttcc"


def test_memory_does_not_grow_with_the_shuffles():
    def peak(permutations):
        tracemalloc.start()
        fw.audit(COUNTS, SAMPLES, CONTRAST, method="wilcoxon", permutations=permutations, threads=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(2100) - peak(100) < 2000 * 50


def test_a_function_is_audited_like_a_method():
    check = fw.audit(COUNTS, SAMPLES, CONTRAST, method=welch, permutations=5, fdr=LOOSE)
    pvalues = [welch(COUNTS, SAMPLES.assign(group=labels)) for _, labels in check.labels.items()]
    assert check.calls.tolist() == [(fw.stats.adjust(p) < LOOSE).sum() for p in pvalues]

    def wrapped(counts, samples):
        return fw.compare(counts, samples, CONTRAST, method="voom").table.dropna().iloc[::-1]

    ours, theirs = (fw.audit(COUNTS, SAMPLES, CONTRAST, method=method, permutations=5) for method in ("voom", wrapped))
    pd.testing.assert_series_equal(ours.genes["calibrated_fdr"], theirs.genes["calibrated_fdr"])


def test_the_verdict_claims_what_the_shuffles_show():
    def hasty(counts, samples):
        return welch(counts, samples) ** 3

    null = simulate(300, 12, share=0).counts
    assert "do not trust" in fw.audit(null, SAMPLES, CONTRAST, method=hasty, permutations=30).verdict
    assert (
        "seem to differ"
        in fw.audit(simulate(300, 12, share=0.5).counts, SAMPLES, CONTRAST, method=hasty, permutations=30).verdict
    )
    sound = fw.audit(COUNTS, SAMPLES, CONTRAST, method="wilcoxon", permutations=200)
    assert "no sign" in sound.verdict
    assert "cannot reveal a batch or a donor" in str(sound)
    assert "so few shuffles" in fw.audit(COUNTS, SAMPLES, CONTRAST, method="wilcoxon", permutations=5).verdict


def test_false_calls_are_set_against_fold_change():
    counts, samples, _ = simulate(1000, 12, share=0, outliers=0.01)
    check = fw.audit(counts, samples, CONTRAST, method=fw.EdgeR(test="lrt"), permutations=20)
    assert check.excessive
    assert check.fold_change_correlation > 0.2
    assert check.by_fold_change["null_rate"].iloc[-1] > 10 * check.by_fold_change["null_rate"].iloc[0]
    assert len(check.significant()) < 3 < check.observed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"permutations": 0}, "permutations must"),
        ({"permutations": 1.5}, "permutations must"),
        ({"seed": -1}, "seed must"),
        ({"fdr": 5}, "fdr must"),
        ({"executor": 4}, "executor must"),
        ({"method": lambda counts, samples: [0.5]}, "each of the 300 genes"),
        ({"method": lambda counts, samples: counts}, "needs a column 'pvalue'"),
        ({"method": lambda counts, samples: counts.sum(axis=1)}, "outside 0 to 1"),
        ({"method": lambda counts, samples: pd.Series({"stray": 0.5})}, "'stray'"),
        ({"contrast": {"Intercept": 1}, "design": "~ group"}, "only the intercept"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(fw.InputError, match=message):
        fw.audit(COUNTS, SAMPLES, **{"contrast": CONTRAST} | options)
