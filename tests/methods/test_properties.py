"""What must hold of every method, whatever the data and the design."""

import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import foldwise as fw
from studies import A_VS_B, B_VS_A, CASES, QUESTIONS, arguments, assert_alike, sheet_of, simulated

COUNTS, SHEET = simulated()
every_case = pytest.mark.parametrize(("method", "question"), CASES, ids=lambda part: str(part).split("(")[0])
PLAIN_QUESTIONS = [
    name for name, given in QUESTIONS.items() if given.keys().isdisjoint(["shrink", "lengths", "factors"])
]
NOT_FOR_COUNTS_ALONE = [
    (method, question)
    for method, question in CASES
    if question in PLAIN_QUESTIONS and not isinstance(method, fw.DESeq2 | fw.EdgeR | fw.Voom)
]
WITH_USAGE = [case for case in CASES if isinstance(case[0], str | fw.EdgeR | fw.Voom | fw.Limma)]
# To hunt for faults, set this to some hundreds.
EXAMPLES = int(os.environ.get("FOLDWISE_EXAMPLES", 4))


def shuffled(table, axis=0):
    return table.sample(frac=1, axis=axis, random_state=axis)


def goes_by_first_sample(method, question):
    """As in R, NOISeq normalises against the first sample of the denominator."""
    return isinstance(method, fw.NOISeq) and question != "sizes"


def is_reversible(method, question):
    """As in R, dearseq weights an indicator of the numerator, which matters where there are other terms."""
    adjusts = isinstance(method, fw.Dearseq) and question in ("pairs", "blocks", "covariate")
    return QUESTIONS[question]["contrast"] == B_VS_A and not (adjusts or goes_by_first_sample(method, question))


@every_case
def test_the_order_of_genes_and_samples_changes_nothing(method, question):
    options = arguments(question, COUNTS)
    # As in R, sample weights are updated gene after gene. Dearseq's shuffles, like the audit's, follow the sheet.
    counts = COUNTS if getattr(method, "sample_weights", False) else shuffled(COUNTS)
    sheet = shuffled(SHEET)
    if goes_by_first_sample(method, question):
        sheet = pd.concat([SHEET.iloc[:1], sheet.drop(SHEET.index[0])])
    elif getattr(method, "test", None) == "permutation":
        sheet = SHEET
    reordered = fw.compare(shuffled(counts, 1), sheet, method=method, **options).table
    assert reordered.index.equals(counts.index)
    assert_alike(reordered, fw.compare(COUNTS, SHEET, method=method, **options).table, method)


@pytest.mark.parametrize(
    ("method", "question"),
    [case for case in CASES if is_reversible(*case)],
    ids=lambda part: str(part).split("(")[0],
)
def test_swapping_the_groups_flips_only_the_sign(method, question):
    options = arguments(question, COUNTS)
    swapped = options | {"contrast": A_VS_B} | ({"alternative": "less"} if question == "greater" else {})
    forward, backward = (fw.compare(COUNTS, SHEET, method=method, **given).table for given in (options, swapped))
    assert_alike(backward, forward, method, -1)
    # Priors, draws and the moderated F test go by the sorted order of the levels, so their names may matter there.
    if not (isinstance(method, fw.SAM | fw.NOISeq) or question in ("normal", "apeglm", "reduced")):
        renamed = SHEET.replace({"a": "b", "b": "a"})
        assert_alike(
            fw.compare(COUNTS, renamed, method=method, **options | {"contrast": A_VS_B}).table, forward, method
        )


@pytest.mark.parametrize("method", ["voom", "limma", "edger", fw.EdgeR(test="lrt")], ids=str)
def test_usage_follows_no_order(method):
    fit = fw.fit(COUNTS, SHEET, "~ cell + group", method=method)
    expected = fit.test_usage(B_VS_A)
    reordered = fw.fit(shuffled(COUNTS), shuffled(SHEET), "~ cell + group", method=method).test_usage(B_VS_A)
    for usage, sign in [(reordered, 1), (fit.test_usage(A_VS_B), -1)]:
        assert_alike(usage.table, expected.table, sign=sign)
        assert_alike(usage.gene_table, expected.gene_table, sign=sign)


@pytest.mark.parametrize("test", ["ql", "ql-legacy", "lrt"])
def test_methylation_follows_no_order(test):
    halves, options = (COUNTS, simulated(seed=1)[0]), {"design": "~ cell + group", "method": fw.EdgeR(test=test)}
    expected = fw.compare_methylation(fw.Methylation(*halves), SHEET, B_VS_A, **options).table
    reads = fw.Methylation(*map(shuffled, halves))
    assert_alike(fw.compare_methylation(reads, shuffled(SHEET), B_VS_A, **options).table, expected)
    assert_alike(fw.compare_methylation(reads, SHEET, A_VS_B, **options).table, expected, sign=-1)


@pytest.mark.parametrize("method", ["wilcoxon", "voom", "ttest"])
@pytest.mark.parametrize("design", ["~ group", "~ pair + group"])
def test_an_audit_of_every_shuffle_follows_no_order(method, design):
    sheet, options = SHEET.iloc[:12], {"method": method, "design": design, "fdr": 0.3}
    expected = fw.audit(COUNTS, sheet, B_VS_A, **options)
    other = fw.audit(shuffled(COUNTS), shuffled(sheet), A_VS_B, **options)
    assert expected.exhaustive and sorted(other.calls) == sorted(expected.calls)
    for column in "null_rate", "calibrated_fdr":
        assert_allclose(other.genes.loc[COUNTS.index, column], expected.genes[column], rtol=1e-9)


@st.composite
def awkward_studies(draw):
    """Few genes and samples, with zeros, ties, copies, fractions and huge counts."""
    sheet = sheet_of(draw(st.sampled_from([4, 2, 1, 3, 9])), draw(st.sampled_from(["ab", "abc"])))
    sheet = sheet.iloc[: len(sheet) - draw(st.sampled_from([0, 0, 1]))]
    random, genes = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from([40, 1, 2, 3, 7, 120]))
    shape = (genes, len(sheet))
    kinds = [
        random.poisson(random.gamma(2, 40, shape)),
        random.integers(0, 2, shape),
        random.choice([0, 0, 30, 2**31, 2**50], shape),
        np.full(shape, 50),
        np.zeros(shape),
        random.poisson(60, shape) * (sheet["group"] == "b").to_numpy(),
        random.poisson(60, shape) * (random.random(shape) < 0.2),
        random.poisson(60, (genes, 1)) * np.ones(shape),
        random.gamma(0.3, 300, shape),
    ]
    mixed = draw(st.lists(st.integers(0, len(kinds) - 1), min_size=1, max_size=3))
    counts = np.array(kinds)[random.choice(mixed, genes), np.arange(genes)]
    counts[0] += draw(st.sampled_from([20, 20, 20, 0]))
    return pd.DataFrame(counts, COUNTS.index[:genes], sheet.index), sheet, draw(st.sampled_from(["all", "auto"]))


def unless_refused(analyse, *data, **options):
    try:
        return analyse(*data, **options)
    except fw.InputError:
        reject()


def assert_sound(table):
    for column in table.filter(regex="pvalue|padj"):
        assert table[column].dropna().between(0, 1).all(), column
    ok = table[table["status"] == "ok"]
    assert ok["padj"].notna().all() and not np.isinf(ok.select_dtypes(float)).any(axis=None)
    if "log2fc" in ok and table["log2fc"].notna().any():
        assert ok["log2fc"].notna().all()


awkward = settings(max_examples=EXAMPLES, suppress_health_check=["filter_too_much", "too_slow"])


@every_case
@awkward
@given(awkward_studies())
def test_any_counts_give_a_sound_table_or_a_refusal(method, question, study):
    counts, sheet, keep = study
    result = unless_refused(fw.compare, counts, sheet, method=method, keep=keep, **arguments(question, counts))
    assert result.table.index.equals(counts.index) and str(result)
    assert_sound(result.table)


@settings(awkward, max_examples=15 * EXAMPLES)
@given(awkward_studies(), st.sampled_from(["linear", "log2", "gaps"]), st.sampled_from(NOT_FOR_COUNTS_ALONE))
def test_any_normalised_values_give_a_sound_table_or_a_refusal(study, scale, case):
    (values, sheet, _), (method, question) = study, case
    values = values if scale == "linear" else np.log2(values + 0.5)
    if scale == "gaps":
        values, scale = values.mask(values < 0), "log2"
    assert_sound(unless_refused(fw.compare, values, sheet, method=method, scale=scale, **QUESTIONS[question]).table)


@settings(awkward, max_examples=10 * EXAMPLES)
@given(awkward_studies(), st.sampled_from(CASES))
def test_any_counts_give_a_sound_audit_or_a_refusal(study, case):
    (counts, sheet, keep), (method, question) = study, case
    options = arguments(question, counts) | {"method": method, "keep": keep, "permutations": 3}
    check = unless_refused(fw.audit, counts, sheet, **options)
    assert str(check) and check.labels.shape == (len(sheet), len(check.calls))
    assert all(check.genes[column].dropna().between(0, 1).all() for column in ("null_rate", "calibrated_fdr"))


@settings(awkward, max_examples=10 * EXAMPLES)
@given(awkward_studies(), st.sampled_from(WITH_USAGE))
def test_any_counts_give_sound_usage_or_a_refusal(study, case):
    (counts, sheet, keep), (method, question) = study, case
    options = arguments(question, counts)
    fitting = {name: options[name] for name in ("lengths", "factors") if name in options}
    fit = unless_refused(fw.fit, counts, sheet, options.get("design", "~ group"), method=method, keep=keep, **fitting)
    usage = unless_refused(fit.test_usage, options["contrast"], at=options.get("at"))
    assert str(usage)
    assert_sound(usage.table)
    assert_sound(usage.gene_table)


@settings(awkward, max_examples=10 * EXAMPLES)
@given(awkward_studies(), st.sampled_from(["ql", "ql-legacy", "lrt"]), st.sampled_from(PLAIN_QUESTIONS))
def test_any_reads_give_sound_methylation_or_a_refusal(study, test, question):
    counts, sheet, _ = study
    reads = fw.Methylation(counts, counts.iloc[::-1, ::-1].set_axis(counts.index).set_axis(counts.columns, axis=1))
    options = {"method": fw.EdgeR(test=test), "min_coverage": 1, "min_samples": 1}
    result = unless_refused(fw.compare_methylation, reads, sheet, **options, **QUESTIONS[question])
    assert str(result)
    assert_sound(result.table)
