"""Measures a row: foldwise, and each rival on as many of the genes as it can do in the time allowed."""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from .jobs import Job
from .rivals import Rivals
from .rows import SETTINGS, Record, Row
from .studies import Shape, Study, from_nivolumab, simulate
from .timers import Program, Timing, Worker

# Seconds spent on repeats, the same for everyone.
PATIENCE = 0.75
# A rival's first try has about this many counts x coefficients.
FIRST_TRY = 200_000


class Bench:
    """`budget` is the seconds that a rival should need for one run."""

    def __init__(self, folder: Path, rivals: Rivals, budget: float, scale: float, data: Path) -> None:
        self.folder, self.rivals, self.budget, self.scale, self.data = folder, rivals, budget, scale, data
        self._studies: dict[Shape, Study] = {}

    def study(self, shape: Shape) -> Study:
        if shape not in self._studies:
            folder = self.folder / str(len(self._studies))
            self._studies[shape] = from_nivolumab(shape, self.data, folder) if shape.real else simulate(shape, folder)
        return self._studies[shape]

    def measure(self, row: Row) -> Record:
        study, miniature = self.study(row.shape.scaled(self.scale)), self.study(row.shape.miniature)
        miniature = miniature.first(max(200, row.job.fewest_genes))
        # A new process for each row, so that its memory is the row's own.
        worker = Worker("foldwise", [*SETTINGS[row.setting], sys.executable, "-m", "benches.suite.jobs"])
        try:
            contest = Contest(row.job, study, miniature, worker)
            first = None if row.for_scaling else contest.first_call()
            ours = contest.in_python(study.genes)
            if ours.state != "ok":
                return {"fails": ours.reason}
            record: Record = {"seconds": _short(ours.seconds), "peak": ours.peak, "idle": ours.idle}
            if first is None:
                return record
            record["first"] = _short(first.seconds)
            if row.job.command:
                record["command"] = _short(contest.as_command(study.genes).seconds) or None
            for kind in "r", "libraries", "programs":
                record[kind] = contest.against(getattr(self.rivals, kind), self.budget)
            return record
        finally:
            worker.stop()


class Contest:
    """One job on one study. foldwise is timed once for each number of genes that a rival ends at."""

    def __init__(self, job: Job, study: Study, miniature: Study, worker: Worker) -> None:
        self.job, self.study, self.miniature, self.worker = job, study, miniature, worker
        command = Program("foldwise", [sys.executable, "-m", "foldwise"], {job.key: job.arguments})
        self.in_python = cache(lambda genes: self._time(worker, job.key, genes, PATIENCE))
        self.on_files = cache(lambda genes: self._time(worker, f"{job.key}/files", genes, PATIENCE))
        self.as_command = cache(lambda genes: self._time(command, job.key, genes, PATIENCE))

    def first_call(self) -> Timing:
        """Before any warming up, so with the modules to load and the threads to start."""
        if self.job.task.given is Study.text:
            self.job.input_file(self.study)
        return self.worker.time(self.job.key, self.study, 0)

    def _time(
        self, timer: Worker | Program, key: str, genes: int, patience: float, limit: float | None = None
    ) -> Timing:
        study = self.study.first(genes)
        if isinstance(timer, Program) or self.job.task.given is Study.text:
            self.job.input_file(study)
            self.job.input_file(self.miniature)
        timer.warm_up(key, self.miniature)
        return timer.time(key, study, patience, limit)

    def against(self, rivals: Sequence[Worker | Program], budget: float) -> list[Record]:
        records = []
        for rival in rivals:
            if self.job.key not in rival.jobs:
                continue
            genes, theirs = self._climb(rival, budget)
            record: Record = {"name": rival.name, "state": theirs.state}
            if theirs.state == "fails":
                records.append(record | {"reason": theirs.reason[:200]})
            elif theirs.state != "none":
                record |= {"genes": genes, "whole": genes == self.study.genes, "seconds": _short(theirs.seconds)}
                records.append(record | self._ours_beside(rival, genes))
                # The next rival ends as soon as it has taken longer than this one, on no more genes.
                budget = min(budget, 2 * theirs.seconds)
        return records

    def _ours_beside(self, rival: Worker | Program, genes: int) -> Record:
        if isinstance(rival, Worker):
            return {"ours": _short(self.in_python(genes).seconds)}
        record = {"ours": _short(self.on_files(genes).seconds)}
        return record | {"command": _short(self.as_command(genes).seconds)} if self.job.command else record

    def _climb(self, rival: Worker | Program, budget: float) -> tuple[int, Timing]:
        """Tries a few genes, and then doubles them as often as the times so far allow."""
        whole = self.study.genes
        shares = (whole >> halvings for halvings in range(20, 0, -1))
        sizes = [*(size for size in shares if size >= self.job.fewest_genes), whole]
        few = min(whole / 8, FIRST_TRY / self.study.design.size) / self.job.effort
        genes = max((size for size in sizes if size <= few), default=sizes[0])
        done, before = 0, Timing("ok")
        while True:
            # The limit leaves three seconds for repeats, and to load the input.
            timing = self._time(rival, self.job.key, genes, PATIENCE * (genes == whole), 3 + 2 * budget)
            if timing.state == "fails" and genes < whole and genes <= 2 * few:
                # Too few genes may have passed its filter.
                genes = min(size for size in sizes if size >= min(4 * genes, whole))
                continue
            if timing.state != "ok":
                return (done, before) if done and timing.state == "stopped" else (genes, timing)
            each = max((timing.seconds - before.seconds) / (genes - done), timing.seconds / genes / 4)
            # A ratio on all the genes is worth twice the wait.
            fitting = [
                size for size in sizes if timing.seconds + each * (size - genes) <= budget * (1 + (size == whole))
            ]
            if not done and timing.seconds < budget:
                # One time does not tell the fixed cost from that of a gene, so the next size is always tried.
                fitting += [size for size in sizes if size > genes][:1]
            done, before = genes, timing
            if (genes := max(fitting, default=0)) <= done:
                return done, timing


def _short(seconds: float) -> float:
    return float(f"{seconds:.4g}")
