from io import StringIO

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import foldwise as fw
from saved_subgene import CLOSE, DESIGN, EXAMPLES, NEAR, SHEET, TREATED, assert_agrees, run

READS = fw.read_bismark(EXAMPLES / "bismark")
REGIONS = EXAMPLES / "regions.bed"
LRT = fw.EdgeR(test="lrt", trend="none")
ROWS = "chr10\t5\t5\t75\t3\t1\nchr2\t7\t7\t0\t0\t4\nchr2\t8\t8\t100\t2\t0\n"


def compare(reads=READS, contrast=TREATED, design=DESIGN, **options):
    return fw.compare_methylation(reads, SHEET, contrast, design=design, **options)


def read(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.cov").write_text(text, encoding="utf-8", newline="")
    return fw.read_bismark(folder)


@pytest.mark.parametrize(
    ("name", "options", "tolerance"),
    [
        ("ql", {}, NEAR),
        ("lrt", {"method": LRT}, CLOSE),
        ("trend", {"method": fw.EdgeR(test="lrt")}, CLOSE),
        ("slope", {"design": "~ group + age", "contrast": "age"}, NEAR),
        ("shallow", {"method": LRT, "min_coverage": 10, "min_samples": 6}, NEAR),
        ("regions-ql", {"regions": REGIONS}, NEAR),
        ("regions-lrt", {"regions": REGIONS, "method": LRT}, CLOSE),
    ],
)
def test_agrees_with_r(name, options, tolerance):
    assert_agrees(compare(**options).table, f"methylation-{name}", tolerance)


def test_a_reduced_design_agrees_with_r():
    table = fw.fit_methylation(READS, SHEET, DESIGN, method=LRT).test(reduced="~ 1").table
    assert_agrees(table, "methylation-reduced", CLOSE, without=["log2fc"])


def test_shares_and_reasons():
    methylated, unmethylated = READS.methylated.copy(), READS.unmethylated.copy()
    methylated.iloc[:4], unmethylated.iloc[:4] = np.tile(np.int32([[0], [9], [0], [9]]), 12), 9
    unmethylated.iloc[1:3], methylated.iloc[3, :6], unmethylated.iloc[3, :6] = 0, 0, 0
    result = compare(fw.Methylation(methylated, unmethylated), min_samples=6)
    table, coverage = result.table, methylated + unmethylated
    reasons = ["never methylated", "always methylated", "low coverage", "no reads in a group"]
    assert table["status"][:4].tolist() == reasons
    assert (table["pvalue"].notna() == (table["status"] == "ok")).all()
    assert_allclose(table["mean"], methylated.sum(axis=1) / coverage.sum(axis=1))
    assert_allclose(table["coverage"], coverage.mean(axis=1))
    assert_allclose(result.normalized(), methylated / coverage)
    shares = methylated.T.groupby(SHEET["group"]).sum() / coverage.T.groupby(SHEET["group"]).sum()
    assert_allclose(table["difference"], (shares.loc["treated"] - shares.loc["control"]).where(table["pvalue"].notna()))
    assert "Sites" in str(result)


def test_the_order_of_samples_and_the_threads_change_nothing():
    table = compare(threads=1).table
    assert_frame_equal(compare(threads=3).table, table, check_exact=True)
    assert_frame_equal(fw.compare_methylation(READS, SHEET[::-1], TREATED, design=DESIGN).table, table, rtol=1e-5)


def test_files_are_joined_by_position(tmp_path):
    reads = read(tmp_path, **{"a_R1_val_1_bismark_bt2_pe.deduplicated.bismark": ROWS, "b": "chr2\t8\t8\t50\t6\t6\n"})
    assert reads.methylated.to_dict("split") == {
        "index": ["chr2:7", "chr2:8", "chr10:5"],
        "columns": ["a", "b"],
        "data": [[0, 0], [2, 6], [3, 0]],
    }
    assert reads.unmethylated.to_numpy().tolist() == [[4, 0], [0, 6], [1, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ROWS.replace("\n", "\r\n"),
        "chr\tstart\tend\tpercent\tM\tU\n" + ROWS,
        "chr10\t4\t5\t75\t3\t1\nchr2\t6\t7\t0\t0\t4\nchr2\t7\t8\t100\t2\t0\n",
        "".join(reversed(ROWS.splitlines(keepends=True))),
    ],
)
def test_files_as_saved_give_the_same_counts(tmp_path, text):
    reads = read(tmp_path, a=ROWS, b=text)
    assert reads.methylated["a"].tolist() == reads.methylated["b"].tolist() == [0, 2, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROWS + ROWS, "more than one row for 'chr2:7'"),
        ("chr1\t5\t5\t75\t3\t4\n", "percentage does not fit"),
        ("chr1\t5\t5\t75\t-3\t1\n", "not a count"),
        ("chr1\t5\t5\t75\tNA\t1\n", "not a count"),
        ("chr1\t5\t5\t75\n", "not a Bismark coverage file"),
        ("chr1\t5\t900\t75\t3\t1\n", "one cytosine or one CpG"),
        ("chr1\t5\t6\t75\t3\t1\n", "Merge the strands"),
        (ROWS[:-3], "cut off"),
        ("", "is empty"),
    ],
)
def test_bad_files_are_named(tmp_path, text, message):
    with pytest.raises(fw.InputError, match=f"b.cov.*{message}"):
        read(tmp_path, a=ROWS, b=text)


def test_region_sums_agree_with_a_scan():
    rng, sites = np.random.default_rng(0), READS.annotation
    starts = rng.integers(0, 1000, 200) * 50 + rng.integers(0, 2, 200)
    table = pd.DataFrame(
        {"chrom": rng.integers(1, 4, 200), "start": starts, "end": starts + rng.choice([1, 100, 999], 200)}
    )
    summed = READS.by_region(table.rename(index="r{}".format))
    for name, (chromosome, start, end) in zip(summed.methylated.index, table.to_numpy(), strict=True):
        inside = (sites["chromosome"] == f"chr{chromosome}") & (sites["position"] > start) & (sites["position"] <= end)
        assert summed.unmethylated.loc[name].tolist() == READS.unmethylated[inside].sum().tolist()
        assert summed.annotation.loc[name, "sites"] == inside.sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "voom"}, "tested by EdgeR"),
        ({"min_coverage": 1e6}, "Lower min_coverage"),
        ({"min_samples": 13}, "from 1 to 12"),
        ({"regions": pd.DataFrame({"chr": ["X"], "start": [0], "end": [9]})}, "chromosomes 'X'"),
        ({"regions": pd.DataFrame({"chr": ["chr1"], "start": [9], "end": [0]})}, "an end beyond it"),
        ({"reads": fw.Methylation(-READS.methylated, READS.unmethylated)}, "reads in sample 's01'"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(fw.InputError, match=message):
        compare(**options)


def test_command():
    done = run("methylation", EXAMPLES / "bismark", "--regions", REGIONS, "--test", "lrt", "--trend", "none")
    assert done.exit_code == 0, done.output
    assert_agrees(pd.read_csv(StringIO(done.stdout), index_col="region"), "methylation-regions-lrt", CLOSE)
    assert run("methylation", EXAMPLES / "counts.csv").exit_code == 2


def test_regions_sum_narrow_floats_exactly():
    reads = pd.DataFrame({"s": np.float32([2**24, 1, 1, 1])})
    places = pd.DataFrame({"chromosome": "1", "position": [1, 2, 3, 4]})
    regions = pd.DataFrame({"chromosome": ["1"], "start": [1], "end": [4]})
    assert fw.Methylation(reads, reads, places).by_region(regions).methylated["s"].tolist() == [3]


def test_too_many_samples_are_refused():
    sheet = pd.DataFrame({"group": ["a", "b"] * 2000}, [f"s{i}" for i in range(4000)])
    reads = pd.DataFrame(10, ["site"], sheet.index)
    with pytest.raises(fw.InputError, match="at most 3,998 samples"):
        fw.compare_methylation(fw.Methylation(reads, reads), sheet, ("group", "b", "a"))
