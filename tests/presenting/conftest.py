from pathlib import Path

import matplotlib
import pytest
from matplotlib import style

import foldwise as fw

matplotlib.use("agg")
EXAMPLES = Path(__file__).parents[2] / "examples"
CONTRAST = ("group", "treated", "control")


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


@pytest.fixture(autouse=True)
def default_style():
    """Libraries that other tests use change matplotlib's settings."""
    with style.context("default"):
        yield
