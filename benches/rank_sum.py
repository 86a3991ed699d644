"""Times fw.stats.rank_sum beside illico, on a dense matrix of 20,000 genes x 1,376 samples in two groups.

Usage: python benches/rank_sum.py [--repeats N]
Both get the same memory and all cores, and the results must agree. illico takes no integers, so it gets them as floats.
"""

import argparse
import os
from collections.abc import Iterator
from functools import partial
from timeit import repeat

os.environ["TQDM_DISABLE"] = "1"

import anndata
import illico
import numpy as np
import pandas as pd
from loguru import logger

import foldwise as fw

GENES, SAMPLES, FIRST = 20_000, 1_376, 600


def matrices() -> Iterator[tuple[str, np.ndarray]]:
    random = np.random.default_rng(0)
    depths = np.exp(random.normal(0, 0.3, SAMPLES))
    means = np.exp(random.normal(4, 2.5, (GENES, 1))) * depths
    counts = random.negative_binomial(4, 4 / (4 + means))
    for kind, values, types in [
        ("counts", counts, "int64 float32"),
        ("normalised", counts / depths, "float64 float32"),
    ]:
        for dtype in types.split():
            for order in "CF":
                yield f"{kind}, {dtype}, order {order}", values.astype(dtype, order=order)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    logger.disable("illico")
    sheet = pd.DataFrame({"group": pd.Categorical(["a"] * FIRST + ["b"] * (SAMPLES - FIRST))}).rename(index=str)
    for label, values in matrices():
        ours = partial(fw.stats.rank_sum, values[:, :FIRST], values[:, FIRST:])
        adata = anndata.AnnData(values.T.astype(np.result_type(values, np.float32), copy=False), obs=sheet)
        peer = partial(illico.asymptotic_wilcoxon, adata, False, "group", n_threads=os.cpu_count())
        found, expected = ours().pvalue, peer(reference="b").loc["a", "p_value"]
        # Where U is at its mean, illico corrects for continuity past it and so gives a little under one.
        np.testing.assert_allclose(found[found < 1], expected[found < 1], rtol=1e-6)
        # With two groups, illico's test against the rest is the same test, so it gets the faster of the two.
        theirs = min(min(repeat(partial(peer, reference=other), number=1, repeat=repeats)) for other in ("b", None))
        seconds = min(repeat(ours, number=1, repeat=repeats))
        print(f"{label:30} foldwise {seconds:.3f} s  illico {theirs:.3f} s  {theirs / seconds:4.1f} x", flush=True)


if __name__ == "__main__":
    main()
