import subprocess
import sys
from functools import partial
from itertools import combinations
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import foldwise as fw
from foldwise import plot
from foldwise._kernels.pi0 import null_share

pytestmark = pytest.mark.usefixtures("default_style")


@pytest.fixture
def ax():
    figure = Figure(layout="constrained")
    FigureCanvasAgg(figure)
    return figure.add_subplot()


def line(ax, label):
    [found] = [line for line in ax.get_lines() if line.get_label().startswith(label)]
    return found.get_xydata()


def sample_places(ax):
    return pd.DataFrame({text.get_text(): text.xy for text in ax.texts}).T


def test_a_figure_makes_its_own_axes_and_leaves_the_settings_alone(result):
    before = dict(matplotlib.rcParams)
    ax = plot.volcano(result)
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)
    assert dict(matplotlib.rcParams) == before


def test_a_comparison_loads_no_plotting_library():
    code = "import sys, foldwise._cli, foldwise._analysis.entry\n"
    code += "sys.exit(bool({'matplotlib', 'jinja2', 'plotly'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_volcano_and_mean_difference_show_the_calls(result, ax):
    up = result.table[(result.table["padj"] < 0.01) & (result.table["log2fc"] > 0)]
    assert plot.volcano(result, fdr=0.01, ax=ax) is ax
    np.testing.assert_allclose(line(ax, f"Up ({len(up)})"), np.c_[up["log2fc"], -np.log10(up["pvalue"])])
    assert [text.get_text() for text in ax.texts] == list(result.significant().index[:10])
    ax.clear()
    plot.mean_difference(result.table, fdr=0.01, ax=ax)
    np.testing.assert_allclose(line(ax, "Up"), up[["mean", "log2fc"]])


@pytest.mark.parametrize("size", [(6, 4.5), (3.5, 3), (12, 5)])
def test_labels_of_crowded_genes_never_overlap_at_any_size(size, ax):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"log2fc": rng.normal(size=60_000), "pvalue": rng.uniform(size=60_000), "padj": 1.0})
    table.iloc[:30] = np.c_[rng.normal(3, 0.1, 30), np.zeros(30), np.zeros(30)]
    plot.volcano(table.rename(index="ENSG{:011}".format), label=30, ax=ax)
    ax.figure.set_size_inches(size)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_visible()]
    assert len(boxes) >= 8
    assert not any(a.overlaps(b) for a, b in combinations([*boxes, ax.get_legend().get_window_extent()], 2))
    assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in boxes)


def test_genes_go_by_their_names_which_stay_text(result, ax):
    names = {"gene0010": r"$\oops{$", "gene0020": "twin", "gene0030": "twin"}
    plot.volcano(result, label=[r"$\oops{$", "gene0020", "gene0040"], names=names, ax=ax)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == [r"\$\oops{\$", "twin", "gene0040"]
    with pytest.raises(fw.InputError, match="'twin' is the name of 'gene0020', 'gene0030'"):
        plot.gene_counts(result, "twin", names=names)


def test_pvalue_figures_hold_every_tested_gene(result, ax):
    pvalues = result.table["pvalue"].dropna()
    plot.pvalue_histogram(result, bins=20, ax=ax)
    heights = ax.patches[0].get_data().values
    assert (heights.sum(), heights[0]) == (len(pvalues), (pvalues < 0.05).sum())
    ax.clear()
    plot.qq(result, ax=ax)
    np.testing.assert_allclose(
        ax.get_lines()[1].get_xydata()[0], [np.log10(len(pvalues) + 1), -np.log10(pvalues.min())]
    )


def test_pca_is_the_singular_value_decomposition(result, ax):
    logs = np.log2(result.normalized()[(result.table["status"] == "ok") & (result.table["mean"] >= 10)] + 2)
    logs = logs.loc[logs.var(axis=1).nlargest(100).index].to_numpy()
    _, singular, vectors = np.linalg.svd(logs - logs.mean(axis=1, keepdims=True), full_matrices=False)
    plot.pca(result, top=100, components=(1, 3), by="batch", ax=ax)
    np.testing.assert_allclose(sample_places(ax).abs(), np.abs(vectors.T * singular)[:, [0, 2]], rtol=1e-8)
    assert ax.get_xlabel() == f"PC1 ({singular[0] ** 2 / np.square(singular).sum():.0%})"
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b"]


@pytest.mark.parametrize("draw", [plot.pca, plot.library_sizes, partial(plot.gene_counts, gene=0)])
def test_a_cohort_of_many_groups_takes_few_artists(draw, compare, ax):
    counts, samples, _ = fw.evaluate.simulate(50, 300)
    draw(
        compare(counts.reset_index(drop=True), samples.assign(donor=[f"d{i}" for i in range(300)] * 2)),
        by="donor",
        ax=ax,
    )
    assert len(ax.get_children()) < 150
    assert sum(len(line.get_xdata()) for line in ax.get_lines() if line.get_linestyle() == "None") == 600


def test_mds_agrees_with_limma(compare, counts, ax):
    expected = pd.read_csv(Path(__file__).parents[1] / "r/mds/places.csv", index_col=0)
    plot.mds(compare(np.log2(counts + 1), scale="log2", method="wilcoxon"), ax=ax)
    np.testing.assert_allclose(sample_places(ax).abs(), expected.abs(), rtol=1e-8)


def test_counts_are_drawn_in_their_groups(result, counts, ax):
    plot.library_sizes(result, by="batch", ax=ax)
    assert list(ax.get_lines()[1].get_ydata()) == list(counts.sum()[1::2])
    ax.clear()
    plot.gene_counts(result, "gene0010", ax=ax)
    np.testing.assert_allclose(ax.get_lines()[1].get_ydata(), result.normalized().loc["gene0010"][6:])
    ax.clear()
    plot.heatmap(result, 12, ax=ax)
    genes = [label.get_text() for label in ax.get_yticklabels()]
    assert set(genes) == set(result.significant().index[:12])
    logs = np.log2(result.normalized().loc[genes] + 2).T
    np.testing.assert_allclose(ax.images[0].get_array(), ((logs - logs.mean()) / logs.std()).T)


@pytest.mark.parametrize(
    ("draw", "method", "label", "column", "power"),
    [
        (plot.dispersion, "deseq2", "Final", "dispersion", 1),
        (plot.dispersion, fw.EdgeR(test="lrt"), "Final", "dispersion", 1),
        (plot.bcv, fw.EdgeR(test="lrt"), "Genes", "dispersion", 0.5),
        (plot.bcv, "deseq2", "Genes", "dispersion", 0.5),
        (plot.variance_shrinkage, "voom", "Moderated", "moderated_variance", 0.25),
        (plot.quasi_dispersion, "edger", "Squeezed", "moderated_variance", 0.25),
    ],
)
def test_dispersion_figures_show_the_fit(draw, method, label, column, power, counts, samples, ax):
    fit = fw.fit(counts, samples, "~ group", method=method)
    draw(fit, ax=ax)
    np.testing.assert_allclose(line(ax, label)[:, 1], fit.genes[column].dropna() ** power)


def test_vooms_trend_runs_through_its_points(compare, ax):
    plot.voom_trend(compare(method="voom"), ax=ax)
    x, y = line(ax, "Genes").T
    assert np.mean(y > np.interp(x, *line(ax, "Trend").T)) == pytest.approx(0.5, abs=0.03)


def test_audit_figures_show_the_audit(audit, counts, samples, ax):
    plot.shuffle_calls(audit, ax=ax)
    heights = ax.patches[0].get_data().values
    assert (heights.sum(), heights[0]) == (20, (audit.calls == 0).sum())
    assert line(ax, "Real")[0, 0] == audit.observed
    ax.clear()
    plot.false_calls(audit, ax=ax)
    assert [bar.get_height() for bar in ax.patches] == list(audit.by_fold_change["null_rate"])
    ax.clear()
    table = fw.evaluate.normality(counts, samples, "~ group")
    plot.goodness_of_fit(table, audit, ax=ax)
    others = table["pvalue"][audit.genes["null_rate"] == 0].dropna()
    x, y = line(ax, "Other").T
    np.testing.assert_allclose(y, [(others <= cut).mean() for cut in x])


def test_curves_run_over_sizes_or_targets(benchmark, ax):
    voom = benchmark.table.query("method == 'voom'")
    plot.fdr_curve(benchmark, ax=ax)
    assert list(line(ax, "voom")[:, 1]) == list(voom.query("target == 0.05")["fdr"])
    ax.clear()
    plot.power_curve(benchmark, n=6, equal_fdr=True, ax=ax)
    assert list(line(ax, "voom")[:, 1]) == list(voom.query("n == 6")["power_at_fdr"])


def test_usage_shows_the_tested_features_of_one_gene(ax):
    columns = {"parent": list("aaaab"), "log2fc": [-0.5, np.nan, 2, -0.1, 3], "padj": [0.01, np.nan, 0.001, 0.9, 0]}
    plot.usage(pd.DataFrame(columns, ["a:E1", "a:E2", "a:E3", "a:E4", "b:E1"]), "a", ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["E1", "E3", "E4"]
    assert [line(ax, kind).tolist() for kind in ("Down", "Up", "Not")] == [[[0, -0.5]], [[1, 2]], [[2, -0.1]]]


def test_overlap_gives_shares_of_each_row(ax):
    plot.overlap({"a": ["g1", "g2"], "b": ["g2", "g3", "g4", "g5"]}, ax=ax)
    assert [text.get_text() for text in ax.texts] == ["2", "1\n50%", "1\n25%", "4"]


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_axes_say_what_a_positive_value_means(result, ax):
    assert plot.volcano(result, ax=ax).get_xlabel().endswith("Positive: higher expression in treated than in control")
    assert plot.mean_difference(result, ax=ax).get_ylabel().endswith("in treated than in control")


@pytest.mark.parametrize(
    ("column", "order"),
    [
        (["T120", "T0", "T15"] * 4, ["T0", "T15", "T120"]),
        (pd.Categorical(["KO", "WT", "het"] * 4, ["WT", "het", "KO"]), ["WT", "het", "KO"]),
        (pd.Categorical(["KO", None, "WT"] * 4, ["WT", "KO"]), ["WT", "KO", "missing"]),
    ],
)
def test_groups_are_drawn_in_their_declared_or_natural_order(column, order, counts, samples, ax):
    fit = fw.fit(counts, samples.assign(kind=column), "~ group", method="voom")
    assert texts(plot.gene_counts(fit, "gene0010", by="kind", ax=ax).get_xticklabels()) == order
    ax.clear()
    assert texts(plot.pca(fit, by="kind", ax=ax).get_legend().get_texts()) == order


def test_every_figure_of_genes_takes_their_names_from_the_annotation(compare, counts, ax):
    annotation = pd.DataFrame({"SYMBOL": counts.index.str.replace("gene", "Abc")}, counts.index)
    result = compare(fw.Experiment(counts, annotation=annotation), method="voom")
    best = result.significant()["SYMBOL"]
    assert texts(plot.volcano(result, ax=ax).texts) == list(best[:10])
    assert set(texts(plot.heatmap(result, 5, ax=ax).get_yticklabels())) == set(best[:5])
    for draw in [plot.gene_counts, plot.gene_qq, partial(plot.time_course, time="batch")]:
        assert draw(result, "gene0010", ax=Figure().add_subplot()).get_title() == "Abc0010"


def test_pvalue_figures_show_the_cut_of_bh_and_the_share_of_nulls(compare, ax):
    result = compare(method="voom")
    calls, pvalues = result.significant(0.1), np.sort(result.table["pvalue"].dropna())
    plot.pvalue_histogram(result, fdr=0.1, bins=10, ax=ax)
    assert ax.collections[0].get_segments()[0][0, 0] == calls["pvalue"].max()
    assert line(ax, "Genes that do not")[0, 1] / (len(pvalues) / 10) == pytest.approx(null_share(pvalues))
    ax.clear()
    plot.qq(result, fdr=0.1, ax=ax)
    x, y = line(ax, "Genes").T
    assert np.flatnonzero(y > np.interp(x, *line(ax, "BH's line")[::-1].T)).max() + 1 == len(calls)


@pytest.mark.parametrize("draw", [plot.pca, plot.mds])
def test_a_matrix_is_drawn_as_the_analysis_of_its_values(draw, compare, counts, samples, ax):
    logs = np.log2(counts[counts.min(axis=1) > 0])
    expected = sample_places(draw(compare(logs, scale="log2", method="limma"), ax=Figure().add_subplot()))
    draw(logs.iloc[:, ::-1], samples, by="group", shape="batch", ax=ax)
    pd.testing.assert_frame_equal(sample_places(ax), expected)
    assert texts(ax.get_legend().get_texts()) == ["group", "control", "treated", "batch", "a", "b"]
    for drawn, (_, batch) in zip(ax.collections, samples.groupby("batch"), strict=True):
        np.testing.assert_allclose(drawn.get_offsets(), expected.loc[batch.index])
        assert list(pd.factorize(drawn.get_facecolor()[:, 0])[0]) == list(pd.factorize(batch["group"])[0])
    np.testing.assert_allclose(sample_places(draw(logs.to_numpy(), ax=Figure().add_subplot())), expected)


def test_a_matrix_of_counts_is_drawn_with_a_notice(counts, ax):
    with pytest.warns(fw.Notice, match="not on a log scale"):
        plot.pca(counts, ax=ax)


def test_a_clustered_heatmap_has_the_order_of_complete_linkage_and_bars_to_match(counts, samples, ax):
    logs = np.log2(counts + 1)
    plot.heatmap(logs, 20, samples=samples, cluster=True, bars=["group", "batch"], ax=ax)
    scores = logs.loc[logs.var(axis=1).nlargest(20).index].apply(stats.zscore, axis=1, ddof=1, result_type="broadcast")
    down, across = (hierarchy.leaves_list(hierarchy.linkage(x, "complete")) for x in (scores, scores.T))
    assert texts(ax.get_yticklabels()) == list(scores.index[down])
    assert texts(ax.get_xticklabels()) == list(scores.columns[across])
    np.testing.assert_allclose(ax.images[0].get_array(), scores.iloc[down, across])
    legend = ax.get_legend()
    key = dict(zip(texts(legend.get_texts()), legend.legend_handles, strict=True))
    for strip, column in zip(ax.child_axes, ["batch", "group"], strict=False):
        expected = [to_rgba(key[level].get_facecolor()) for level in samples[column].iloc[across]]
        np.testing.assert_allclose(strip.images[0].get_array()[0], expected)


def test_distances_and_distributions_are_those_of_the_matrix(counts, ax):
    logs = np.log2(counts + 1)
    ordered = logs[texts(plot.sample_distances(logs, ax=ax).get_yticklabels())]
    np.testing.assert_allclose(ax.images[0].get_array(), squareform(pdist(ordered.T)) / np.sqrt(2000), atol=1e-7)
    ax = plot.distributions(logs, relative=True, ax=Figure().add_subplot())
    quartiles = logs.sub(logs.median(axis=1), axis=0).quantile([0.25, 0.75]).T
    np.testing.assert_allclose(np.array(ax.collections[1].get_segments())[..., 1], quartiles)


@pytest.mark.parametrize(
    ("name", "times", "places"),
    [
        ("minute", [0, 120, 15], [0, 15, 120]),
        ("when", ["0h", "120h", "15h"], [0, 15, 120]),
        ("day", ["day-1", "day-7", "day-2"], [1, 2, 7]),
        ("time_point", pd.Categorical(["pre", "post", "on"], ["pre", "on", "post"]), [0, 1, 2]),
    ],
)
def test_a_time_course_has_a_line_for_each_group(name, times, places, counts, samples, ax):
    sheet = samples.assign(**{name: pd.Series(times).iloc[[0, 1, 2] * 4].array})
    fit = fw.fit(counts, sheet, f"~ group * {name}", method="voom")
    plot.time_course(fit, "gene0010", ax=ax)
    values = fit.normalized().loc["gene0010"].to_numpy().reshape(2, 2, 3)
    for drawn, own in zip(ax.get_lines()[2:], values, strict=True):
        np.testing.assert_allclose(drawn.get_xydata().T, [places, own.mean(axis=0)[[0, 2, 1]]])
    assert texts(ax.get_legend().get_texts()) == ["control", "treated"]


def test_a_genes_qq_plot_names_its_outlier(compare, counts, samples, ax):
    spiked = counts.copy()
    spiked.loc["gene0010", "s03"] *= 100
    result = compare(spiked, method="voom")
    plot.gene_qq(result, "gene0010", ax=ax)
    logs = np.log2(result.normalized().loc["gene0010"] + 2)
    residuals = (logs - logs.groupby(samples["group"]).transform("mean")) / np.sqrt(5 / 6)
    np.testing.assert_allclose(line(ax, "Samples").T, [stats.norm.ppf((np.arange(12) + 0.5) / 12), np.sort(residuals)])
    assert texts(ax.texts) == ["s03"]


def test_null_rates_has_each_gene_that_a_shuffle_calls(audit, ax):
    rates = audit.genes["null_rate"][audit.genes["null_rate"] > 0].sort_values(ascending=False, kind="stable")
    plot.null_rates(audit, label=2, ax=ax)
    drawn = np.vstack([line(ax, "Not called"), line(ax, "Called")])
    np.testing.assert_allclose(drawn[np.argsort(drawn[:, 0]), 1], rates)
    assert texts(ax.texts) == list(rates.index[:2])


def test_boxes_hold_each_methods_splits(counts, samples, ax):
    def medians(ax):
        return [drawn.get_ydata()[0] for drawn in ax.get_lines() if drawn.get_linewidth() == 2]

    data, methods = (counts, samples, ("group", "treated", "control")), ["voom", "edger"]
    table = fw.evaluate.held_out(*data, methods=methods, splits=3)
    expected = table.groupby(["method", "verifier"], sort=False)["sensitivity"].median()
    np.testing.assert_allclose(medians(plot.held_out(table, measure="sensitivity", ax=ax)), expected)
    ax.clear()
    table = fw.evaluate.null_splits(*data, methods=methods, splits=3)
    expected = table.query("alpha == 0.01").groupby("method", sort=False)["false_positive_rate"].median()
    np.testing.assert_allclose(medians(plot.null_splits(table, alpha=0.01, ax=ax)), expected)


def test_methylation_has_figures_of_its_tests_and_none_of_expression(samples, ax):
    result = fw.compare_methylation(Path(__file__).parents[2] / "examples/bismark", samples, "group")
    assert plot.mean_difference(result, ax=ax).get_xlabel() == "Methylated share of the reads"
    with pytest.raises(fw.InputError, match="not of methylation"):
        plot.pca(result)


def test_what_cannot_be_drawn_is_refused_before_a_figure_opens(result, compare, benchmark):
    before = pyplot.get_fignums()
    for draw, message in [
        (lambda: plot.dispersion(compare(method="voom")), "Voom fit has no dispersions"),
        (lambda: plot.gene_counts(result, "nope"), "no gene 'nope'"),
        (lambda: plot.pca(result, by="bach"), "Did you mean 'batch'"),
        (lambda: plot.pca(result, components=(0, 1)), "from 1 to 12"),
        (lambda: plot.pca(result.table), "must be numbers"),
        (lambda: plot.pca("counts.csv"), "not str"),
        (lambda: plot.pca(result, result.design.sheet), "goes with a matrix"),
        (lambda: plot.time_course(result, "gene0010"), "Name the column of times"),
        (lambda: plot.volcano(result, fdr=5), "fdr must"),
        (lambda: plot.volcano(result.table.assign(log2fc=np.nan)), "no single fold change"),
        (lambda: plot.shuffle_calls(result), "result of audit"),
        (lambda: plot.fdr_curve(benchmark, n=4), r"It has \[3, 6\]"),
    ]:
        with pytest.raises(fw.InputError, match=message):
            draw()
    assert pyplot.get_fignums() == before
