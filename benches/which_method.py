"""Measures the tables of docs/which-method.md, and prints them as Markdown.

Usage: python benches/which_method.py FOLDER [scenarios] [methods] [calibrated]
FOLDER holds nivolumab/, pickrell/, yeast/ and bottomly/, each with counts.csv.gz and samples.csv.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import foldwise as fw

TARGET, GENES, REPLICATES = 0.05, 4000, 100
# The column whose labels are shuffled, and the samples that are used.
DATA = {
    "nivolumab": ("visit", None),
    "pickrell": ("group", None),
    "yeast": ("strain", "WT"),
    "bottomly": ("strain", None),
}
MAIN = {"Default": "auto", "voom": "voom", "Wilcoxon": "wilcoxon", "edgeR": "edger", "DESeq2": "deseq2"}
OTHERS = {
    "edgeR, legacy": fw.EdgeR(test="ql-legacy"),
    "dearseq": fw.Dearseq(),
    "limma-trend": fw.Limma(trend=True),
    "t test": fw.TTest(),
    "SAM": fw.SAM(),
    "NOISeq": fw.NOISeq(),
}
STUDIES = [
    ("scattered", "yeast", [2, 3, 10]),
    ("scattered", "bottomly", [3, 5]),
    ("scattered", "pickrell", [5, 25]),
    ("scattered", "nivolumab", [10, 40]),
    ("null", "yeast", [3]),
    ("null", "nivolumab", [20]),
    ("module", "pickrell", [10]),
    ("dense", "pickrell", [15]),
    ("one-way", "pickrell", [25]),
    ("covariate", "pickrell", [20]),
    ("shallow", "pickrell", [20]),
    ("spread", "pickrell", [10]),
    ("lopsided", "nivolumab", [3]),
]


def measure(folder: str, name: str, **options: Any) -> pd.DataFrame:
    """A row for each size and a column for each method."""
    counts, samples = (pd.read_csv(Path(folder, name, file), index_col=0) for file in ("counts.csv.gz", "samples.csv"))
    column, only = DATA[name]
    names = samples.index[samples[column] == only] if only else samples.index
    counts = counts.loc[(counts[names] >= 10).mean(axis=1) > 0.25, names].sample(GENES, random_state=0)
    sheet = pd.DataFrame({"group": ["ab"[place % 2] for place in range(len(names))]}, names)
    table = fw.benchmark(counts, sheet, "group", targets=[TARGET], log2fc=(0.3, 1.3), **options).table
    cells = table.set_index(["n", "method"]).mul(100).apply(_cell, axis=1)
    return cells.unstack()[table["method"].unique()]


def _cell(row: pd.Series) -> str:
    """The FDR, in bold if it is over the target by two standard errors; the power; and the spoilt studies."""
    mark = "**" * bool(row["fdr"] - 2 * row["fdr_se"] > 100 * TARGET)
    power = "-" if pd.isna(row["power"]) else f"{row['power']:.0f}"
    return f"{mark}{row['fdr']:.1f}{mark} / {power} / {row['spoilt']:.0f}"


def scenarios(folder: str) -> Iterator[list[str]]:
    yield ["Scenario", "Data", "A group", *MAIN]
    for scenario, name, sizes in STUDIES:
        cells = measure(folder, name, methods=MAIN, scenario=scenario, sizes=sizes, replicates=REPLICATES)
        yield from ([scenario, name, str(size), *row] for size, *row in cells.itertuples())


def methods(folder: str) -> Iterator[list[str]]:
    yield from _by_method(folder, methods={"Default": "auto", **OTHERS}, replicates=REPLICATES // 5)


def calibrated(folder: str) -> Iterator[list[str]]:
    yield from _by_method(
        folder, methods={"DESeq2": "deseq2", "edgeR": "edger"}, replicates=REPLICATES // 10, calibrate=15
    )


def _by_method(folder: str, **options: Any) -> Iterator[list[str]]:
    cells = measure(folder, "nivolumab", scenario="scattered", sizes=[3, 10, 40], **options).T
    yield ["Method", *(f"{size} a group" for size in cells.columns)]
    yield from map(list, cells.itertuples())


def main(folder: str, *parts: str) -> None:
    warnings.simplefilter("ignore", fw.Notice)
    for table in scenarios, methods, calibrated:
        for number, row in enumerate(table(folder) if table.__name__ in parts or not parts else ()):
            print(
                "\n" * (number == 0) + f"| {' | '.join(row)} |" + f"\n{'|---' * len(row)}|" * (number == 0), flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
