"""Times the jobs of a Python library, in a process of its own. worker.R and ../edge_rs do the same for theirs.

A worker stays alive, so that it loads and compiles once. Its lines have tabs between their fields:

- It first prints its version, and the jobs that it can do with spaces between them.
- It reads requests: a job, a study's folder, and the seconds to spend on repeats.
- It answers ``ok`` and the best of up to five times, ``fails`` and the reason, or ``none`` if it has no such test for
  that design. This worker adds two sizes in bytes: its peak while it ran, and its size before it had the input.
"""

import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from .studies import Study


@dataclass(frozen=True)
class Task:
    """`run` is timed. It takes what `given` made of the study beforehand, and the study."""

    run: Callable[[Any, Study], Any]
    given: Callable[[Study], Any] = Study.counts


def _memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _time(task: Task, study: Study, patience: float) -> str:
    idle = _memory("VmRSS")
    data = task.given(study)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak of making the input.
    times: list[float] = []
    while not times or (len(times) < 5 and sum(times) < patience):
        start = time.perf_counter()
        task.run(data, study)
        times.append(time.perf_counter() - start)
    return f"ok\t{min(times)}\t{_memory('VmHWM')}\t{idle}"


def serve(library: str, tasks: dict[str, Task]) -> None:
    # What a library prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    print(_version(library), " ".join(tasks), sep="\t", file=answers)
    for request in sys.stdin:
        job, folder, patience = request.split("\t")
        try:
            answer = _time(tasks[job], Study(Path(folder)), float(patience))
        except NoSuchTest:
            answer = "none"
        except Exception as error:
            answer = f"fails\t{error!r}".replace("\n", " ")
        print(answer, file=answers)


def _version(library: str) -> str:
    return sys.modules[library].__version__ if library == "foldwise" else metadata.version(library)


class NoSuchTest(Exception):
    """The library has no test for this design."""
