"""The benchmark suite runs, and its table says what was stored. Nothing here asserts on a time."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The suite reads its memory from /proc.")


def suite(folder, *arguments):
    command = [sys.executable, "-m", "benches.suite", "--alone", "--scale", "0.02", "--out", folder, *arguments]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    return (folder / "speed.md").read_text("utf-8")


def test_a_row_is_timed_and_joins_the_stored_ones(tmp_path):
    (tmp_path / "speed.md").write_text("Above\n<!-- results -->\nOutdated\n<!-- end of results -->\nBelow\n")
    page = suite(tmp_path, "voom/2 against 2")
    assert page.startswith("Above\n") and page.endswith("\nBelow\n") and "Outdated" not in page
    assert "at 0.02 times the stated genes" in page
    assert re.search(
        r"^\| voom \| 2 against 2 \| [\d.]+ s \| [\d.]+ s \| [\d.]+ GB \| [\d.]+ s \|  \|  \|$", page, re.M
    )

    def rival(name, seconds, **more):
        return {"name": name, "state": "ok", "genes": 1250, "whole": True, "seconds": seconds, "ours": 1} | more

    stored = json.loads((tmp_path / "results.json").read_text("utf-8"))
    stored["rows"]["deseq2/200 pairs"] = {
        "seconds": 1,
        "first": 3,
        "peak": 2e9,
        "command": 8,
        "r": [rival("R", 1500, state="stopped", whole=False)],
        "libraries": [rival("slow", 9), rival("fast", 1.5), {"name": "broken", "state": "fails"}],
        "programs": [rival("program", 4, command=8)],
    }
    (tmp_path / "results.json").write_text(json.dumps(stored))
    page = suite(tmp_path, "^tmm/12 samples")
    assert "| voom | 2 against 2 |" in page and "| TMM | 12 samples |" in page
    assert (
        "| DESeq2 | 200 pairs | 1.0 s | 3.0 s | 2.0 GB | 8.0 s | > 1,500 <sub>1,250 genes</sub> "
        "| fast 1.5; broken fails; program 4.0, to the command 0.50 |"
    ) in page
