from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example():
    """The counts and the sample sheet that ship in examples/."""
    return tuple(pd.read_csv(EXAMPLES / name, index_col=0) for name in ("counts.csv", "samples.csv"))
