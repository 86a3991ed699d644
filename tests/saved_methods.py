"""The simulated data in r/methods, and R's results for them."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

B_VS_A = ("group", "b", "a")


@cache
def saved(name):
    return pd.read_csv(Path(__file__).parent / f"r/methods/{name}.csv.gz", index_col=0)


def r_result(name):
    return saved("results").filter(regex=f"^{name} ").rename(columns=lambda column: column.split()[1])


def assert_agrees(table, name, tolerance=1e-7, columns=None):
    theirs = r_result(name)
    assert len(theirs.columns)
    for column in columns or theirs.columns:
        scale = np.log10 if column == "pvalue" else np.asarray
        assert_allclose(scale(table[column]), scale(theirs[column]), rtol=tolerance, atol=tolerance, err_msg=column)
