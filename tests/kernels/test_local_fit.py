from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldwise._kernels.smooth import local_fit

SAVED = Path(__file__).parents[1] / "r" / "locfit"


@pytest.mark.parametrize("span", [0.29, 0.7, 1])
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_agrees_with_locfit_inside_and_beyond_the_points(degree, span):
    x, y, weights = np.ascontiguousarray(pd.read_csv(SAVED / "points.csv.gz").to_numpy().T)
    fits = pd.read_csv(SAVED / "fits.csv.gz")
    ours = local_fit(x, y, np.array(fits["at"]), weights, span, degree)
    np.testing.assert_allclose(ours, fits[f"{degree} {span}"], atol=1e-9)


@pytest.mark.parametrize("x", [[1.0], [2.0, 2.0, 2.0], [0.0, 1.0], [0.0] * 30 + [1.0, 5.0], [0.0, 0.0, 1.0, 1.0]])
@pytest.mark.parametrize("degree", [0, 2])
def test_ties_and_few_points_keep_a_level_line(x, degree):
    x = np.array(x)
    np.testing.assert_allclose(local_fit(x, np.full_like(x, 3), np.linspace(-1, 6, 9), degree=degree), 3)
