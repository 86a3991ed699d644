"""Genes found in real pairs, with the donor as a random term and as a fixed one. The table is in docs/mixed-models.md.

Usage: python benches/mixed_pairs.py DATA
DATA has the folders skin_pairs and airway, each with counts.csv.gz and samples.csv.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import foldwise as fw

DRAWS = 5


def main() -> None:
    warnings.simplefilter("ignore", fw.Notice)
    print("data, pairs: random term; fixed term with voom; fixed term with the default")
    for name, group, donor, sizes in (
        ("skin_pairs", "group", "patient", (20, 10, 5, 3)),
        ("airway", "dex", "celltype", (4,)),
    ):
        folder = Path(sys.argv[1]) / name
        counts, samples = (pd.read_csv(folder / file, index_col=0) for file in ("counts.csv.gz", "samples.csv"))
        donors, rng = samples[donor].unique(), np.random.default_rng(0)
        routes = (f"~ {group} + (1 | {donor})", "auto"), *((f"~ {donor} + {group}", x) for x in ("voom", "auto"))
        for size in sizes:
            found = []
            for _ in range(DRAWS if size < len(donors) else 1):
                sheet = samples[samples[donor].isin(rng.choice(donors, size, replace=False))]
                results = (fw.compare(counts, sheet, group, design=design, method=method) for design, method in routes)
                found.append([len(result.significant()) for result in results])
            print(f"{name}, {size}:", *np.mean(found, axis=0).round().astype(int))


if __name__ == "__main__":
    main()
