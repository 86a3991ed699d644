"""Times foldwise beside R and its peers, and writes the tables of docs/speed.md. Needs Linux."""

import argparse
import os
import platform
import re
import signal
import tempfile
import time
from pathlib import Path

import foldwise as fw

from .measuring import Bench
from .rivals import Rivals, find_rivals
from .rows import ROWS, Results, Row
from .table import write_page
from .timers import ROOT


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benches.suite", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", help="time only the rows whose names match one of these regular expressions")
    add("--list", action="store_true", help="print the rows' names")
    add("--missing", action="store_true", help="time only the rows that have no stored result")
    add("--table", action="store_true", help="time nothing, and write the tables from the stored results")
    add("--rscript", default="Rscript", metavar="PROGRAM", help="what runs R")
    add(
        "--python", action="append", default=[], metavar="PROGRAM", help="another interpreter that has peers; repeat it"
    )
    add("--data", type=Path, metavar="FOLDER", help="has nivolumab's counts.csv.gz and samples.csv, for its rows")
    add("--alone", action="store_true", help="time no rivals")
    add("--budget", type=float, default=3, metavar="SECONDS", help="for one run of a rival (default: %(default)s)")
    add("--scale", type=float, default=1, metavar="SHARE", help="simulate this share of the genes; needs --out")
    add("--out", type=Path, metavar="FOLDER", help="keep the results and the tables here, and leave docs/ alone")
    return parser


def _machine(scale: float) -> str:
    described = Path("/proc/cpuinfo").read_text()
    processor = next(iter(re.findall(r"model name\s*: (.*)", described)), platform.machine())
    vectors = "AVX-512" if "avx512f" in described else "AVX2" if "avx2" in described else "no AVX2"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    machine = f"{len(os.sched_getaffinity(0))} cores of an {processor} ({vectors}) and {memory:.0f} GB under Linux"
    return machine if scale == 1 else f"{machine}, at {scale:g} times the stated genes"


def _measure(rows: list[Row], options: argparse.Namespace, results: Results, page: Path) -> None:
    # As after Ctrl-C, a run that is killed stops its workers and removes its gigabytes of studies.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rivals = Rivals() if options.alone else find_rivals(options.rscript, options.python)
    print("Rivals:", ", ".join(rivals.versions()) or "none", flush=True)
    results.versions = {"foldwise": ""} | results.versions | {"foldwise": fw.__version__} | rivals.versions()
    try:
        with tempfile.TemporaryDirectory() as folder:
            bench, start = Bench(Path(folder), rivals, options.budget, options.scale, options.data), time.monotonic()
            for number, row in enumerate(rows, 1):
                results.rows[row.name] = bench.measure(row)
                results.save()
                write_page(results, page)
                print(f"{number}/{len(rows)} after {time.monotonic() - start:.0f} s: {row.name}", flush=True)
    finally:
        rivals.stop()


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if options.scale != 1 and not options.out:
        parser.error("--scale needs --out, since the docs take only figures of the full size")
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    results = Results((options.out or ROOT / "benches/suite") / "results.json")
    page = (options.out or ROOT / "docs") / "speed.md"
    rows = [row for row in ROWS if re.search("|".join(options.patterns), row.name)]
    rows = [row for row in rows if options.data or not row.shape.real]
    if not rows:
        parser.error("no row matches; --list prints their names")
    if options.missing:
        rows = [row for row in rows if row.name not in results.rows]
    if options.list:
        print(*(row.name for row in rows), sep="\n")
    elif options.table:
        write_page(results, page)
    elif results.rows and results.machine != _machine(options.scale):
        parser.error(f"{results.path} is from {results.machine}; delete it, or give another --out")
    else:
        results.machine = _machine(options.scale)
        _measure(rows, options, results, page)


if __name__ == "__main__":
    main()
