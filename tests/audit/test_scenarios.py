import numpy as np
import pytest

import foldwise as fw

COUNTS, SAMPLES, _ = fw.evaluate.simulate(500, 30, share=0)
CONTRAST = ("group", "treated", "control")


def made(scenario):
    """The counts of one replicate by group, its sheet, and the benchmark."""
    seen = []

    def look(counts, samples):
        seen.append((counts, samples))
        return np.ones(len(counts))

    scores = fw.benchmark(COUNTS, SAMPLES, CONTRAST, methods=look, scenario=scenario, replicates=1)
    counts, samples = seen[0]
    return *(counts.loc[:, samples["group"] == level] for level in CONTRAST[1:]), samples, scores


@pytest.mark.parametrize(("scenario", "sizes"), [("uneven", (10, 30)), ("lopsided", (2, 30)), ("dense", (30, 30))])
def test_the_sizes_of_the_groups(scenario, sizes):
    assert tuple(group.shape[1] for group in made(scenario)[:2]) == sizes


@pytest.mark.parametrize(("scenario", "share"), [("depth", 0.2), ("shallow", 0.02)])
def test_one_group_loses_reads(scenario, share):
    first, other, *_ = made(scenario)
    assert other.sum().mean() / first.sum().mean() == pytest.approx(share, rel=0.25)


def test_one_way_changes_all_go_up():
    first, other, _, scores = made("one-way")
    changes = np.log2(first.mean(axis=1) / other.mean(axis=1))[first.mean(axis=1) > 30]
    assert changes.min() > -0.7 and (changes > 0.7).mean() > 0.1 and "all upward" in str(scores)


def test_the_small_group_varies_more():
    first, other = (np.log2(group + 1).var(axis=1).median() for group in made("spread")[:2])
    assert first - other == pytest.approx(0.6**2, abs=0.15)


def test_the_covariate_goes_with_the_groups():
    means = made("covariate")[2].groupby("group")["made_up_covariate"].mean()
    assert means["treated"] - means["control"] > 0.3


def test_a_study_with_many_false_calls_is_spoilt():
    methods = {"reckless": lambda counts, _: np.zeros(len(counts)), "voom": "voom"}
    for scenario in "null", "module":
        table = fw.benchmark(COUNTS, SAMPLES, CONTRAST, methods=methods, scenario=scenario, replicates=2).table
        assert table.groupby("method")["spoilt"].max().to_dict() == {"reckless": 1, "voom": 0}
