"""Times mixed models against lmerTest and voom, and svaseq against R's. The figures are in the manual.

Usage: python benches/mixed_speed.py NIVOLUMAB [PATTERN] [--rscript Rscript]
NIVOLUMAB is a folder with counts.csv.gz and samples.csv. lmerTest runs on some genes, and its time is scaled to all.
"""

import argparse
import re
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
import pandas as pd

import foldwise as fw

GENES_IN_R = 80
VISIT = ("visit", "On", "Pre")
READ = "v <- as.matrix(read.csv('values.csv', row.names = 1)); s <- read.csv('samples.csv'); "
LMERTEST = (
    "suppressMessages(library(lmerTest)); f <- function(g) coef(summary(lmer(y {}, cbind(s, y = v[g, ])))); "
    "suppressMessages(x <- f(1)); cat(system.time(suppressMessages(x <- lapply(1:nrow(v), f)))[[3]])"
)
SVASEQ = (
    "suppressMessages(library(sva)); m <- model.matrix(~visit, s); "
    "cat(system.time(capture.output(x <- svaseq(v, m, m[, 1, drop = FALSE], n.sv = {})))[[3]])"
)


def best(work: Callable[[], object], times: int = 3) -> float:
    return min(repeat(work, number=1, repeat=times))


def in_r(rscript: str, code: str, values: pd.DataFrame, samples: pd.DataFrame) -> float:
    with tempfile.TemporaryDirectory() as folder:
        values.to_csv(f"{folder}/values.csv")
        samples.to_csv(f"{folder}/samples.csv")
        return float(subprocess.check_output([rscript, "-e", READ + code], cwd=folder))


def ratios(theirs: float, same: float, whole: float) -> str:
    return f"R {theirs:.2f} s; the same {same:.3f} s, {theirs / same:.0f}x; counts {whole:.3f} s, {theirs / whole:.0f}x"


def against_lmertest(design: str, counts: pd.DataFrame, samples: pd.DataFrame, rscript: str) -> str:
    logs = fw.normalize.cpm(counts[fw.normalize.filter_by_expression(counts, samples["visit"])], log=True)
    compare = partial(fw.compare, samples=samples, contrast=VISIT, design=design)
    plain = best(partial(compare, logs, scale="log2", method=fw.Mixed(moderate=False)))
    whole = best(partial(compare, counts))
    theirs = in_r(rscript, LMERTEST.format(design), logs.sample(GENES_IN_R, random_state=0), samples)
    theirs *= len(logs) / GENES_IN_R
    return ratios(theirs, plain, whole)


def against_svaseq(n: int | None, counts: pd.DataFrame, samples: pd.DataFrame, rscript: str) -> str:
    kept = counts[fw.normalize.filter_by_expression(counts, samples["visit"])]
    sizes = kept.sum() * fw.normalize.tmm(kept)
    normalised, ours = kept / sizes * sizes.mean(), partial(fw.hidden_factors, n=n or "auto")
    alone = best(partial(ours, np.log2(normalised + 1), samples, "~ visit", scale="log2"))
    whole = best(partial(ours, counts, samples, "~ visit"))
    theirs = in_r(rscript, SVASEQ.format(n or "NULL"), normalised.round(2), samples)
    return ratios(theirs, alone, whole)


def against_voom() -> str:
    rng, donors = np.random.default_rng(0), np.arange(2000) // 4
    means = rng.lognormal(4.5, 1.2, (20_000, 1)) * rng.lognormal(0, 0.3, (20_000, 500))
    counts = (
        means.astype(np.float32)[:, donors]
        * rng.uniform(0.5, 1.5, (1000, 2000)).astype(np.float32)[np.arange(20_000) % 1000]
    )
    counts = counts.astype(np.int32)
    samples = pd.DataFrame({"donor": donors, "group": np.where(donors % 2, "a", "b")})
    compare = partial(fw.compare, counts, samples, ("group", "b", "a"))
    mixed = best(partial(compare, design="~ group + (1 | donor)"), 2)
    voom = best(partial(compare, method="voom", independent=True), 2)
    return f"{mixed:.2f} s, {mixed / voom:.1f} times voom's {voom:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nivolumab", type=Path)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--rscript", default="Rscript")
    args = parser.parse_args()
    warnings.simplefilter("ignore", fw.Notice)
    counts, samples = (pd.read_csv(args.nivolumab / file, index_col=0) for file in ("counts.csv.gz", "samples.csv"))
    samples["batch"] = np.random.default_rng(0).choice(list("ABCDEFGH"), len(samples))
    given = counts[samples.index], samples, args.rscript
    cases: dict[str, Callable[[], str]] = {
        "one intercept": partial(against_lmertest, "~ visit + (1 | patient)", *given),
        "crossed": partial(against_lmertest, "~ visit + (1 | patient) + (1 | batch)", *given),
        "20,000 genes x 2,000 samples of 500 donors": against_voom,
        "svaseq, 2 factors": partial(against_svaseq, 2, *given),
        "svaseq, auto": partial(against_svaseq, None, *given),
    }
    for name, case in cases.items():
        if re.search(args.pattern, name):
            print(f"{name}: {case()}", flush=True)


if __name__ == "__main__":
    main()
