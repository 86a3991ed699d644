"""Measures the tests of gene sets on a real study: how often they err and find, or how long they take.

    python benches/gene_sets.py level COUNTS SETS [--annotation FILE] [--scenario null] [--sizes 3 12 30] [--splits 200]
    python benches/gene_sets.py speed COUNTS SETS --samples FILE --column NAME [--rscript Rscript] [--peers gseapy]

`level` puts samples into random groups. It counts the splits with any call, or in which a planted set is found.
"""

import argparse
import subprocess
import tempfile
import time
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import foldwise as fw
from foldwise._kernels.adjustment import adjust
from foldwise._sets import SetTest
from foldwise._sets.base import Settings
from foldwise._sets.expression import Expression, libraries_of
from foldwise.errors import muted

TESTS = {
    "auto": ("auto", {}),
    "camera": ("camera", {}),
    "camera_estimate": ("camera", {"correlation": "estimate"}),
    "camera_preranked": ("camera_preranked", {}),
    "rotation": ("fry", {}),
    "fry": ("fry", {}),
    "roast": ("roast", {}),
    "gsea": ("gsea", {}),
    "ora": ("ora", {}),
}
SCENARIOS = {
    "null": "nothing differs",
    "scattered": "a tenth of the genes differ, whatever their sets",
    "depth": "one group has a fifth of the reads",
    "planted": "the genes of one set of 40 or more have half the reads in one group",
    "half": "so have half of that set's genes",
}
# R's roast takes minutes for thousands of sets, so it gets every so many.
ROAST_STRIDE = 50
R = f"""
suppressMessages(library(edgeR))
folder <- commandArgs(TRUE)[1]
y <- DGEList(as.matrix(read.csv(file.path(folder, "counts.csv"), row.names = 1)))
design <- model.matrix(~ group, read.csv(file.path(folder, "samples.csv")))
v <- voom(normLibSizes(y[filterByExpr(y, design), , keep.lib.sizes = FALSE]), design)
sets <- strsplit(readLines(file.path(folder, "sets.txt")), "\\t")
seconds <- function(work) system.time(work)[["elapsed"]]
matching <- seconds({{ index <- ids2indices(sets, rownames(v)); index <- index[lengths(index) >= 10] }})
cat("R camera", matching + seconds(camera(v, index, design)), "s\\n")
cat("R fry", matching + seconds(fry(v, index, design)), "s\\n")
shared <- seconds(mroast(v, index[1], design))
some <- seconds(mroast(v, index[seq(1, length(index), {ROAST_STRIDE})], design))
cat("R roast", matching + shared + {ROAST_STRIDE} * (some - shared), "s, from a share of the sets\\n")
"""


def level(counts, sets, arguments):
    counts = counts[(counts >= 10).sum(axis=1) >= 3]
    contrast, tests = ("group", "b", "a"), None
    for size in arguments.sizes:
        rng, tallies = np.random.default_rng(size), {name: [] for name in arguments.tests}
        for _ in range(arguments.splits):
            drawn = counts.iloc[:, rng.choice(counts.shape[1], 2 * size, replace=False)]
            sheet = pd.DataFrame({"group": np.repeat(["a", "b"], size)}, drawn.columns)
            if tests is None:
                first = SetTest.of(
                    fw.compare(drawn, sheet, contrast, method="voom"), sets, annotation=arguments.annotation
                )
                tests = {
                    name: replace(first, method=TESTS[name][0], settings=Settings(**TESTS[name][1])) for name in tallies
                }
            shares, planted = _shares(rng, drawn, first.matched, arguments.scenario)
            values, thinned = drawn.to_numpy(copy=True), (shares < 1).any(axis=1)
            values[thinned] = rng.binomial(values[thinned], shares[thinned].repeat(size, axis=1))
            result = fw.compare(
                pd.DataFrame(values, drawn.index, drawn.columns), sheet, contrast, method=arguments.method
            )
            libraries = libraries_of(result)
            for name, test in tests.items():
                test = replace(test, libraries=libraries)
                padj = _rotation(test, result) if name == "rotation" else test.padj(result)
                tallies[name].append(np.sum(padj < 0.05) if planted is None else padj[planted] < 0.05)
        rates = (
            f"{name} {np.mean(np.greater(calls, 0)):.1%} ({np.mean(calls):.1f})" for name, calls in tallies.items()
        )
        print(f"{arguments.scenario}, {size} a group, {arguments.splits} splits:", ", ".join(rates), flush=True)


def _rotation(test, result):
    """A set's mean effect less that of all genes, against all rotations of the residuals."""
    effects, padj = Expression(result, test.libraries).effects("rotation"), np.full(len(test.names), np.nan)
    sets, units = test.matched.among(effects.genes), effects.values / np.linalg.norm(effects.values, axis=1)[:, None]
    squares = np.square(sets.members.means(units - units.mean(axis=0)))
    padj[sets.numbers] = adjust(stats.f.sf(squares[:, 0] / squares[:, 1:].mean(axis=1), 1, effects.df))
    return padj


def _shares(rng, counts, matched, scenario):
    """Genes x groups: the share of the reads to keep. And the planted set, if there is one."""
    shares, planted = np.ones((len(counts), 2)), None
    if scenario == "depth":
        shares[:, 1] = 0.2
    elif scenario == "scattered":
        changes = rng.normal(0, 0.8, len(counts)) * (rng.random(len(counts)) < 0.1)
        shares = np.minimum(2 ** np.outer(changes, [-1, 1]), 1)
    elif scenario != "null":
        expressed = matched.members.sums((counts >= 10).mean(axis=1) >= 0.5)
        planted = rng.choice(np.flatnonzero(expressed >= 40))
        genes = rng.permutation(matched.members.members(planted))
        shares[genes[:: 2 if scenario == "half" else 1], 1] = 0.5
    return shares, planted


def speed(counts, sets, arguments):
    sheet = fw.read_samples(arguments.samples)[[arguments.column]].set_axis(["group"], axis=1)
    result = fw.compare(counts, sheet, ("group", *sorted(set(sheet["group"]), reverse=True)), method="voom")
    for name in (name for name in arguments.tests if name != "rotation"):
        job = partial(result.test_sets, sets, method=TESTS[name][0], **TESTS[name][1])
        print(name, f"{min(_seconds(job) for _ in range(3)):.3f} s", flush=True)
    ranked, limits = result.ranked().rename(index=str), {"min_size": 10, "max_size": 500}
    for name in arguments.peers:
        peer = import_module(name)
        job = {
            "gseapy": lambda peer: peer.prerank(ranked, dict(sets), method="multilevel", threads=2, **limits),
            "blitzgsea": lambda peer: peer.gsea(ranked.reset_index(), dict(sets), processes=2, **limits),
        }[name]
        print(name, f"{_seconds(partial(job, peer)):.1f} s", flush=True)
    if arguments.rscript:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            counts[sheet.index].to_csv(folder / "counts.csv")
            sheet.to_csv(folder / "samples.csv")
            (folder / "sets.txt").write_text("".join("\t".join(genes) + "\n" for genes in sets.values()))
            (folder / "time.R").write_text(R)
            subprocess.run([arguments.rscript, folder / "time.R", folder], check=True)


def _seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["level", "speed"])
    parser.add_argument("counts")
    parser.add_argument("sets")
    parser.add_argument("--tests", nargs="*", choices=TESTS, default=list(TESTS))
    parser.add_argument("--annotation")
    parser.add_argument("--scenario", choices=SCENARIOS, default="null", help=str(SCENARIOS))
    parser.add_argument("--method", default="voom", help="for the genes")
    parser.add_argument("--sizes", nargs="+", type=int, default=[3, 12, 30])
    parser.add_argument("--splits", type=int, default=200)
    parser.add_argument("--samples")
    parser.add_argument("--column", help="of two groups")
    parser.add_argument("--rscript")
    parser.add_argument("--peers", nargs="+", choices=["gseapy", "blitzgsea"], default=[])
    given = parser.parse_args()
    with muted():
        job = level if given.job == "level" else speed
        job(pd.read_csv(given.counts, index_col=0), fw.read_gene_sets(given.sets), given)
