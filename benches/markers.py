"""Times fw.dropin.rank_genes_groups beside illico, on 50,000 cells x 8,000 genes, about 10% filled.

Usage: python benches/markers.py [--formats csr csc] [--groups 20 2000] [--repeats N] [--memory]
20 groups are tested against the rest, and more against one reference. Both correct for ties, and their scores must
agree. illico gives its plain table, which is neither sorted nor corrected for multiple testing. --memory needs Linux.
"""

import argparse
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

os.environ["TQDM_DISABLE"] = "1"

import anndata
import illico
import numpy as np
import pandas as pd
from loguru import logger
from scipy import sparse

import foldwise as fw

CELLS, GENES, STEP = 50_000, 8_000, 1_000


def simulate() -> sparse.csr_matrix:
    random = np.random.default_rng(0)
    rates = np.exp(random.normal(-2.95, 1.4, GENES)).astype("float32")
    parts = []
    for _ in range(CELLS // STEP):
        depths = np.exp(random.normal(0, 0.3, STEP))
        part = sparse.csr_matrix(random.random((STEP, GENES), "float32") < -np.expm1(-rates), dtype="float32")
        counts = 1 + random.poisson(rates[part.indices] / 2)
        part.data[:] = np.log1p(counts / np.repeat(np.round(depths, 3), np.diff(part.indptr)))
        parts.append(part)
    return sparse.vstack(parts)


def seconds(work: Callable[[], object], adata: anndata.AnnData) -> float:
    adata.uns.clear()
    start = perf_counter()
    work()
    return perf_counter() - start


def extra_memory(work: Callable[[], object], adata: anndata.AnnData) -> tuple[int, int]:
    """The bytes of the result, and those needed at the peak besides."""

    def status(field: str) -> int:
        return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    adata.uns.clear()
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    work()
    result = sum(getattr(table, "nbytes", 0) for table in adata.uns["rank_genes_groups"].values())
    return result, status("VmHWM") - before - result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formats", nargs="+", default=["csr", "csc"])
    parser.add_argument("--groups", nargs="+", type=int, default=[20, 2000])
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--memory", action="store_true")
    options = parser.parse_args()
    logger.disable("illico")
    matrix = simulate()
    print(f"{matrix.nnz / CELLS / GENES:.1%} filled, {(matrix.data.nbytes + matrix.indices.nbytes) / 1e6:.0f} MB")
    for form in options.formats:
        adata = anndata.AnnData(matrix.asformat(form))
        for groups in options.groups:
            labels, reference = np.random.default_rng(1).integers(groups, size=CELLS), None
            if groups > 20:
                labels[: CELLS // 20], reference = 0, "0"
            adata.obs["group"] = pd.Categorical(labels.astype(str))
            test = {"method": "wilcoxon", "tie_correct": True, "reference": reference or "rest"}
            ours = partial(fw.dropin.rank_genes_groups, adata, "group", **test)
            label = f"{form}, {groups} groups"
            if options.memory:
                result, extra = extra_memory(ours, adata)
                print(f"{label:18} result {result / 1e6:.0f} MB, and {extra / 1e6:.0f} MB more at the peak")
                continue
            peer = partial(
                illico.asymptotic_wilcoxon, adata, True, "group", reference, os.cpu_count(), use_continuity=False
            )
            expected = np.sort(np.nan_to_num(peer().loc["1", "z_score"].abs()))
            theirs, own = (min(seconds(work, adata) for _ in range(options.repeats)) for work in (peer, ours))
            np.testing.assert_allclose(np.sort(np.abs(adata.uns["rank_genes_groups"]["scores"]["1"])), expected, 1e-5)
            print(f"{label:18} foldwise {own:.2f} s  illico {theirs:.2f} s  {theirs / own:4.1f} x", flush=True)


if __name__ == "__main__":
    main()
