import base64
import json
import re
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import foldwise as fw
from foldwise._cli import main
from foldwise._methods import method_classes
from foldwise._report import page
from foldwise._report.comparison import write_report
from foldwise._report.methods import comparison_sentences
from foldwise._report.packing import Store
from foldwise._report.references import WORKS, Prose

pytestmark = pytest.mark.usefixtures("default_style")

EXAMPLES = Path(__file__).parents[2] / "examples"


def written(analysis, folder, **options):
    analysis.report(folder / "r.html", **options)
    return (folder / "r.html").read_text(encoding="utf-8")


def data_of(html):
    return json.loads(re.search(r'id="data" type="application/json">(.*?)</script>', html)[1])


def unpacked(data, column):
    raw = zlib.decompress(base64.b64decode(data["blobs"][column["blob"]]))
    if "bytes" not in column:
        return json.loads(raw)
    planes = np.frombuffer(raw, np.uint8).reshape(column["bytes"], -1)
    return np.pad(planes.T, [(0, 0), (0, 8 - len(planes))]).copy(order="C").view(">f8")[:, 0].astype(float)


def table_of(html, view=0):
    data = data_of(html)
    return pd.DataFrame({one["name"]: unpacked(data, one) for one in data["views"][view]["table"]["columns"]})


def figures_of(html):
    return {title: base64.b64decode(svg) for title, svg in re.findall(r'<img alt="(.*?)" src="[^,]*,(.*?)"', html)}


def test_a_report_leads_with_the_finding_and_needs_no_other_file(compare, tmp_path):
    result = compare(method="voom")
    html = written(result, tmp_path)
    finding = re.search(r'id="finding".*?>(.*?)<', html)[1]
    assert finding.startswith(f"{len(result.significant())} of")
    assert finding.endswith("Up means higher expression in treated than in control.")
    assert re.findall(r'<section id="(\w+)"', html) == ["genes", "samples", "variability", "methods"]
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="(.*?)"', html))
    assert list(figures_of(html)) == ["Volcano", "Principal components", "Mean and variance", "Moderated variances"]
    assert f"foldwise {fw.__version__}" in html
    assert WORKS["Law et al., 2014"] in html
    np.testing.assert_allclose(table_of(html)["pvalue"], result.table["pvalue"], rtol=1e-6)


@pytest.mark.parametrize(("digits", "error"), [(4, 2**-13), (6, 2**-21), (None, 0)])
def test_packed_numbers_keep_their_digits_and_their_whole_range(digits, error):
    rng, store = np.random.default_rng(0), Store()
    values = np.r_[rng.normal(size=999) * 10.0 ** rng.integers(-300, 300, 999), 0, np.nan, -np.nan, np.inf, -np.inf]
    column = store.numbers(values, digits)
    np.testing.assert_allclose(unpacked({"blobs": store.blobs}, column), values, rtol=error)


def test_users_text_stays_text(marked_up, markup, tmp_path):
    write_report({markup: marked_up}, tmp_path / "r.html", 0.05, markup, skipped={f"{markup}2": markup})
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<b id" not in html + marked_up._repr_html_()
    assert markup in set(table_of(html)["gene"])
    assert any("& 基因" in text for text in ElementTree.fromstring(figures_of(html)["Volcano"]).itertext())


def test_columns_outside_the_comparison_stay_out_of_the_file(compare, samples, tmp_path):
    sheet = samples.assign(batch=samples["batch"] + "_secret", ward=["ward_secret1", "ward_secret2", "x"] * 4)
    assert "_secret" not in written(compare(samples=sheet, design="~ batch + group", method="voom"), tmp_path)


def test_a_large_study_keeps_its_best_rows_and_counts(result, tmp_path, monkeypatch):
    monkeypatch.setattr("foldwise._report.table.MAX_ROWS", 1000)
    monkeypatch.setattr(page, "MAX_BYTES", limit := len(written(result, tmp_path).encode()) - 60_000)
    html = written(result, tmp_path)
    assert len(html.encode()) < limit + 60_000
    assert "the best 1,000 of 2,000 rows" in html
    data = data_of(html)
    with_counts = set(unpacked(data, data["counts"][0]["genes"]))
    assert set(result.significant().index) < with_counts & set(table_of(html)["gene"])
    assert len(with_counts) < 2000


def test_a_cohort_is_drawn_by_some_samples_of_every_group(tmp_path):
    counts, samples, _ = fw.evaluate.simulate(60, 2500)
    samples.iloc[1:4, samples.columns.get_loc("group")] = "rare"
    result = fw.compare(counts, samples, ("group", "rare", "control"), method="voom")
    data = data_of(written(result, tmp_path))
    [packed], [column] = data["counts"], data["views"][0]["explorer"]["columns"]
    assert len(packed["samples"]) < 2000
    assert list(samples["group"][packed["samples"]]) == [column["names"][code] for code in column["codes"]]
    assert set(samples.index[1:4]) < set(packed["samples"])
    values = unpacked(data, packed["values"]).reshape(60, -1) / packed["sizes"]
    np.testing.assert_allclose(values, result.normalized()[packed["samples"]], rtol=2e-4)


def test_contrasts_of_one_fit_share_its_counts_and_figures(counts, samples, tmp_path):
    fit = fw.fit(counts, samples.assign(group=list("aaaabbbbcccc")), "~ group", method="deseq2")
    results = {"b": fit.test(("group", "b", "a")), "c": fit.test(("group", "c", "a")), "any": fit.test("group")}
    write_report(results, tmp_path / "r.html", 0.05)
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    data = data_of(html)
    assert (len(data["counts"]), html.count('alt="Dispersions"'), html.count('data-kind="depths"')) == (1, 1, 1)
    assert len({view["table"]["columns"][0]["blob"] for view in data["views"]}) == 1
    assert "asks whether expression changes with group in any way" in html


def test_with_at_the_report_has_the_samples_that_are_compared(compare, tmp_path):
    html = written(compare(design="~ group * batch", at={"batch": "b"}, method="voom"), tmp_path)
    assert "3 treated, 3 control" in html
    assert data_of(html)["views"][0]["explorer"]["compared"] == [1, 3, 5, 7, 9, 11]


def test_gene_sets_go_with_their_own_comparison(counts, samples, result, tmp_path):
    fit = fw.fit(counts, samples.assign(group=list("aaabbbcccccc")), "~ group", method="voom")
    study = fit.test_many({"all": "group", "null": ("group", "b", "a"), "real": ("group", "c", "a")})
    html = written(study, tmp_path, sets=EXAMPLES / "sets.gmt")
    parts = re.split(r'data-views="(\d)"', re.search(r'<section id="gene-sets">.*?</section>', html, re.S)[0])
    shown = dict(zip(parts[1::2], parts[2::2], strict=True))
    assert ("induced" in shown["1"], "induced" in shown["2"]) == (False, True)
    assert "Gene sets" in written(result, tmp_path, sets=result.test_sets(EXAMPLES / "sets.gmt"))
    with pytest.raises(fw.InputError, match="another result"):
        written(result, tmp_path, sets=study["real"].test_sets(EXAMPLES / "sets.gmt"))


def test_the_samples_are_shown_before_and_after_hidden_factors(compare, counts, tmp_path):
    batch = np.arange(12) % 2
    shifted = (counts * np.random.default_rng(0).lognormal(0, 1, (2000, 1)) ** batch).round()
    html = written(compare(shifted, hidden=1, method="voom"), tmp_path).partition('<section id="hidden-factors">')[2]
    charts = re.findall(r'<script type="application/json">(.*)<', html)
    before, after = (json.loads(data)["scores"][0] for data in charts)
    assert abs(np.corrcoef(before, batch)[0, 1]) > 0.95
    assert abs(np.corrcoef(after, np.arange(12) < 6)[0, 1]) > 0.95


def test_a_mixed_models_report_has_its_shares_of_variance(compare, tmp_path):
    assert "Shares of variance" in figures_of(written(compare(design="~ group + (1 | batch)"), tmp_path))


def from_command_line(command, folder):
    inputs = [
        f"{EXAMPLES}/counts.csv",
        f"--samples={EXAMPLES}/samples.csv",
        "--contrast",
        "group",
        "treated",
        "control",
    ]
    run = CliRunner().invoke(main, [*command.split(), *inputs, f"--report={folder}/r.html"])
    assert run.exit_code == 0, run.output
    return (folder / "r.html").read_text(encoding="utf-8")


def test_reports_of_an_audit_and_a_benchmark(audit, benchmark, tmp_path):
    html = from_command_line("audit --method deseq2 --permutations 20", tmp_path)
    assert f'class="finding">{audit.verdict}<' in html
    assert "Calls per shuffle" in figures_of(html)
    assert "20 permutations" in html
    html = from_command_line("benchmark --methods voom,wilcoxon --sizes 3,6 --replicates 2 --truth thinning", tmp_path)
    assert "With 6 samples a group and a target FDR of 5%" in html
    assert "Power" in figures_of(html)
    assert len(table_of(html)) == len(benchmark.table)


@pytest.mark.parametrize("name", method_classes())
def test_each_method_is_described_and_each_citation_listed(name, compare):
    prose = Prose(comparison_sentences(compare(method=name), 0.05))
    assert {WORKS[cited] for cited in re.findall(r"\(([^()]+, \d{4})\)", prose.text)} == set(prose.references)


def test_the_methods_paragraph_says_what_was_done(compare, counts):
    with_zeros = counts.mask(np.arange(len(counts))[:, None] % 12 == np.arange(12), 0)
    result = compare(with_zeros, method=fw.DESeq2(trend="mean"), lfc_threshold=1, shrink="apeglm", adjust="holm")
    text = Prose(comparison_sentences(result, 0.01)).text
    for part in ["positive counts", "a mean dispersion trend", "beyond 1 in", "Zhu et al.", "Holm", "below 0.01"]:
        assert part in text


def test_the_command_line_writes_a_report(counts, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts.to_csv("c.csv")
    samples.to_csv("s.csv")
    command = "compare c.csv --samples s.csv --contrast group treated control --report "
    assert "false discovery rate of 10%" in from_command_line("compare --fdr 0.1", tmp_path)
    for refused in ["s.csv", "c.csv"]:
        assert CliRunner().invoke(main, command + refused).exit_code == 2
    pd.testing.assert_frame_equal(fw.read_samples("s.csv"), samples)


def test_notebooks_show_the_summary_and_the_top_of_the_table(result, audit, benchmark, counts, samples):
    best, html = result.significant().index, result._repr_html_()
    assert result.method.name in html
    assert re.findall(r"gene\d+", html) == list(best[:10])
    assert audit.verdict in audit._repr_html_()
    assert benchmark._repr_html_().count("wilcoxon") == 2
    assert "treated vs control" in fw.compare_pairs(counts, samples, column="group")._repr_html_()
