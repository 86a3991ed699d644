import multiprocessing
import os
import pickle
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import pandas as pd
import pytest
from click.testing import CliRunner

import foldwise as fw
from foldwise._cli import main

CONTRAST = ("group", "treated", "control")
DATA = fw.evaluate.simulate(300, 10, covariate=0.2)[:2]
audit = partial(fw.audit, *DATA, CONTRAST, design="~ covariate + group", method="voom", permutations=60, fdr=0.8)


def assert_same(one, other):
    assert one.calls.tolist() == other.calls.tolist()
    pd.testing.assert_frame_equal(one.genes, other.genes, check_exact=True)


class Watched(ProcessPoolExecutor):
    """Notes the size of each task, and may kill one of its own workers on the way."""

    def __init__(self, kill_at=None):
        super().__init__(2, multiprocessing.get_context("spawn"))
        self.sizes, self.kill_at = [], kill_at

    def submit(self, task):
        self.sizes.append(len(pickle.dumps(task)))
        if len(self.sizes) == self.kill_at:
            next(iter(self._processes.values())).kill()
        return super().submit(task)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, scheduler_port=0) as cluster, distributed.Client(cluster) as client:
        yield client


def test_threads_give_the_same_result():
    with ThreadPoolExecutor(3) as pool:
        assert_same(audit(executor=pool), audit())


def test_processes_give_the_same_results_and_keep_the_matrix():
    with Watched() as pool:
        assert_same(audit(executor=pool), audit())
        pool.sizes.clear()
        audit(executor=pool, permutations=400)
        assert sum(size > 2000 for size in pool.sizes) < 20 < 100 <= len(pool.sizes)
        assert_same(audit(executor=pool, method="wilcoxon"), audit(method="wilcoxon"))
        benchmark = partial(fw.benchmark, *DATA, CONTRAST, methods="voom", sizes=[4], replicates=5)
        pd.testing.assert_frame_equal(benchmark(executor=pool).runs, benchmark().runs, check_exact=True)


def test_a_killed_process_does_not_change_the_result():
    with Watched(kill_at=6) as pool, pytest.warns(fw.Notice, match="worker died"):
        assert_same(audit(executor=pool), audit())


def test_an_error_in_a_task_reaches_the_caller():
    def fragile(counts, samples):
        return counts.iloc[:, 0] * 0 + 1 / int(samples["group"].equals(DATA[1]["group"]))

    with ThreadPoolExecutor(2) as pool, pytest.raises(ZeroDivisionError):
        audit(executor=pool, method=fragile)


def test_the_command_line_runs_on_dask(client, tmp_path):
    for table, name in zip(DATA, ["counts.csv", "samples.csv"], strict=True):
        table.to_csv(tmp_path / name)
    command = ["audit", str(tmp_path / "counts.csv"), "--samples", str(tmp_path / "samples.csv")]
    command += ["--contrast", *CONTRAST, "--permutations", "20"]
    here, there = (
        CliRunner().invoke(main, command + extra) for extra in ([], ["--scheduler", client.scheduler.address])
    )
    assert there.exit_code == 0, there.output
    assert there.stdout == here.stdout


def test_a_killed_dask_worker_does_not_change_the_result(client):
    executor, victim, submitted = client.get_executor(), min(client.run(os.getpid).values()), []
    submit = executor.submit

    def submit_and_kill(task):
        submitted.append(submit(task))
        if len(submitted) == 8:
            os.kill(victim, signal.SIGTERM)
        return submitted[-1]

    executor.submit = submit_and_kill
    assert_same(audit(executor=executor), audit())
    assert len(submitted) > 8
