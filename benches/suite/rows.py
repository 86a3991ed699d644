"""The rows that are measured, and what is kept of them between runs."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .jobs import FEATURES, JOBS, MAIN, Job
from .studies import HUGE, LARGE, LONG, MEDIUM, Shape

Record = dict[str, Any]
# What goes before the command that starts foldwise.
SETTINGS = {
    "": [],
    "one core": ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))],
    "AVX2": ["env", "FOLDWISE_SIMD=avx2"],
    "scalar": ["env", "FOLDWISE_SIMD=scalar"],
}


@dataclass(frozen=True)
class Row:
    """A row for scaling is timed in Python alone, perhaps under one of `SETTINGS`."""

    job: Job
    shape: Shape
    setting: str = ""

    @property
    def name(self) -> str:
        return "/".join(filter(None, [self.job.key, self.shape.name, self.setting]))

    @property
    def for_scaling(self) -> bool:
        return bool(self.setting) or self.shape not in self.job.shapes


def _for_scaling(job: Job) -> list[tuple[Shape, str]]:
    sizes = [(MEDIUM, ""), (LONG, "")] if job in MAIN or job in FEATURES else []
    return sizes + [(LARGE, "one core"), (HUGE, "one core"), (LARGE, "AVX2"), (LARGE, "scalar")] * (job in MAIN)


# A method's rows for scaling come right after those that they are compared with, in case the machine's speed drifts.
ROWS = [
    Row(job, shape, setting)
    for job in JOBS
    for shape, setting in [*((shape, "") for shape in job.shapes), *_for_scaling(job)]
]


class Results:
    """A file with the machine, the rivals' versions and a record for each row that has been measured."""

    def __init__(self, path: Path) -> None:
        self.path = path
        stored = json.loads(path.read_text()) if path.exists() else {}
        self.machine: str = stored.get("machine", "")
        self.versions: dict[str, str] = stored.get("versions", {})
        self.rows: dict[str, Record] = stored.get("rows", {})

    def save(self) -> None:
        # A line a row, and in the table's order, so that a diff shows which were measured again.
        rows = ",\n".join(
            f"{json.dumps(row.name)}: {json.dumps(self.rows[row.name])}" for row in ROWS if row.name in self.rows
        )
        head = f'"machine": {json.dumps(self.machine)},\n"versions": {json.dumps(self.versions)}'
        draft = self.path.with_suffix(".part")
        draft.write_text(f'{{{head},\n"rows": {{\n{rows}\n}}}}\n')
        draft.replace(self.path)
