"""Whatever a file holds, it is read rightly or refused with an InputError."""

import csv
import io
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foldwise as fw
from foldwise._core.delimited import read_rows
from foldwise._io.reading.regions import as_regions
from foldwise._io.reading.transcripts import group_transcripts

FORMATS = Path(__file__).parent / "formats"
WORDS = [*'\n\n\t\t,,;  """#.-|\r\0é²', "", "NA", "1e+05", "inf", "9" * 20, "1,234", "1.234", "gene", "sample", "#1.2"]
TRANSCRIPTS = pd.Index([f"T{i}.1" for i in range(6)])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "any.csv"


def cells_by_csv(text, separator):
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def in_pieces(text, size):
    return (text[start : start + size] for start in range(0, len(text), size))


cell = st.text('ab ,;"\té', max_size=6) | st.text('ab "\né', max_size=6) | st.just("a,b;c\td\ne")
number = st.integers(0, 10**15) | st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(cell, number, cell, number), min_size=1), st.sampled_from(",;\t"), st.integers(1, 30))
def test_the_core_reads_what_the_csv_module_writes(rows, separator, piece):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator="\n").writerows(rows)
    body = read_rows(in_pieces(buffer.getvalue(), piece), separator, ".", "tntn")
    assert (body.count, body.fault) == (len(rows), None)
    assert body.numbers.tolist() == [value for row in rows for value in row[1::2]]
    assert body.texts == ["".join(row[column].strip() + "\0" for row in rows) for column in (0, 2)]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*'a ,,"é\n', "a,b\n", '"a",']), max_size=12).map("".join), st.integers(1, 9))
def test_what_the_core_accepts_it_reads_as_the_csv_module_does(text, piece):
    body = read_rows(in_pieces(f"{text}\n", piece), ",", ".", "tt")
    if not body.fault:
        # Only the core drops the quotes in what follows a quoted part, as DEXSeq's ids need.
        rows = [[cell.replace('"', "").strip() for cell in row] for row in cells_by_csv(text, ",") if any(row)]
        ours = zip(*(column.replace('"', "").split("\0")[:-1] for column in body.texts), strict=True)
        assert [[a.strip(), b.strip()] for a, b in ours if (a + b).strip()] == [row[:2] for row in rows if any(row)]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"019.,+-e '", "234", "234"]), min_size=1, max_size=7).map("".join), st.booleans())
def test_a_number_is_what_float_makes_of_it(cell, comma):
    body = read_rows([f"x\t{cell}\n"], "\t", "," if comma else ".", "tn")
    plain = cell.strip().translate(str.maketrans(".,", ",.") if comma else {})
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*(e[-+]?\d+)?)?", plain):
        plain = re.sub("[, ']", "", plain)
    try:
        expected = [float(plain or "nan")]
    except ValueError:
        assert body.fault
    else:
        np.testing.assert_array_equal(body.numbers, expected)


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*WORDS, "1", "20", "a"]), max_size=30))
def test_any_text_is_read_or_refused(path, words):
    path.write_text("".join(words), encoding="utf-8")
    for read in (fw.read_counts, fw.read_samples, fw.read_bismark):
        try:
            read(path)
        except fw.InputError as error:
            assert "any.csv" in str(error)


@pytest.mark.parametrize("write", ["to_excel", "to_parquet"])
def test_a_damaged_binary_file_raises_nothing_else(write, path):
    getattr(pd.DataFrame({"a": [1, 2]}, pd.Index(["x", "y"], name="gene")), write)(buffer := io.BytesIO())
    random = np.random.default_rng(0)
    for _ in range(100):
        damaged = bytearray(buffer.getvalue())
        damaged[random.integers(len(damaged))] ^= 1
        path.write_bytes(damaged)
        with suppress(fw.InputError):
            fw.read_counts(path)


def rows_of(table):
    return {(name, *map(str, row)) for name, row in zip(table.index, table.to_numpy().tolist(), strict=True)}


def counts(path):
    return rows_of(fw.read_counts(path).astype(float))


def sheet(path):
    return rows_of(fw.read_samples(path).iloc[:, :1])


def genes(path):
    grouping = group_transcripts(TRANSCRIPTS, path)
    return set(zip(TRANSCRIPTS, np.append(grouping.genes, "")[grouping.codes], strict=True)) if grouping else set()


def regions(path):
    return {(str(start), str(end)) for start, end in as_regions(path)[["start", "end"]].to_numpy()}


def sites(path):
    reads = fw.read_bismark(path).methylated
    return rows_of(reads.rename(index=lambda site: site.rpartition(":")[2]))


def lines(pattern):
    return "".join(pattern.format(i=i, half=i // 2) + "\n" for i in range(6))


TABLES = ["expected.csv", "excel_semicolon.csv", "featurecounts.txt", "gtex.gct", "r_write_table.txt"]
TABLES += ["htseq/ctrl_1.counts.txt", "salmon/ctrl_1/quant.sf", "rsem/ctrl_1.genes.results"]
SEEDS = {name: (counts, (FORMATS / name).read_text(encoding="utf-8-sig")) for name in TABLES} | {
    "sheet": (sheet, "sample,group,age\n" + lines("s{i},g{half},3{i}")),
    "R's sheet": (sheet, '"group" "age"\n' + lines('"s{i}" "g{half}" 3{i}')),
    "tx2gene": (genes, "transcript_id,gene_id\n" + lines("T{i}.1,G{half}")),
    "GTF": (genes, lines('chr1\tx\texon\t1\t9\t.\t+\t.\tgene_id "G{half}"; transcript_id "T{i}.1";')),
    "BED": (regions, lines("chr1\t1{i}00\t1{i}50\tr{i}")),
    "Bismark": (sites, lines("chr1\t1{i}00\t1{i}00\t50\t1{i}\t1{i}")),
}


@pytest.mark.parametrize("seed", SEEDS)
@settings(max_examples=30)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.sampled_from(WORDS)), min_size=1, max_size=2))
def test_damage_to_one_row_changes_no_other(seed, path, edits):
    read, text = SEEDS[seed]
    path.write_text(text, encoding="utf-8")
    by_line = {line: row for row in read(path) for line in text.splitlines() if row[0] in line}
    start = min(map(text.index, by_line))
    for place, removed, word in edits:
        at = start + int(place * (len(text) - start))
        text = text[:at] + word + text[at + removed :]
    path.write_text(text, encoding="utf-8")
    with suppress(fw.InputError):
        assert {row for line, row in by_line.items() if line in text.split("\n")} <= read(path)
