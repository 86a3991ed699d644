import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

import foldwise as fw

os.environ["MPLBACKEND"] = "agg"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parents[1] / "examples"
CONTRAST = ("group", "treated", "control")


@pytest.fixture
def example():
    """The counts and the sample sheet that ship in examples/."""
    return tuple(pd.read_csv(EXAMPLES / name, index_col=0) for name in ("counts.csv", "samples.csv"))


@pytest.fixture(scope="session")
def counts():
    return fw.read_counts(EXAMPLES / "counts.csv")


@pytest.fixture(scope="session")
def samples():
    return fw.read_samples(EXAMPLES / "samples.csv")


@pytest.fixture(scope="session")
def compare(counts, samples):
    return lambda counts=counts, samples=samples, contrast=CONTRAST, **options: fw.compare(
        counts, samples, contrast, **options
    )


@pytest.fixture(scope="session")
def result(compare):
    return compare(design="~ batch + group")


@pytest.fixture(scope="session")
def audit(counts, samples):
    return fw.audit(counts, samples, CONTRAST, method="deseq2", permutations=20)


@pytest.fixture(scope="session")
def benchmark(counts, samples):
    options = {"methods": ["voom", "wilcoxon"], "sizes": [3, 6], "replicates": 2, "truth": "thinning"}
    return fw.benchmark(counts, samples, CONTRAST, **options)


@pytest.fixture
def default_style():
    """Libraries that other tests use change matplotlib's settings."""
    from matplotlib import style

    with style.context("default"):
        yield
