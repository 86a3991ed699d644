"""Times whole commands, from a new process to its exit, beside the import of the libraries that they need.

Usage: python benches/start_up.py [--repeats N] [ARGUMENTS OF foldwise compare]
Without arguments it compares a simulated table of 64,000 genes x 8 samples.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import foldwise as fw


def simulated(folder: Path) -> list[str]:
    study = fw.evaluate.simulate(64_000, 4)
    study.counts.to_csv(folder / "counts.csv")
    study.samples.to_csv(folder / "samples.csv")
    return [f"{folder}/counts.csv", f"--samples={folder}/samples.csv", "--contrast", "group", "treated", "control"]


def seconds(arguments: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--repeats", type=int, default=5)
    options, given = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        compare = ["-m", "foldwise", "compare", *(given or simulated(Path(folder))), "-o", f"{folder}/result.csv"]
        commands = {
            "import pandas, scipy.special, formulaic": ["-c", "import pandas, scipy.special, formulaic"],
            "foldwise --help": ["-m", "foldwise", "--help"],
            "foldwise compare": compare,
            "  with --method deseq2": [*compare, "--method=deseq2"],
            "  with --method edger": [*compare, "--method=edger"],
            "  with --report": [*compare, f"--report={folder}/report.html"],
        }
        # In turns, so that a busy spell slows all alike. The first round only warms the caches.
        rounds = [[seconds(command) for command in commands.values()] for _ in range(options.repeats + 1)]
    medians = list(map(median, zip(*rounds[1:], strict=True)))
    for name, taken in zip(commands, medians, strict=True):
        print(f"{name:42}{taken:6.3f} s {taken / medians[0]:5.2f} x the import")


if __name__ == "__main__":
    main()
