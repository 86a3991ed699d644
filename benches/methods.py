"""Times whole analyses by the linear-model and resampling methods, on simulated counts.

Usage: python benches/methods.py [GENES] [SAMPLES]
"""

import sys
import timeit
from functools import partial

import numpy as np
import pandas as pd

import foldwise as fw

METHODS = [
    fw.Voom(),
    fw.Voom(robust=True),
    fw.Voom(sample_weights=True),
    fw.Voom(block="donor"),
    fw.Limma(trend=True),
    fw.TTest(),
    fw.SAM(),
    fw.NOISeq(),
    fw.NOISeq(bio=False),
    fw.Dearseq(),
    fw.Dearseq(test="permutation"),
]


def main(genes=20_000, samples=100):
    random, numbers = np.random.default_rng(0), np.arange(samples)
    sheet = pd.DataFrame({"group": np.where(numbers % 2, "b", "a"), "donor": (numbers // 2).astype(str)})
    effects = random.normal(0, 0.7, (genes, 1)) * (random.random((genes, 1)) < 0.1) * (numbers % 2)
    counts = pd.DataFrame(random.negative_binomial(8, 8 / (8 + np.exp(random.normal(5, 2, (genes, 1)) + effects))))
    for method in METHODS:
        analysis = partial(fw.compare, counts, sheet, ("group", "b", "a"), method=method)
        print(f"{method!r:60}{1e3 * min(timeit.repeat(analysis, number=1, repeat=3)):8.0f} ms")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
