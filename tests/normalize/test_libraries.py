import gzip
import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy.stats import rankdata

import foldwise as fw

SAVED = json.loads(gzip.decompress((Path(__file__).parents[1] / "r" / "libraries" / "saved.json.gz").read_bytes()))


@pytest.fixture(params=SAVED)
def saved(request):
    return {name: np.array(values) for name, values in SAVED[request.param].items()}


def test_the_filter_agrees_with_r(saved):
    counts, position = saved["counts"], np.arange(1, saved["counts"].shape[1] + 1)
    assert (fw.normalize.filter_by_expression(counts, position % 2) == saved["by_group"]).all()
    assert (
        fw.normalize.filter_by_expression(counts, design=np.c_[position * 0 + 1, position]) == saved["by_design"]
    ).all()
    assert (fw.normalize.filter_by_expression(counts) == saved["as_one"]).all()


def test_tmm_and_cpm_agree_with_r(saved):
    factors = fw.normalize.tmm(saved["counts"])
    assert_allclose(factors, saved["tmm"], rtol=1e-12)
    assert_allclose(fw.normalize.cpm(saved["counts"], factors)[:10], saved["cpm"], rtol=1e-12)
    assert_allclose(fw.normalize.cpm(saved["counts"], factors, log=True)[:10], saved["log_cpm"], rtol=1e-12)


def test_cpm_with_factors_by_cell_agrees_with_r(saved):
    counts = saved["counts"]
    factors = np.exp(0.3 * np.sin(np.outer(*(np.arange(1, size + 1) for size in counts.shape)))) * counts.sum(axis=0)
    assert_allclose(fw.normalize.cpm(counts, factors)[:10], saved["cpm_by_cell"], rtol=1e-11)
    assert_allclose(fw.normalize.cpm(counts, factors, log=True)[:10], saved["log_cpm_by_cell"], rtol=1e-11)


def test_cpm_of_an_experiment_takes_out_changes_of_length(example):
    counts, _ = example
    lengths = pd.DataFrame(np.random.default_rng(0).lognormal(0, 0.3, counts.shape), *counts.axes)
    lengths = lengths.div(np.exp(np.log(lengths).mean(axis=1)), axis=0)
    experiment = fw.Experiment(counts * lengths, 1000 * lengths)
    assert_allclose(fw.normalize.cpm(experiment), fw.normalize.cpm(counts), rtol=1e-10)
    assert_allclose(fw.normalize.tmm(experiment), fw.normalize.tmm(counts), rtol=1e-3)


def tmm_by_ranking(sample, reference):
    both = (sample > 0) & (reference > 0)
    own, other = sample[both] / sample.sum(), reference[both] / reference.sum()
    log2 = np.vectorize(math.log2)
    ratios, kept = log2(own / other), np.ones(both.sum(), dtype=bool)
    for values, share in [(ratios, 0.3), (log2(own) + log2(other), 0.05)]:
        dropped = int(len(values) * share)
        kept &= (rankdata(values) >= dropped + 1) & (rankdata(values) <= len(values) - dropped)
    variances = (1 - own) / sample[both] + (1 - other) / reference[both]
    return (
        2 ** np.average(ratios[kept], weights=1 / variances[kept]) if kept.any() and np.abs(ratios).max() > 1e-6 else 1
    )


@given(arrays(int, st.tuples(st.integers(20, 200), st.just(3)), elements=st.integers(0, 6), fill=st.nothing()))
def test_tmm_agrees_with_ranking_every_gene(counts):
    counts[:10] += 1
    counts = counts[counts.any(axis=1)]
    quartiles = np.quantile(counts, 0.75, axis=0) / counts.sum(axis=0)
    typical = (
        np.argmin(np.abs(quartiles - quartiles.mean()))
        if np.median(quartiles)
        else np.argmax(np.sqrt(counts).sum(axis=0))
    )
    expected = np.array([tmm_by_ranking(sample, counts[:, typical]) for sample in counts.T], dtype=float)
    assert_allclose(fw.normalize.tmm(counts), expected / np.exp(np.log(expected).mean()), rtol=1e-10)
