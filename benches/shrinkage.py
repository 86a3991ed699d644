"""What adaptive shrinkage gains, and whether its s-values hold, on thinned real counts. See docs/shrinkage.md.

Usage: python benches/shrinkage.py COUNTS [--replicates 50] [--genes 3000]
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import foldwise as fw

METHODS = ("auto", "voom", "deseq2", "edger", "wilcoxon")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts")
    parser.add_argument("--replicates", type=int, default=50)
    parser.add_argument("--genes", type=int, default=3000)
    args = parser.parse_args()
    warnings.simplefilter("ignore", fw.Notice)
    counts = pd.read_csv(args.counts, index_col=0)
    counts = counts[(counts >= 10).mean(axis=1) > 0.25].sample(args.genes, random_state=0).to_numpy()
    print("method, samples a group: root mean square error before and after; false signs among s-values below 0.05")
    for size in 3, 12:
        rng, scores = np.random.default_rng(size), {method: [] for method in METHODS}
        sheet = pd.DataFrame({"group": np.repeat(["a", "b"], size)}).rename("s{}".format)
        for _ in range(args.replicates):
            true = rng.normal(0, 0.8, len(counts)) * (rng.random(len(counts)) < 0.2)
            shares = np.minimum(2 ** np.outer(true, np.repeat([-1, 1], size)), 1)
            drawn = rng.binomial(counts[:, rng.choice(counts.shape[1], 2 * size, replace=False)], shares)
            data = pd.DataFrame(drawn, columns=sheet.index), sheet, ("group", "b", "a")
            for method, rows in scores.items():
                table = fw.compare(*data, method=method, shrink="ash", independent=True).table
                errors = (np.sqrt(np.square(table[name] - true).mean()) for name in ("unshrunk_log2fc", "log2fc"))
                wrong = (table["log2fc"] * true <= 0)[table["svalue"] < 0.05]
                rows.append([*errors, wrong.sum() / max(len(wrong), 1)])
        for method, rows in scores.items():
            print("{}, {}: {:.2f} {:.2f} {:.1%}".format(method, size, *np.mean(rows, axis=0)), flush=True)


if __name__ == "__main__":
    main()
