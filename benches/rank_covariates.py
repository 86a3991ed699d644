"""Compares ways to adjust for a confounder, on simulated counts with outliers. The table is in docs/rank-tests.md.

Usage: python benches/rank_covariates.py
"""

from collections.abc import Iterator

import pandas as pd

import foldwise as fw

CONTRAST = ("group", "treated", "control")
DESIGN = "~ covariate + group"
REPLICATES = 5


def calls(counts: pd.DataFrame, samples: pd.DataFrame) -> Iterator[tuple[str, pd.Index]]:
    for name, method in ("voom", "voom"), ("proportional odds", "wilcoxon"):
        result = fw.compare(counts, samples, CONTRAST, design=DESIGN, method=method)
        yield name, result.significant().index
    tested = result.table["pvalue"].notna()
    ranks = result.normalized().loc[tested.index[tested]].rank(axis=1, pct=True)
    linear = fw.compare(ranks, samples, CONTRAST, design=DESIGN, method="limma", scale="log2")
    yield "linear model of ranks", linear.significant().index


def main() -> None:
    rows = []
    for size, effect, confounding in (20, 0.5, 1), (50, 0.5, 1), (20, 1, 1.5), (50, 1, 1.5), (100, 1, 1.5):
        for seed in range(REPLICATES):
            counts, samples, truth = fw.evaluate.simulate(
                3000, size, outliers=0.02, covariate=effect, confounding=confounding, seed=seed
            )
            for name, genes in calls(counts, samples):
                right = truth["differential"][genes].sum()
                fdr, power = (len(genes) - right) / max(len(genes), 1), right / truth["differential"].sum()
                rows.append((effect, confounding, size, name, 100 * fdr, 100 * power))
    table = pd.DataFrame(rows, columns=["effect", "confounding", "n", "method", "fdr", "power"])
    print(table.groupby(list(table.columns[:4])).agg(["mean", "sem"]).round(1).to_string())


if __name__ == "__main__":
    main()
