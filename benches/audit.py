"""Times one shuffle of an audit, for each method.

Usage: python benches/audit.py FOLDER COLUMN NUMERATOR DENOMINATOR [METHOD...]
FOLDER holds counts.csv.gz and samples.csv. The time includes the audit's share of the fit to the real labels.
"""

import sys
import time
from pathlib import Path

import foldwise as fw

SHUFFLES = {"wilcoxon": 1000, "voom": 100, "deseq2": 30, "edger-legacy": 30}


def main(folder: str, column: str, numerator: str, denominator: str, *names: str) -> None:
    counts, samples = fw.read_counts(Path(folder, "counts.csv.gz")), fw.read_samples(Path(folder, "samples.csv"))
    for name in names or SHUFFLES:
        method = fw.EdgeR(test="ql-legacy") if name == "edger-legacy" else name
        for shuffles in 1, SHUFFLES.get(name, 30):  # The first run pays for the imports.
            start = time.perf_counter()
            fw.audit(counts, samples, (column, numerator, denominator), method=method, permutations=shuffles)
        print(f"{name:14}{(time.perf_counter() - start) / shuffles * 1e3:8.2f} ms a shuffle, over {shuffles}")


if __name__ == "__main__":
    main(*sys.argv[1:])
