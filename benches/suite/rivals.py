"""Finds the rivals that are installed."""

import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .peers import LIBRARIES
from .studies import Study
from .timers import Program, Worker

Arguments = Callable[[Study], list[str]]


@dataclass(frozen=True)
class Rivals:
    """R and libraries are timed from memory to a table, and programs from files to a file."""

    r: Sequence[Worker] = field(default_factory=list)
    libraries: Sequence[Worker] = field(default_factory=list)
    programs: Sequence[Program] = field(default_factory=list)

    def versions(self) -> dict[str, str]:
        everyone: list[Worker | Program] = [*self.r, *self.libraries, *self.programs]
        return {rival.name: rival.version for rival in everyone}

    def stop(self) -> None:
        for worker in (*self.r, *self.libraries):
            worker.stop()


def _fixed(arguments: str) -> Arguments:
    return lambda _: arguments.split()


def _rsdeseq2_lrt(study: Study) -> list[str]:
    study.sheet[[]].assign(Intercept=1).to_csv(study.folder / "reduced.tsv", sep="\t")
    return _fixed("lrt --counts counts.tsv --design design.tsv --reduced-design reduced.tsv --output out.tsv")(study)


def _rust_deseq2(more: str = "") -> Arguments:
    def arguments(study: Study) -> list[str]:
        terms = [f"--{'covariate' if term == 'pair' else 'continuous'}={term}" for term in study.sheet.columns[1:-1]]
        question = "run -c counts.tsv -m samples.tsv -d group --numerator g01 --denominator g00 -o out.tsv"
        return [*question.split(), *terms, *more.split()]

    return arguments


PROGRAMS: dict[tuple[str, str], dict[str, Arguments]] = {
    ("rsdeseq2", "rsdeseq2"): {
        "deseq2": _fixed("wald --counts counts.tsv --design design.tsv --output out.tsv"),
        "deseq2-lrt": _rsdeseq2_lrt,
        "size-factors": _fixed("size-factors --counts counts.tsv --output out.tsv"),
        "vst": _fixed("vst --counts counts.tsv --output out.tsv"),
    },
    ("rust_deseq2", "rust_deseq2"): {
        "deseq2": _rust_deseq2(),
        "deseq2-lrt": _rust_deseq2("--test lrt --reduced ~1"),
        "deseq2-normal": _rust_deseq2("--shrinkage"),
        "deseq2-apeglm": _rust_deseq2("--shrinkage --shrinkage-method apeglm"),
    },
    ("limma-rust", "limma"): {
        "limma-log2": _fixed("--exprs logged.tsv --design design.tsv --coef tested --sort none --out out.tsv"),
    },
}


def find_rivals(rscript: str, pythons: Sequence[str]) -> Rivals:
    """Programs are looked for on PATH, and Python libraries in this interpreter and then in `pythons`."""

    def first_working(name: str, *commands: list[str]) -> list[Worker]:
        for command in commands:
            if shutil.which(command[0]) and (worker := Worker(name, command)).jobs:
                return [worker]
        return []

    libraries = first_working("edge-rs", ["time-edge-rs"])
    for name in LIBRARIES:
        commands = ([python, "-m", "benches.suite.peers", name] for python in (sys.executable, *pythons))
        libraries += first_working(name, *commands)
    programs = [Program(name, [file], jobs) for (name, file), jobs in PROGRAMS.items() if shutil.which(file)]
    return Rivals(first_working("R", [rscript, "benches/suite/worker.R"]), libraries, programs)
