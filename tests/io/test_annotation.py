"""Ids match as integers or text and with or without versions, and annotation follows them."""

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise._io.annotation import align_annotation, name_column, read_annotation
from foldwise._io.ids import match_ids
from foldwise._io.matching import gene_mask

GENES = pd.DataFrame(
    {"gene_id": ["ENSG01", "ENSG02", "ENSG03"], "entrez_id": [30, np.nan, 1], "gene_name": ["A", "B", "C"]}
)


@pytest.mark.parametrize(
    ("wanted", "known", "expected"),
    [
        (["7", "9", ""], [9.0, np.nan, 7.0, 7.0], [2, 0, -1]),
        ([7, 8], ["007", "7"], [1, -1]),
        (["ENSG1.4", "ENSG2", "ENSG3.1|x"], ["ENSG2.2", "ENSG1", "ENSG3.2"], [1, 0, 2]),
        (["ZZ10A.1", "ZZ10A.2", "Q.3"], ["ZZ10A.2.1", "ZZ10A.1.1", "Q.4"], [1, 0, -1]),
        (["ZZ10A.2.1", "ZZ10A.1.1"], ["ZZ10A.1", "ZZ10A.2"], [1, 0]),
        (["AT1G1.1", "AT1G1.2", "ENST1.1"], ["AT1G1.1", "ENST1.2"], [0, -1, 1]),
        (["a"], [], [-1]),
    ],
)
def test_match_ids(wanted, known, expected):
    assert match_ids(wanted, known).tolist() == expected


@pytest.mark.parametrize("genes", [["ENSG03.7", "ENSG01.2"], ["1", "30"], [1, 30]])
@pytest.mark.parametrize("form", ["frame", "indexed", "filtered", "csv", "row numbers", "parquet"])
def test_whichever_column_holds_the_ids(genes, form, tmp_path):
    source = {"frame": GENES, "indexed": GENES.set_index("gene_name"), "filtered": GENES.iloc[[2, 0, 1]]}.get(form)
    if source is None:
        table, source = GENES.astype({"entrez_id": "Int64"}), tmp_path / "genes"
        table.to_parquet(source) if form == "parquet" else table.to_csv(source, index=form != "csv", na_rep="NA")
    found = read_annotation(source, genes)
    other = {"entrez_id": ["1", "30"]} if "ENSG03.7" in genes else {"gene_id": ["ENSG03", "ENSG01"]}
    assert found.to_dict("list") == {"gene_name": ["C", "A"], **other}
    assert list(found.index) == genes and name_column(found) == "gene_name"


def test_mappings_series_and_files_without_a_header(tmp_path):
    (tmp_path / "bare").write_text("30\tA\n1\tC\n")
    for source in {30: "A", 1: "C"}, pd.Series(["A", "C"], [30, 1]), tmp_path / "bare":
        assert read_annotation(source, ["1", "30", "5"])["gene_name"].fillna("").tolist() == ["C", "A", ""]


def test_a_gtf_by_gene_and_by_transcript(tmp_path):
    attributes = ['gene_id "G1.2"; gene_name "A";', 'gene_id "G1.2"; transcript_id "T1"; gene_name "A";']
    attributes += ['gene_id "G2.1"; gene "B"; gene_biotype "lncRNA";']
    (tmp_path / "g").write_text("".join(f"1\tx\tgene\t1\t9\t.\t+\t.\t{line}\n" for line in attributes))
    found = read_annotation(tmp_path / "g", ["G2", "G1"]).fillna("")
    assert found.to_dict("list") == {"gene_name": ["B", "A"], "gene_type": ["lncRNA", ""]}
    assert read_annotation(tmp_path / "g", ["T1"])["gene_id"].tolist() == ["G1.2"]


def test_positions_are_no_ids():
    with pytest.raises(fw.InputError, match=r"none of the counts' genes, such as '5'.*'ENSG01'"):
        read_annotation(GENES.assign(start=[5, 6, 7]), ["5", "6"])


def test_integers_meet_text_in_every_option():
    genes = pd.Index(["1", "30", "5"])
    assert align_annotation(pd.DataFrame({"n": ["A", "C"]}, [30, 1]), genes)["n"].tolist()[:2] == ["C", "A"]
    assert gene_mask([30.0, 5.0], genes, "keep=").tolist() == [False, True, True]
