"""Runs every Python call of docs/translation.md, those in its tables too."""

import re
from pathlib import Path

import foldwise as fw

ROOT = Path(__file__).parents[2]


def test_every_call_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    # PyDESeq2's own backend would take most of a minute.
    for module in ("dds", "ds"):
        monkeypatch.setattr(f"pydeseq2.{module}.DefaultInference", fw.dropin.Inference)
    names, rows = {}, 0
    for section in (ROOT / "docs/translation.md").read_text().split("\n## "):
        for block in re.findall(r"```python\n(.*?)```", section, re.DOTALL):
            exec(block, names)
        if heading := re.search(r"^\| (R|PyDESeq2) \| foldwise \|\n.*\n((?:\|.*\n)+)", section, re.MULTILINE):
            for row in heading[2].splitlines():
                theirs, ours = re.findall(r"`(.*?)`", row.replace(r"\|", "|"))
                exec(ours if heading[1] == "R" else f"{theirs}\n{ours}", names)
                rows += 1
    assert rows > 40
    assert names["result"].table["log2fc"].corr(names["dds"].varm["LFC"]["group[T.treated]"]) > 0.999
