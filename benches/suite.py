"""Times every method on simulated studies of many shapes, and prints a Markdown table.

Usage: python benches/suite.py [--shapes NAME...] [--methods NAME...] [--cli] [--rscript PROGRAM] [--threads N]

Each cell runs in a process of its own: seconds from counts in memory to the table, and the peak memory of the process
(Linux). --cli adds the whole command, from files to a file. --rscript adds the ratio to R, for the methods in suite.R.
"""

import argparse
import platform
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import foldwise as fw
from foldwise._core.runtime import instructions
from foldwise.methods import METHODS

CONTRAST = ("group", "g01", "g00")
IN_R = ("wilcoxon", "voom", "limma", "edger", "deseq2")


@dataclass(frozen=True)
class Shape:
    samples: int
    genes: int = 20_000
    groups: int = 2
    covariates: int = 0
    paired: bool = False
    log_level: float = 4.0

    @property
    def design(self) -> str:
        return "~ " + " + ".join([*["pair"] * self.paired, *(f"x{i}" for i in range(self.covariates)), "group"])

    def simulate(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        random, position = np.random.default_rng(0), np.arange(self.samples)
        sheet = pd.DataFrame(random.normal(size=(self.samples, self.covariates))).add_prefix("x")
        sheet = sheet.assign(group=[f"g{i:02}" for i in position % self.groups], pair=[f"p{i}" for i in position // 2])
        level = random.lognormal(self.log_level, 2, self.genes)
        sizes = 1 / ((0.1 + 1 / (1 + level)) * random.lognormal(0, 0.6, self.genes))
        effects = np.exp(random.normal(size=(self.groups, self.genes)) * 0.5 * (random.random(self.genes) < 0.1))
        counts = np.empty((self.genes, self.samples), dtype=np.int32, order="F")
        for sample, depth in enumerate(random.lognormal(0, 0.3, self.samples)):
            means = np.minimum(level * effects[sample % self.groups] * depth, 1e8)
            counts[:, sample] = random.negative_binomial(sizes, sizes / (sizes + means))
        names = pd.Index([f"s{i}" for i in position], name="sample")
        return pd.DataFrame(counts, [f"gene{i}" for i in range(self.genes)], names, copy=False), sheet.set_axis(names)


SHAPES = {
    "2 against 2": Shape(4),
    "6 x 60,000 genes": Shape(6, 60_000),
    "20 groups of 5": Shape(100, groups=20),
    "30 covariates": Shape(120, covariates=30),
    "200 pairs": Shape(400, paired=True),
    "mostly zeros": Shape(100, log_level=-2),
    "very deep": Shape(12, log_level=12),
    "138 samples": Shape(138),
    "1,376 samples": Shape(1376),
    "14,000 samples": Shape(14_000),
}


def in_python(folder: Path, design: str, method: str, threads: int | None) -> tuple[float, float]:
    warnings.simplefilter("ignore", fw.Notice)
    counts, sheet = pd.read_pickle(folder / "study.pickle")
    times: list[float] = []
    while len(times) < 3 and sum(times) < 1.5:
        start = time.perf_counter()
        fw.compare(counts, sheet, CONTRAST, design=design, method=method, threads=threads)
        times.append(time.perf_counter() - start)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return min(times), int(peak.split()[1]) / 1e6


def cell(folder: Path, shape: Shape, method: str, options: argparse.Namespace) -> str:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            seconds, gigabytes = pool.submit(in_python, folder, shape.design, method, options.threads).result()
        except fw.InputError:
            return "cannot fit"
    parts = [f"{seconds:.3g} s", f"{gigabytes:.1f} GB"]
    if options.cli:
        command = [
            sys.executable,
            "-m",
            "foldwise",
            "compare",
            "counts.csv",
            "--samples",
            "samples.csv",
            "-o",
            "out.csv",
        ]
        start = time.perf_counter()
        subprocess.run(
            [*command, "--contrast", *CONTRAST, "--design", shape.design, "--method", method],
            cwd=folder,
            check=True,
            capture_output=True,
        )
        parts.append(f"command {time.perf_counter() - start:.2g} s")
    if options.rscript and method in IN_R and (method != "wilcoxon" or shape.design == "~ group"):
        script = Path(__file__).resolve().with_name("suite.R")
        theirs = subprocess.check_output(
            [options.rscript, script, folder, shape.design, method], stderr=subprocess.DEVNULL
        )
        parts.append(f"**{float(theirs) / seconds:.0f}x R**")
    return ", ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=sorted(METHODS))
    parser.add_argument("--cli", action="store_true")
    parser.add_argument("--rscript")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    print(f"{platform.system()} {platform.machine()}, {instructions()}\n")
    print("| Study |", " | ".join(options.methods), "|\n|---|" + "---|" * len(options.methods))
    for name in options.shapes:
        with tempfile.TemporaryDirectory() as path:
            folder, study = Path(path), SHAPES[name].simulate()
            pd.to_pickle(study, folder / "study.pickle")
            if options.cli or options.rscript:
                fw.write_table(study[0], folder / "counts.csv")
                study[1].to_csv(folder / "samples.csv")
            del study
            print(
                f"| {name} |",
                " | ".join(cell(folder, SHAPES[name], method, options) for method in options.methods),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
