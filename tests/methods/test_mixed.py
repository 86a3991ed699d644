"""Mixed models: against lmerTest, against dense algebra and exact tests, and their level where the truth is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import foldwise as fw
from foldwise._kernels import mixed
from foldwise._kernels.mixed_prior import VariancePosterior
from foldwise._methods.mixed.terms import informed_terms, is_balanced

SAVED = Path(__file__).parents[1] / "r/mixed"
VALUES, SAMPLES, WEIGHTS = (pd.read_csv(SAVED / f"{x}.csv", index_col=0) for x in ("values", "samples", "weights"))
LMERTEST = pd.read_csv(SAVED / "lmertest.csv", index_col=["model", "gene"])
TERMS = {
    "one": "(1 | donor)",
    "crossed": "(1 | donor) + (1 | batch)",
    "nested": "(1 | site/donor)",
    "slope": "(1 + time | donor)",
    "uncorrelated": "(1 + time || donor)",
    "three": "(1 + time | donor) + (1 | batch)",
    "weighted": "(1 | donor)",
    "missing": "(1 | donor)",
}
B_VS_A, BY_DONOR = ("group", "b", "a"), "~ group + (1 | donor)"


def saved_fit(model, moderate=False, **options):
    values = VALUES.where(WEIGHTS > 0) if model == "missing" else VALUES
    options |= {"weights": WEIGHTS} if model == "weighted" else {}
    design = f"~ group + time + stage + {TERMS[model]}"
    return fw.fit(values, SAMPLES, design, scale="log2", method=fw.Mixed(moderate), **options)


def sheet_of(donors, treated):
    return pd.DataFrame({"donor": donors, "group": np.where(treated, "b", "a")}).rename("s{}".format)


def logs_of(sheet, genes, correlation=0.5, seed=0):
    rng, donors = np.random.default_rng(seed), sheet["donor"].to_numpy()
    own, shared = rng.normal(size=(2, genes, len(sheet)))
    noise = np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared[:, donors]
    return pd.DataFrame(8 + rng.lognormal(-1, 0.3, (genes, 1)) * noise, columns=sheet.index).rename("g{}".format)


def counts_of(sheet, genes=3000, log2fc=0.0, depths=1.0):
    rng = np.random.default_rng(1)
    logs = (
        logs_of(sheet, genes)
        + rng.normal(-2, 1.5, (genes, 1))
        + np.reshape(log2fc, (-1, 1)) * (sheet["group"] == "b").to_numpy()
    )
    return pd.DataFrame(rng.poisson(2**logs * depths), logs.index, logs.columns)


def assert_level(pvalues):
    for level in 0.05, 0.005:
        assert np.mean(pvalues < level) < level + 3 * np.sqrt(level / len(pvalues))


@pytest.mark.parametrize("model", TERMS)
def test_without_moderation_it_is_lmertest(model):
    fit, theirs = saved_fit(model), LMERTEST.loc[model]
    group = fit.test(B_VS_A).table
    assert (group["status"] == "ok").all()
    # lme4 stops its search sooner, and takes its Hessian by differences.
    assert_allclose(group["log2fc"], theirs["log2fc"], atol=2e-4)
    assert_allclose(group[["log2fc_se", "df"]], theirs[["se", "df"]], rtol=3e-3)
    assert_allclose(group["pvalue"], theirs["group"], atol=3e-4)
    for term in "time", "stage":
        assert_allclose(fit.test(term).table["pvalue"], theirs[term], atol=3e-4)


@pytest.mark.parametrize("model", ["one", "crossed", "missing"])
@pytest.mark.parametrize("moderate", [False, True])
def test_the_variances_shown_are_lme4s(model, moderate):
    ours, theirs = saved_fit(model, moderate).genes, LMERTEST.loc[model]
    assert_allclose(ours[["variance[donor]", "residual_variance"]], theirs[["donor", "residual"]], rtol=1e-3, atol=1e-5)


def test_the_prior_moves_the_fit_to_the_minimum_of_the_dense_criterion():
    fit = saved_fit("crossed", moderate=True).model.fit
    means, x = mixed._typical_parameters(fit.problem, fit.plain.mean), fit.problem.observations.matrix
    same = [np.equal.outer(*[SAMPLES[name].to_numpy()] * 2) for name in ("donor", "batch")]

    def dense(parameters, y):
        covariance = np.eye(len(x)) + np.tensordot(np.sinh(parameters) ** 2, same, 1)
        precision = np.linalg.inv(covariance)
        coefficients = np.linalg.solve(x.T @ precision @ x, x.T @ precision @ y)
        squares = (y - x @ coefficients) @ precision @ (y - x @ coefficients)
        determinants = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(x.T @ precision @ x)[1]
        penalty = np.square((parameters - means) / mixed._PRIOR_SD).sum()
        return determinants + (len(x) - x.shape[1]) * np.log(squares) + penalty, coefficients

    for gene, y in enumerate(VALUES.to_numpy()[:8]):
        best = optimize.minimize(lambda p, y=y: dense(p, y)[0], means, tol=1e-7).x
        assert_allclose(fit.parameters[gene], best, atol=1e-4)
        assert_allclose(fit.coefficients[gene], dense(best, y)[1], atol=1e-4)


@pytest.mark.parametrize("paired", [False, True])
def test_a_balanced_design_gives_the_exact_t_test_even_at_a_variance_of_zero(paired):
    donors = np.arange(16) // 2
    sheet = sheet_of(donors, np.arange(16) % 2 if paired else donors >= 4)
    logs = logs_of(sheet, 60, correlation=0.1)
    values, plain = logs.to_numpy(), fw.fit(logs, sheet, BY_DONOR, scale="log2", method=fw.Mixed(False)).model.fit
    assert (plain.parameters == 0).any()
    means = values.reshape(-1, 2, 4, 2).mean(axis=3)
    exact = stats.ttest_rel(values.T[1::2], values.T[::2]) if paired else stats.ttest_ind(means[:, 1].T, means[:, 0].T)
    found = plain.directions(np.array([[0.0, 1]]), free=True)
    assert_allclose((found.estimate / np.sqrt(found.variance))[:, 0], exact.statistic, rtol=1e-4)
    assert_allclose(found.df[:, 0], exact.df, rtol=1e-4)


@pytest.mark.parametrize(
    ("donors", "treated"),
    [
        pytest.param(np.arange(60) // 10, np.arange(60) >= 30, id="three donors a group"),
        pytest.param(np.repeat(range(6), [3, 10, 20, 5, 2, 20]), np.arange(60) >= 33, id="uneven donors"),
        pytest.param([0, 0, 1, 1, 2, 2, *range(3, 21)], np.arange(24) % 2, id="three pairs among lone samples"),
        pytest.param([0, 0, *range(1, 23)], np.arange(24) % 2, id="one pair"),
    ],
)
def test_the_level_holds(donors, treated):
    sheet = sheet_of(donors, treated)
    logs = logs_of(sheet, 6000)
    logs.iloc[:20] += 6.0 * treated
    table = fw.compare(logs, sheet, B_VS_A, design=BY_DONOR, scale="log2").table
    assert (table["status"] == "ok").all()
    assert (table["pvalue"][:20] < 0.001).all()
    assert_level(table["pvalue"][20:])


def test_an_outlier_within_one_of_a_few_pairs_is_not_called():
    sheet = sheet_of([0, 0, 1, 1, 2, 2, *range(3, 15)], np.arange(18) % 2)
    logs = logs_of(sheet, 3000, correlation=0.7)
    logs.iloc[:100, :2] += [-2.0, 2.0]
    assert fw.compare(logs, sheet, B_VS_A, design=BY_DONOR, scale="log2").significant().empty


def test_balance():
    def balanced(design, sheet):
        design = fw.fit(logs_of(sheet, 5), sheet, design, scale="log2").design
        return is_balanced(design.matrix, informed_terms(design).values())

    donors = np.arange(24) // 4
    sheet = sheet_of(donors, donors >= 3).assign(time=np.arange(24) % 4)
    for design in BY_DONOR, "~ group * time + (time | donor)":
        assert balanced(design, sheet)
        assert not balanced(design, sheet[1:])


def test_the_level_of_an_f_test_holds_within_and_between_donors():
    donors = np.arange(36) // 3
    sheet = sheet_of(donors, donors >= 6).assign(time=list("xyz") * 12)[1:]
    fit = fw.fit(logs_of(sheet, 4000), sheet, "~ group * time + (1 | donor)", scale="log2")
    for result in fit.test("group:time"), fit.test(reduced="~ time"):
        assert result.test == "moderated F test"
        assert_level(result.table["pvalue"])
        assert (result.table["pvalue"] < 0.05).mean() > 0.03


def test_a_shallow_group_makes_no_calls():
    sheet = sheet_of(np.arange(80) // 2, np.arange(80) >= 40)
    counts = counts_of(sheet, depths=np.where(sheet["group"] == "b", 0.03, 1))
    assert_level(fw.compare(counts, sheet, B_VS_A, design=BY_DONOR).table["pvalue"].dropna())


def test_changes_in_one_direction_do_not_move_the_other_genes_unless_the_user_normalised():
    sheet, log2fc = sheet_of(np.arange(80) // 2, np.arange(80) >= 40), np.repeat([0.8, 0], [900, 2100])
    counts = counts_of(sheet, log2fc=log2fc)
    result = fw.compare(counts, sheet, B_VS_A, design=BY_DONOR)
    assert_level(result.table["pvalue"][900:].dropna())
    assert "centred on their mode" in result.summary()
    for options in {"method": fw.Mixed(centre=False)}, {"factors": counts.sum()}, {"control_genes": counts.index[::2]}:
        result = fw.compare(counts, sheet, B_VS_A, design=BY_DONOR, **options)
        assert result.table["log2fc"][900:].median() < -0.1
        assert "nothing centred" in result.summary()


def test_pairs_find_what_a_fixed_donor_finds():
    sheet = sheet_of(np.arange(16) // 2, np.arange(16) % 2)
    counts = counts_of(sheet, log2fc=np.resize([0.6, -0.6, *[0] * 8], 3000))
    random = fw.compare(counts, sheet, B_VS_A, design=BY_DONOR)
    fixed = fw.compare(counts, sheet, B_VS_A, design="~ C(donor) + group", method="voom")
    assert random.method == fw.Mixed()
    assert len(random.significant()) > 0.95 * len(fixed.significant()) > 200


def test_thresholds_and_sides_follow_from_the_t_test():
    fit = saved_fit("one")
    plain = fit.test(B_VS_A).table
    beyond = stats.t.sf((plain["log2fc"] - 0.3) / plain["log2fc_se"], plain["df"])
    assert_allclose(fit.test(B_VS_A, lfc_threshold=0.3, alternative="greater").table["pvalue"], beyond)
    moderated = saved_fit("one", moderate=True)
    both, up, down = (moderated.test(B_VS_A, alternative=x).table["pvalue"] for x in ("two-sided", "greater", "less"))
    assert_allclose([both, up + down], [2 * np.minimum(up, down), np.ones(len(up))])


def test_a_gene_that_cannot_be_fitted_gets_a_status():
    sheet = sheet_of(np.arange(12) // 2, np.arange(12) >= 6)
    logs = logs_of(sheet, 20)
    logs.iloc[0, :6], logs.iloc[1], logs.iloc[2] = np.nan, np.repeat([1.0, 2], 6), sheet["donor"] ** 2.0
    table = fw.compare(logs, sheet, B_VS_A, design=BY_DONOR, scale="log2", method=fw.Mixed(moderate=False)).table
    assert table["status"].tolist() == ["too many missing values", "no variance", "not converged", *["ok"] * 17]
    assert table["pvalue"].isna().tolist() == [True] * 3 + [False] * 17


def test_threads_and_the_order_of_genes_change_nothing():
    one, three = (saved_fit("three", moderate=True, threads=count).test("stage").table for count in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)
    design = f"~ group + time + stage + {TERMS['three']}"
    turned = fw.compare(VALUES[::-1], SAMPLES[::-1], "stage", design=design, scale="log2").table
    assert_allclose(turned["pvalue"][::-1], one["pvalue"], rtol=1e-5)


def test_a_joint_test_in_parts_is_the_same(monkeypatch):
    fit = saved_fit("crossed", moderate=True)
    whole = fit.test("stage").table
    monkeypatch.setattr(mixed, "_MAX_VALUES", 100)
    assert_allclose(fit.test("stage").table["pvalue"], whole["pvalue"], rtol=1e-10)


def test_the_mixture_prior_leaves_large_variances_large():
    rng, true = np.random.default_rng(0), np.repeat([1.0, 100], [2700, 300])
    given = true * rng.chisquare(4, 3000) / 4, np.full(3000, 4.0), rng.normal(size=3000)
    mixture, limmas = (VariancePosterior.of(*given, mixture=x).summary()[0] for x in (True, False))
    assert np.median(limmas[2700:]) < 70
    assert np.median(mixture[2700:]) == pytest.approx(100, rel=0.1)
    assert np.abs(np.log(mixture / true)).mean() < 0.6 * np.abs(np.log(limmas / true)).mean()


def test_variance_shares_are_the_simulated_ones():
    sheet = sheet_of(np.arange(200) // 4, np.arange(200) % 2)
    own, shared = np.random.default_rng(0).normal(size=(2, 100, 200))
    logs = pd.DataFrame(own + np.sqrt(2) * shared[:, sheet["donor"]] + 2 * (np.arange(200) % 2), columns=sheet.index)
    shares = fw.fit(logs, sheet, BY_DONOR, scale="log2").variance_shares()
    assert_allclose(shares.sum(axis=1), 1)
    assert shares.mean().to_dict() == pytest.approx({"group": 0.25, "donor": 0.5, "residual": 0.25}, abs=0.02)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("(1 | group)", "already tell the 2 values of 'group' apart"),
        ("(1 + time + stage | donor)", "cannot be told from noise"),
        ("(1 + time + twice | site)", "one follows from the others"),
    ],
)
def test_what_cannot_be_estimated_is_refused(terms, message):
    with pytest.raises(fw.InputError, match=message):
        fw.fit(VALUES, SAMPLES[:40].assign(twice=2 * SAMPLES["time"]), f"~ group + {terms}", scale="log2")


def test_a_term_that_changes_nothing_is_left_out_with_a_notice():
    sheet = SAMPLES.assign(tube=SAMPLES.index)
    with pytest.warns(fw.Notice, match="No two samples share a value of 'tube'"):
        table = fw.compare(VALUES, sheet, B_VS_A, design=f"{BY_DONOR} + (1 | tube)", scale="log2").table
    pd.testing.assert_frame_equal(table, fw.compare(VALUES, sheet, B_VS_A, design=BY_DONOR, scale="log2").table)


def test_an_audit_moves_whole_donors_of_any_size():
    options = {"design": BY_DONOR, "scale": "log2"}
    check = fw.audit(VALUES, SAMPLES, B_VS_A, permutations=5, fdr=0.9, **options)
    assert (check.labels.groupby(SAMPLES["donor"]).nunique() == 1).all(axis=None)
    assert (check.labels.groupby(SAMPLES["donor"]).first().eq("b").sum() == 7).all()
    again = [fw.compare(VALUES, SAMPLES.assign(group=labels), B_VS_A, **options) for _, labels in check.labels.items()]
    assert check.calls.tolist() == [len(result.significant(0.9)) for result in again]
