"""Times edgeR's tests beside edgepython and edge-rs, warm, from counts in memory to p-values.

Usage: python benches/edger.py [COUNTS SAMPLES COLUMN] [--edgepython PYTHON] [--edge-rs PROGRAM] [--tests ql lrt exact]

COLUMN must hold two groups. Without files, a cohort is simulated. PYTHON is an interpreter that has edgepython, and
PROGRAM is what `cargo build --release` makes in benches/edge_rs.
"""

import argparse
import subprocess
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import foldwise as fw

TIME_EDGEPYTHON = """
import sys, time, numpy as np, edgepython as ep
test, table = sys.argv[1], np.loadtxt(sys.argv[2])
group, counts = table[0].astype(int), table[1:]
design = np.column_stack([np.ones(len(group)), group])
def analyse(counts):
    y = ep.calc_norm_factors(ep.make_dgelist(counts[ep.filter_by_expr(counts, group=group)], group=group))
    if test == "ql":
        return ep.glm_ql_ftest(ep.glm_ql_fit(y, design), coef=1)
    y = ep.estimate_disp(y, design)
    return ep.exact_test(y) if test == "exact" else ep.glm_lrt(ep.glm_fit(y, design), coef=1)
analyse(counts[::10])  # Compiles the kernels.
def once():
    start = time.perf_counter()
    analyse(counts)
    return time.perf_counter() - start
first = once()
print(first if first > 3 else min(first, once()))
"""


def simulated(genes: int = 22_000, samples: int = 110) -> tuple[pd.DataFrame, pd.Series]:
    random = np.random.default_rng(0)
    means = np.exp(random.normal(4.5, 2.5, (genes, 1)) + random.normal(0, 0.3, samples))
    sizes = np.exp(random.normal(1, 0.7, (genes, 1)))
    counts = pd.DataFrame(random.negative_binomial(sizes, sizes / (sizes + means))).add_prefix("s")
    return counts, pd.Series(["a", "b"] * (samples // 2), counts.columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="*", metavar="COUNTS SAMPLES COLUMN")
    parser.add_argument("--edgepython")
    parser.add_argument("--edge-rs")
    parser.add_argument("--tests", nargs="+", choices=["ql", "lrt", "exact"], default=["ql", "lrt", "exact"])
    options = parser.parse_args()
    if options.study:
        counts_path, sheet_path, column = options.study
        groups = fw.read_samples(sheet_path)[column]
        counts = fw.read_counts(counts_path)[groups.index]
    else:
        counts, groups = simulated()
    codes, levels = pd.factorize(groups, sort=True)
    peers = {"edgepython": [options.edgepython, "-c", TIME_EDGEPYTHON], "edge-rs": [options.edge_rs]}
    print(f"{len(counts):,} genes x {len(groups)} samples")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "counts.txt"
        np.savetxt(path, np.vstack([codes, counts]), "%.10g")
        for test in options.tests:
            contrast, method = ("group", levels[1], levels[0]), fw.EdgeR(test=test)
            analyse = partial(fw.compare, counts, groups.to_frame("group"), contrast, method=method)
            ours = min(timeit.repeat(analyse, number=1, repeat=4))
            line = f"{test:6} foldwise {ours:6.3f} s"
            for name, command in peers.items():
                if command[0]:
                    theirs = float(subprocess.check_output([*command, test, path]).split()[-1])
                    line += f"   {name} {theirs:6.3f} s ({theirs / ours:.1f}x)"
            print(line, flush=True)


if __name__ == "__main__":
    main()
