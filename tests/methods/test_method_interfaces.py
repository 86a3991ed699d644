"""Each method from the command line, in the audit and in a saved fit."""

from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import foldwise as fw
from foldwise._cli import main
from saved_methods import B_VS_A, saved

FOLDER = Path(__file__).parents[1] / "r/methods"
INPUTS = [str(FOLDER / "counts.csv.gz"), "--samples", str(FOLDER / "samples.csv.gz"), "--contrast", *B_VS_A]
METHODS = {
    "voom --robust --sample-weights --block donor": fw.Voom(True, True, "donor"),
    "limma --trend --robust": fw.Limma(True, True),
    "ttest --equal-var": fw.TTest(True),
    "sam --seed 3 --permutations 20": fw.SAM(3, 20),
    "noiseq --seed 3": fw.NOISeq(3),
    "noiseq --no-bio --technical": fw.NOISeq(bio=False, technical=True),
    "dearseq": fw.Dearseq(),
    "dearseq --test permutation --block pair --seed 3": fw.Dearseq("permutation", "pair", 3),
}


@pytest.mark.parametrize(("flags", "method"), METHODS.items())
def test_each_interface_runs_the_same_analysis(flags, method, tmp_path):
    fit = fw.fit(saved("counts"), saved("samples"), "~ group", method=method)
    result = fit.test(B_VS_A)
    run = CliRunner().invoke(main, ["compare", *INPUTS, "--method", *flags.split()])
    assert run.exit_code == 0, run.output
    assert_allclose(pd.read_csv(StringIO(run.stdout))["padj"], result.table["padj"], rtol=1e-9)
    fit.save(tmp_path / "fit")
    assert_array_equal(fw.load_fit(tmp_path / "fit").test(B_VS_A).table["padj"], result.table["padj"])
    audit = fw.audit(saved("counts"), saved("samples"), contrast=B_VS_A, method=method, permutations=4)
    assert audit.observed == len(result.significant())
    assert len(audit.calls) == 4


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (fw.Voom, {"block": ["a", "b"]}),
        (fw.Limma, {"trend": "local"}),
        (fw.SAM, {"permutations": 0}),
        (fw.NOISeq, {"seed": -1}),
        (fw.NOISeq, {"technical": True}),
        (fw.Dearseq, {"test": "exact"}),
    ],
)
def test_bad_options_are_named(kind, options):
    with pytest.raises(fw.InputError, match=next(iter(options))):
        kind(**options)
