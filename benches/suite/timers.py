"""Times one job on one study in another process: a worker that stays alive, or a program that is run anew."""

import select
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from .studies import Study

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Timing:
    """`state` is ``ok``, ``stopped`` after `seconds`, ``fails`` for `reason`, or ``none`` if there is no such test."""

    state: str
    seconds: float = 0
    peak: float = 0
    idle: float = 0
    _: KW_ONLY
    reason: str = ""


class Worker:
    """Speaks to a process as worker.py describes. One that is stopped or dies is started again when next needed."""

    def __init__(self, name: str, command: Sequence[str]) -> None:
        self.name, self._command = name, command
        self._start()

    def _start(self) -> None:
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        self._process = subprocess.Popen(self._command, 1, stdin=pipe, stdout=pipe, stderr=nowhere, cwd=ROOT, text=True)
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self._warm: set[tuple[str, Path]] = set()
        self.version, _, jobs = self._answers.readline().partition("\t")
        self.jobs = jobs.split()

    def warm_up(self, job: str, miniature: Study) -> None:
        if self._process.poll() is not None:
            self._start()
        if (job, miniature.folder) not in self._warm:
            self._warm.add((job, miniature.folder))
            self.time(job, miniature, 0, 120)

    def time(self, job: str, study: Study, patience: float, limit: float | None = None) -> Timing:
        if self._process.poll() is not None:
            self._start()
        print(job, study.folder, patience, sep="\t", file=self._requests)
        if not select.select([self._answers], [], [], limit)[0]:
            self.stop()
            return Timing("stopped", limit or 0)
        state, *fields = self._answers.readline().rstrip("\n").split("\t")
        if not state:
            self.stop()
            return Timing("fails", reason="Its process died.")
        return Timing(state, *map(float, fields)) if state == "ok" else Timing(state, reason=" ".join(fields))

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


@dataclass(frozen=True)
class Program:
    """For each job, what gives the arguments to run the program with in a study's folder."""

    name: str
    command: Sequence[str]
    jobs: Mapping[str, Callable[[Study], list[str]]]
    version: str = ""

    def warm_up(self, job: str, miniature: Study) -> None:
        """A program starts anew each time."""

    def time(self, job: str, study: Study, patience: float, limit: float | None = None) -> Timing:
        command = [*self.command, *self.jobs[job](study)]
        times: list[float] = []
        while not times or (len(times) < 5 and sum(times) < patience):
            start = time.perf_counter()
            try:
                subprocess.run(command, cwd=study.folder, capture_output=True, text=True, timeout=limit, check=True)
            except subprocess.TimeoutExpired as error:
                return Timing("stopped", error.timeout)
            except subprocess.CalledProcessError as error:
                return Timing("fails", reason=error.stderr.strip().rpartition("\n")[2])
            times.append(time.perf_counter() - start)
        return Timing("ok", min(times))
