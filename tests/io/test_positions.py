"""Regions and Bismark's coverage files, as people save them."""

import pytest

import foldwise as fw
from foldwise._io.reading.regions import as_regions

BED = "chr1\t100000\t200000\tfirst\nchr2\t5\t9\tsecond\n"
COVERAGE = "chr1\t7\t7\t33.333\t1\t2\nchr1\t9\t9\t100\t4\t0\n"


@pytest.mark.parametrize(
    "text",
    [
        BED.replace("100000\t200000", "1e+05\t2e+05"),
        BED.replace("\t", ","),
        BED.replace("chr1", '"chr1"'),
        f'browser hide all\ntrack name=x description="a, b"\n{BED}',
        f"Promoters\nchrom\tstart\tend\tname\n{BED}",
    ],
)
def test_regions(text, tmp_path):
    (tmp_path / "x").write_text(text)
    assert list(as_regions(tmp_path / "x").itertuples()) == [
        ("first", "chr1", 100000, 200000),
        ("second", "chr2", 5, 9),
    ]


def test_points_between_thousands_are_not_decimals(tmp_path):
    (tmp_path / "x").write_text("chr1\t1.000\t2.000\n")
    with pytest.raises(fw.InputError, match=r"'1\.000'"):
        as_regions(tmp_path / "x")


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("separator", "\t;")
def test_coverage(mark, separator, tmp_path):
    (tmp_path / "a.cov").write_text("Pilot\n" + COVERAGE.replace(".", mark).replace("\t", separator))
    assert fw.read_bismark(tmp_path).methylated["a"].to_dict() == {"chr1:7": 1, "chr1:9": 4}


def test_a_site_needs_a_chromosome(tmp_path):
    (tmp_path / "a.cov").write_text(COVERAGE.replace("chr1", "", 1))
    with pytest.raises(fw.InputError, match="without a chromosome"):
        fw.read_bismark(tmp_path)
