"""The reports as their readers use them, in Chromium with a mouse and a keyboard."""

import shutil

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise._report.comparison import write_report

webdriver = pytest.importorskip("selenium.webdriver")
WebDriverWait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait

pytestmark = pytest.mark.usefixtures("default_style")


class Reader:
    def __init__(self, browser, downloads):
        self.browser, self.downloads, self.run = browser, downloads, browser.execute_script

    def open(self, path):
        self.browser.get(path.as_uri())
        self.settle()

    def until(self, condition):
        return WebDriverWait(self.browser, 60, 0.05).until(lambda _: condition())

    def settle(self):
        self.until(lambda: self.run("return document.body.ariaBusy") == "false")

    def element(self, selector):
        found = self.browser.find_element("css selector", selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(one => one.textContent)", selector)

    def genes(self):
        return self.texts("#listing td:first-child")

    def search(self, text):
        self.element("#search").clear()
        self.element("#search").send_keys(text)
        return self.genes()

    def sort(self, column):
        self.element("#listing thead")
        self.browser.find_element("xpath", f"//button[.='{column}']").click()
        return self.genes()

    def choose(self, selector, option):
        self.element(selector).find_element("xpath", f"option[.='{option}']").click()
        self.settle()

    def point_at(self, chart):
        """Move the mouse to the first point of the chart's last trace that has any, and give the label's lines."""
        point = self.element(f"{chart} .scatterlayer .trace:has(.point):nth-child(-n+3) .point")
        webdriver.ActionChains(self.browser).move_to_element(point).perform()
        return self.until(lambda: self.texts(f"{chart} .hovertext tspan.line"))

    def traces(self, chart):
        return self.run("return document.querySelector(arguments[0]).data", chart)

    def counts(self):
        """The chosen gene's normalised counts, as its points have them."""
        points = [trace["y"] for trace in self.traces("#gene-counts") if trace["mode"] == "markers"]
        return 10 ** np.concatenate(points) - 1

    def download(self):
        self.element("#download").click()
        [path] = self.until(lambda: list(self.downloads.glob("*.csv")))
        table = pd.read_csv(path, index_col=0)
        path.unlink()
        return table


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options, downloads = webdriver.ChromeOptions(), tmp_path_factory.mktemp("downloads")
    options.binary_location = chromium
    # Chromium's sandbox cannot start as root, as in containers. The rule on hosts keeps it offline.
    for flag in ["headless", "no-sandbox", "disable-dev-shm-usage", "host-resolver-rules=MAP * ~NOTFOUND"]:
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1400,1000")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield Reader(browser, downloads)


@pytest.fixture
def reader(session):
    yield session
    assert session.browser.get_log("browser") == []


@pytest.fixture(scope="module")
def report(marked_up, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "r.html"
    marked_up.report(path)
    return path


def test_the_table_searches_sorts_and_downloads(reader, report, marked_up, markup):
    table, calls = marked_up.table, marked_up.significant()
    reader.open(report)
    assert reader.genes() == list(calls.index[:20])
    assert reader.run("return [...document.images].every(image => image.naturalWidth > 0)")
    saved = reader.download()
    assert saved.index[0] == f"'{markup}"
    pd.testing.assert_frame_equal(saved[1:], table.loc[saved.index[1:]], check_names=False, rtol=1e-5, atol=0)
    assert len(saved) == len(table)
    reader.element("#next").click()
    assert reader.genes() == list(calls.index[20:40])

    assert reader.sort("log2fc")[:5] == list(table["log2fc"].nsmallest(5).index)
    assert reader.sort("log2fc")[:5] == list(table["log2fc"].nlargest(5).index)
    assert reader.sort("pvalue") == list(table["pvalue"].nsmallest(20).index)
    reader.sort("gene")
    assert reader.search("GENE001") == ["gene001", *(f"gene001{digit}" for digit in range(10))]
    assert reader.search("gene0003, gene0700 unknown") == ["gene0003", "gene0700"]
    assert list(reader.download().index) == ["gene0003", "gene0700"]
    assert reader.search("unknown") == []
    assert reader.element("#count").text == "Nothing matches"
    reader.search(" ")
    reader.element("#calls").click()
    assert reader.element("#count").text == f"1 to 20 of {len(calls)}"


def test_a_point_or_a_row_shows_its_genes_counts(reader, report, marked_up):
    reader.open(report)
    for chart in ["#volcano", "#mean-difference"]:
        reader.element("#listing tbody tr:nth-child(3)").click()
        gene = reader.genes()[2]
        assert reader.texts("#gene-name") == [gene]
        np.testing.assert_allclose(reader.counts(), marked_up.normalized().loc[gene], rtol=2e-4)
        gene, change, *_ = reader.point_at(chart)
        assert float(change.removeprefix("log2fc")) == pytest.approx(marked_up.table.loc[gene, "log2fc"], rel=5e-3)
        webdriver.ActionChains(reader.browser).click().perform()
        reader.until(lambda gene=gene: reader.texts("#gene-name") == [gene])
        np.testing.assert_allclose(reader.counts(), marked_up.normalized().loc[gene], rtol=2e-4)


def test_users_text_stays_text_in_the_figures(reader, report, markup):
    reader.open(report)
    assert reader.genes()[0] == markup
    assert reader.texts("#gene-name") == [markup]
    assert reader.point_at("#gene-counts")[0] == markup
    assert reader.point_at("[data-kind=components]")[0] == markup
    assert f"{markup[:19]}…" in reader.texts("#volcano .annotation-text")
    assert f"{markup[:23]}…" in reader.texts(".legendtext")
    assert not reader.browser.find_elements("id", "made")


def test_contrasts_switch_and_a_time_course_is_drawn_over_time(reader, counts, samples, tmp_path):
    fit = fw.fit(counts, samples.assign(time=["T0", "T120", "T15"] * 4), "~ group * time", method="voom")
    pair = ("group", "treated", "control")
    results = {"early": fit.test(pair, at={"time": "T0"}), "late": fit.test(pair, at={"time": "T120"})}
    write_report(results | {"course": fit.test("group:time")}, tmp_path / "r.html", 0.05, "My study")
    reader.open(tmp_path / "r.html")
    assert reader.browser.title == "My study"
    reader.element("#listing tbody tr:nth-child(2)").click()
    gene = results["early"].significant().index[1]
    lines = [trace for trace in reader.traces("#gene-counts") if trace["mode"] == "lines"]
    assert [trace["x"] for trace in lines] == [[0, 15, 120]] * 2

    reader.choose("#view", "late")
    late = results["late"].significant()
    assert reader.genes() == list(late.index[:20])
    assert reader.texts("header > :not([hidden]) .finding")[0].startswith(f"{len(late)} of")
    assert f"Up ({(late['log2fc'] > 0).sum()})" in reader.texts("#volcano .legendtext")
    assert reader.texts("#gene-name") == [gene]
    assert set(reader.texts("#top-genes .ytick")) == set(late.index[:25])

    reader.element("#overview tbody tr:nth-child(3)").click()
    reader.settle()
    assert "log2fc" not in reader.texts("#listing th")
    assert not reader.browser.find_element("id", "mean-difference").is_displayed()


def test_zooming_brings_out_the_points_of_a_dense_cloud(reader, tmp_path):
    counts, samples, _ = fw.evaluate.simulate(8000, 3)
    result = fw.compare(counts, samples, "group", method="voom")
    result.report(tmp_path / "r.html")
    reader.open(tmp_path / "r.html")

    def drawn():
        return {row for trace in reader.traces("#volcano")[:3] for row in trace["customdata"]}

    before = drawn()
    assert len(before) < result.table["padj"].count() / 2
    low = reader.element("#volcano .nsewdrag")
    actions = webdriver.ActionChains(reader.browser).move_to_element_with_offset(low, -20, low.size["height"] // 2 - 50)
    actions.click_and_hold().move_by_offset(20, 20).move_by_offset(20, 20).release().perform()
    assert len(reader.until(lambda: drawn() - before)) > 1000


def test_an_explorations_components_take_any_column_for_colour_and_shape(reader, counts, samples, tmp_path):
    look = fw.explore(counts, samples.assign(site=list("xyz") * 4), by="group", shape="batch")
    look.report(tmp_path / "r.html")
    reader.open(tmp_path / "r.html")
    figure = "[data-kind=components]"
    assert reader.texts(f"{figure} .legendtext") == ["group", "control", "treated", "batch", "a", "b"]
    reader.choose(f"{figure} [name=colour]", "site")
    reader.choose(f"{figure} [name=y]", "PC3")
    assert reader.point_at(figure) == ["s01", "site: x", "batch: a"]
    np.testing.assert_allclose(reader.traces(f"{figure} .chart")[0]["y"], look.components["PC3"][::3])
