from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import foldwise as fw
from foldwise._kernels.negbin import CountData

SAVED = Path(__file__).parents[1] / "r" / "deseq2"
COUNTS = pd.read_csv(SAVED / "counts.csv.gz", index_col=0)
SAMPLES = pd.read_csv(SAVED / "samples.csv.gz", index_col=0)
SAMPLES[list("stuvwxyz")] = np.sin(np.outer(np.arange(1, 37) ** 2, range(1, 9)))
RESULTS = pd.read_csv(SAVED / "results.csv.gz", index_col=["case", "gene"])
LENGTHS = pd.DataFrame(1500 * np.exp(0.3 * np.sin(0.7 * np.outer(range(1, 401), range(1, 37)))), *COUNTS.axes)
SMALL, TWELVE, ALL = np.r_[0:3, 16:19, 32:35], np.r_[0:6, 16:22], np.r_[0:36]
BA = ("group", "b", "a")

CASES = {
    "plain": {},
    "threshold": {"lfc_threshold": 0.5},
    "within": {"lfc_threshold": 1, "alternative": "within"},
    "greater": {"lfc_threshold": 0.5, "alternative": "greater"},
    "weights": {"contrast": [0, 1, 0], "design": "~ group"},
    "unfiltered": {"method": fw.DESeq2(cooks_filter=False, independent_filter=False)},
    "holm": {"adjust": "holm", "method": fw.DESeq2(filter_alpha=0.05)},
    "normal": {"contrast": ("group", "c", "b"), "shrink": "normal"},
    "two-a-group": {"chosen": [0, 1, 16, 17]},
    "two-groups": {"chosen": np.r_[0:4, 16:20]},
    "covariates": {"chosen": TWELVE, "design": "~ batch + age + group"},
    "mean-trend": {"method": fw.DESeq2(trend="mean")},
    "local-trend": {"method": fw.DESeq2(trend="local")},
    "poscounts": {"method": fw.DESeq2(size_factors="poscounts")},
    "controls": {"method": fw.DESeq2(control_genes=COUNTS.index[100:200])},
    "beta-prior": {"method": fw.DESeq2(beta_prior=True), "design": "~ batch + group"},
    "replaced": {"chosen": ALL},
    "not-replaced": {"chosen": ALL, "method": fw.DESeq2(replace_outliers=False)},
    "replaced-beta-prior": {"chosen": ALL[:32], "method": fw.DESeq2(beta_prior=True)},
    "replaced-few-beta-prior": {"chosen": np.r_[0:7, 16:23, 32:35], "method": fw.DESeq2(beta_prior=True)},
    "own-factors": {"factors": np.linspace(0.6, 1.4, 9)},
    "lengths": {"lengths": LENGTHS},
    "gene-factors": {"factors": LENGTHS / 1500},
    "all-levels": {"chosen": ALL, "reduced": "~ 1"},
    "reduced": {"chosen": TWELVE, "design": "~ batch + age + group", "reduced": "~ age"},
    "slope": {"design": "~ age + group", "contrast": "age"},
    "at": {"chosen": TWELVE, "design": "~ batch * group", "at": {"batch": "y"}},
    "many-covariates": {"chosen": ALL, "design": "~ s + t + u + v + w + x + y + z + group"},
}

# Every other gene is held to 1e-3. These have their own bound on the error, or none.
ONE_SAMPLE, LATE_STOP = {"g002": 0.2}, {"g309": 5e-3}
EXCEPTIONS = {
    # R zeroes a gene with no reads in either group for ("group", "b", "a"), but not for these equal weights.
    "weights": dict.fromkeys(["g004", "g259", "g369"], np.inf),
    # Where reweighting runs away, R's general optimiser stops short of the maximum. g002 has reads in one sample.
    "two-groups": ONE_SAMPLE,
    "controls": ONE_SAMPLE,
    "lengths": ONE_SAMPLE,
    "at": ONE_SAMPLE,
    "normal": {"g341": 2e-2},
    # So it does for these, but for g101, which is of the last kind below.
    "many-covariates": ONE_SAMPLE | {"g025": 2e-2, "g327": 0.3, "g369": 5e-3, "g101": 2e-3},
    # With a covariate, g002 diverges: see test_a_fit_that_runs_away_is_bounded_and_gets_a_sound_p_value.
    "covariates": {"g002": np.inf, "g029": 2e-3},
    "reduced": {"g002": np.inf, "g029": 2e-3, "g200": 0.4},
    "slope": {"g002": np.inf},
    # R's line search stops short of the dispersion's maximum, which Newton's method finds.
    "replaced": LATE_STOP,
    "not-replaced": LATE_STOP,
    "all-levels": LATE_STOP,
    "replaced-beta-prior": {"g134": 2e-3, "g294": 2e-3},
}
# In rlog, R returns the last step of reweighting that never settles, and we the maximum.
NEVER_SETTLE = {"g002", "g028", "g141", "g200", "g327"}


def compare(chosen=SMALL, contrast=BA, method="deseq2", **options):
    return fw.compare(COUNTS, SAMPLES.iloc[chosen], contrast, method=method, **options)


@pytest.fixture(scope="module")
def fit():
    return fw.fit(COUNTS, SAMPLES.iloc[SMALL], "~ group", method="deseq2")


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_r(case):
    result, expected = compare(**CASES[case]), RESULTS.loc[case]
    table = result.table.assign(
        dispersion=pd.Series(result.model.genes["dispersion"], COUNTS.index[result.prepared.kept])
    )
    for column in expected.columns.drop(["statistic"] * (case == "normal")):
        ours, theirs = table[column], expected[column]
        assert ours.isna().equals(theirs.isna()), column
        if column in ("pvalue", "padj"):
            ours, theirs = np.log10(ours + 1e-300), np.log10(theirs + 1e-300)
        relative = column in ("mean", "log2fc_se", "dispersion")
        errors = (ours - theirs).abs() / theirs.abs().clip(lower=1e-12 if relative else 1)
        bounds = pd.Series(EXCEPTIONS.get(case, {}), dtype=float).reindex(errors.index).fillna(1e-3)
        if column == "padj":
            # A gene that changes rank moves the others' padj: by a step of the rank, where it leaves the top.
            bounds = bounds.clip(lower=np.log10(2) + 1e-3 if case == "slope" else 5e-3)
        assert errors[errors > bounds].to_dict() == {}, column


@pytest.mark.parametrize("seed", range(3))
def test_a_fit_that_runs_away_is_bounded_and_gets_a_sound_p_value(seed):
    random = np.random.default_rng(seed)
    sheet = SAMPLES.iloc[np.r_[0:10, 16:26]].assign(u=random.normal(size=20), v=random.normal(size=20) / 1000)
    sparse = pd.DataFrame(np.kron([[40], [900]], np.eye(20, dtype=int)), columns=sheet.index).rename(index=str)
    fit = fw.fit(pd.concat([COUNTS[sheet.index], sparse]), sheet, "~ u + v + group", method="deseq2")
    wald, ratio = (fit.test(BA, reduced=reduced).table.loc[sparse.index] for reduced in (None, "~ u + v"))
    diverged = wald["status"] == "diverged"
    assert diverged.any() and wald["log2fc"].abs().max() < 30
    assert (wald["pvalue"][diverged] > ratio["pvalue"][diverged] / 10).all()
    assert wald["pvalue"].min() > 1e-4


@pytest.mark.parametrize(
    ("design", "weights"),
    [("~ group", [0, 1, 0]), ("~ 0 + group", [-1, 1, 0]), ("~ batch + group", {"group[T.b]": 1})],
)
def test_weights_between_groups_with_no_reads_give_no_change(design, weights):
    fit = fw.fit(COUNTS, SAMPLES.iloc[SMALL], design, method="deseq2")
    table = fit.test(weights).table
    assert table.loc["g004", ["log2fc", "statistic", "pvalue"]].tolist() == [0, 0, 1]
    pd.testing.assert_frame_equal(table, fit.test(BA).table)


def test_with_many_covariates_the_shortcuts_end_where_irls_does(monkeypatch):
    arguments = COUNTS, SAMPLES, CASES["many-covariates"]["design"]
    quick = fw.fit(*arguments, method="deseq2").test(BA).table
    monkeypatch.setattr(CountData, "covariates", 0)
    plain = fw.fit(*arguments, method="deseq2").test(BA).table
    errors = (quick[["log2fc", "log2fc_se"]] - plain[["log2fc", "log2fc_se"]]).abs().max(axis=1) / plain["log2fc_se"]
    # IRLS stops up to a hundredth of a standard error short.
    assert errors[errors > 1e-2].to_dict() == {}
    assert (quick["padj"] < 0.05).equals(plain["padj"] < 0.05)


def test_the_fits_control_genes_are_the_methods():
    by_fit = compare(control_genes=COUNTS.index[100:200])
    pd.testing.assert_frame_equal(by_fit.table, compare(**CASES["controls"]).table)
    assert by_fit.prepared.record == compare(**CASES["controls"]).prepared.record


def test_the_record_names_the_size_factors_that_were_used():
    controls = COUNTS.index[(COUNTS.iloc[:, SMALL] == 0).any(axis=1)]
    with pytest.warns(fw.Notice, match="poscounts"):
        record = compare(method=fw.DESeq2(control_genes=controls)).prepared.record
    assert f"of positive counts, using {len(controls)} control genes" in record[1]
    assert compare().prepared.record[1] == "Counts were normalised by the median of ratios."


def test_a_few_genes_cannot_give_size_factors():
    with pytest.raises(fw.InputError, match="too few to normalise by"):
        fw.fit(COUNTS.iloc[60:66], SAMPLES.iloc[SMALL], "~ group", method="deseq2")


def test_gene_wise_dispersions_end_where_rs_do_despite_rounding():
    saved = pd.read_csv(SAVED / "genewise.csv.gz")
    counts = saved.filter(like="X")
    sheet = pd.DataFrame({"group": list("ab") * 4}, counts.columns)
    fit = fw.fit(counts, sheet, "~ group", method="deseq2", factors=np.linspace(0.7, 1.4, 8))
    # Below 1e-6 an estimate takes no part in the trend.
    ours, theirs = (values.clip(lower=1e-6) for values in (fit.genes["genewise_dispersion"], saved["dispersion"]))
    assert_allclose(ours, theirs, rtol=1e-2)


def test_each_safeguard_shows_in_the_status():
    replaced, flagged = (compare(**CASES[case]).table["status"] for case in ("replaced", "not-replaced"))
    assert replaced["g001"] == "all zeros"
    assert (replaced == "outlier replaced").sum() > 10
    assert (flagged[replaced == "outlier replaced"] == "outlier").mean() > 0.9
    assert "outlier replaced" not in set(flagged)
    table = compare().table
    filtered = table[table["status"] == "filtered"]
    assert len(filtered) and filtered["pvalue"].notna().all() and filtered["padj"].isna().all()
    assert table["padj"].notna().equals(table["status"] == "ok")
    assert set(compare(**CASES["unfiltered"]).table["status"]) == {"ok", "all zeros"}


@pytest.mark.parametrize("case", ["plain", "replaced"])
def test_genes_with_reads_in_one_sample_or_empty_groups_get_rs_result(case):
    genes, columns = ["g002", "g003", "g004"], ["log2fc", "log2fc_se", "pvalue"]
    ours, theirs = compare(**CASES[case]).table.loc[genes, columns], RESULTS.loc[case].loc[genes, columns]
    assert_allclose(ours, theirs, rtol=2e-2, atol=1e-9)


def test_counts_near_the_largest_integer_get_rs_result():
    counts = COUNTS.copy()
    counts.loc["g005"] = np.round(2**31 * np.linspace(0.5, 0.99, 36)).astype(int)
    ours = fw.compare(counts, SAMPLES.iloc[SMALL], BA, method="deseq2").table.loc["g005"]
    theirs = RESULTS.loc["huge", "g005"]
    assert ours["log2fc"] == pytest.approx(theirs["log2fc"], abs=1e-4)
    # R's dispersion search is lost in rounding noise at such counts.
    assert ours["log2fc_se"] == pytest.approx(theirs["log2fc_se"], rel=0.05)


@pytest.mark.parametrize("shrink", [None, "normal", "apeglm"])
def test_reversing_a_contrast_changes_only_the_sign(fit, shrink):
    forward, back = (fit.test(("group", *pair), shrink=shrink).table for pair in ("bc", "cb"))
    assert_allclose(forward["log2fc"], -back["log2fc"], atol=1e-12)
    assert_allclose(forward[["log2fc_se", "pvalue", "padj"]], back[["log2fc_se", "pvalue", "padj"]], rtol=1e-12)


def test_apeglm_finds_the_highest_peak_of_the_posterior(fit):
    plain, shrunken = fit.test(BA).table.dropna(subset="log2fc"), fit.test(BA, shrink="apeglm").table
    squares, variances = (plain["log2fc"] * np.log(2)) ** 2, (plain["log2fc_se"] * np.log(2)) ** 2
    prior = optimize.brentq(lambda a: ((squares - a - variances) / (a + variances) ** 2).sum(), 1e-6, 1)
    matrix, factors = fit.study.design.matrix, fit.samples["size_factor"].to_numpy()
    for gene in ["g003", *COUNTS.index[60:72]]:
        size, counts = 1 / fit.genes.loc[gene, "dispersion"], COUNTS.loc[gene].iloc[SMALL].to_numpy()

        def loss(b, size=size, counts=counts):
            means = factors * np.exp(matrix @ b)
            likelihood = -(counts * np.log1p(size / means) + size * np.log1p(means / size)).sum()
            return (b[0] ** 2 + b[2] ** 2) / 450 + np.log1p(b[1] ** 2 / prior) - likelihood

        starts = ([np.log(counts.mean()), start * np.log(2), 0] for start in (0, plain.loc[gene, "log2fc"]))
        best = min((optimize.minimize(loss, start, jac="3-point") for start in starts), key=lambda found: found.fun)
        assert shrunken.loc[gene, "log2fc"] == pytest.approx(best.x[1] / np.log(2), abs=1e-3)


@pytest.mark.parametrize("shrink", ["normal", "apeglm"])
def test_any_contrast_can_be_shrunken(shrink):
    fit = fw.fit(COUNTS, SAMPLES.iloc[TWELVE], "~ age + batch * group", method="deseq2")
    for contrast, at in [(BA, {"batch": "y"}), ("age", None), ({"group[T.b]": 1, "batch[T.y]": -0.5}, None)]:
        plain, shrunken = (fit.test(contrast, at=at, shrink=prior).table.dropna() for prior in (None, shrink))
        assert shrunken["log2fc"].abs().mean() < plain["log2fc"].abs().mean()
        assert stats.spearmanr(shrunken["log2fc"], plain["log2fc"]).statistic > 0.7


def test_poscounts_is_taken_when_every_gene_has_a_zero():
    counts = COUNTS.iloc[5:, SMALL] * (np.arange(395)[:, None] % 9 != np.arange(9))
    with pytest.warns(fw.Notice, match="poscounts"):
        factors = fw.normalize.size_factors(counts)
    assert_allclose(factors, fw.normalize.size_factors(counts, "poscounts"))


def test_fractional_counts_are_rounded_with_a_notice(fit):
    with pytest.warns(fw.Notice, match="rounded"):
        result = fw.compare(COUNTS + 0.3, SAMPLES.iloc[SMALL], BA, method="deseq2")
    pd.testing.assert_frame_equal(result.table, fit.test(BA).table)


def test_a_saved_fit_keeps_its_control_genes(tmp_path):
    fit = fw.fit(COUNTS, SAMPLES.iloc[SMALL], "~ group", **CASES["controls"])
    fit.save(tmp_path / "saved.fit")
    assert fw.load_fit(tmp_path / "saved.fit").method == fit.method


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reduced": "~ batch"}, "not nested.*batch"),
        ({"chosen": ALL[:32], "reduced": "~ 1", "lfc_threshold": 1}, "no threshold"),
        ({"contrast": "group", "shrink": "normal"}, "one fold change"),
        ({"method": fw.DESeq2(beta_prior=True), "shrink": "apeglm"}, "beta_prior"),
        ({"method": fw.DESeq2(control_genes=["g001"])}, "No control gene has reads"),
        ({"method": fw.DESeq2(control_genes=["ACTB"])}, "ACTB"),
        ({"scale": "linear"}, "raw counts"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fw.InputError, match=message):
        compare(**options)


@pytest.mark.parametrize(
    ("name", "options", "tolerance"),
    [
        ("vst", {}, 1e-4),
        ("subset", {"subset": 100}, 1e-4),
        ("design", {"subset": 100, "design": np.eye(2).repeat(3, axis=0)}, 1e-4),
        ("mean", {"trend": "mean"}, 1e-4),
        ("local", {"trend": "local"}, 1e-3),
    ],
)
def test_vst_agrees_with_r(name, options, tolerance):
    values = fw.normalize.vst(COUNTS.drop("g005").iloc[:, SMALL[:6]], **options)
    expected = pd.read_csv(SAVED / "transforms.csv.gz")[name]
    assert_allclose(values.to_numpy().ravel("F"), expected, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize(
    ("name", "transform", "options", "tolerance"),
    [
        ("vst_lengths", fw.normalize.vst, {}, 1e-4),
        ("rlog_lengths", fw.normalize.rlog, {}, 1e-4),
        ("vst_factors", fw.normalize.vst, {}, 1e-4),
        ("rlog_factors", fw.normalize.rlog, {}, 1e-4),
        ("local_factors", fw.normalize.vst, {"trend": "local"}, 1e-3),
        ("subset_factors", fw.normalize.vst, {"subset": 100}, 1e-4),
    ],
)
def test_transforms_take_lengths_and_factors_by_gene_as_in_r(name, transform, options, tolerance):
    counts, lengths = (table.drop("g005").iloc[:, SMALL[:6]] for table in (COUNTS, LENGTHS))
    if name.endswith("lengths"):
        values = transform(fw.Experiment(counts, lengths=lengths))
    else:
        values = transform(counts, factors=lengths / 1500, **options)
    expected = pd.read_csv(SAVED / "transforms.csv.gz")[name].to_numpy().reshape(counts.shape, order="F")
    off = ~np.isclose(values, expected, atol=tolerance, rtol=tolerance).all(axis=1)
    assert set(counts.index[off]) <= (NEVER_SETTLE if transform is fw.normalize.rlog else set())


def test_rlog_agrees_with_r():
    values = fw.normalize.rlog(COUNTS.drop("g005").iloc[:, SMALL[:6]]).to_numpy()
    expected = pd.read_csv(SAVED / "transforms.csv.gz")["rlog"].to_numpy().reshape(values.shape, order="F")
    assert set(COUNTS.index.drop("g005")[np.abs(values - expected).max(axis=1) > 1e-4]) <= NEVER_SETTLE


@pytest.mark.parametrize("prior_mean", [None, 0.3])
def test_stats_dispersions_maximise_the_adjusted_likelihood(prior_mean):
    counts, groups = COUNTS.iloc[50:70, :32].to_numpy(), np.eye(2).repeat(16, axis=0)
    estimates = fw.stats.dispersions(counts, groups, prior_mean=prior_mean, prior_variance=0.5)
    for row, estimate in zip(counts, estimates, strict=True):
        means = groups @ (row @ groups / 16)

        def height(dispersion, row=row, means=means):
            likelihood = stats.nbinom.logpmf(row, 1 / dispersion, 1 / (1 + dispersion * means)).sum()
            prior = 0 if prior_mean is None else np.log(dispersion / prior_mean) ** 2
            return likelihood - np.log(means / (1 + dispersion * means) @ groups + 1e-300).sum() / 2 - prior

        assert (
            height(estimate)
            >= max(map(height, [*np.geomspace(1e-4, 100, 30), estimate * 1.001, estimate / 1.001])) - 1e-5
        )


def test_the_symmetric_prior_refuses_too_many_levels():
    sheet = pd.DataFrame({"donor": [f"d{number // 2}" for number in range(502)]})
    counts = np.random.default_rng(0).negative_binomial(5, 0.1, (12, 502))
    with pytest.raises(fw.InputError, match="at most 250 levels"):
        fw.fit(counts, sheet, "~ donor", method=fw.DESeq2(beta_prior=True))
