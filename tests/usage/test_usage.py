from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import foldwise as fw
from foldwise._methods.features import Families
from foldwise._usage.statistics import simes
from saved_subgene import CLOSE, DESIGN, EXACT, EXAMPLES, NEAR, SHEET, TREATED, assert_agrees, run

EXONS = pd.read_csv(EXAMPLES / "exons.csv", index_col=0)
PARENTS = pd.Series(EXONS.index.str[:7], EXONS.index)


def fit(method="voom", counts=EXONS, design=DESIGN, **options):
    return fw.fit(counts, SHEET, design, method=method, **options)


@pytest.mark.parametrize(
    ("name", "method", "tolerance"),
    [
        ("voom", "voom", EXACT),
        ("voom-robust", fw.Voom(robust=True), CLOSE),
        ("ql", "edger", NEAR),
        ("ql-robust", fw.EdgeR(robust=True), NEAR),
        ("ql-legacy", fw.EdgeR(test="ql-legacy"), CLOSE),
        ("lrt", fw.EdgeR(test="lrt"), CLOSE),
        ("weights", fw.EdgeR(test="lrt", outlier_weights=True), NEAR),
    ],
)
def test_agrees_with_r(name, method, tolerance):
    counts = EXONS.copy()
    if "robust" in name:
        counts.iloc[:10, [0, 7]] *= 100
    usage = fit(method, counts).test_usage(TREATED, parents=PARENTS)
    assert_agrees(usage.table, f"usage-{name}", tolerance)
    assert_agrees(usage.gene_table, f"usage-{name}-genes", tolerance)


def test_a_contrast_of_two_coefficients_agrees_with_r():
    usage = fit("edger", design="~ 0 + group").test_usage(TREATED)
    assert_agrees(usage.table, "usage-means", NEAR)
    assert_agrees(usage.gene_table, "usage-means-genes", NEAR)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.lists(st.floats(0, 1), min_size=2, max_size=6), min_size=1, max_size=5))
def test_simes_agrees_with_its_definition(genes):
    codes, pvalues = np.repeat(np.arange(len(genes)), list(map(len, genes))), np.concatenate(genes)
    slow = [min(p * (len(gene) / rank) for rank, p in enumerate(sorted(gene), 1)) for gene in genes]
    assert_allclose(simes(pvalues[::-1], Families(codes[::-1])), slow)


@pytest.mark.parametrize("method", ["edger", fw.EdgeR(test="lrt"), "voom"])
def test_genes_without_a_change_keep_the_error_rate(method):
    random = np.random.default_rng(0)
    counts = random.negative_binomial(20, 20 / (20 + random.uniform(50, 500, (9000, 1))), (9000, len(SHEET)))
    counts = pd.DataFrame(counts, [f"g{row // 3}:{row % 3}" for row in range(9000)], SHEET.index)
    genes = fit(method, counts).test_usage(TREATED).gene_table
    assert (genes[["pvalue", "simes_pvalue"]] < 0.01).mean().max() < 0.014


def test_every_form_of_parents_gives_one_result(tmp_path):
    fitted = fit(counts=EXONS.assign(gene_id=PARENTS))
    expected = fitted.test_usage(TREATED)
    PARENTS.rename("gene").to_csv(tmp_path / "map.csv")
    forms = [PARENTS[::-1], dict(PARENTS), list(PARENTS), PARENTS.to_numpy(), PARENTS.astype("category"), "gene_id"]
    for parents in [*forms, pd.Index(PARENTS), tmp_path / "map.csv", PARENTS.to_frame("gene")]:
        usage = fitted.test_usage(TREATED, parents=parents)
        assert_frame_equal(usage.table, expected.table)
        assert_frame_equal(usage.gene_table, expected.gene_table)


@pytest.mark.parametrize("method", ["voom", "edger"])
def test_row_order_and_direction_change_nothing_else(method):
    usage = fit(method).test_usage(TREATED)
    other = fit(method, EXONS.sample(frac=1, random_state=0)).test_usage(("group", "control", "treated"))
    assert_allclose(-other.table.loc[EXONS.index, "log2fc"], usage.table["log2fc"], atol=1e-6)
    assert_allclose(other.gene_table["simes_pvalue"].sort_index(), usage.gene_table["simes_pvalue"], rtol=1e-5)


@pytest.mark.parametrize("method", ["voom", "edger"])
@pytest.mark.parametrize("missing", [None, ""])
def test_untested_rows_say_why(method, missing):
    orphans = PARENTS.index[:20]
    with pytest.warns(fw.Notice, match="20 rows have no gene"):
        usage = fit(method).test_usage(TREATED, PARENTS.mask(PARENTS.index.isin(orphans), missing))
    table = usage.table
    assert set(table.loc[orphans, "status"]) <= {"no parent", "filtered"}
    assert table.loc[orphans, "parent"].isna().all()
    assert table["parent"][20:].tolist() == PARENTS[20:].tolist()
    assert (table["pvalue"].notna() == (table["status"] == "ok")).all()
    assert set(usage.gene_table["status"]) == {"ok", "only feature", "filtered"}
    assert "by Simes' rule" in str(usage)


def test_auto_takes_voom_and_finds_the_switched_genes():
    usage = fit("auto").test_usage(TREATED)
    assert usage.method == fw.Voom()
    for test in "simes", "f":
        switched = usage.significant_genes(test=test).index.str.endswith("0")
        assert switched.sum() >= 10
        assert switched.mean() > 0.75


def test_lengths_that_explain_a_change_remove_it():
    longer = np.where(np.outer(EXONS.index.str.endswith("2"), SHEET["group"] == "treated"), 3.0, 1.0)
    usage = fit("edger", EXONS * longer, lengths=1000 * longer).test_usage(TREATED)
    assert usage.significant_genes().index.str.endswith("0").mean() > 0.75


def test_limma_leaves_out_features_with_too_few_values():
    values = np.log2(EXONS + 1)
    values.iloc[3, 6:] = np.nan
    table = fit("limma", values, scale="log2").test_usage(TREATED).table
    assert table["status"].iloc[3] == "too many missing values"
    assert set(table["status"].drop(table.index[3])) == {"ok", "only feature"}


@pytest.mark.parametrize(
    ("method", "contrast", "parents", "message"),
    [
        ("deseq2", TREATED, None, "not DESeq2"),
        ("voom", [TREATED, ("batch", "b", "a")], None, "one fold change"),
        ("voom", TREATED, ["a", "b"], "a gene for each"),
        ("voom", TREATED, list(EXONS.index), "No gene has two features"),
        ("voom", TREATED, "gene_id", "neither a file nor a column"),
        ("voom", TREATED, PARENTS.reset_index(drop=True), "row numbers"),
        ("voom", TREATED, {"x": "a", "y": "a"}, "None of the"),
    ],
)
def test_bad_input_is_named(method, contrast, parents, message):
    with pytest.raises(fw.InputError, match=message):
        fit(method).test_usage(contrast, parents=parents)


def test_command(tmp_path):
    done = run("usage", EXAMPLES / "exons.csv", "--method", "edger", "--genes", tmp_path / "genes.csv")
    assert done.exit_code == 0, done.output
    assert_agrees(pd.read_csv(StringIO(done.stdout), index_col="feature"), "usage-ql", NEAR)
    assert_agrees(pd.read_csv(tmp_path / "genes.csv", index_col="gene"), "usage-ql-genes", NEAR)
    refused = run("usage", EXAMPLES / "counts.csv")
    assert refused.exit_code == 2
    assert "--parents" in refused.stderr
