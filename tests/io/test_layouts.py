"""Tables and sheets in the layouts that pipelines and archives give them."""

import shutil
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import foldwise as fw
from foldwise._cli import main
from foldwise._io.matching import match_samples, sheet_of
from foldwise._io.names import Names
from foldwise._io.reading import as_experiment

FORMATS = Path(__file__).parent / "formats"
COUNTS = pd.DataFrame(np.arange(400).reshape(100, 4), [f"g{i}" for i in range(100)], ["c1", "c2", "t1", "t2"])
COUNTS = COUNTS.rename_axis("gene")
SHEET = pd.DataFrame({"group": list("aabb")}, COUNTS.columns)
TALLIES = ["__no_feature", "__ambiguous", "__alignment_not_unique"]


def matched(source, samples=SHEET):
    """The counts of the sheet's samples, as an analysis takes them."""
    experiment = as_experiment(source, sheet=samples)
    table, columns = match_samples(experiment.counts, sheet_of(experiment, samples))
    return table.iloc[:, columns]


def assert_counts(table):
    assert list(table.index) == list(COUNTS.index)
    np.testing.assert_array_equal(table, COUNTS)


@pytest.fixture(params=["csv", "xlsx", "parquet", "indexed parquet", "frame", "indexed frame"])
def contained(request, tmp_path):
    def contain(table):
        kind, path = request.param, tmp_path / f"t.{request.param.split()[-1]}"
        table = table if "indexed" in kind else table.reset_index()
        if "frame" in kind:
            return table
        if "parquet" in kind:
            table.astype(dict.fromkeys(table.select_dtypes(object), "string")).to_parquet(path)
        else:
            (table.to_csv if kind == "csv" else table.to_excel)(path, index=False)
        return path

    return contain


def test_tallies_and_lengths_in_every_container(contained):
    table = COUNTS.reindex([*COUNTS.index, *TALLIES], fill_value=9).assign(Length=500, GC=0.4)
    experiment = fw.read_experiment(contained(table))
    assert_counts(experiment.counts)
    assert experiment.annotation.iloc[0].to_dict() == {"Length": 500, "GC": 0.4}


def test_tallies_in_anndata_and_in_a_turned_table():
    table = COUNTS.reindex([*TALLIES, *COUNTS.index], fill_value=9).T
    assert_counts(matched(anndata.AnnData(table)))
    assert_counts(matched(table))


def test_a_gene_called_gc_is_a_gene():
    assert "GC" in matched(COUNTS.rename(index={"g0": "GC"}).T).index


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("samples", [1, 4])
def test_htseq_attributes(header, samples, tmp_path):
    table = COUNTS.iloc[:, :samples].add_suffix(".bam")
    about = pd.DataFrame({"name": "S", "exon": "7", "chromosome": ["1"] * 99 + ["X"]}, COUNTS.index)
    table = about.join(table.reindex([*COUNTS.index, *TALLIES], fill_value=9), how="right")
    table.to_csv(tmp_path / "c1.txt", sep="\t", index_label="", header=header and ["", "", "", *table.columns[3:]])
    experiment = fw.read_experiment(tmp_path / "c1.txt")
    np.testing.assert_array_equal(experiment.counts, COUNTS.iloc[:, :samples])
    assert experiment.annotation.iloc[-1].tolist() == ["S", "7", "X"]
    assert not header or list(experiment.counts) == list(COUNTS)[:samples]
    assert list(fw.read_counts(table.drop(columns="chromosome").astype({"exon": float}))) == list(table)[3:]


def test_a_table_keyed_by_place(contained):
    places = pd.DataFrame(
        {"chrom": ["1"] * 99 + ["X"], "start": np.arange(100) * 1000, "end": np.arange(100) * 1000 + 4}
    )
    experiment = fw.read_experiment(contained(places.join(COUNTS.reset_index(drop=True)).set_index("chrom")))
    assert list(experiment.counts.index[[1, -1]]) == ["1:1000-1004", "X:99000-99004"]
    np.testing.assert_array_equal(experiment.counts, COUNTS)


def test_deeptools(tmp_path):
    (tmp_path / "t").write_text(
        "#'chr'\t'start'\t'end'\t'a.bam'\t'b.bam'\nchr1\t1e+05\t100400\t3.0\t4.0\nTotal\t\t\t3\t4\n"
    )
    assert fw.read_counts(tmp_path / "t").to_dict("index") == {"chr1:100000-100400": {"a": 3, "b": 4}}


def test_a_column_that_the_sheet_does_not_list_stops_nothing(contained):
    table = COUNTS.assign(band=[1] * 99 + ["X"], arm=[1, "p"] * 50, failed=np.nan, change=-1.234)
    assert_counts(matched(contained(table)))


def test_nor_does_one_without_a_name_of_its_own(tmp_path):
    table = COUNTS.assign(x=1, y=2, z=3).set_axis([*COUNTS, "", "blank", "blank"], axis=1)
    table.to_csv(tmp_path / "t.csv")
    assert_counts(matched(tmp_path / "t.csv"))


def test_nor_does_the_file_of_a_failed_sample(tmp_path):
    shutil.copytree(FORMATS / "salmon", tmp_path, dirs_exist_ok=True)
    (tmp_path / "ctrl_1/quant.sf").write_text("")
    assert list(matched(tmp_path, fw.read_samples(FORMATS / "samples.csv").drop("ctrl_1"))) == [
        "ctrl_2",
        "treat_1",
        "treat_2",
    ]


def test_a_word_in_a_listed_column_is_still_refused(contained):
    with pytest.raises(fw.InputError, match=r"'4O'.*'t2'"):
        matched(contained(COUNTS.assign(t2=[1] * 99 + ["4O"])))


def test_a_sample_may_be_called_like_annotation(contained):
    assert_counts(matched(contained(COUNTS.rename(columns={"t2": "End"})), SHEET.rename(index={"t2": "End"})))


@pytest.mark.parametrize(
    "spell",
    [
        *("{}.bam".format, "/d/{}.sorted.bam".format, r"C:\d\{}.bam".format, "{}_hisat2.bam".format),
        *('"{}"'.format, "'{}'".format, "\u201c{}\u201d".format, str.upper),
    ],
)
def test_names_match_on_either_side(spell, contained):
    assert_counts(matched(contained(COUNTS), SHEET.rename(index=spell)))
    assert_counts(matched(contained(COUNTS.rename(columns=spell))))
    assert_counts(matched(contained(COUNTS.rename(columns=spell)), SHEET.rename(index=spell)))


@pytest.mark.parametrize(
    ("wanted", "known", "expected"),
    [
        (["a", "A"], ["A", "a"], [1, 0]),
        (["ab"], ["Ab", "aB"], [-1]),
        (["a", "A"], ["a"], [0, -1]),
        (["WT/1"], ["KO/1"], [-1]),
        (["x/a/hits.bam", "x/b/hits.bam"], ["b", "a"], [1, 0]),
        (["GSM12"], ["GSM1_a", "GSM12_b"], [1]),
        (["-dox", "a b"], ["a\xa0b\u200b", "'-dox"], [1, 0]),
        (["a1", "a10"], ["X.d.a10_S2", "length", "X.d.a1_S13"], [2, 0]),
        (["a.fastq.gz", "b.fastq.gz"], ["b", "a"], [1, 0]),
        (["a", "b"], ["a_L001", "b_L001", "b_L002"], [-1, -1]),
        (["a", "b"], ["a_pre", "b_pre", "a_post"], [-1, -1]),
        (["a", "b"], ["a_pre", "b_post"], [-1, -1]),
        (["a", "b"], ["a", "b_2"], [0, -1]),
        (["1", "2"], ["control_1", "control_2"], [-1, -1]),
    ],
)
def test_only_what_is_unambiguous_matches(wanted, known, expected):
    assert Names(known).find(wanted).tolist() == expected


def test_our_own_csv_reads_back(tmp_path):
    table = pd.DataFrame({"-dox": [1, 2], "+dox": [3, 4]}, pd.Index(["=g", "'tis"], name="gene"))
    fw.write_table(table, tmp_path / "t.csv")
    pd.testing.assert_frame_equal(fw.read_counts(tmp_path / "t.csv"), table)


def test_missing_values_and_invisible_characters_in_a_sheet(tmp_path):
    text = "sample,group,age,donor\na\u200b,None,31,N/A\nb,ctl\xad,n/a,d1\nc,\ufeffctl,#DIV/0!,d2\n"
    (tmp_path / "s.csv").write_text(text, encoding="utf-8")
    expected = {"group": ["None", "ctl", "ctl"], "age": [31, np.nan, np.nan], "donor": [np.nan, "d1", "d2"]}
    pd.testing.assert_frame_equal(
        fw.read_samples(tmp_path / "s.csv"), pd.DataFrame(expected, pd.Index(list("abc"), name="sample"))
    )


RUNS = pd.DataFrame({"Sample Name": SHEET.index.repeat(2), "group": list("aaaabbbb")})
RUNS = RUNS.set_axis(pd.Index([f"SRR{i}" for i in range(8)], name="Run"))


@pytest.mark.parametrize("column", [None, "Sample Name", "sample name"])
def test_a_table_of_runs(column, tmp_path):
    RUNS.to_csv(tmp_path / "runs.txt")
    runs = fw.read_samples(tmp_path / "runs.txt", sample_column=column)
    with pytest.warns(fw.Notice, match="8 rows were merged into 4"):
        assert sheet_of(fw.Experiment(COUNTS), runs)["group"].equals(SHEET["group"])
    by_run = COUNTS.iloc[:, np.arange(8) // 2].set_axis(RUNS.index, axis=1) / 2
    for counts in COUNTS, by_run:
        assert_counts(fw.sum_replicates(counts, runs, by="Sample Name").counts)


def test_runs_that_disagree_give_no_value_and_other_repeats_are_refused():
    assert sheet_of(fw.Experiment(COUNTS), RUNS.assign(group=list("abaabbbb")))["group"].isna().tolist()[:2] == [1, 0]
    with pytest.raises(fw.InputError, match="more than one row for 'c1'"):
        matched(COUNTS, SHEET.rename(index={"c2": "c1"}))


def series_matrix(path, values=""):
    path.write_text(
        '!Series_title\t"It ends in a "quote""\n' + '!Series_summary\t"More"\n' * 70 + '\n!Sample_title\t"c1"\t"t1"\n'
        '!Sample_geo_accession\t"GSM1"\t"GSM2"\n!Sample_characteristics_ch1\t"group: a"\t"age: 3"\n'
        '!Sample_characteristics_ch1\t"age: 2"\t"group: b"\n'
        f'!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n{values}!series_matrix_table_end\n'
    )
    return path


def test_an_sdrf(tmp_path):
    rows = [f"{name}\t{group}\tP1\tP2\t{name}_{end}.fq\n" for name, group in SHEET["group"].items() for end in "12"]
    (tmp_path / "s.txt").write_text("Source Name\tgroup\tProtocol REF\tProtocol REF\tScan Name\n" + "".join(rows))
    sheet = sheet_of(as_experiment(COUNTS), tmp_path / "s.txt")
    assert sheet["group"].equals(SHEET["group"]) and set(sheet["Protocol REF 2"]) == {"P2"}


@pytest.mark.parametrize("heading", ["ensembl_gene_id", "locus_tag"])
def test_ids_after_the_symbols(heading, tmp_path):
    table = COUNTS.rename_axis(heading).reset_index()
    table.insert(0, "external_gene_name", "repeated")
    table.to_csv(tmp_path / "t.csv", index=False)
    assert_counts(fw.read_counts(tmp_path / "t.csv"))


def test_a_series_matrix(tmp_path):
    sheet = fw.read_samples(series_matrix(tmp_path / "m"))
    assert sheet.T.to_dict("list") == {"GSM1": ["c1", "a", 2], "GSM2": ["t1", "b", 3]}
    assert list(matched(COUNTS, sheet)) == ["c1", "t1"]
    with pytest.raises(fw.InputError, match=r"without values.*supplementary"):
        fw.read_counts(tmp_path / "m")
    experiment = fw.read_experiment(series_matrix(tmp_path / "m", '"g"\t5\t6\n'))
    assert experiment.counts.to_dict("index") == {"g": {"GSM1": 5, "GSM2": 6}} and experiment.samples.equals(sheet)
    with pytest.raises(fw.InputError, match="line 80: 'x'"):
        fw.read_counts(series_matrix(tmp_path / "m", '"g"\t5\t6\n"h"\t5\tx\n'))


@pytest.mark.parametrize("whole", [False, True])
def test_an_nfcore_folder(whole, tmp_path):
    if whole:
        shutil.copytree(FORMATS / "salmon", tmp_path, dirs_exist_ok=True)
        (tmp_path / "featurecounts").mkdir()
        shutil.copy(FORMATS / "featurecounts.txt", tmp_path / "featurecounts/a.featureCounts.txt")
    for name, more in {"counts": 0, "lengths": 1000, "tpm": 1, "counts_scaled": 2}.items():
        (COUNTS + more).to_csv(tmp_path / f"salmon.merged.gene_{name}.tsv", sep="\t")
    with pytest.warns(fw.Notice, match="and not .*gene_tpm"):
        experiment = fw.read_experiment(tmp_path)
    assert_counts(experiment.counts)
    assert_counts(experiment.lengths - 1000)
    assert not whole or fw.read_counts(tmp_path, tx2gene=FORMATS / "tx2gene.csv").shape == (12, 4)


def test_bootstraps_and_macos_files_are_no_samples(tmp_path):
    for folder in Path(shutil.copytree(FORMATS / "kallisto", tmp_path / "k")).iterdir():
        shutil.copy(folder / "abundance.tsv", folder / "bs_abundance_0.tsv")
        (folder / "._abundance.tsv").write_bytes(b"\0\5\26\7")
    for source in tmp_path, tmp_path / "k/*/*.tsv", sorted(tmp_path.rglob("*.tsv")):
        assert fw.read_counts(source).equals(fw.read_counts(FORMATS / "kallisto"))


def test_ids_with_a_dot_of_their_own():
    counts = pd.DataFrame({"a": [1, 2, 4]}, ["ZZ10A.1", "ZZ10A.2", "QQ7B.4a"])
    genes = {"ZZ10A.1.1": "x", "ZZ10A.2.1": "y", "QQ7B.4a.1": "z"}
    with pytest.warns(fw.Notice, match="3 transcript ids differ"):
        assert fw.read_counts(counts, tx2gene=genes)["a"].to_dict() == {"x": 1, "y": 2, "z": 4}


def test_sites_on_two_chromosomes_are_not_neighbours(tmp_path):
    (tmp_path / "a.cov").write_text("chr1\t100\t101\t50\t1\t1\nchr2\t101\t102\t50\t1\t1\n")
    assert list(fw.read_bismark(tmp_path).methylated.index) == ["chr1:100", "chr2:101"]


def test_standard_input():
    outcome = CliRunner().invoke(main, ["export", "-"], input=COUNTS.to_csv(lineterminator="\n"))
    assert outcome.stdout == COUNTS.to_csv(lineterminator="\n")


def test_an_unknown_layout_is_named_with_a_way_on(tmp_path):
    for name in ("c1", "c2"):
        (tmp_path / f"{name}.tab").write_text("Gene ID\tStrand\tCoverage\tFPKM\ng\t+\t1.5\t2.5\n")
    with pytest.raises(fw.InputError, match=r"c1\.tab and .*c2\.tab.*'Coverage', 'FPKM'.*a row for each gene"):
        matched(tmp_path)
    with pytest.raises(fw.InputError, match=r"'Coverage', 'FPKM'.*c1\.tab.*'Strand'.*a row for each gene"):
        matched(tmp_path / "c1.tab")
