import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import foldwise as fw
from saved_methods import B_VS_A, saved

RANDOM = np.random.default_rng(0)


def test_qvalues_agree_with_r():
    theirs = saved("qvalues")
    # R meets the smoother's three degrees of freedom to about this.
    assert fw.stats.pi0(theirs["p"]) == pytest.approx(theirs["pi0"].iloc[0], rel=1e-4)
    assert_allclose(fw.stats.qvalue([np.nan, *theirs["p"]]), [np.nan, *theirs["q"]], rtol=1e-4)


@pytest.mark.parametrize(
    "pvalues",
    [
        [],
        [0.03],
        RANDOM.random(30),
        RANDOM.random(5000) / 20,
        [*RANDOM.random(5000) / 2, 1],
        np.ones(500),
        np.zeros(500),
    ],
)
def test_short_or_skewed_lists_get_bh(pvalues):
    assert fw.stats.pi0(pvalues) == 1
    assert_array_equal(fw.stats.qvalue(pvalues), fw.stats.adjust(pvalues))


def test_a_comparison_can_use_qvalues():
    table = fw.compare(saved("counts"), saved("samples"), B_VS_A, adjust="qvalue").table
    assert_array_equal(table["padj"], fw.stats.qvalue(table["pvalue"]))


def test_quantile_normalisation_agrees_with_limma_on_ties_and_gaps():
    normalised = fw.normalize.quantile(saved("gaps").iloc[:100, :5])
    assert_allclose(normalised, saved("quantiles"), rtol=1e-9)
    assert normalised.columns.equals(saved("quantiles").columns)


def test_quantile_normalisation_passes_over_an_empty_sample_and_refuses_infinity():
    assert_array_equal(fw.normalize.quantile([[1, np.nan], [5, np.nan]]), [[1, np.nan], [5, np.nan]])
    with pytest.raises(fw.InputError, match="finite"):
        fw.normalize.quantile([[1, -np.inf], [2, 3]])
