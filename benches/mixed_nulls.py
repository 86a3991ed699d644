"""How often mixed models call any gene when groups of donors mean nothing. The table is in docs/mixed-models.md.

Usage: python benches/mixed_nulls.py DATA [PATTERN] [--splits 200] [--genes N] [--no-moderate]
DATA has the folders nivolumab and pickrell, each with counts.csv.gz and samples.csv.
"""

import argparse
import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import foldwise as fw

Study = tuple[pd.DataFrame, pd.DataFrame]
EVEN, UNEVEN = [20] * 6, [3, 10, 30, 5, 20, 25]


def random_arms(counts: pd.DataFrame, samples: pd.DataFrame, share: float, rng: np.random.Generator) -> Study:
    """One arm keeps this share of its reads."""
    donors, names = pd.factorize(samples["patient"])
    second, counts = (rng.permutation(len(names)) % 2 == 1)[donors], counts[samples.index]
    if share < 1:
        counts = pd.DataFrame(rng.binomial(counts, np.where(second, share, 1)), counts.index, counts.columns)
    return counts, pd.DataFrame({"donor": donors, "arm": np.where(second, "b", "a")}, samples.index)


def few_pairs(counts: pd.DataFrame, samples: pd.DataFrame, rng: np.random.Generator) -> Study:
    """Three patients with a sample in each arm, and twelve with one sample."""
    pairs = [own for own in samples.groupby("patient").indices.values() if len(own) == 2]
    drawn = rng.permuted(rng.permutation(pairs)[:15], axis=1)
    chosen = samples.iloc[[*drawn[:3].ravel(), *drawn[3:, 0]]]
    return counts[chosen.index], pd.DataFrame({"donor": chosen["patient"], "arm": ["a", "b"] * 9})


def few_donors(counts: pd.DataFrame, kind: str, sizes: list[int], rng: np.random.Generator) -> Study:
    """Each donor's samples vary about its means, which are a real person's or made up."""
    values = counts.to_numpy() / counts.sum().to_numpy() * counts.sum().mean()
    genes, donors = len(values), np.repeat(np.arange(len(sizes)), sizes)
    if kind == "real":
        means = values[:, rng.choice(values.shape[1], len(sizes), replace=False)]
    else:
        share = {"all": 1, "a fifth": 0.2, "none": 0}[kind]
        spread = rng.lognormal(-1.3, 0.6, genes) * (rng.random(genes) < share)
        means = values.mean(axis=1, keepdims=True) * np.exp(spread[:, None] * rng.normal(size=(genes, len(sizes))))
    shape = rng.lognormal(2.5, 0.7, (genes, 1))
    depths = rng.lognormal(0, 0.3, len(donors))
    drawn = rng.poisson(means[:, donors] * depths * rng.gamma(shape, 1 / shape, (genes, len(donors))))
    sheet = pd.DataFrame({"donor": donors, "arm": np.where(donors < len(sizes) / 2, "a", "b")}).rename("s{}".format)
    return pd.DataFrame(drawn, counts.index, sheet.index), sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--splits", type=int, default=200)
    parser.add_argument("--genes", type=int)
    parser.add_argument("--moderate", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    warnings.simplefilter("ignore", fw.Notice)

    def read(name: str) -> pd.DataFrame:
        counts = pd.read_csv(args.data / name / "counts.csv.gz", index_col=0)
        return counts[(counts >= 10).mean(axis=1) > 0.25].sample(args.genes, random_state=0) if args.genes else counts

    tumours, cell_lines = read("nivolumab"), read("pickrell")
    patients = pd.read_csv(args.data / "nivolumab" / "samples.csv", index_col=0)
    cases: dict[str, Callable[[np.random.Generator], Study]] = {
        "nivolumab in random arms": partial(random_arms, tumours, patients, 1),
        "one arm with a fifth of the reads": partial(random_arms, tumours, patients, 0.2),
        "one arm with a fiftieth of the reads": partial(random_arms, tumours, patients, 0.02),
        "3 pairs and 12 lone samples": partial(few_pairs, tumours, patients),
        "3 x 20, real tumours": partial(few_donors, tumours, "real", EVEN),
        "3 x 20, real cell lines": partial(few_donors, cell_lines, "real", EVEN),
        **{f"3 x 20, donors matter in {x}": partial(few_donors, tumours, x, EVEN) for x in ("all", "a fifth", "none")},
        **{f"3 x uneven, donors matter in {x}": partial(few_donors, tumours, x, UNEVEN) for x in ("a fifth", "none")},
    }
    print(f"{'case':42} any call   p < 0.05   p < 0.001  p < 0.0001")
    for name, make in cases.items():
        if re.search(args.pattern, name):
            rng, rows = np.random.default_rng(0), []
            for _ in range(args.splits):
                options = {"design": "~ arm + (1 | donor)", "method": fw.Mixed(args.moderate)}
                table = fw.compare(*make(rng), ("arm", "b", "a"), **options).table.dropna(subset="pvalue")
                rows.append([(table["padj"] < 0.05).any(), *((table["pvalue"] < x).mean() for x in (0.05, 1e-3, 1e-4))])
            print(f"{name:42}", *(f"{share:9.3%} " for share in np.mean(rows, axis=0)), flush=True)


if __name__ == "__main__":
    main()
