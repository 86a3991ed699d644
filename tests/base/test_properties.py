"""What must hold of every method, whatever the data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

import foldwise as fw
from foldwise.methods import METHODS

CONTRAST = ("group", "treated", "control")
VARIANTS = [
    *(method() for method in METHODS.values()),
    *(fw.EdgeR(test=test) for test in ("ql-legacy", "lrt", "exact")),
    fw.EdgeR(robust=True),
    fw.DESeq2(trend="local"),
    fw.Voom(robust=True, sample_weights=True),
    fw.Limma(trend=True),
]
every_method = pytest.mark.parametrize("method", VARIANTS, ids=lambda method: type(method).__name__)


def assert_alike(first, second, method, sign=1):
    if isinstance(method, fw.NOISeq) or getattr(method, "sample_weights", False):
        # As in R, NOISeq normalises against the first sample, and sample weights are updated gene after gene.
        assert first["log2fc"].corr(sign * second["log2fc"]) > 0.999
        return
    assert_allclose(first["log2fc"], sign * second["log2fc"], atol=1e-3)
    if not isinstance(method, fw.SAM):  # Its draws follow the order of the samples.
        # Rounding can flip one step of DESeq2's dispersion search, as it does in R. That gene then ends elsewhere, and
        # moves the trend a little.
        tolerance, strays = (2e-3, 2) if isinstance(method, fw.DESeq2) else (1e-4, 0)
        alike = np.isclose(np.log(first["pvalue"]), np.log(second["pvalue"]), tolerance, tolerance, equal_nan=True)
        assert (~alike).sum() <= strays
        assert first["status"].equals(second["status"])


@every_method
def test_the_order_of_genes_and_samples_changes_nothing(example, method):
    counts, samples = example
    shuffled = counts.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    reordered = fw.compare(shuffled, samples.sample(frac=1, random_state=2), CONTRAST, method=method).table
    assert reordered.index.equals(shuffled.index)
    assert_alike(reordered.loc[counts.index], fw.compare(counts, samples, CONTRAST, method=method).table, method)


@every_method
def test_swapping_the_groups_flips_only_the_sign(example, method):
    counts, samples = example
    fit = fw.fit(counts, samples, "~ group", method=method)
    forward = fit.test(CONTRAST).table
    assert_alike(fit.test(("group", "control", "treated")).table, forward, method, -1)
    renamed = samples.replace({"control": "treated", "treated": "control"})
    assert_alike(fw.compare(counts, renamed, CONTRAST, method=method).table, forward, method, -1)


@st.composite
def studies(draw):
    sizes = draw(st.tuples(st.integers(1, 8), st.integers(1, 8)))
    values = st.sampled_from([st.integers(0, 1), st.integers(0, 60), st.sampled_from([0, 0, 30, 2**31, 2**50])])
    counts = draw(arrays(np.int64, (draw(st.integers(1, 40)), sum(sizes)), elements=draw(values)))
    sheet = pd.DataFrame({"group": np.repeat(["control", "treated"], sizes), "age": np.arange(sum(sizes)) % 3 + 0.5})
    counts[0] += draw(st.sampled_from([0, 20, 20, 20]))
    return (
        counts,
        sheet,
        {"design": draw(st.sampled_from(["~ group", "~ age + group"])), "keep": draw(st.sampled_from(["auto", "all"]))},
    )


@every_method
@settings(max_examples=40)
@given(studies())
def test_any_counts_give_a_sound_table_or_a_refusal(method, study):
    counts, sheet, options = study
    try:
        result = fw.compare(counts, sheet, CONTRAST, method=method, **options)
    except fw.InputError:
        return
    table = result.table
    assert len(table) == len(counts) and str(result)
    for column in "pvalue", "padj":
        assert table[column].dropna().between(0, 1).all()
    ok = table[table["status"] == "ok"]
    assert ok["padj"].notna().all() and np.isfinite(ok["log2fc"]).all()
