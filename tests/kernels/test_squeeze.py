from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldwise._kernels.squeeze import squeeze

SETS = dict(list(pd.read_csv(Path(__file__).parents[1] / "r/squeeze/squeezed.csv.gz").groupby("set")))
MODES = list(product([False, True], repeat=3))


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize(("trend", "robust", "legacy"), MODES)
def test_squeeze_agrees_with_limma(name, trend, robust, legacy):
    saved, label = SETS[name], f"{trend:d}{robust:d}{legacy:d}"
    variances, df, covariate = saved[["variance", "df", "covariate"]].to_numpy().T
    ours = squeeze(variances, df, covariate if trend else None, robust=robust, legacy=legacy)
    # R stops its search for the robust degrees of freedom at about this precision.
    assert_allclose(ours.posterior, saved[f"posterior_{label}"], rtol=1e-6)
    assert_allclose(np.broadcast_to(ours.prior_df, len(df)), saved[f"df_{label}"], rtol=1e-5)


@pytest.mark.parametrize(("name", "legacy"), [("equal", True), ("some_zero", True), ("whole", False)])
def test_the_default_goes_by_the_positive_degrees_of_freedom(name, legacy):
    variances, df = SETS[name][["variance", "df"]].to_numpy().T
    assert_array_equal(squeeze(variances, df).posterior, squeeze(variances, df, legacy=legacy).posterior)


@pytest.mark.parametrize(("trend", "robust", "legacy"), MODES)
@pytest.mark.parametrize("variances", [[0.0] * 12, [0.0] * 9 + [1, 2, 3], [2.0] * 12, [1.0, 2, 3], [1.0, 2]])
def test_degenerate_variances_stay_finite(variances, trend, robust, legacy):
    covariate = np.ones(len(variances)) if trend else None
    posterior = squeeze(np.array(variances), 3, covariate, robust=robust, legacy=legacy).posterior
    assert np.isfinite(posterior).all()
    assert (posterior >= 0).all()
