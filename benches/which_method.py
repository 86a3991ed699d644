"""Measures the tables of docs/which-method.md, and prints them as Markdown.

Usage: python benches/which_method.py FOLDER [methods] [calibrated] [null]
FOLDER holds nivolumab/, yeast/ and bottomly/, each with counts.csv.gz and samples.csv.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import foldwise as fw


class Data(NamedTuple):
    contrast: tuple[str, str, str]
    design: str
    truth: str
    sizes: list[int]
    replicates: tuple[int, int, int]
    """For most methods, then for NOISeq and for calibration, which take longer and get only the first data sets."""


DATA = {
    "nivolumab": Data(("visit", "On", "Pre"), "~ visit", "thinning", [3, 5, 10, 20, 50], (46, 4, 7)),
    "yeast": Data(("strain", "Snf2", "WT"), "~ strain", "real", [3, 5, 10, 20, 40], (50, 4, 12)),
    "bottomly": Data(("strain", "DBA/2J", "C57BL/6J"), "~ strain", "real", [3, 5, 10], (50, 4, 12)),
}
COUNT_MODELS = {"DESeq2": fw.DESeq2(), "edgeR, legacy": fw.EdgeR(test="ql-legacy")}
METHODS = {
    "auto": "auto",
    "Wilcoxon": fw.Wilcoxon(),
    "voom": fw.Voom(),
    **COUNT_MODELS,
    "edgeR": fw.EdgeR(),
    "dearseq": fw.Dearseq(),
    "limma-trend": fw.Limma(trend=True),
    "t test": fw.TTest(),
    "SAM": fw.SAM(),
}
TARGET = 0.05
SHUFFLES = 15
SPLITS = 100


def methods(data: Data, *inputs: Any) -> pd.Series:
    runs = (METHODS, data.replicates[0]), ({"NOISeq": fw.NOISeq()}, data.replicates[1])
    return pd.concat([_scores(data, *inputs, methods=named, replicates=count) for named, count in runs])


def calibrated(data: Data, *inputs: Any) -> pd.Series:
    data = data._replace(sizes=sorted({5, 10, max(data.sizes)}))
    return _scores(data, *inputs, methods=COUNT_MODELS, replicates=data.replicates[2], calibrate=SHUFFLES)


def null(data: Data, *inputs: Any) -> pd.Series:
    table = fw.evaluate.null_splits(*inputs, design=data.design, methods=METHODS, sizes=3, splits=SPLITS, alphas=[0.01])
    shares = (table["calls"] > 0).groupby([table["method"], table["n"]], sort=False).agg(["mean", "sem"])
    return (100 * shares).apply(lambda row: f"{row['mean']:.0f} ± {row['sem']:.0f}", axis=1)


def _scores(data: Data, *inputs: Any, **options: Any) -> pd.Series:
    scores = fw.benchmark(*inputs, design=data.design, truth=data.truth, sizes=data.sizes, targets=[TARGET], **options)
    table = 100 * scores.table.set_index(["method", "n"])
    print(f"{scores.true_genes:,} true genes. The standard error of power is at most {table['power_se'].max():.1f}.\n")
    return table.apply(_cell, axis=1)


def _cell(row: pd.Series) -> str:
    """The FDR, in bold if it is over the target by two standard errors, and the power."""
    mark = "**" * bool(row["fdr"] - 2 * row["fdr_se"] > 100 * TARGET)
    return f"{mark}{row['fdr']:.1f}{mark} ± {row['fdr_se']:.1f} / {row['power']:.1f}"


def main(folder: str, *parts: str) -> None:
    for measure, names in (methods, DATA), (calibrated, DATA), (null, ["yeast"]):
        for name in names if measure.__name__ in parts or not parts else ():
            data = DATA[name]
            print(f"### {name}: {measure.__name__}\n")
            inputs = Path(folder, name, "counts.csv.gz"), Path(folder, name, "samples.csv"), data.contrast
            cells = measure(data, *inputs)
            table = cells.unstack().loc[cells.index.unique("method")]
            rows = [["Method", *(f"{size} a group" for size in table.columns)], ["---"] * (1 + table.shape[1])]
            print(*(f"| {' | '.join(row)} |" for row in [*rows, *table.itertuples()]), "", sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
