"""Running many numbered trials: on this machine's threads, or through any executor."""

import os
import socket
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from functools import partial
from threading import get_ident
from typing import Any, Generic, TypeVar

import pandas as pd

from foldwise._base import progress_bar, thread_pool
from foldwise.errors import InputError, muted, notify

T = TypeVar("T")

# Trials side by side also overlap their serial steps. More than this many would queue for the interpreter.
_MAX_SIDE_BY_SIDE = 8
_MAX_JOBS_KEPT = 2
_jobs: dict[str, Any] = {}
"""The latest jobs that this process was sent as a worker."""


def require_differences(alternative: object) -> None:
    if alternative == "within":
        raise InputError(
            "Where no gene differs, the calls of alternative='within' are true, so they cannot be scored as false."
        )


def run_trials(
    job: Callable[[range], T],
    count: int,
    unit: str,
    *,
    batch: int = 1,
    thread_safe: bool = True,
    executor: Executor | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Iterator[tuple[range, T]]:
    """Call `job` on the numbers below `count`, `batch` at a time. Yields each batch with its result, in any order."""
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}. For Dask, give "
            "client.get_executor()."
        )
    batches = deque(range(start, min(start + batch, count)) for start in range(0, count, batch))
    with progress_bar.bar(count, unit, progress) as advance:
        remote = () if executor is None else _through(executor, job, batches, threads or 1)
        for results in remote, _here(job, batches, threads or thread_pool.current(), thread_safe):
            for numbers, result in results:
                advance(len(numbers))
                yield numbers, result


def collect_rows(
    trial: Callable[[int], Iterable[tuple[Any, ...]]],
    count: int,
    unit: str,
    columns: list[str],
    thread_safe: bool,
    executor: Executor | None,
    threads: int | None,
    progress: bool | None,
) -> pd.DataFrame:
    """The rows of all the trials, in the order of their numbers."""
    done = run_trials(
        partial(_rows, trial),
        count,
        unit,
        thread_safe=thread_safe,
        executor=executor,
        threads=threads,
        progress=progress,
    )
    return pd.DataFrame(
        [row for _, rows in sorted(done, key=lambda pair: pair[0].start) for row in rows], columns=columns
    )


def _rows(trial: Callable[[int], Iterable[tuple[Any, ...]]], numbers: range) -> list[tuple[Any, ...]]:
    return [row for number in numbers for row in trial(number)]


def _here(
    job: Callable[[range], T], batches: deque[range], threads: int, thread_safe: bool
) -> Iterator[tuple[range, T]]:
    lanes = min(threads, _MAX_SIDE_BY_SIDE, len(batches)) if thread_safe else 1
    if lanes <= 1:
        yield from ((numbers, _quietly(job, numbers, threads)) for numbers in batches)
        return
    with ThreadPoolExecutor(lanes) as pool:
        running: deque[tuple[range, Future[T]]] = deque()
        try:
            while batches or running:
                while batches and len(running) < 2 * lanes:
                    numbers = batches.popleft()
                    running.append((numbers, pool.submit(_quietly, job, numbers, threads // lanes)))
                numbers, future = running.popleft()
                yield numbers, future.result()
        finally:
            pool.shutdown(cancel_futures=True)


def _through(
    executor: Executor, job: Callable[[range], T], batches: deque[range], threads: int
) -> Iterator[tuple[range, T]]:
    """Workers keep the job, which holds the matrix, and a task carries it only after a worker was found without.

    An executor does not say how many workers it has, so the tasks in flight grow with the workers heard from. If the
    executor breaks, the unfinished batches are left in `batches`.
    """
    token, workers, owed = uuid.uuid4().hex, set[str](), 1
    running: dict[Future[tuple[str, T | None]], range] = {}
    try:
        while batches or running:
            while batches and len(running) < 2 * len(workers) + 2:
                future = executor.submit(_Task(token, job if owed else None, batches[0], threads))
                running[future], owed = batches.popleft(), max(owed - 1, 0)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, result = future.result()
                numbers = running.pop(future)
                workers.add(worker)
                if result is None:
                    batches.appendleft(numbers)
                    owed += 1
                else:
                    yield numbers, result
    except BrokenExecutor:
        batches.extend(running.values())
        notify("A worker died and its executor stopped, so the rest runs in this process. The result is the same.")
    finally:
        _jobs.pop(token, None)
        for future in running:
            future.cancel()


class _Task(Generic[T]):
    """Gives the name of the worker that ran it, and the result, or None if the worker lacks the job."""

    def __init__(self, token: str, job: Callable[[range], T] | None, numbers: range, threads: int) -> None:
        self.token, self.job, self.numbers, self.threads = token, job, numbers, threads
        # Dask answers a task that it has seen before from memory, and would hash the matrix to find out.
        self.key = uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self.key

    def __call__(self) -> tuple[str, T | None]:
        job = self.job or _jobs.get(self.token)
        if self.job is not None:
            _jobs[self.token] = self.job
            for old in list(_jobs)[:-_MAX_JOBS_KEPT]:
                _jobs.pop(old, None)
        worker = f"{socket.gethostname()} {os.getpid()} {get_ident()}"
        return worker, None if job is None else _quietly(job, self.numbers, self.threads)


def _quietly(job: Callable[[range], T], numbers: range, threads: int) -> T:
    with thread_pool.using(threads), muted():
        return job(numbers)
