import io
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd

import foldwise as fw

ROOT = Path(__file__).parents[2]


def test_the_readmes_command_prints_the_table_and_a_summary(example):
    line = next(
        line for line in (ROOT / "README.md").read_text("utf-8").splitlines() if line.startswith("foldwise compare")
    )
    arguments = shlex.split(line.partition(" -o ")[0])
    run = subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, capture_output=True, text=True, check=True)
    result = fw.compare(*example, ("group", "treated", "control"))
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(run.stdout), index_col=0), result.table)
    assert run.stderr == f"{result}\n"


def test_the_example_finds_the_genes_that_were_simulated_to_differ(example):
    called = fw.compare(*example, ("group", "treated", "control")).significant().index
    true = called.str.endswith("0")
    assert true.sum() > 130 and true.mean() > 0.9


def test_a_plain_comparison_imports_neither_scipy_nor_matplotlib(tmp_path):
    files = ["examples/counts.csv", "--samples", "examples/samples.csv", "-o", str(tmp_path / "result.csv")]
    command = [sys.executable, "-X", "importtime", "-m", "foldwise", "compare", *files, "--contrast", "group"]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    assert "foldwise._methods.steady" in imports
    assert "scipy" not in imports and "matplotlib" not in imports
