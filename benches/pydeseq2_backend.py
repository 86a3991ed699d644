"""Times a whole PyDESeq2 analysis with its own backend and with fw.dropin.Inference, and compares their calls.

Usage: python benches/pydeseq2_backend.py COUNTS SAMPLES COLUMN NUMERATOR DENOMINATOR
"""

import argparse
from time import perf_counter

import pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.default_inference import DefaultInference
from pydeseq2.ds import DeseqStats

import foldwise as fw


def analyse(
    counts: pd.DataFrame, samples: pd.DataFrame, contrast: list[str], inference: object
) -> tuple[float, DeseqStats]:
    start = perf_counter()
    dds = DeseqDataSet(counts=counts, metadata=samples, design=f"~ {contrast[0]}", inference=inference, quiet=True)
    dds.deseq2()
    stats = DeseqStats(dds, contrast=contrast, inference=inference, quiet=True)
    stats.summary()
    return perf_counter() - start, stats


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts")
    parser.add_argument("samples")
    parser.add_argument("contrast", nargs=3)
    options = parser.parse_args()
    samples = fw.read_samples(options.samples)
    counts = fw.read_counts(options.counts)[samples.index].T
    backends = fw.dropin.Inference(), DefaultInference()
    (own, found), (theirs, expected) = (analyse(counts, samples, options.contrast, each) for each in backends)
    calls, their_calls = (stats.results_df["padj"] < 0.05 for stats in (found, expected))
    print(f"foldwise {own:.2f} s  PyDESeq2 {theirs:.2f} s  {theirs / own:.1f} x")
    print(f"{calls.sum()} calls against {their_calls.sum()}; {(calls != their_calls).sum()} genes differ")


if __name__ == "__main__":
    main()
