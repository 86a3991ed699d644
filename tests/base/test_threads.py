import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise._base import thread_pool
from foldwise._core import runtime
from foldwise._methods import method_classes

CONTRAST = ("group", "treated", "control")
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")

# Hours of work in one call, on no memory: every gene is the same broadcast row.
ENDLESS = """
import numpy as np, foldwise as fw
group = np.broadcast_to(np.random.default_rng(0).random(200_000), (3_000_000, 200_000))
fw.stats.rank_sum(group[:2], group[:2])
"""


@pytest.mark.parametrize("method", [name for name in method_classes() if name != "mixed"])
def test_the_same_bits_at_any_thread_count(example, method):
    one, two, seven = (fw.compare(*example, CONTRAST, method=method, threads=threads).table for threads in (1, 2, 7))
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    pd.testing.assert_frame_equal(one, seven, check_exact=True)


def test_python_threads_can_call_side_by_side(example):
    def table(method):
        return fw.compare(*example, CONTRAST, method=method, threads=3).table

    methods = ["deseq2", "edger", "voom", "wilcoxon"] * 2
    with ThreadPoolExecutor(4) as pool:
        for method, together in zip(methods, list(pool.map(table, methods)), strict=True):
            pd.testing.assert_frame_equal(together, table(method), check_exact=True)


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own(example):
    before = fw.compare(*example, CONTRAST, threads=2).table

    def child():
        pd.testing.assert_frame_equal(fw.compare(*example, CONTRAST, threads=2).table, before)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


@posix
def test_ctrl_c_stops_a_call_during_which_python_threads_run():
    """The thread can only speak if the interpreter is released, and the call only ends if it listens for signals."""
    script = ENDLESS + (
        "import threading\n"
        "threading.Timer(0.2, print, ['released'], {'flush': True}).start()\n"
        "fw.stats.rank_sum(group, group)\n"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        assert process.stdout.readline() == "released\n"
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate()[1]
        watchdog.cancel()


@pytest.mark.parametrize("threads", [0, -1, 1.5, 10**6])
def test_a_bad_thread_count_is_refused(threads):
    with pytest.raises(fw.InputError, match="threads"):
        fw.stats.rank_sum(np.ones((1, 2)), np.ones((1, 2)), threads=threads)


def test_a_long_pass_shows_its_progress_until_a_watcher_stops_it():
    seen = []

    def watch(done):
        seen.append(done)
        if len(seen) == 2:
            raise TimeoutError

    group = np.broadcast_to(np.arange(20_000.0), (3_000_000, 20_000))
    before = runtime.set_watcher(watch)
    with pytest.raises(TimeoutError):
        fw.stats.rank_sum(group, group)
    runtime.set_watcher(before)
    assert 0 <= seen[0] < seen[1] < 1


@pytest.mark.parametrize(
    ("rayon", "openmp", "expected"), [("", "3", 3), ("5", "3", 5), ("0", "7,2", 7), ("many", "1", 1)]
)
def test_the_environment_sets_the_number_of_threads(rayon, openmp, expected, monkeypatch):
    monkeypatch.setenv("RAYON_NUM_THREADS", rayon)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    with ThreadPoolExecutor(1) as fresh:
        assert fresh.submit(thread_pool.current).result() == expected
