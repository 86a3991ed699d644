"""Times usage and methylation against R, from counts in memory to the table, and compares the answers.

Usage: python benches/subgene.py usage FOLDER OUT [TEST...]          TEST is ql, lrt or voom
       python benches/subgene.py methylation FOLDER OUT [TEST...]    TEST is ql or lrt

FOLDER holds samples.csv, whose first column after the names has two groups. For usage it also holds counts.csv.gz, with
ids such as gene:exon. For methylation, a FOLDER that does not exist is filled with 500,000 sites x 12 samples.
R's results are kept in OUT and used again, since they take minutes. RSCRIPT names the program that runs R.
"""

import os
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import foldwise as fw

EXAMPLES = Path(__file__).parents[1] / "examples"


def simulate(folder: Path) -> None:
    sheet = pd.read_csv(EXAMPLES / "samples.csv", index_col=0)[["group"]]
    write = runpy.run_path(str(EXAMPLES / "simulate_subgene.py"))["write_bismark"]
    write(folder, sheet["group"] == "treated", np.random.default_rng(0), 500_000, depth=80)
    sheet.to_csv(folder / "samples.csv")


def best(work: Callable[[], Any], repeats: int) -> tuple[Any, float]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def analyse(job: str, counts: Any, sheet: pd.DataFrame, test: str) -> pd.DataFrame:
    column = sheet.columns[0]
    contrast = (column, *sorted(set(sheet[column]), reverse=True))
    if job == "usage":
        fit = fw.fit(counts, sheet, f"~ {column}", method="voom" if test == "voom" else fw.EdgeR(test=test))
        return fit.test_usage(contrast).table
    method = fw.EdgeR(test="lrt", trend="none") if test == "lrt" else fw.EdgeR()
    return fw.compare_methylation(counts, sheet, contrast, method=method).table


def error(ours: pd.Series, theirs: pd.Series) -> float:
    """That of 99% of the rows: absolute below 1, and relative above."""
    return float(np.quantile(np.abs(ours - theirs) / np.maximum(np.abs(theirs), 1), 0.99))


def main(job: str, given: str, out: str, *tests: str) -> None:
    folder = Path(given)
    if job == "methylation" and not folder.exists():
        simulate(folder)
    Path(out).mkdir(exist_ok=True)
    sheet = fw.read_samples(folder / "samples.csv")
    read = partial(fw.read_counts, folder / "counts.csv.gz") if job == "usage" else partial(fw.read_bismark, folder)
    counts, reading = best(read, 2)
    for test in tests or ["ql"]:
        if not (timed := Path(out, f"{job}-{test}-seconds.csv")).exists():
            script = Path(__file__).with_suffix(".R")
            subprocess.run([os.environ.get("RSCRIPT", "Rscript"), script, job, folder, out, test], check=True)
        # R works on one core, so its CPU time is its time on an idle machine.
        seconds = pd.read_csv(timed, index_col=0).min(axis=1)
        theirs = pd.read_csv(Path(out, f"{job}-{test}.csv"), index_col=0)
        table, testing = best(partial(analyse, job, counts, sheet, test), 5 if job == "usage" else 2)
        ours = table.loc[theirs.index]
        logs = (np.log10(side["pvalue"].clip(lower=1e-300)) for side in (ours, theirs))
        print(
            f"{job} {test}: {table['pvalue'].count():,} rows tested (R {len(theirs):,}) in {testing:.3f} s; "
            f"R {seconds['testing']:.2f} s, {seconds['testing'] / testing:.0f}x. Reading {reading:.2f} s; "
            f"R {seconds['reading']:.2f} s. Error: log2fc {error(ours['log2fc'], theirs['log2fc']):.1e}, "
            f"p {error(*logs):.1e}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
