"""Ordinary mistakes get the right result, or a message that names the cause: in Python and on the command line."""

import io
import re
import warnings
from dataclasses import asdict
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

import foldwise as fw
from foldwise._cli import main

FORMATS = Path(__file__).parents[1] / "io/formats"
RANDOM = np.random.default_rng(0)
SHEET = pd.DataFrame({"group": list("abc") * 4, "donor": np.repeat(list("wxyz"), 3)}, [f"s-{i}" for i in range(12)])
MEANS = np.geomspace(20, 3000, 300)[:, None] * np.ones(12)
MEANS[:20, 1::3] *= 8
COUNTS = pd.DataFrame(RANDOM.negative_binomial(15, 15 / (15 + MEANS)), [f"g{i}" for i in range(300)], SHEET.index)
PIPELINE = {"samples": FORMATS / "samples.csv", "contrast": ("condition", "treat", "ctrl")}


def in_python(counts, samples, options):
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always", fw.Notice)
        if by := options.pop("pseudobulk", None):
            counts = fw.pseudobulk(counts, by=by)
        if each := options.pop("each", None):
            result = fw.compare_each(counts, samples, by=each, **options)
        else:
            result = fw.compare(counts, samples, **options)
    return result.table, "\n".join([*(str(notice.message) for notice in notices), str(result)])


def on_the_command_line(counts, samples, options):
    def word(name, value):
        if isinstance(value, anndata.AnnData):
            value.write_h5ad(name)
        elif isinstance(value, pd.DataFrame):
            value.to_csv(name)
        else:
            return str(value)
        return name

    if isinstance(options["contrast"], str):
        options["term"] = options.pop("contrast")
    if not isinstance(method := options.get("method", ""), str):
        options |= {name: value for name, value in asdict(method).items() if value != getattr(type(method), name)}
        options["method"] = type(method).__name__.lower()
    words = ["compare", word("counts", counts)]
    for name, given in {"samples": samples, **options}.items():
        for value in given if isinstance(given, list) else [] if given is None else [given]:
            words += [f"--{name.replace('_', '-')}", *(value if isinstance(value, tuple) else [word(name, value)])]
    outcome = CliRunner().invoke(main, words, catch_exceptions=False)
    if outcome.exit_code:
        assert (outcome.exit_code, outcome.stdout) == (2, "") and "Usage" not in outcome.stderr
        raise fw.InputError(outcome.stderr)
    return pd.read_csv(io.StringIO(outcome.stdout), index_col=0, float_precision="round_trip"), outcome.stderr


@pytest.fixture(params=[in_python, on_the_command_line])
def run(request, tmp_path, monkeypatch):
    """Gives the table, and all that the user is told."""
    monkeypatch.chdir(tmp_path)

    def run(counts=COUNTS, samples=SHEET, contrast=("group", "b", "a"), **options):
        return request.param(counts, samples, {"contrast": contrast, **options})

    return run


def assert_same(ours, theirs):
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-8, check_names=False)


def refused(pattern):
    return pytest.raises(fw.InputError, match=pattern)


def test_different_orders(run):
    assert_same(run(COUNTS.iloc[:, ::-1], SHEET.sample(frac=1, random_state=0))[0], run()[0])


def test_names_that_do_not_match(run):
    with refused(r"not the counts: 's-0'.*not the sheet: 's\.0'.*Near misses.*'s-0' and 's\.0'"):
        run(COUNTS.rename(columns=lambda name: name.replace("-", ".")))


def test_repeated_gene_ids(run):
    repeated = COUNTS.rename(index={"g1": "g0"})
    with refused("'g0'.*sum.*keep"):
        run(repeated)
    assert_same(run(repeated, repeated_genes="sum")[0], run(repeated.groupby(level=0, sort=False).sum())[0])
    assert_same(run(repeated, repeated_genes="keep")[0], run()[0].rename(index={"g1": "g0.1"}))


def test_repeated_symbols(run):
    assert_same(run(COUNTS.assign(gene_name="S"))[0], run()[0].assign(gene_name="S"))


@pytest.mark.parametrize("value", [np.nan, -1])
def test_missing_or_negative_counts(run, value):
    counts = COUNTS.astype(float)
    counts.iloc[[7, 9], 4] = value
    with refused("'g7'.*'s-4'"):
        run(counts)


@pytest.mark.parametrize("stored_zeros", [False, True])
def test_sparse_input(run, stored_zeros):
    counts = COUNTS.where(COUNTS > 40, 0)
    matrix = sparse.csr_matrix((COUNTS + 1 if stored_zeros else counts).to_numpy().T)
    matrix.data[matrix.data <= 40 + stored_zeros] = stored_zeros
    matrix.data -= stored_zeros
    data = anndata.AnnData(matrix, SHEET.copy(), pd.DataFrame(index=COUNTS.index))
    assert_same(run(data, None, method="wilcoxon")[0], run(counts, method="wilcoxon")[0])


def test_a_constant_gene_in_a_rank_test(run):
    values = pd.concat([COUNTS, pd.DataFrame(5, ["constant"], COUNTS.columns)])
    assert run(values, method="wilcoxon", scale="linear")[0]["pvalue"]["constant"] == 1


def test_the_wrong_scale(run):
    with refused("look like logarithms.*raw counts"):
        run(np.log2(COUNTS + 1))
    with refused("looks like a count"):
        run(method="wilcoxon", scale="log2")
    with refused("look like TPM"):
        run(COUNTS / COUNTS.sum() * 1e6)


def test_a_length_of_zero(run):
    table, told = run(FORMATS / "rsem", **PIPELINE)
    assert re.search("length of 0.*'GENE04'", told) and np.isfinite(table["mean"]).all()


def test_transcripts_that_miss_the_map(run):
    tx2gene = pd.read_csv(FORMATS / "tx2gene.csv", index_col=0)

    def told(changed):
        return run(FORMATS / "salmon", **PIPELINE, tx2gene=changed)[1]

    assert re.search(r"1 of 16 .*'TX01A\.1'.*'other'", told(tx2gene.rename(index={"TX01A.1": "other"})))
    assert re.search(r"version.*'TX01A\.1' and 'TX01A'", told(tx2gene.rename(index=lambda name: name[:-2])))
    with refused(r"None of the 16 .*'TX01A\.1'.*'xTX01A\.1'"):
        told(tx2gene.rename(index="x{}".format))


def test_a_stranded_library(run):
    table, told = run(FORMATS / "star", **PIPELINE)
    assert "reverse strand" in told
    assert_same(table, run(FORMATS / "expected.csv", **PIPELINE)[0])


def test_groups_coded_as_numbers(run):
    coded = SHEET.assign(group=[1, 2, 3] * 4)
    assert re.search(r"read as numeric.*C\(group\)", run(samples=coded, contrast="group")[1])
    table, told = run(samples=coded, contrast=("group", "2", "1"))
    assert "read as groups" in told
    assert_same(table, run()[0])


def test_an_unused_category(run):
    sheet = SHEET.assign(group=pd.Categorical(SHEET["group"], list("dcba")))
    data = anndata.AnnData(COUNTS.T, sheet)
    assert_same(run(data, None)[0], run()[0])
    with refused("No sample has 'd'"):
        run(data, None, ("group", "d", "a"))


@pytest.mark.parametrize("typed", ["A", "a.", "\uff41"])
def test_one_group_spelled_in_two_ways(run, typed):
    with refused("Spell them alike"):
        run(samples=SHEET.assign(group=[typed, *SHEET["group"][1:]]))


def test_a_missing_value_in_the_design(run):
    with refused("'donor'.*'s-3'"):
        run(samples=SHEET.assign(donor=SHEET["donor"].drop("s-3")), design="~ donor + group")


def cells(**labels):
    """Ten cells of each sample."""
    obs = SHEET.reset_index(names="sample").loc[np.repeat(np.arange(12), 10)].assign(**labels)
    return anndata.AnnData(COUNTS.T.to_numpy().repeat(10, axis=0), obs.set_axis(list(map(str, range(120)))))


def test_cells_without_a_label(run):
    unlabelled = cells(group=pd.Categorical([None] * 10 + list(SHEET["group"][1:].repeat(10))))
    table, told = run(unlabelled, None, pseudobulk=["sample", "group"])
    assert "10 cells have no label" in told
    assert_same(table, run(cells()[10:].copy(), None, pseudobulk=["sample", "group"])[0])


def test_a_confounded_design(run):
    with refused("'batch', 'group' cannot be told apart"):
        run(samples=SHEET.assign(batch=SHEET["group"] + "x"), design="~ batch + group")


def test_no_replicates(run):
    with refused("Variability cannot be estimated"):
        run(samples=SHEET[:2])


def test_a_cell_type_too_small_to_test(run):
    table, told = run(cells(kind=["rare"] * 20 + ["T"] * 100), None, pseudobulk=["sample", "kind"], each="kind")
    assert set(table["kind"]) == {"T"} and (table["padj"] < 0.05).sum() >= 20
    assert re.search("rare is not tested.*no replicates", told)


def test_several_samples_per_donor(run):
    assert '"~ donor + group"' in run()[1]
    assert "signed-rank" in run(design="~ donor + group", method="wilcoxon")[1]
    with refused("Wilcoxon cannot be used.*'age'"):
        run(samples=SHEET.assign(age=np.arange(12.0) ** 2), design="~ age + group", method="wilcoxon")


@pytest.mark.parametrize("method", ["deseq2", "edger", "voom"])
def test_fractional_counts_with_lengths(run, method):
    """Twice the reads from an isoform twice as long is no change."""
    lengths = pd.DataFrame(1000.0, COUNTS.index, COUNTS.columns)
    lengths.iloc[100:120, 1::3] = 2000
    counts = COUNTS * lengths / 1000 + 0.25
    assert run(counts, method=method)[0]["log2fc"][100:120].mean() > 0.8
    assert abs(run(counts, method=method, lengths=lengths)[0]["log2fc"][100:120].mean()) < 0.2


def test_every_gene_has_a_zero(run):
    counts = COUNTS.mask(np.arange(300)[:, None] % 12 == np.arange(12), 0)
    table, told = run(counts, method="deseq2")
    assert "poscounts" in told and table["pvalue"].notna().sum() > 200


@pytest.mark.parametrize("method", ["deseq2", fw.EdgeR(test="lrt")])
def test_several_coefficients_at_once(run, method):
    table, told = run(contrast=None, design="~ donor + group", reduced="~ donor", method=method)
    assert re.search("likelihood.ratio", told) and (table["padj"][:20] < 0.05).all()
    with refused("not nested"):
        run(contrast=None, design="~ group", reduced="~ donor", method=method)


@pytest.mark.parametrize("method", ["deseq2", "voom"])
def test_thresholds_and_sides_follow_the_contrast(run, method):
    def pvalues(above, below, alternative):
        return run(contrast=("group", above, below), method=method, lfc_threshold=1, alternative=alternative)[0][
            "pvalue"
        ]

    greater = pvalues("b", "c", "greater")
    np.testing.assert_allclose(greater, pvalues("c", "b", "less"), rtol=1e-6)
    assert greater[:20].max() < 0.01 < greater[20:].min()


@pytest.mark.parametrize("shrink", ["normal", "apeglm"])
def test_shrinking_any_contrast(run, shrink):
    counts = COUNTS.copy()
    counts.iloc[0] *= 1_000_000

    def log2fc(*levels, **options):
        return run(counts, contrast=("group", *levels), method="deseq2", **options)[0]["log2fc"]

    shrunk, plain = log2fc("b", "c", shrink=shrink), log2fc("b", "c")
    np.testing.assert_allclose(shrunk, -log2fc("c", "b", shrink=shrink), atol=1e-6)
    assert shrunk[20:].abs().mean() < plain[20:].abs().mean() and 0.8 < shrunk["g0"] / plain["g0"] < 1.01


@pytest.mark.parametrize("method", ["deseq2", "edger", "voom", "wilcoxon"])
def test_reads_in_one_sample_only(run, method):
    counts = pd.concat([COUNTS, pd.DataFrame([[0, 30] + [0] * 10], ["lone"], COUNTS.columns)])
    row = run(counts, method=method, keep="all")[0].loc["lone"]
    assert 0 < row["log2fc"] < np.inf and (row["pvalue"] <= 1 or row["status"] == "outlier")


def test_a_missing_pvalue_has_a_reason(run):
    counts = COUNTS.copy()
    counts.iloc[50], counts.iloc[51], counts.iloc[52, 0] = 0, [1] + [0] * 11, 100_000
    for method, expected in ("voom", ["all zeros", "filtered", "ok"]), ("deseq2", ["all zeros", "outlier"]):
        table = run(counts, method=method)[0]
        assert list(table["status"][["g50", "g51", "g52"] if method == "voom" else ["g50", "g52"]]) == expected
        assert (table["status"][table["padj"].isna()] != "ok").all()


def test_repeated_measures(run):
    nested = SHEET.assign(group=np.repeat(list("abab"), 3))
    with refused("block"):
        run(samples=nested, design="~ donor + group")
    counts = COUNTS * np.random.default_rng(1).integers(1, 4, (300, 4)).repeat(3, axis=1)
    independent, correlated = (run(counts, nested, method=fw.Voom(block=block))[0] for block in (None, "donor"))
    assert (correlated["log2fc_se"] / independent["log2fc_se"]).median() > 1.3
