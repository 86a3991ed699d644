"""Every pipeline's files hold one made-up experiment, and each must read as expected.csv."""

import bz2
import gzip
import lzma
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise._io.names import sample_names

FORMATS = Path(__file__).parent / "formats"
EXPECTED = pd.read_csv(FORMATS / "expected.csv", index_col=0)
TABLES = ["excel_semicolon.csv", "featurecounts.txt", "gtex.gct", "nfcore.merged.gene_counts.tsv", "r_write_table.txt"]
FOLDERS = ["gdc", "htseq", "kallisto", "rsem", "salmon", "star"]


def read(source, name=""):
    return fw.read_counts(source, tx2gene=FORMATS / "tx2gene.csv" if name in ("salmon", "kallisto") else None)


def assert_expected(counts):
    pd.testing.assert_frame_equal(counts.round().astype("int64"), EXPECTED)


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def copy(tmp_path):
    return lambda name: Path(shutil.copytree(FORMATS / name, tmp_path / name))


def rewrite(path, change):
    path.write_text("".join(change(path.read_text().splitlines(keepends=True))))


@pytest.mark.parametrize("name", TABLES + FOLDERS)
def test_example(name):
    assert_expected(read(FORMATS / name, name))


@pytest.mark.parametrize("name", FOLDERS)
def test_a_list_of_compressed_files(name, copy):
    files = files_in(copy(name))
    for file in files:
        file.write_bytes(gzip.compress(file.read_bytes()))
    assert_expected(read(files, name))


@pytest.mark.parametrize("codec", [gzip, bz2, lzma])
@pytest.mark.parametrize("name", TABLES)
def test_content_decides_and_not_the_name(name, codec, tmp_path):
    whole = codec.compress((FORMATS / name).read_bytes())
    (tmp_path / "renamed.xlsx").write_bytes(whole)
    assert_expected(read(tmp_path / "renamed.xlsx"))
    (tmp_path / "cut").write_bytes(whole[:-20])
    with pytest.raises(fw.InputError, match="cut off"):
        read(tmp_path / "cut")


def test_bzip2_at_any_level(tmp_path):
    (tmp_path / "x").write_bytes(bz2.compress((FORMATS / "expected.csv").read_bytes(), 1))
    assert_expected(read(tmp_path / "x"))


def test_featurecounts_of_a_cohort_lists_its_files_in_one_long_comment(tmp_path):
    command = ' "/a/long/path/to/the/alignments/of/one/sample.bam"' * 5000
    (tmp_path / "x").write_text((FORMATS / "featurecounts.txt").read_text().replace("\n", f"{command}\n", 1))
    assert_expected(read(tmp_path / "x"))


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: [*lines[:-1], "GENE12\t0\t\t0\n"],
        lambda lines: [lines[0], *["# note\n"] * 20, *lines[1:]],
        lambda lines: [*lines, "Total\t900000\t900000\t900000\n"],
    ],
)
def test_star_strand_withstands_gaps_comments_and_totals(change, copy):
    rewrite(file := files_in(copy("star"))[0], change)
    assert read(file).iloc[:11, 0].tolist() == EXPECTED.iloc[:11, 0].tolist()


def test_a_pattern():
    assert_expected(read(f"{FORMATS}/salmon/*/quant.sf", "salmon"))


@pytest.mark.parametrize("name", ["gdc", "gtex.gct", "nfcore.merged.gene_counts.tsv"])
def test_gene_names_are_kept(name):
    names = fw.read_experiment(FORMATS / name).annotation["gene_name"]
    assert names["GENE01"] == "Sym01" and names["GENE05"] == names["GENE10"]


def test_lengths_and_fractions_are_kept():
    assert fw.read_experiment(FORMATS / "featurecounts.txt").annotation["length"]["GENE02"] == 2420
    rsem = fw.read_experiment(FORMATS / "rsem")
    assert (rsem.counts.iloc[0, 0], rsem.lengths.iloc[0, 0]) == (522.73, 1669.6)


def test_nfcore_lengths_go_only_with_unscaled_counts(tmp_path):
    for name in ("gene_counts", "gene_counts_length_scaled"):
        shutil.copy(FORMATS / "nfcore.merged.gene_counts.tsv", tmp_path / f"salmon.merged.{name}.tsv")
    (EXPECTED + 7).iloc[::-1, ::-1].rename_axis("gene_id").to_csv(tmp_path / "salmon.merged.gene_lengths.tsv", sep="\t")
    assert fw.read_experiment(tmp_path / "salmon.merged.gene_counts.tsv").lengths.eq(EXPECTED + 7).all(axis=None)
    assert fw.read_experiment(tmp_path / "salmon.merged.gene_counts_length_scaled.tsv").lengths is None


@pytest.mark.parametrize(("columns", "strand"), [([1, 3, 2], "forward"), ([3, 1, 1], "unstranded")])
def test_star_strand_follows_the_reads(columns, strand, copy):
    files = files_in(copy("star"))
    for file in files:
        pd.read_csv(file, sep="\t", header=None)[[0, *columns]].to_csv(file, sep="\t", header=False, index=False)
    with pytest.warns(fw.Notice, match=strand):
        assert_expected(read(files))
    mixed = [*files[:3], files_in(FORMATS / "star")[3]]
    with pytest.raises(fw.InputError, match="'treat_2': reverse"):
        read(mixed)
    assert fw.read_counts(mixed, strand="unstranded").shape == (12, 4)


def test_old_htseq_and_a_name_column(copy):
    for file in files_in(folder := copy("htseq")):
        rewrite(file, lambda lines: (x.lstrip("_").replace("\t", "\t\t" if x[0] == "_" else "\tSym\t") for x in lines))
    experiment = fw.read_experiment(folder)
    assert_expected(experiment.counts)
    assert set(experiment.annotation["gene_name"]) == {"Sym"}


def test_dexseq(tmp_path):
    tallies = "".join(f"_{name}\t9\n" for name in ("ambiguous", "empty", "lowaqual", "notaligned"))
    (tmp_path / "a.dexseq.txt").write_text('"G1+G2":"001"\t5\n"G1+G2":"002"\t6\n' + tallies)
    assert read(tmp_path).to_dict() == {"a": {"G1+G2:001": 5, "G1+G2:002": 6}}


def test_gct_with_rows_about_samples(tmp_path):
    (tmp_path / "x").write_text("#1.3\n2\t2\t1\t1\nid\tsymbol\ta\tb\ndose\tna\t1\t2\nG1\tx\t3\t\nG2\ty\t5\t6\n")
    experiment = fw.read_experiment(tmp_path / "x")
    np.testing.assert_array_equal(experiment.counts, [[3, np.nan], [5, 6]])
    assert experiment.samples["dose"].to_dict() == {"a": 1, "b": 2}


def test_genes_are_joined_by_name(copy):
    rewrite(files_in(folder := copy("rsem"))[2], lambda lines: lines[:1] + lines[:0:-1])
    assert_expected(read(folder))


@pytest.mark.parametrize("name", FOLDERS)
@pytest.mark.parametrize("sample", [0, 2])
@pytest.mark.parametrize("lines_left", [0, 1, -2])
def test_a_cut_off_sample_is_refused(name, sample, lines_left, copy):
    files = files_in(folder := copy(name))
    rewrite(files[sample], lambda lines: lines[:lines_left])
    with pytest.raises(fw.InputError, match=EXPECTED.columns[sample]):
        read(folder, name)


def test_a_cut_off_gct_is_refused(tmp_path):
    rewrite(Path(shutil.copy(FORMATS / "gtex.gct", tmp_path)), lambda lines: lines[:-1])
    with pytest.raises(fw.InputError, match="12 genes and has 11"):
        read(tmp_path / "gtex.gct")


def test_other_files_in_a_folder_are_passed_over(copy):
    folder = copy("salmon")
    shutil.copy(FORMATS / "samples.csv", folder)
    (folder / "ctrl_1/cmd_info.json").write_text("{}")
    shutil.copy(folder / "ctrl_1/quant.sf", folder / "ctrl_1/quant.genes.sf")
    with pytest.warns(fw.Notice, match="samples.csv"):
        assert_expected(read(folder, "salmon"))


def test_two_pipelines_in_a_folder_are_refused(copy, tmp_path):
    copy("star"), copy("rsem")
    with pytest.raises(fw.InputError, match="'RSEM', 'STAR'"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["x/a.1_Aligned.sortedByCoord.out.bam", "x/b.1.sorted.bam"], ["a.1", "b.1"]),
        (["cd4_sorted.bam", "cd4_unsorted.bam"], ["cd4_sorted", "cd4_unsorted"]),
        (["a/hits.bam", "b/hits.bam"], ["a", "b"]),
        (["x/1/a.bam", "x/2/a.bam", "x/2/b.bam"], ["1/a.bam", "2/a.bam", "2/b.bam"]),
    ],
)
def test_sample_names(paths, names):
    assert sample_names(paths) == names


def test_workbook_and_parquet(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        fw.read_samples(FORMATS / "samples.csv").to_excel(book, sheet_name="Samples")
        EXPECTED.to_excel(book, sheet_name="Counts", startrow=2, startcol=1)
    assert_expected(read(tmp_path / "book.xlsx"))
    assert fw.read_samples(tmp_path / "book.xlsx")["condition"]["treat_1"] == "treat"
    EXPECTED.to_parquet(tmp_path / "indexed")
    EXPECTED.reset_index().to_parquet(tmp_path / "plain")
    assert_expected(read(tmp_path / "indexed"))
    assert_expected(read(tmp_path / "plain"))
    for name in ("book.xlsx", "plain"):
        (tmp_path / "cut").write_bytes((tmp_path / name).read_bytes()[:-100])
        with pytest.raises(fw.InputError, match="cut off"):
            read(tmp_path / "cut")
