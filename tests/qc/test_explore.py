import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import foldwise as fw
from foldwise._cli import main


@pytest.fixture(scope="module")
def study():
    """Two groups, a batch that shifts a fifth of the genes, and columns that explain nothing."""
    counts, samples, _ = fw.evaluate.simulate(2000, 12)
    rng = np.random.default_rng(0)
    samples = samples[["group"]].assign(
        run=list("abc") * 8,
        age=rng.permutation(24) + 30.5,
        pair=rng.permutation([f"p{number}" for number in range(12)] * 2),
        file=[f"secret{number}.bam" for number in range(24)],
        species="mouse",
    )
    shifts = np.where(np.arange(2000)[:, None] < 400, rng.lognormal(0, 0.35, (2000, 3)), 1)
    return (counts * np.tile(shifts, 8)).round(), samples


@pytest.fixture(scope="module")
def look(study):
    return fw.explore(*study)


def test_the_summary_names_what_goes_with_each_component(look):
    facts = dict(look.facts())
    assert "goes with group (" in facts["PC1"]
    assert "goes with run (" in facts["PC2"]
    assert {look.by, look.shape} == set(look.explained.index[:2]) == {"group", "run"}
    assert set(look.explained.index) == {"group", "run", "age", "pair"}
    assert look.explained["pair"] < 0.05
    assert facts["PC1"] in repr(look)
    assert facts["PC1"] in look._repr_html_()


def test_associations_are_those_of_a_linear_model(look, study):
    for name, scores in look.components.items():
        anova = stats.f_oneway(*(own for _, own in scores.groupby(study[1]["run"])))
        slope = stats.linregress(study[1]["age"], scores)
        assert look.association_pvalues.loc["run", name] == pytest.approx(anova.pvalue, rel=1e-6)
        assert look.association_pvalues.loc["age", name] == pytest.approx(slope.pvalue, rel=1e-6)
        assert look.associations.loc["age", name] == pytest.approx(max(1 - (1 - slope.rvalue**2) * 23 / 22, 0))


def test_components_and_distances_are_those_of_the_log_values(study):
    logs = np.log2(study[0] + 1)
    logs = logs[logs.std(axis=1) > 0]
    look, top = fw.explore(logs, scale="log2"), logs.loc[logs.var(axis=1).nlargest(500).index]
    _, singular, vectors = np.linalg.svd(top.sub(top.mean(axis=1), axis=0), full_matrices=False)
    np.testing.assert_allclose(look.components.abs(), np.abs(vectors.T * singular)[:, :8], atol=1e-8)
    np.testing.assert_allclose(look.variance, (singular**2 / np.square(singular).sum())[:8])
    np.testing.assert_allclose(look.distances(), squareform(pdist(logs.T)) / np.sqrt(len(logs)), atol=1e-7)


def test_genes_that_are_on_in_one_small_group_count(counts, samples):
    marked = counts.copy()
    marked.iloc[:100] = np.where(np.arange(12) < 3, 500, 0)
    assert fw.explore(marked, samples.assign(kind=list("aaabbbcccddd"))).associations["PC1"].idxmax() == "kind"


def test_odd_samples_are_flagged(counts, samples):
    odd = counts.rename(columns={"s01": "s07", "s07": "s01"})
    assert "'s01' may be swapped: it looks like treated" in fw.explore(odd, samples, by="group").summary()
    assert "'s05' may be a copy" in fw.explore(counts.assign(s05=counts["s04"])).summary()


@pytest.mark.parametrize("size", [2, 3, 24])
def test_a_report_needs_no_sheet_and_few_samples(size, study, tmp_path):
    fw.explore(study[0].iloc[:, :size]).report(tmp_path / "r.html")
    assert f"A first look at {size} samples" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_missing_values_are_a_group_of_their_own(study):
    counts, samples = study
    look = fw.explore(counts, samples.assign(run=samples["run"].mask(np.arange(24) < 2)), by="run")
    assert look.expression.groups().names == ["a", "b", "c", "missing"]
    with pytest.raises(fw.InputError, match="Did you mean 'run'"):
        fw.explore(counts, samples, shape="ruun")


def test_the_command_writes_the_table_the_summary_and_the_report(study, look, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study[0].to_csv("c.csv")
    study[1].to_csv("s.csv")
    run = CliRunner().invoke(main, "explore c.csv --samples s.csv -o q.csv --report r.html --title Mice")
    assert run.exit_code == 0, run.output
    assert look.summary() in run.stderr
    np.testing.assert_allclose(pd.read_csv("q.csv", index_col="sample")["PC1"], look.components["PC1"])
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<h1>Mice</h1>" in html
    assert 'alt="Distances"' in html
    assert "secret" not in html
