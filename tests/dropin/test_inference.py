"""The backend for PyDESeq2, beside PyDESeq2's own."""

import inspect

import numpy as np
import pandas as pd
import pydeseq2.inference
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydeseq2.dds import DeseqDataSet
from pydeseq2.default_inference import DefaultInference
from pydeseq2.ds import DeseqStats
from pydeseq2.utils import nbinomFn

import foldwise as fw

quick = settings(max_examples=8, deadline=None, derandomize=True, database=None)
OURS, THEIRS = fw.dropin.Inference(), DefaultInference(n_cpus=1)


def simulate(seed, samples, covariate, genes=8):
    random = np.random.default_rng(seed)
    design = np.column_stack([np.ones(samples), np.arange(samples) % 2, random.normal(size=samples)][: 2 + covariate])
    factors, dispersions = np.exp(random.normal(0, 0.3, samples)), np.exp(random.normal(-2, 0.7, genes))
    effects = random.normal(0, 0.7, (genes, design.shape[1]))
    effects[:, 0] = random.uniform(1, 9, genes)
    means = factors[:, None] * np.exp(design @ effects.T)
    counts = random.negative_binomial(1 / dispersions, 1 / (1 + means * dispersions))
    return counts, factors, design, dispersions, means, effects


studies = st.builds(simulate, st.integers(0, 999), st.integers(6, 30), st.booleans())


def both(method, *arguments, **options):
    return [getattr(backend, method)(*arguments, **options) for backend in (OURS, THEIRS)]


def test_is_an_inference_with_the_same_arguments():
    assert isinstance(OURS, pydeseq2.inference.Inference)
    for method in pydeseq2.inference.Inference.__abstractmethods__:
        ours, theirs = (inspect.signature(getattr(each, method)).parameters.values() for each in (OURS, THEIRS))
        assert [(each.name, each.default) for each in ours] == [(each.name, each.default) for each in theirs]


@quick
@given(studies)
def test_moments_and_linear_means(study):
    counts, factors, design, *_ = study
    counts[:, 2] = 0
    normed = counts / factors[:, None]
    np.testing.assert_allclose(*both("fit_rough_dispersions", normed, design), 1e-9)
    np.testing.assert_allclose(*both("fit_moments_dispersions", normed, pd.Series(factors)), 1e-9)
    np.testing.assert_allclose(*both("lin_reg_mu", counts, factors, design, 0.5), 1e-9)


@quick
@given(studies)
def test_irls(study):
    counts, factors, design, dispersions, *_ = study
    for found, expected in zip(*both("irls", counts, factors, design, dispersions, 0.5, 1e-8), strict=True):
        np.testing.assert_allclose(found, expected, 1e-6, 1e-6)


@quick
@given(studies, st.booleans(), st.booleans())
def test_dispersions(study, cox_reid, prior):
    counts, _, design, start, means, _ = study
    (found, converged), (expected, _) = both("alpha_mle", counts, design, means, start, 1e-8, 10, 0.5, cox_reid, prior)
    assert converged.all()
    # Near the Poisson limit the likelihood is flat, and PyDESeq2 stops anywhere.
    np.testing.assert_allclose(found, expected, 1e-3, 1e-5)


def test_a_dispersion_leaves_the_floor_only_where_the_likelihood_is_steep():
    means = np.tile([5.0, 1e5], (8, 1))
    counts = (means * np.resize([0.2, 0.4, 1.8, 1.6], (2, 8)).T).astype(int)
    design = np.ones((8, 1))
    found, expected = both("alpha_mle", counts, design, means, np.full(2, 1e-8), 1e-8, 10)
    np.testing.assert_allclose(found[0], expected[0], 1e-2)
    assert found[0][0] == 1e-8 < 0.1 < found[0][1]


@quick
@given(studies, st.sampled_from([None, "greaterAbs", "lessAbs", "greater", "less"]), st.sampled_from([0, 0.4]))
def test_wald(study, alternative, null):
    _, _, design, dispersions, means, effects = study
    units = np.eye(design.shape[1])
    found, expected = both("wald_test", design, dispersions, effects, means, 0.1 * units, units[1], null, alternative)
    np.testing.assert_allclose(found, expected, 1e-9)


def test_reversing_a_contrast_swaps_greater_and_less():
    _, _, design, dispersions, means, effects = simulate(0, 10, False)
    fit = design, dispersions, effects, means, 1e-6 * np.eye(2)
    greater, less = OURS.wald_test(*fit, [0, 1], 0.2, "greater"), OURS.wald_test(*fit, [0, -1], -0.2, "less")
    np.testing.assert_array_equal(greater[0], less[0])
    assert greater[0].min() < 0.05


@quick
@given(studies, st.sampled_from([0.2, 1]))
def test_shrinkage_reaches_at_least_as_high_a_peak(study, scale):
    counts, factors, design, dispersions, *_ = study
    offsets, sizes = np.log(factors), 1 / dispersions
    ours, theirs = both("lfc_shrink_nbinom_glm", design, counts, sizes, offsets, 15, scale, "L-BFGS-B", 1)
    assert ours[2].all()
    for gene, (mode, covariance, their_mode) in enumerate(zip(ours[0], ours[1], theirs[0], strict=True)):

        def loss(at, gene=gene):
            return nbinomFn(at, design, counts[:, gene], sizes[gene], offsets, 15, scale)

        assert loss(mode) <= loss(their_mode) + 1e-7
        steps = 2e-3 * np.eye(len(mode))
        curvature = [
            [(loss(mode + a + b) - loss(mode + a - b) - loss(mode - a + b) + loss(mode - a - b)) / 16e-6 for a in steps]
            for b in steps
        ]
        np.testing.assert_allclose(np.linalg.inv(covariance), curvature, 1e-2, 1e-2)


def test_trend():
    random = np.random.default_rng(0)
    inverse_means = pd.Series(np.exp(random.normal(-3, 2, 500)))
    found, expected = both(
        "dispersion_trend_gamma_glm", inverse_means, (0.05 + 3 * inverse_means) * random.gamma(2, 0.5, 500)
    )
    assert found[2]
    np.testing.assert_allclose(found[0], expected[0], 1e-3)
    np.testing.assert_allclose(found[1], expected[1], 1e-3)


def analyse(inference, design="~ group", **options):
    counts = simulate(1, 16, False, genes=120)[0]
    counts[:, 0], counts[3, 1] = 0, 10**6
    samples = pd.DataFrame({"group": ["a", "b"] * 8, "twin": ["x", "y"] * 8}).rename(index=str)
    counts = pd.DataFrame(counts, samples.index).rename(columns=str)
    dds = DeseqDataSet(counts=counts, metadata=samples, design=design, inference=inference, quiet=True, **options)
    dds.deseq2()
    stats = DeseqStats(dds, ["group", "b", "a"], inference=inference, quiet=True)
    stats.summary()
    return stats.results_df


def test_a_whole_analysis():
    found, expected = analyse(fw.dropin.Inference(), n_cpus=1), analyse(THEIRS)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-2, atol=1e-3)
    pd.testing.assert_series_equal(found["padj"] < 0.05, expected["padj"] < 0.05)
    for threads in (3, -1):
        pd.testing.assert_frame_equal(analyse(fw.dropin.Inference(threads)), found, check_exact=True)


@pytest.mark.filterwarnings("ignore:The design matrix is not full rank")
def test_a_confounded_design_is_refused():
    with pytest.raises(fw.InputError, match="Columns '1', '2' of"):
        analyse(OURS, "~ twin + group")


def test_irls_keeps_a_fit_that_runs_away_within_its_bounds():
    design = np.column_stack([np.ones(20), np.arange(20) % 2, np.random.default_rng(0).normal(size=(20, 2))])
    coefficients, means, *_ = OURS.irls(900 * np.eye(20, dtype=int), np.ones(20), design, np.full(20, 10.0), 0.5, 1e-8)
    assert np.abs(coefficients).max() <= 30 and np.isfinite(means).all()
