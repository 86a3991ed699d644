"""Times DESeq2 beside its ports, measures its memory, and what pairing costs.

Usage: python benches/deseq2.py COUNTS SAMPLES COLUMN [--first N] [--pairs COLUMN]
                                [--pydeseq2 PYTHON] [--inmoose PYTHON] [--rust-deseq2 PROGRAM] [--rsdeseq2 PROGRAM]

COLUMN must hold two groups, and --first takes that many samples of each. The Python ports are timed from counts in
memory to the table. The Rust ports are programs, so they and foldwise are timed from files to a file.
"""

import argparse
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import foldwise as fw

LOAD = """
import sys, time, warnings, pandas as pd
warnings.simplefilter("ignore")
counts, sheet = (pd.read_csv(name, sep="\\t", index_col=0) for name in ("counts.tsv", "samples.tsv"))
"""
PYTHON_PORTS = {
    "pydeseq2": """
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats
start = time.perf_counter()
data = DeseqDataSet(counts=counts.T, metadata=sheet, design="~group", quiet=True)
data.deseq2()
DeseqStats(data, ["group", "b", "a"], quiet=True).summary()
print(time.perf_counter() - start)
""",
    "inmoose": """
from inmoose.deseq2 import DESeq, DESeqDataSet
start = time.perf_counter()
DESeq(DESeqDataSet(counts.T, sheet, "~group"), quiet=True).results()
print(time.perf_counter() - start)
""",
}
PROGRAMS = {
    "rust_deseq2": "run -c counts.tsv -m samples.tsv -d group --numerator b --denominator a -o out.tsv",
    "rsdeseq2": "wald --counts counts.tsv --design design.tsv --fit-type parametric --coefficient 1 --output out.tsv",
}
# Linux only: once the counts and the code are loaded, freed memory is given back and the peak is reset.
MEMORY = """
import ctypes, foldwise as fw
def kilobytes(field):
    return int(next(line for line in open("/proc/self/status") if line.startswith(field)).split()[1])
counts = counts.copy()
fw.compare(counts.iloc[:500], sheet, ("group", "b", "a"), method="deseq2")
ctypes.CDLL(None).malloc_trim(0)
open("/proc/self/clear_refs", "w").write("5")
before = kilobytes("VmRSS")
fw.compare(counts, sheet, ("group", "b", "a"), method="deseq2")
print((kilobytes("VmHWM") - before) * 1024 / (8 * counts.size))
"""
CONTRAST = ("group", "b", "a")


def best(work: Callable[[], object], repeats: int = 3) -> float:
    first = timeit.timeit(work, number=1)
    return first if first > 3 else min(timeit.repeat(work, number=1, repeat=repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "counts", "samples", "column":
        parser.add_argument(name)
    parser.add_argument("--first", type=int)
    for name in "pairs", *PYTHON_PORTS, *PROGRAMS:
        parser.add_argument("--" + name.replace("_", "-"))
    options = vars(parser.parse_args())
    given = fw.read_samples(options["samples"]).groupby(options["column"]).head(options["first"] or sys.maxsize)
    codes = pd.factorize(given[options["column"]], sort=True)[0]
    counts, sheet = fw.read_counts(options["counts"])[given.index], given.assign(group=["ab"[code] for code in codes])
    print(f"{len(counts):,} genes x {len(sheet)} samples")
    ours = best(lambda: fw.compare(counts, sheet, CONTRAST, method="deseq2"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        counts.to_csv(folder / "counts.tsv", sep="\t", index_label="gene")
        sheet[["group"]].to_csv(folder / "samples.tsv", sep="\t", index_label="sample")
        pd.DataFrame({"Intercept": 1, "b": codes}, sheet.index).to_csv(
            folder / "design.tsv", sep="\t", index_label="sample"
        )

        def run(*command: str) -> bytes:
            return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout

        files = folder / "counts.tsv", folder / "samples.tsv"
        on_files = best(lambda: fw.compare(*files, CONTRAST, method="deseq2").write(folder / "ours.tsv"))
        print(f"foldwise     {ours:7.3f} s, or {on_files:.3f} s from files to a file", flush=True)
        print(f"peak memory  {float(run(sys.executable, '-c', LOAD + MEMORY)):7.2f} x the matrix as float64")
        for port, script in PYTHON_PORTS.items():
            if options[port]:
                theirs = float(run(options[port], "-c", LOAD + script).split()[-1])
                print(f"{port:12} {theirs:7.3f} s {theirs / ours:6.1f}x", flush=True)
        for port, arguments in PROGRAMS.items():
            if options[port]:
                theirs = best(lambda port=port, arguments=arguments: run(options[port], *arguments.split()))
                print(f"{port:12} {theirs:7.3f} s {theirs / on_files:6.1f}x", flush=True)
    if donor := options["pairs"]:
        paired = sheet[sheet.groupby(donor)["group"].transform("nunique") == 2]
        chosen = counts[paired.index]
        plain, within = (
            best(lambda design=design: fw.compare(chosen, paired, CONTRAST, design=design, method="deseq2"))
            for design in ("~ group", f"~ {donor} + group")
        )
        print(
            f"{paired[donor].nunique()} pairs     {within:7.3f} s, {within / plain:.1f} x the {plain:.3f} s without "
            "pairing"
        )


if __name__ == "__main__":
    main()
