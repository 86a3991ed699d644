import numpy as np
import pytest

import foldwise as fw


def flags(result):
    return {sample: flag for sample, flag in fw.sample_quality(result)["flag"].items() if flag}


def test_sound_samples_are_not_flagged_even_with_labels_that_mean_nothing(compare, counts, samples, result):
    assert not flags(result)
    unchanged, rng = counts[np.arange(1, len(counts) + 1) % 10 > 0], np.random.default_rng(0)
    for _ in range(5):
        assert not flags(compare(unchanged, samples.assign(group=rng.permutation(samples["group"]))))


@pytest.mark.parametrize("design", ["~ group", "~ batch + group"])
@pytest.mark.parametrize("size", [3, 6])
def test_a_swap_is_found(size, design, compare, counts, samples):
    swapped = counts.rename(columns={"s01": "s07", "s07": "s01"})
    assert flags(compare(swapped, samples.groupby("group").head(size), design=design)) == {
        "s01": "may be swapped: it looks like treated",
        "s07": "may be swapped: it looks like control",
    }


def test_a_swap_is_found_in_a_cohort(compare):
    counts, samples, _ = fw.evaluate.simulate(2000, 20)
    assert not flags(compare(counts, samples))
    assert list(flags(compare(counts.rename(columns={"s01": "s40", "s40": "s01"}), samples))) == ["s01", "s40"]


def test_a_large_cohort_is_measured_against_some_of_its_samples(compare):
    counts, samples, _ = fw.evaluate.simulate(1000, 600)
    first, failed, last = samples.index[[1, 2, -1]]
    counts[failed] = np.random.default_rng(0).permutation(counts[failed])
    found = flags(compare(counts.rename(columns={first: last, last: first}), samples))
    assert {name: flag.partition(":")[0] for name, flag in found.items()} == {
        first: "may be swapped",
        failed: "may have failed",
        last: "may be swapped",
    }


def test_a_swap_is_found_under_larger_differences_between_donors(compare):
    counts, samples, _ = fw.evaluate.simulate(2000, 4, dispersion=0.01)
    donors = np.random.default_rng(0).lognormal(0, 1, (2000, 4))
    paired = (counts * np.tile(donors, 2)).round().rename(columns={"s1": "s5", "s5": "s1"})
    assert list(flags(compare(paired, samples.assign(donor=list("abcd") * 2), design="~ donor + group"))) == [
        "s1",
        "s5",
    ]


def test_failed_samples_are_found(compare, counts):
    rng = np.random.default_rng(0)
    found = flags(compare(counts.assign(s02=rng.binomial(counts["s02"], 0.001), s09=rng.permutation(counts["s09"]))))
    assert list(found) == ["s02", "s09"]
    assert found["s02"].startswith("may have failed: few reads, few genes detected")
    assert found["s09"] == "may have failed: unlike all other samples"
