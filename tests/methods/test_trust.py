"""Ways in which a result could be wrong without a word."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import foldwise as fw
from foldwise._cli import main

CONTRAST = ("group", "treated", "control")


def test_a_fit_notices_counts_changed_under_it(example):
    counts, samples = example
    values = counts.to_numpy(copy=True)
    fit = fw.fit(values, samples, "~ group")
    values[:, 6:] *= 2
    with pytest.raises(fw.InputError, match="changed in place"):
        fit.test(CONTRAST)


def test_a_result_keeps_its_own_sample_sheet(example):
    counts, samples = example
    result = fw.compare(counts, samples, CONTRAST)
    before = result.normalized()
    samples.sort_values("age", inplace=True)
    pd.testing.assert_frame_equal(result.normalized(), before)


def test_tmm_factors_and_size_factors_are_told_apart(example):
    counts, samples = example
    counts = counts * np.repeat([1, 3], 6)
    factors = fw.normalize.tmm(counts)
    own, given = (
        fw.compare(counts, samples, CONTRAST, method="voom", keep="all", factors=each).table for each in (None, factors)
    )
    assert_allclose(given["pvalue"], own["pvalue"], rtol=1e-8)
    with pytest.warns(fw.Notice, match="TMM"):
        fw.compare(counts, samples, CONTRAST, factors=factors.to_numpy())
    sizes = fw.normalize.size_factors(counts)
    ratios = (fw.normalize.cpm(counts, sizes) / (counts / sizes)).stack().dropna()
    assert_allclose(ratios, ratios.iloc[0])


@pytest.mark.parametrize("method", ["noiseq", "sam"])
def test_methods_without_fine_pvalues_rank_by_their_statistic(example, method):
    result = fw.compare(*example, CONTRAST, method=method)
    assert len(result.ranked()) == result.table["padj"].notna().sum()
    assert result.ranked().head(50).is_unique


def test_an_audit_refuses_calls_that_shuffles_make_true(example):
    with pytest.raises(fw.InputError, match="within"):
        fw.audit(*example, CONTRAST, lfc_threshold=1, alternative="within")


def test_labels_that_are_one_number_stay_apart(tmp_path):
    (tmp_path / "sheet.csv").write_text("sample,clone,dose\na,1.1,1\nb,1.10,1.0\nc,2.1,2.5\n")
    sheet = fw.read_samples(tmp_path / "sheet.csv")
    assert sheet.to_dict("list") == {"clone": ["1.1", "1.10", "2.1"], "dose": [1, 1, 2.5]}


def test_an_output_does_not_replace_a_file_of_an_input_folder(tmp_path):
    (tmp_path / "s1.txt").write_text("gene\t1\n")
    run = CliRunner().invoke(main, ["compare", str(tmp_path), "--term", "group", "-o", str(tmp_path / "s1.txt")])
    assert run.exit_code == 2 and "named twice" in run.output
