import base64
import json
import re
import shutil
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
from foldwise._report.methods import comparison_sentences
from foldwise._report.references import WORKS, Prose

pytestmark = pytest.mark.usefixtures("default_style")

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = "</script><b id='made'>$x^$ & 基因"


def written(analysis, folder, **options):
    analysis.report(folder / "r.html", **options)
    return (folder / "r.html").read_text(encoding="utf-8")


def rows_of(html):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1])


def figures_of(html):
    return {title: base64.b64decode(svg) for title, svg in re.findall(r'<img alt="(.*?)" src="[^,]*,(.*?)"', html)}


@pytest.fixture(scope="module")
def marked_up(compare, counts, samples):
    """A result with markup in the names of its best gene, of a sample and of a group."""
    best = compare().significant().index[0]
    return compare(
        counts.rename(index={best: MARKUP, "gene0002": "gene001"}, columns={"s01": MARKUP}),
        samples.rename(index={"s01": MARKUP}).replace("treated", MARKUP),
        ("group", MARKUP, "control"),
    )


@pytest.fixture(scope="module")
def report(marked_up, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    written(marked_up, folder)
    return folder / "r.html"


def test_a_report_leads_with_the_finding_and_needs_no_other_file(report, marked_up):
    html = report.read_text(encoding="utf-8")
    assert re.search(r'id="finding">(\d+) of', html)[1] == str(len(marked_up.significant()))
    assert re.findall(r'<section id="(\w+)"', html) == ["samples", "plots", "genes", "methods"]
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="(.*?)"', html))
    assert len(rows_of(html)) == 2000
    assert f"foldwise {fw.__version__}" in html
    assert WORKS["Law et al., 2014"] in html


def test_users_text_stays_text(report, marked_up):
    html = report.read_text(encoding="utf-8")
    assert "<b id" not in html + marked_up._repr_html_()
    assert rows_of(html)[0][0] == MARKUP
    assert any("$x^$ & 基因" in text for text in ElementTree.fromstring(figures_of(html)["Volcano"]).itertext())


def test_a_long_table_is_cut_to_its_best_rows(result, tmp_path, monkeypatch):
    monkeypatch.setattr("foldwise._report.page.Figure.savefig", lambda *_, **__: None)
    monkeypatch.setattr(page, "MAX_BYTES", 110_000)
    html = written(result, tmp_path)
    assert len(html.encode()) < 110_000
    assert "the best 1,000 of 2,000 rows" in html
    assert [row[0] for row in rows_of(html)[:50]] == list(result.significant().index[:50])


def test_a_test_of_several_groups_gets_the_figures_that_it_has(compare, samples, tmp_path):
    result = compare(samples=samples.assign(group=list("aaaabbbbcccc")), contrast="group", method="deseq2")
    titles = ["Library sizes", "Principal components", "Top genes", "P-values", "Dispersions"]
    assert list(figures_of(written(result, tmp_path))) == titles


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
    assert f'id="finding">{audit.verdict}<' in html
    assert "Calls per shuffle" in figures_of(html)
    assert "20 permutations" in html
    html = from_command_line("benchmark --methods voom,wilcoxon --sizes 3,6 --replicates 2 --truth thinning", tmp_path)
    assert "With 6 samples a group and a target FDR of 5%" in html
    assert "Power" in figures_of(html)
    assert len(rows_of(html)) == len(benchmark.table)


@pytest.mark.parametrize("name", method_classes())
def test_each_method_is_described_and_each_citation_listed(name, compare):
    prose = Prose(comparison_sentences(compare(method=name), 0.05))
    assert {WORKS[cited] for cited in re.findall(r"\(([^()]+, \d{4})\)", prose.text)} == set(prose.references)


def test_the_methods_paragraph_says_what_was_done(compare, counts):
    with_zeros = counts.mask(np.arange(len(counts))[:, None] % 12 == np.arange(12), 0)
    result = compare(with_zeros, method=fw.DESeq2(trend="mean"), lfc_threshold=1, shrink="apeglm", adjust="holm")
    text = Prose(comparison_sentences(result, 0.01)).text
    for part in ["positive counts", "trend='mean'", "beyond 1 in", "Zhu et al.", "Holm", "below 0.01"]:
        assert part in text


def test_the_command_line_writes_a_report(counts, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts.to_csv("c.csv")
    samples.to_csv("s.csv")
    command = "compare c.csv --samples s.csv --contrast group treated control --report "
    assert "false discovery rate of 10%" in from_command_line("compare --fdr 0.1", tmp_path)
    for refused in ["s.csv", "nowhere/r.html", "other.html --each batch"]:
        assert CliRunner().invoke(main, command + refused).exit_code == 2
    pd.testing.assert_frame_equal(fw.read_samples("s.csv"), samples)


def test_notebooks_show_the_summary_and_the_top_of_the_table(result, audit, benchmark, counts, samples):
    best, html = result.significant().index, result._repr_html_()
    assert "Voom" in html
    assert re.findall(r"gene\d+", html) == list(best[:10])
    assert audit.verdict in audit._repr_html_()
    assert benchmark._repr_html_().count("wilcoxon") == 2
    assert "treated vs control" in fw.compare_pairs(counts, samples, column="group")._repr_html_()


@pytest.fixture
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    # Chromium's sandbox cannot start as root, as in containers. The rule on hosts keeps it offline.
    for flag in ["headless", "no-sandbox", "disable-dev-shm-usage", "host-resolver-rules=MAP * ~NOTFOUND"]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def test_the_table_searches_and_sorts_in_a_browser(browser, report, marked_up):
    def element(selector):
        return browser.find_element("css selector", selector)

    def genes():
        return browser.execute_script("return [...listing.tBodies[0].rows].map(row => row.cells[0].textContent)")

    def search(text):
        element("#search").clear()
        element("#search").send_keys(text)
        return genes()

    def sort(column):
        browser.find_element("xpath", f"//button[.='{column}']").click()
        return genes()

    table, calls = marked_up.table, marked_up.significant()
    browser.get(report.as_uri())
    assert genes() == list(calls.index[:25])
    assert genes()[0] == MARKUP
    assert not browser.find_elements("id", "made")
    assert browser.execute_script("return [...document.images].every(image => image.naturalWidth > 0)")
    element("#next").click()
    assert genes() == list(calls.index[25:50])

    assert sort("log2fc")[:5] == list(table["log2fc"].nsmallest(5).index)
    assert sort("log2fc")[:5] == list(table["log2fc"].nlargest(5).index)
    assert sort("pvalue") == list(table["pvalue"].nsmallest(25).index)
    sort("gene")
    assert search("GENE001") == ["gene001", *(f"gene001{digit}" for digit in range(10))]
    assert search("gene0003, gene0700 unknown") == ["gene0003", "gene0700"]
    assert search("unknown") == []
    assert element("#count").text == "Nothing matches"
    search(" ")
    element("#calls").click()
    assert element("#count").text == f"1 to 25 of {len(calls)}"
    assert browser.get_log("browser") == []
