"""Whole analyses agree on every instruction set. Run as a script, this saves its own answers to a file."""

import os
import pickle
import subprocess
import sys

import pytest

import foldwise as fw
from foldwise._core import runtime
from studies import B_VS_A, CASES, arguments, assert_alike, simulated

NARROWER = {"avx512": ["avx2", "scalar"], "avx2": ["scalar"], "neon": ["scalar"], "scalar": []}


def answers():
    # Some kernels take another path in large groups.
    small, large = simulated(150), simulated(150, pairs=40)
    tables = {
        (method, question, len(sheet)): fw.compare(counts, sheet, method=method, **arguments(question, counts)).table
        for counts, sheet in (small, large)
        for method, question in CASES
        if sheet is small[1] or question in ("groups", "covariate")
    }
    for method in fw.Voom(), fw.EdgeR():
        tables[method, "usage"] = fw.fit(*small, "~ group", method=method).test_usage(B_VS_A).table
    reads = fw.Methylation(small[0], simulated(150, seed=1)[0])
    tables[fw.EdgeR(), "methylation"] = fw.compare_methylation(reads, small[1], B_VS_A).table
    return tables


@pytest.fixture(scope="module")
def expected():
    return answers()


@pytest.mark.parametrize("instructions", NARROWER[runtime.instructions()])
def test_narrower_instructions_give_the_same_tables(instructions, expected, tmp_path):
    settings = {"FOLDWISE_SIMD": instructions, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(
        [sys.executable, "-W", "ignore::UserWarning", __file__, tmp_path / "answers"],
        env=os.environ | settings,
        check=True,
    )
    used, tables = pickle.loads((tmp_path / "answers").read_bytes())
    assert used == instructions and tables.keys() == expected.keys()
    for case, table in tables.items():
        assert_alike(table, expected[case], case[0], tolerance=1e-7)


if __name__ == "__main__":
    with open(sys.argv[1], "wb") as file:
        pickle.dump((runtime.instructions(), answers()), file)
