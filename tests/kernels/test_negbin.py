"""The GLM solver on designs with many covariates, where sparse genes have no finite maximum."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from foldwise._base.arrays import Matrix
from foldwise._kernels.negbin import CountData, Solver


def sparse_genes(covariates):
    random = np.random.default_rng(covariates)
    design = np.column_stack([np.ones(60), np.arange(60) % 2, random.normal(size=(60, covariates))])
    counts = random.negative_binomial(0.7, 1 / (1 + np.geomspace(0.01, 1e4, 90)[:, None]), (90, 60))
    counts[:, 0] += 1
    return CountData.of(Matrix(counts), random.normal(size=60) / 2, design), random.uniform(0.01, 5, 90)


@pytest.mark.parametrize("ridge", [0, 2e-6])
@pytest.mark.parametrize("covariates", [0, 3, 20])
def test_newtons_method_zeroes_the_score_of_every_gene(covariates, ridge):
    data, dispersions = sparse_genes(covariates)
    fit = data.fit(dispersions, Solver([ridge] * (covariates + 2) if ridge else ()))
    means = np.exp(fit.coefficients @ data.design.T + data.offsets.dense())
    residuals = (data.counts.dense() - means) / (1 + dispersions[:, None] * means)
    assert fit.converged.all()
    # Where means sink, the last step is cut short, and leaves up to the root of the tolerance.
    assert np.abs(residuals @ data.design - ridge * fit.coefficients).max() < np.sqrt(Solver.tolerance)


@pytest.mark.parametrize("covariates", [0, 20])
def test_a_genes_fit_does_not_depend_on_its_neighbours(covariates):
    data, dispersions = sparse_genes(covariates)
    together = data.coefficients(dispersions, Solver())
    for gene in range(0, 90, 7):
        assert_array_equal(data.take(np.array([gene])).coefficients(dispersions[gene], Solver())[0], together[gene])
