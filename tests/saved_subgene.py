"""R's results for the exons, transcripts and methylation in examples/."""

from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from numpy.testing import assert_allclose

from foldwise._cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"
SHEET = pd.read_csv(EXAMPLES / "samples.csv", index_col=0)
TREATED = ("group", "treated", "control")
DESIGN = "~ batch + group"
# R approximates the moments of the deviance in its quasi-likelihood fits, and stops its iterations early.
EXACT, CLOSE, NEAR = 1e-7, 1e-3, 3e-3


def saved(name):
    return pd.read_csv(Path(__file__).parent / f"r/subgene/{name}.csv.gz", index_col=0)


def assert_agrees(table, name, tolerance, without=()):
    theirs = saved(name).drop(columns=list(without))
    assert set(table.index[table["status"] == "ok"]) == set(theirs.index)
    for column in theirs:
        scale = np.log10 if "pvalue" in column else np.asarray
        ours = scale(table.loc[theirs.index, column])
        assert_allclose(ours, scale(theirs[column]), rtol=tolerance, atol=tolerance, err_msg=column)


def run(command, source, *flags):
    arguments = [command, source, "--samples", EXAMPLES / "samples.csv", "--contrast", *TREATED, "--design", DESIGN]
    return CliRunner().invoke(main, list(map(str, [*arguments, *flags])))
