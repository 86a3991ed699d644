"""Samples that are no replicates, odd samples, and columns that the design leaves out."""

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise._design import Question
from foldwise._study.checks import sample_warnings
from foldwise._study.hints import omitted_columns
from foldwise._study.libraries import prepare_libraries
from foldwise._study.replicates import find_pseudoreplicates
from foldwise._study.residuals import Residuals
from foldwise._study.study import align


def simulated(sheet, dispersion=0.03, genes=600, **spreads):
    """Counts in which the values of each named column have effects of that spread."""
    random = np.random.default_rng(0)
    logs = random.normal(5, 1, (genes, 1)) + np.zeros(len(sheet))
    for name, spread in spreads.items():
        codes = pd.factorize(sheet[name])[0]
        logs += random.normal(0, spread, (genes, codes.max() + 1))[:, codes]
    means = np.exp(logs) * (random.gamma(1 / dispersion, dispersion, logs.shape) if dispersion else 1)
    return pd.DataFrame(random.poisson(means), columns=sheet.index).rename(index="g{}".format)


def nested(donors, each):
    numbers = np.arange(donors).repeat(each)
    names = [f"d{number}_L{lane:03}" for number in range(donors) for lane in range(1, each + 1)]
    return pd.DataFrame({"group": np.where(numbers % 2, "b", "a"), "unit": [f"u{x}" for x in numbers]}, names)


def findings(counts, sheet, design="~ group", modelled=()):
    study = align(fw.Experiment(counts), sheet, design, variable="group")
    prepared, contrast = prepare_libraries(study), Question("group").on(study.design).contrast
    return (
        find_pseudoreplicates(study, contrast, modelled),
        omitted_columns(prepared, contrast, modelled),
        sample_warnings(prepared, contrast),
    )


def renamed(sheet):
    return sheet.set_axis([f"s{number}" for number in range(len(sheet))])


@pytest.mark.parametrize(("donors", "each", "spread"), [(8, 100, 0.03), (4, 3, 0.2), (12, 2, 0.2)])
def test_correlated_samples_within_the_groups_are_found(donors, each, spread):
    sheet = renamed(nested(donors, each))
    counts = simulated(sheet, unit=spread)
    found, hints, _ = findings(counts, sheet)
    assert all(way in found for way in ["sum_replicates(by='unit')", "pseudobulk", "(1 | unit)", "independent=True"])
    assert not hints
    assert findings(counts, sheet, "~ group + (1 | unit)")[0] is None
    assert findings(counts, sheet, modelled=("unit",))[0] is None
    assert findings(simulated(sheet), sheet) == (None, [], [])


@pytest.mark.parametrize("design", ["~ group", "~ donor + group"])
def test_the_cells_of_paired_donors_are_found(design):
    sheet = renamed(nested(8, 20))
    sheet["donor"] = np.repeat(list("wxyz"), 40)
    counts, named = simulated(sheet, unit=0.1, donor=0.3), sheet[["group", "donor"]]
    assert "--pseudobulk donor --pseudobulk group" in findings(counts, named, design)[0]
    assert findings(counts, named, f"{design} + (1 | donor:group)")[0] is None
    assert findings(simulated(sheet, donor=0.3), named, design)[0] is None


def test_the_share_of_nested_groups_is_that_of_least_squares():
    sheet = renamed(nested(6, 3))[1:]
    residuals = Residuals.of(align(fw.Experiment(simulated(sheet, unit=0.1)), sheet, "~ group"))
    explained = residuals.by_groups(pd.factorize(sheet["unit"])[0])
    left = np.linalg.lstsq(pd.get_dummies(sheet["unit"], dtype=float), residuals.values.T, rcond=None)[1]
    assert (explained.share, explained.df) == pytest.approx((1 - left.mean(), 4))


@pytest.mark.parametrize("libraries", [2, 6])
def test_lanes_are_found_by_their_names(libraries):
    sheet = nested(libraries, 4)
    assert f"lanes of {libraries} libraries" in findings(simulated(sheet, 0, unit=0.2), sheet[["group"]])[0]
    assert findings(simulated(sheet), sheet[["group"]])[0] is None


def test_a_second_factor_is_no_donor_but_numbered_donors_are():
    sheet = renamed(nested(6, 3))
    sheet["stage"] = np.repeat(["virgin", "pregnant", "lactating"], 6)
    found, hints, _ = findings(simulated(sheet, unit=0.2, stage=0.2), sheet)
    assert found is None and [hint.split()[0] for hint in hints] == ["'stage'"]
    sheet["stage"] = np.repeat(["r1", "r2", "r3"], 6)
    assert "'unit'" in findings(simulated(sheet, unit=0.2), sheet)[0]


def test_columns_are_advised_by_the_variance_that_they_explain():
    random = np.random.default_rng(1)
    columns = {"group": list("ab") * 12, "batch": list("xxyyzz") * 4, "lane": np.arange(24) // 3 + 1}
    sheet = renamed(pd.DataFrame(columns | {"age": random.integers(30, 45, 24), "noise": random.random(24)}))
    counts = simulated(sheet, batch=0.15)
    counts = (counts * np.exp(np.outer(random.normal(0, 0.02, len(counts)), sheet["age"] - 37))).round()
    hints = findings(counts, sheet)[1]
    assert [hint.split('"')[1] for hint in hints] == ["~ batch + group", "~ age + group"]


@pytest.mark.parametrize(
    ("column", "spread", "advised"), [("unit", 0.2, True), ("unit", 0, False), ("patient", 0, True)]
)
def test_a_pairing_is_advised_by_its_effect_or_its_heading(column, spread, advised):
    sheet = renamed(pd.DataFrame({"group": list("ab") * 6, column: np.arange(12) // 2 + 1}))
    hints = findings(simulated(sheet, **{column: spread}), sheet)[1]
    assert [f'"~ C({column}) + group"' in hint and "pairing" in hint for hint in hints] == [True] * advised


@pytest.mark.parametrize("size", [4, 300])
@pytest.mark.parametrize("scale", [1, 0.6])
def test_a_copied_column_is_found(size, scale):
    sheet = renamed(nested(2, size))[["group"]]
    counts = simulated(sheet)
    counts["s2"] = (counts["s1"] * scale).round()
    assert findings(counts, sheet)[2] == ["Sample 's2' may be a copy: it is the same as 's1'."]


@pytest.mark.parametrize("pairs", [4, 10])
def test_a_swap_between_donors_is_found(pairs):
    sheet = renamed(pd.DataFrame({"group": list("ab") * pairs, "donor": [f"d{x // 2}" for x in range(2 * pairs)]}))
    counts = simulated(sheet, group=0.2, donor=0.4).rename(columns={"s0": "s5", "s5": "s0"})
    assert findings(counts, sheet, "~ donor + group")[2] == [
        "Sample 's0' may be swapped: it looks like b. Sample 's5' may be swapped: it looks like a."
    ]


def test_a_failed_sample_and_uneven_depth_are_found():
    sheet = renamed(nested(2, 5))[["group"]]
    counts, random = simulated(sheet), np.random.default_rng(0)
    (failed,) = findings(counts.assign(s3=random.binomial(counts["s3"], 0.002)), sheet)[2]
    assert failed.startswith("Sample 's3' may have failed: few reads")
    (uneven,) = findings(counts * 0 + random.binomial(counts, np.repeat([1, 0.25], 5)), sheet)[2]
    assert "'a' have 4.0 times the reads of those of 'b'" in uneven
