"""Times the readers beside pyarrow's CSV reader, and measures their peak memory. Each runs in a process of its own.

Usage: python benches/reading.py [--folder FOLDER] [--only table|files]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

GENES, SAMPLES, FILES = 56_000, 1_376, 1_000
MEASURE = """
import re, time, warnings
from pathlib import Path
import pyarrow.csv, foldwise as fw, foldwise.reading, foldwise._threads
warnings.simplefilter("ignore")
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024
before, start = peak(), time.perf_counter()
{}
print(time.perf_counter() - start, peak() - before)
"""


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(0)
    means = np.exp(random.normal(2, 3, GENES))
    columns = {f"s{i}": random.poisson(means) for i in range(SAMPLES)}
    ids = pa.array([f"ENSG{i:011}" for i in range(GENES)])
    pyarrow.csv.write_csv(pa.table({"gene": ids, **columns}), folder / "table.csv")
    (folder / "htseq").mkdir()
    plain = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    for name in list(columns)[:FILES]:
        pyarrow.csv.write_csv(pa.table([ids, columns[name]], ["gene", "count"]), folder / f"htseq/{name}.txt", plain)


def report(label: str, code: str, samples: int) -> float:
    output = subprocess.run([sys.executable, "-c", MEASURE.format(code)], check=True, stdout=subprocess.PIPE).stdout
    seconds, memory = map(float, output.split())
    print(f"{label:36} {seconds:6.2f} s  {memory / (8 * GENES * samples):5.2f} x the matrix in memory", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keeps the inputs for another run")
    parser.add_argument("--only", choices=["table", "files"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        table, files = repr(str(folder / "table.csv")), repr(str(folder / "htseq"))
        if not (folder / "table.csv").exists():
            write_inputs(folder)
        if options.only != "files":
            theirs = report("table, pyarrow", f"pyarrow.csv.read_csv({table})", SAMPLES)
            ours = report("table, foldwise", f"fw.read_counts({table})", SAMPLES)
            print(f"foldwise is {theirs / ours:.1f} x as fast")
        if options.only != "table":
            tabs = "parse_options=pyarrow.csv.ParseOptions(delimiter='\\t')"
            each = f"[pyarrow.csv.read_csv(file, {tabs})[1] for file in Path({files}).iterdir()]"
            theirs = report("files, pyarrow (ids not matched)", each, FILES)
            report("files, foldwise on one thread", f"with fw._threads.using(1): fw.read_counts({files})", FILES)
            ours = report("files, foldwise", f"fw.read_counts({files})", FILES)
            print(f"foldwise is {theirs / ours:.1f} x as fast")


if __name__ == "__main__":
    main()
