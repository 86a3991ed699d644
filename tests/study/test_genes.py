"""Which genes are tested and normalised by, and values that are no counts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import foldwise as fw

CONTRAST = ("group", "treated", "control")
METHODS = ["voom", "edger", "deseq2"]


@pytest.fixture(scope="module")
def risen(result):
    return result.significant().query("log2fc > 0").index[:8]


@pytest.mark.parametrize("method", METHODS)
def test_genes_of_interest_get_the_estimates_of_the_whole_analysis(compare, risen, method):
    chosen, whole = (compare(method=method, keep=keep).table.loc[risen] for keep in (risen, "auto"))
    assert_allclose(chosen[["log2fc", "pvalue"]], whole[["log2fc", "pvalue"]], rtol=1e-12)


@pytest.mark.parametrize("method", ["voom", "edger"])
def test_a_broad_mask_is_a_filter(compare, counts, method):
    mask = counts.mean(axis=1) > 30
    masked, cut = compare(method=method, keep=mask).table[mask], compare(counts[mask], method=method, keep="all").table
    assert_allclose(masked[["log2fc", "pvalue", "padj"]], cut[["log2fc", "pvalue", "padj"]], rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_a_table_of_a_few_genes_needs_factors(compare, counts, risen, method):
    with pytest.raises(fw.InputError, match=r"only 8 genes.*factors=.*control_genes="):
        compare(counts.loc[risen], method=method)
    method = fw.DESeq2(trend="mean") if method == "deseq2" else method
    assert (compare(counts.loc[risen], method=method, factors=counts.sum()).table["log2fc"] > 0).all()


@pytest.mark.parametrize("lengths", [False, True])
@pytest.mark.parametrize("method", [*METHODS, "wilcoxon"])
def test_control_genes_show_a_shift_of_all_others(compare, counts, samples, method, lengths):
    controls = counts.index[:200]
    shifted = counts * np.where(samples["group"] == "treated", 2, 1)
    shifted.loc[controls] = counts.loc[controls]
    options = {"lengths": np.full(counts.shape, 900.0)} if lengths else {}
    table = compare(shifted, method=method, control_genes=controls, **options).table
    assert abs(table["log2fc"][200:].median() - 1) < 0.1 and abs(table["log2fc"][:200].median()) < 0.1


def test_constant_rows_leave_the_prior_alone(compare, counts):
    logs = np.log2(counts[counts.any(axis=1)] / counts.sum() * 1e6 + 1)
    padded = pd.concat([logs, pd.DataFrame(0.5, [f"none{i}" for i in range(3000)], logs.columns)])
    ours, expected = (compare(values, method="limma", scale="log2").table for values in (padded, logs))
    assert_allclose(ours["padj"][: len(logs)], expected["padj"])
    assert (ours["status"][len(logs) :] == "filtered").all()


def deep_counts():
    random = np.random.default_rng(0)
    means = random.lognormal(4, 2.6, (12_000, 1)) * random.uniform(0.7, 1.4, 12)
    return random.negative_binomial(20, 20 / (20 + means)).astype(float), random.lognormal(0.7, 0.7, (12_000, 1))


@pytest.mark.parametrize("kind", ["cpm", "some cpm", "rounded cpm", "fpkm", "per ten thousand"])
def test_rates_are_refused(samples, kind):
    counts, kilobases = deep_counts()
    cpm = counts / counts.sum(axis=0) * 1e6
    rates = {"some cpm": cpm[::3], "rounded cpm": cpm.round(), "fpkm": (cpm / kilobases).round(2), "cpm": cpm}
    with pytest.raises(fw.InputError, match=r"TPM, FPKM or CPM.*scale='linear'"):
        fw.fit(rates.get(kind, cpm / 100), samples, "~ group", method="voom")


@pytest.mark.parametrize("decimals", [0, 2])
@pytest.mark.parametrize("genes", [1000, None])
def test_fpkm_is_refused_when_rounded_and_cut_to_expressed_genes(samples, decimals, genes):
    (counts, kilobases), random = deep_counts(), np.random.default_rng(1)
    # Most genes vary so much between samples that only the others give the rates away.
    counts *= random.lognormal(0, random.choice([0, 0.9], (len(counts), 1), p=[0.45, 0.55]), counts.shape)
    fpkm = (counts / counts.sum(axis=0) * 1e6 / kilobases).round(decimals)
    with pytest.raises(fw.InputError, match=r"TPM, FPKM or CPM.*sampling of reads"):
        fw.fit(fpkm[fpkm.mean(axis=1) > 1][:genes], samples, "~ group", method="voom")


@pytest.mark.parametrize(
    "kind",
    ["thinned to a million", "estimated", "length-scaled", "poisson", "plus one", "at least five", "copied", "split"],
)
def test_counts_are_not_taken_for_rates(kind):
    (counts, _), random = deep_counts(), np.random.default_rng(1)
    counts = random.binomial(counts.astype(int), 0.1)
    poisson = random.poisson(counts[:, :1], counts.shape)
    values = {
        "thinned to a million": random.multinomial(10**6, (counts / counts.sum(axis=0)).T).T,
        "estimated": counts * random.beta(2, 2, counts.shape),
        "length-scaled": counts * random.lognormal(0, 0.2, counts.shape),
        "poisson": random.poisson(counts[:, :1], (len(counts), 2)),
        "plus one": poisson + 1,
        "at least five": poisson[poisson.min(axis=1) >= 5],
        "copied": np.repeat(poisson[:, :2], 2, axis=1),
        "split": poisson / np.where(np.arange(len(counts))[:, None] % 10, 1.01, 4),
    }[kind]
    assert_allclose(fw.normalize.cpm(values).sum(axis=0), 1e6)
