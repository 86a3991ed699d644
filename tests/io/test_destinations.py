"""Writing loses nothing that was there, and workbooks hold what they were given."""

import os
import signal
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

import foldwise as fw
from foldwise._cli import main
from foldwise._io.writing import write_workbook

TABLE = pd.DataFrame({"x": [1]}, ["g"])
posix = pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd and POSIX signals")


@posix
def test_a_descriptor_that_appends_keeps_its_file(tmp_path):
    (tmp_path / "log").write_text("before\n")
    with open(tmp_path / "log", "a") as log:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{log.fileno()}")
        fw.write_table(TABLE, tmp_path / "stdout")
        log.write("after\n")
    assert (tmp_path / "log").read_text() == "before\ngene,x\ng,1\nafter\n"


def test_a_read_only_file_is_kept(tmp_path):
    (path := tmp_path / "r.csv").write_text("old")
    path.chmod(0o444)
    with pytest.raises(fw.InputError, match="read-only"):
        fw.write_table(TABLE, path)
    assert path.read_text() == "old"


def test_a_file_that_the_run_finds_for_itself_is_no_output(tmp_path):
    counts, lengths = (tmp_path / f"salmon.merged.gene_{name}.tsv" for name in ("counts", "lengths"))
    for path in counts, lengths:
        path.write_text("gene_id\ta\tb\ng\t500\t600\n")
    outcome = CliRunner().invoke(main, ["export", str(counts), "-o", str(lengths)])
    assert outcome.exit_code == 2 and "is an input of this run" in outcome.stderr
    assert lengths.read_text() == counts.read_text()
    assert fw.read_experiment(counts).lengths is not None


@posix
def test_sigterm_leaves_no_partial_file(tmp_path):
    script = (
        "import signal\nfrom foldwise._io.destination import whole_file\n"
        "with whole_file('r.csv') as file:\n    file.write(b'half')\n    signal.raise_signal(signal.SIGTERM)\n"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGTERM
    assert not os.listdir(tmp_path)


def test_missing_folders_are_made(tmp_path):
    fw.write_table(TABLE, tmp_path / "a/b/r.csv")
    assert (tmp_path / "a/b/r.csv").read_text() == "gene,x\ng,1\n"


def test_a_ranked_list_has_one_score(tmp_path):
    with pytest.raises(fw.InputError, match="one score"):
        fw.write_table(TABLE.assign(y=2), tmp_path / "r.rnk")


def test_worksheets_get_names_that_excel_takes(tmp_path):
    names = ["a/b", "A:B", "'<x> & \"y\"'", "", "history", "n" * 40, "n" * 41]
    write_workbook({name: TABLE * number for number, name in enumerate(names)}, tmp_path / "b.xlsx")
    book = pd.read_excel(tmp_path / "b.xlsx", sheet_name=None, index_col=0)
    assert list(book) == ["a_b", "A_B (2)", '<x> & "y"', "sheet", "history (2)", "n" * 31, "n" * 27 + " (2)"]
    assert [table.loc["g", "x"] for table in book.values()] == list(range(7))


def test_cells_keep_their_places_past_gaps(tmp_path):
    table = pd.DataFrame({"a": [np.nan, 1e-5], "b": [None, " <&> "], "c": [-3, 4]}, ["=g", "h"])
    table = pd.concat([table] * 600).rename_axis("id")
    write_workbook({"t": table, "empty": table[:0]}, tmp_path / "b.xlsx", index_label=None)
    book = openpyxl.load_workbook(tmp_path / "b.xlsx", read_only=True)
    rows = [("=g", None, None, -3), ("h", 1e-5, " <&> ", 4)] * 600
    assert list(book["t"].values) == [("id", "a", "b", "c"), *rows]
    assert list(book["empty"].values) == [("id", "a", "b", "c")]
    book.close()
