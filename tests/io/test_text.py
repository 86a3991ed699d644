"""Tables as people save them give the same result, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise._base import limits, thread_pool

COUNTS = "gene,a,b\nNA,1,20\n007,300,4000\n1-Mar,5,0\n"
SHEET = "sample,group,age\n007,x,31\nNA,y,42\n1-Mar,y,53\n"
SAVED = {
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "spaces": lambda text: text.replace(",", "  "),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no last line end": str.rstrip,
    "title": lambda text: "Pilot; second try\n\n" + text,
    "padded title": lambda text: "Pilot,,\n,,\n" + text,
    "export details": lambda text: "Exported,2024\n\n" + text,
    "comments": lambda text: "# one, two, three\n" + text + "# end\n",
    "commented header": lambda text: "#" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n  \n"),
    "stray spaces": lambda text: text.replace(",", " , "),
    "separator at the end": lambda text: text.replace("\n", ",\n"),
    "empty first column": lambda text: "".join("," + line for line in text.splitlines(keepends=True)),
    "quotes": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "no first heading": lambda text: text[text.index(",") :],
    "short header": lambda text: text[text.index(",") + 1 :],
    "row numbers": lambda text: "".join(f"{i or ''},{line}\n" for i, line in enumerate(text.splitlines())),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize("how", SAVED)
def test_counts_however_saved(how, saved):
    counts = fw.read_counts(saved(SAVED[how](COUNTS)))
    assert counts.to_dict("split") == {
        "index": ["NA", "007", "1-Mar"],
        "columns": ["a", "b"],
        "data": [[1, 20], [300, 4000], [5, 0]],
    }


@pytest.mark.parametrize("how", SAVED)
def test_sheet_however_saved(how, saved):
    sheet = fw.read_samples(saved(SAVED[how](SHEET)))
    assert sheet.to_dict("split") == {
        "index": ["007", "NA", "1-Mar"],
        "columns": ["group", "age"],
        "data": [["x", 31], ["y", 42], ["y", 53]],
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gene;a;b\nx;1,5;2.000,25\n", {"a": 1.5, "b": 2000.25}),
        ('gene,a,b\nx,"1,234,567","1,000"\n', {"a": 1234567, "b": 1000}),
        ("gene,1,02\nx,3,4\n", {"1": 3, "02": 4}),
        ("b,a,Gene\n1,2,x\n", {"b": 1, "a": 2}),
        ("symbol,gene_id,Length,a,b\nS,x,900,1,2\n", {"a": 1, "b": 2}),
        ("gene,a,b\nx,1,2\n__no_feature,8,9\nTotal,9,11\n", {"a": 1, "b": 2}),
        ('gene,note,a,b\nx,"two\nlines, 5"" long",1,2\n', {"a": 1, "b": 2}),
    ],
)
def test_one_gene(text, expected, saved):
    assert fw.read_counts(saved(text)).to_dict("index") == {"x": expected}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("gene,a,b\n", "no rows"),
        ("gene,a,b\nx,1,2\ny,3", "line 3 has 2 cells.*cut off"),
        ("gene,a,b\nx,1,2\ny,3,", "cut off"),
        ('gene,a,b\nx,1,2\n"y,3,4\n', "line 3: a quote"),
        ('gene,note,a\nx,"5 prime,1\ny,none,2\nz,"fine",3\n', "line 2: a quote"),
        ('"a" "b"\n' + '"g" 1 2\n' * 99 + '"x\n"y" 3 4\n', "line 101: a quote"),
        ('gene,note,a\nx,",1\ny,",2\nz,none,3\n', "line 2: a quote"),
        ("gene,note,a\n" + "".join(f"g{i},,1\n" for i in range(99)) + 'x,",1\ny,",2\n', "line 101: a quote"),
        ("gene,a\nnote\nx,1,2\ny,3,4\n", "line 2 has 1 cells"),
        ("#1.3\n1\t1\t0\t9999999999\nid\ta\nx\t1\n", "no rows"),
        ("gene,a,b\nx,1,2\ny,3,4,5\nz,6,7\n", "line 3 has 4 cells"),
        ("gene,a\nx,1,2\ny,3,4\n", "one name fewer"),
        ("gene,a,b\nx,1,2\n\ny,3,4x\n", "line 4: '4x' in column 'b'"),
        ("G1\tfive\nG2\t6\n__alignment_not_unique\t0\n", "line 1: 'five'"),
        ("gene,a,a\nx,1,2\n", "more than one column is called 'a'"),
        ("gene,a,b\n,reads,reads\nx,1,2\n", "line 2: 'reads' in column 'a'"),
        ("chr,start,end,a\n1,5,9,2\n1,,19,3\n", "needs a chromosome, a start and an end"),
        ("gene,a,b\nx,1,2\n,3,4\n", "no gene id"),
        ("g,1,2\nh,3,4\n", "no header"),
        ("s1,s2\n1,2\n3,4\n", "no column of gene ids"),
        ("gene\ta\tb\nx\t1,234\t2\n", "'1,234' may be a fraction or thousands"),
        ("gene\ta\tb\nx\t1.234\t2\n", "1.234 may be fractions or thousands"),
    ],
)
def test_bad_counts(text, message, saved):
    with pytest.raises(fw.InputError, match=message):
        fw.read_counts(saved(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,group\n", "no samples"),
        ("s1,x\ns2,x\ns3,y\n", "no header"),
        ("sample,group,age\ns1,x,3\ns2,y", "line 3.*cut off"),
        ("sample,group,group\ns1,x,y\n", "more than one column 'group'"),
        ("sample,group\ns1,x\n,y\n", "number 2 has no name"),
        ('sample,group\ns1,x\ns2,"\ns3,"\n', "line 3: a quote"),
        ('"sample","group"\n"s1","control"\n"s2","trea', "line 3: a quote.*cut off"),
        ("s1,x\ns2,y\nsample,group\ns3,x\ns4,y\n", "line 2 is a row above the header"),
    ],
)
def test_bad_sheet(text, message, saved):
    with pytest.raises(fw.InputError, match=message):
        fw.read_samples(saved(text))


def test_the_decimal_mark_can_be_given(saved):
    path = saved("gene;a;b\nx;1,234;2\n")
    assert [fw.read_counts(path, decimal=mark).iloc[0, 0] for mark in ".,"] == [1234, 1.234]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("read", [fw.read_counts, fw.read_samples])
def test_other_encodings_are_named(read, encoding, saved):
    with pytest.raises(fw.InputError, match="Save it as UTF-8"):
        read(saved(COUNTS.replace("a", "ä"), encoding))


def test_types_in_a_sheet(saved):
    sheet = fw.read_samples(saved("sample;donor;well;rin;dose;from\n1;007;1E3;7,5;NA;NA\n2;12;2E4;8;2;\n"))
    expected = {"donor": ["007", "12"], "well": ["1E3", "2E4"], "rin": [7.5, 8], "dose": [np.nan, 2]}
    pd.testing.assert_frame_equal(
        sheet, pd.DataFrame({**expected, "from": ["NA", np.nan]}, pd.Index(["1", "2"], name="sample"))
    )
    assert fw.read_samples(saved('"","group"\n"a","x"\n"b",NA\n'))["group"].isna().tolist() == [False, True]


@pytest.mark.parametrize(("how", "expected"), [("sum", {"x": 4, "x.1": 2}), ("keep", {"x": 1, "x.1": 2, "x.2": 3})])
def test_repeated_genes(how, expected, saved):
    assert fw.read_counts(saved("gene,a\nx,1\nx.1,2\nx,3\n"), repeated_genes=how)["a"].to_dict() == expected


@pytest.mark.parametrize("limit", ["MAX_VALUES", "MAX_TEXT_BYTES", "MAX_LINE_LENGTH"])
def test_limits(limit, saved, monkeypatch):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(fw.InputError, match="at most 5"):
        fw.read_counts(saved(COUNTS))


@pytest.mark.parametrize("threads", [1, 3])
def test_a_table_of_several_pieces(threads, saved):
    values = np.random.default_rng(0).integers(0, 10**9, (9000, 50))
    lines = [f'"g{i}",' + ",".join(map(str, row)) for i, row in enumerate(values.tolist())]
    text = "\n".join(["gene," + ",".join(f"s{i}" for i in range(50)), *lines, ""])
    with thread_pool.using(threads):
        np.testing.assert_array_equal(fw.read_counts(saved(text)), values)
        with pytest.raises(fw.InputError, match="line 9002 has 2 cells"):
            fw.read_counts(saved(text + "last,1\n"))


def test_a_heading_that_is_also_a_group(saved):
    sheet = fw.read_samples(saved("Pilot\nrun,treatment\nr1,control\nr2,treatment\n"))
    assert sheet.to_dict() == {"treatment": {"r1": "control", "r2": "treatment"}}


@pytest.mark.parametrize("kinds", [["sample", "blank", "blank"], ["blank", "sample", "sample"]])
def test_the_word_sample_as_a_value_is_no_heading(kinds, saved):
    expected = dict(zip(["r1", "r2", "r3"], kinds, strict=True))
    sheet = fw.read_samples(saved("run,kind\n" + "".join(f"{run},{kind}\n" for run, kind in expected.items())))
    assert sheet.to_dict() == {"kind": expected}


@pytest.mark.parametrize(("heading", "values"), [("Length", [900, 800, 700]), ("Symbol", ["A1BG", "A2M", "NAT1"])])
def test_entrez_ids_are_not_row_numbers(heading, values, saved):
    table = pd.DataFrame({heading: values, "a": 5, "b": 6}, ["1", "2", "9"])
    assert fw.read_counts(saved(table.to_csv())).index.tolist() == ["1", "2", "9"]


def test_a_gene_named_like_a_comment_is_kept(saved):
    assert fw.read_counts(saved("gene;a\nx;1,5\n#N/A;2,5\n"))["a"].to_dict() == {"x": 1.5, "#N/A": 2.5}


def test_a_name_that_starts_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fw.write_table(pd.DataFrame({"a": [1]}, ["x"]), "~draft.csv")
    assert fw.read_counts("~draft.csv").to_dict() == fw.read_samples("~draft.csv").to_dict() == {"a": {"x": 1}}
