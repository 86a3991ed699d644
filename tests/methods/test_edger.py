from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import foldwise as fw
from foldwise import EdgeR

SAVED = Path(__file__).parents[1] / "r" / "edger"
COUNTS, PVALUES, LOG2FCS, GENES, FACTORS = (
    pd.read_csv(SAVED / f"{name}.csv.gz", index_col=0) for name in ("counts", "pvalues", "log2fcs", "genes", "factors")
)
SHEET = pd.read_csv(SAVED / "samples.csv", index_col=0)
CELL = np.outer(np.arange(1, len(COUNTS) + 1), np.arange(1, 13))
WAVE = pd.DataFrame(np.exp(0.3 * np.sin(0.7 * CELL)), COUNTS.index, COUNTS.columns)
FRACTIONAL = COUNTS * (1 + 0.2 * np.cos(CELL))
B_VS_A = ("group", "b", "a")
ADDITIVE = "~ batch + group"

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.Notice")


def compare(method, contrast=B_VS_A, counts=COUNTS, samples=SHEET, design="~ group", **options):
    return fw.compare(counts, samples, contrast, design=design, method=method, keep="all", **options).table


def fit(method, design="~ group", counts=COUNTS):
    return fw.fit(counts, SHEET, design, method=method, keep="all")


# R runs fits of plain groups to convergence, and stops early in other designs. It approximates the moments of the
# deviance to about 1e-3. With outlier weights, seven searches that each stop early feed one another.
GROUPS, OTHERS, MOMENTS, WEIGHTS = 1e-5, 1e-3, 3e-3, 1e-3
CASES = {
    "ql": (MOMENTS, EdgeR(), {}),
    "ql_additive": (MOMENTS, EdgeR(robust=True), {"design": ADDITIVE}),
    "ql_slope": (MOMENTS, EdgeR(), {"design": "~ batch + age", "contrast": "age"}),
    "ql_all_levels": (MOMENTS, EdgeR(), {"contrast": "group"}),
    "ql_weights": (MOMENTS, EdgeR(), {"contrast": [0, 0.5, -1]}),
    "ql_threshold": (MOMENTS, EdgeR(), {"lfc_threshold": 0.5}),
    "ql_trended": (MOMENTS, EdgeR(dispersion="trended"), {}),
    "ql_classic": (MOMENTS, EdgeR(classic=True), {}),
    "ql_given": (MOMENTS, EdgeR(dispersion=1.2), {}),
    "ql_outliers": (MOMENTS, EdgeR(outlier_weights=True), {}),
    "ql_fractional": (MOMENTS, EdgeR(), {"counts": FRACTIONAL}),
    "legacy": (GROUPS, EdgeR("ql-legacy"), {}),
    "legacy_additive": (OTHERS, EdgeR("ql-legacy", robust=True), {"design": ADDITIVE}),
    "legacy_threshold": (GROUPS, EdgeR("ql-legacy"), {"lfc_threshold": 0.5}),
    "legacy_outliers": (WEIGHTS, EdgeR("ql-legacy", outlier_weights=True), {}),
    "lrt": (GROUPS, EdgeR("lrt"), {}),
    "lrt_additive": (OTHERS, EdgeR("lrt"), {"design": ADDITIVE, "contrast": None, "reduced": "~ batch"}),
    "lrt_threshold": (GROUPS, EdgeR("lrt"), {"contrast": ("group", "c", "b"), "lfc_threshold": 1}),
    "lrt_common": (GROUPS, EdgeR("lrt", dispersion="common"), {}),
    "lrt_trended": (GROUPS, EdgeR("lrt", dispersion="trended", prior_count=2), {}),
    "lrt_outliers": (WEIGHTS, EdgeR("lrt", outlier_weights=True), {}),
    "lrt_fractional": (GROUPS, EdgeR("lrt"), {"counts": FRACTIONAL}),
    "lrt_lengths": (GROUPS, EdgeR("lrt"), {"lengths": 1500 * WAVE}),
    "lrt_factors": (GROUPS, EdgeR("lrt"), {"factors": WAVE}),
    "lrt_rle": (GROUPS, EdgeR("lrt", normalization="rle"), {}),
    "lrt_unreplicated": (GROUPS, EdgeR("lrt", dispersion=0.16), {"samples": SHEET.iloc[[0, 4]]}),
    "exact": (GROUPS, EdgeR("exact"), {}),
    "exact_summed": (GROUPS, EdgeR("exact", approximate_above=np.inf), {}),
    "exact_classic": (1e-4, EdgeR("exact", classic=True), {"contrast": ("group", "b", "c")}),
    "exact_fractional": (GROUPS, EdgeR("exact"), {"counts": FRACTIONAL}),
    "exact_unreplicated": (GROUPS, EdgeR("exact", dispersion=0.16), {"samples": SHEET.iloc[[0, 4]]}),
}


@pytest.mark.parametrize("name", CASES)
def test_results_are_rs(name):
    bound, method, options = CASES[name]
    table = compare(method, **options)
    # Where a gene's ratio is zero, the root in its p-value magnifies what either solver leaves.
    certain = ~(PVALUES[name] > 0.99)
    assert_allclose(np.log10(table["pvalue"][certain]), np.log10(PVALUES[name][certain]), rtol=bound, atol=bound)
    assert_allclose(table["pvalue"][~certain], PVALUES[name][~certain], atol=3e-3)
    assert_allclose(table["log2fc"], LOG2FCS[name], rtol=bound, atol=bound)


@pytest.mark.parametrize(
    ("name", "bound", "method", "design"),
    [
        ("plain", GROUPS, EdgeR("lrt"), "~ group"),
        ("adjusted", OTHERS, EdgeR("lrt"), ADDITIVE),
        ("robust", GROUPS, EdgeR("lrt", robust=True), "~ group"),
        ("classic", 1e-4, EdgeR("lrt", classic=True), "~ group"),
        ("weighted", WEIGHTS, EdgeR("lrt", outlier_weights=True), "~ group"),
        ("ql", MOMENTS, EdgeR(), "~ group"),
        ("legacy", GROUPS, EdgeR("ql-legacy"), "~ group"),
    ],
)
def test_estimates_are_rs(name, bound, method, design):
    ours = fit(method, design).genes
    theirs = GENES.filter(regex=rf"^{name}\.").rename(columns=lambda column: column.partition(".")[2])
    assert theirs.shape[1] == 4
    for column in theirs:
        assert_allclose(ours[column], theirs[column], rtol=bound, atol=1e-5 * (column == "df"), err_msg=column)


@pytest.mark.parametrize("method", ["tmm", "tmmwsp", "upperquartile", "rle"])
def test_factors_are_rs(method):
    assert_allclose(fw.normalize.library_factors(COUNTS, method), FACTORS[method], rtol=1e-9)
    assert_allclose(fit(EdgeR(normalization=method)).samples["norm_factor"], FACTORS[method], rtol=1e-9)


def test_singletons_are_paired_as_in_r():
    assert_allclose(fw.normalize.library_factors(COUNTS // 150, "tmmwsp"), FACTORS["sparse"], rtol=1e-9)


@pytest.mark.parametrize(("method", "message"), [("upperquartile", "quartile is zero"), ("rle", "every sample")])
def test_factors_that_zeros_leave_undefined_are_refused(method, message):
    with pytest.raises(fw.InputError, match=message):
        fw.normalize.library_factors(np.eye(9) * 20, method)


@pytest.mark.parametrize(("samples", "cutoff"), [(3, None), (6, None), (2, 500.0)])
def test_the_simple_filter_counts_samples_above_the_cutoff(samples, cutoff):
    # In the smallest library, ten reads are the cutoff itself, and so do not exceed it.
    totals = COUNTS.sum()
    above = COUNTS * totals.min() > 10 * totals if cutoff is None else COUNTS / totals * 1e6 > cutoff
    assert fw.normalize.filter_by_cpm(COUNTS, samples, cutoff=cutoff).equals(above.sum(axis=1) >= samples)


@pytest.mark.parametrize("test", ["ql", "ql-legacy", "lrt", "exact"])
def test_reversing_a_contrast_changes_only_the_sign(test):
    model = fit(EdgeR(test))
    forward, backward = model.test(B_VS_A).table, model.test(("group", "a", "b")).table
    assert_allclose(forward["log2fc"], -backward["log2fc"], atol=1e-9)
    assert_allclose(forward["pvalue"], backward["pvalue"], rtol=1e-7)


@pytest.mark.parametrize("test", ["ql", "lrt", "exact"])
def test_the_smaller_one_sided_p_value_is_half_the_two_sided(test):
    model = fit(EdgeR(test))
    both, greater, less = (model.test(B_VS_A, alternative=side).table for side in ("two-sided", "greater", "less"))
    clear = both["pvalue"] < 0.1
    halves = np.where(both["log2fc"] > 0, greater["pvalue"], less["pvalue"])
    assert_allclose(2 * halves[clear], both["pvalue"][clear], rtol=1e-6)


def test_within_a_threshold_is_the_opposite_of_beyond_it_on_both_sides():
    model = fit(EdgeR())
    within, greater, less = (
        model.test(B_VS_A, lfc_threshold=1, alternative=side).table["pvalue"] for side in ("within", "greater", "less")
    )
    assert_allclose(within, 1 - np.minimum(greater, less), atol=1e-12)
    assert 50 < (within < 0.05).sum() < 300


def test_the_quasi_likelihood_caps_a_given_dispersion():
    assert compare(EdgeR(dispersion=9)).equals(compare(EdgeR(dispersion=4)))


def test_the_exact_test_takes_offsets():
    # Factors that hold the whole difference leave none.
    counts = pd.DataFrame(np.outer(np.arange(20, 80), np.where(SHEET["group"] == "b", 3, 1)), columns=SHEET.index)
    factors = counts.astype(float)
    factors.iloc[0] = 1.0
    table = compare(EdgeR("exact", dispersion=0.05), counts=counts, factors=factors)
    assert table["pvalue"].iloc[0] < 1e-6
    assert (table["pvalue"].iloc[1:] > 0.9).all()


@pytest.mark.parametrize("method", [EdgeR(), EdgeR("ql-legacy"), EdgeR("exact"), EdgeR("lrt", outlier_weights=True)])
def test_threads_and_neighbours_change_no_bit(method):
    assert compare(method, threads=1).equals(compare(method, threads=3))


METHODS = [EdgeR(test, robust=robust) for test in ("ql", "ql-legacy", "lrt", "exact") for robust in (False, True)]
METHODS += [EdgeR("lrt", outlier_weights=True), EdgeR(outlier_weights=True), EdgeR("exact", classic=True)]
METHODS += [EdgeR(test, dispersion=given) for test in ("ql", "lrt", "exact") for given in (0, 50)]
AWKWARD = {
    "one gene": COUNTS.iloc[[60]] + 1,
    "two genes": COUNTS.iloc[60:62] + 1,
    "five genes": COUNTS.iloc[60:65] + 1,
    "no variation": COUNTS.iloc[:60] * 0 + 40,
    "Poisson": pd.DataFrame(np.random.default_rng(0).poisson(5000, (150, 12)), columns=SHEET.index),
    "huge": COUNTS.iloc[:120] * (2**31 // COUNTS.to_numpy().max()),
    "mostly zeros": COUNTS // 300,
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_counts_get_valid_results(name):
    factors = np.ones(12) if len(AWKWARD[name]) < 10 else None
    for method in METHODS:
        table = compare(method, counts=AWKWARD[name], factors=factors)[AWKWARD[name].sum(axis=1) > 0]
        assert table["pvalue"].between(0, 1).all(), method
        assert np.isfinite(table[["log2fc", "statistic"]]).all(axis=None), method
        if name == "no variation" or (name == "Poisson" and not method.outlier_weights):
            assert (table["padj"] > 0.05).all(), method


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (EdgeR(), {"samples": SHEET.iloc[[0, 4]]}, "no replicates.*dispersion="),
        (EdgeR(dispersion=0.1), {"samples": SHEET.iloc[[0, 4]]}, "test='lrt'"),
        (EdgeR("exact"), {"design": ADDITIVE}, "cannot adjust"),
        (EdgeR("lrt", classic=True), {"design": ADDITIVE}, "without classic"),
        (EdgeR("exact"), {"contrast": "group"}, "one group with another"),
        (EdgeR("exact"), {"lfc_threshold": 1}, "does not take lfc_threshold"),
        (EdgeR(), {"shrink": "apeglm"}, "shrink"),
        (EdgeR(), {"scale": "linear"}, "raw counts"),
        (EdgeR(), {"counts": COUNTS / 1e6}, "raw counts"),
    ],
)
def test_what_cannot_be_tested_is_refused(method, options, message):
    with pytest.raises(fw.InputError, match=message):
        compare(method, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"test": "wald"},
        {"dispersion": -1},
        {"dispersion": np.nan},
        {"dispersion": np.ones(3)},
        {"dispersion": "tagwise"},
        {"dispersion": 0.1, "outlier_weights": True},
        {"prior_count": 0},
        {"normalization": "quantile"},
        {"approximate_above": -1},
    ],
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(fw.InputError, match=list(options)[-1]):
        EdgeR(**options)


def test_flags_reach_the_method(tmp_path):
    from click.testing import CliRunner

    from foldwise._cli import main

    flags = "--contrast group b a --keep all --method edger --test exact --dispersion 0.2 --normalization rle"
    flags += " --prior-count 1 --approximate-above inf"
    files = [str(SAVED / "counts.csv.gz"), "--samples", str(SAVED / "samples.csv"), "-o", str(tmp_path / "out.csv")]
    assert CliRunner().invoke(main, ["compare", *files, *flags.split()]).exit_code == 0
    method = EdgeR("exact", dispersion=0.2, normalization="rle", prior_count=1, approximate_above=np.inf)
    columns = ["log2fc", "pvalue"]
    assert_allclose(pd.read_csv(tmp_path / "out.csv")[columns], compare(method)[columns], rtol=1e-12)


def test_a_saved_fit_keeps_its_options(tmp_path):
    model = fit(EdgeR("exact", dispersion=0.2, approximate_above=np.inf))
    model.save(tmp_path / "study.fit")
    assert fw.load_fit(tmp_path / "study.fit").test(B_VS_A).table.equals(model.test(B_VS_A).table)
