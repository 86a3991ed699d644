"""The FDR and power of tests with hidden factors, on thinned real counts. The table is in docs/hidden-factors.md.

Usage: python benches/hidden_fdr.py DATA [--replicates 100] [--genes 3000]
DATA has the folders pickrell and gtex_brain, each with counts.csv.gz and samples.csv.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import pandas as pd

import foldwise as fw

ROUTES = {
    "voom": {"method": "voom"},
    "voom, sva": {"method": "voom", "hidden": "auto"},
    "voom, ruv": {"method": "voom", "hidden": "auto", "hidden_method": "ruv"},
    "default": {},
    "default, sva": {"hidden": "auto"},
}
# The routes are not told the covariate, so it is a hidden batch that goes with the groups.
CASES = [
    ("pickrell", "scattered", [3, 10, 30]),
    ("gtex_brain", "scattered", [3, 10]),
    ("gtex_brain", "module", [10]),
    ("pickrell", "covariate", [3, 10, 30]),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--genes", type=int, default=3000)
    args = parser.parse_args()
    warnings.simplefilter("ignore", fw.Notice)
    print("FDR (power) of", " | ".join(ROUTES))
    for name, scenario, sizes in CASES:
        counts, samples = (pd.read_csv(args.data / name / x, index_col=0) for x in ("counts.csv.gz", "samples.csv"))
        counts = counts[(counts >= 10).mean(axis=1) > 0.25].sample(args.genes, random_state=0)
        contrast = ("group", *samples["group"].unique())
        samples = samples.assign(group=[contrast[1 + number % 2] for number in range(len(samples))])[["group"]]
        methods = {route: partial(fw.compare, contrast=contrast, independent=True, **x) for route, x in ROUTES.items()}
        options = {"truth": "thinning", "scenario": scenario, "replicates": args.replicates, "targets": [0.05]}
        table = fw.benchmark(counts, samples, contrast, methods=methods, sizes=sizes, **options).table
        for size, rows in table.groupby("n"):
            cells = (f"{row.fdr:.1%} ({row.power:.0%})" for row in rows.set_index("method").loc[[*ROUTES]].itertuples())
            print(f"{name}, {scenario}, {size}", *cells, f"± {rows['fdr_se'].max():.1%}", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
