import os
import subprocess
import sys

import mpmath
import numpy as np
import pytest

from foldwise._core import runtime

rng = np.random.default_rng(0)
NEAR_ONE = 1 + np.geomspace(1e-15, 0.5, 40) * rng.choice([-1, 1], 40)
GAMMA_RANGE = np.concatenate([np.geomspace(1e-100, 1e18, 150), rng.uniform(0, 12, 150), [1, 2]])

# The function, its arguments, the size below which the error is absolute, and the error allowed.
FUNCTIONS = {
    "ln": (mpmath.log, np.concatenate([np.geomspace(1e-307, 1e308, 200), NEAR_ONE, rng.uniform(0.5, 3, 99)]), 0, 5e-16),
    "ln_1p": (
        mpmath.log1p,
        np.concatenate([np.geomspace(1e-300, 1e300, 200), NEAR_ONE - 1, rng.uniform(-1, 3, 99)]),
        0,
        7e-16,
    ),
    "exp": (mpmath.exp, np.concatenate([rng.uniform(-708, 708, 200), rng.normal(size=99), [0]]), 0, 5e-16),
    "ln_gamma": (mpmath.loggamma, GAMMA_RANGE, 1, 2e-14),
    "digamma": (mpmath.digamma, GAMMA_RANGE, 1, 5e-15),
    "trigamma": (lambda x: mpmath.polygamma(1, x), GAMMA_RANGE, 0, 5e-14),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_agrees_with_mpmath(name):
    exact, arguments, floor, allowed = FUNCTIONS[name]
    with mpmath.workdps(40):
        for x, ours in zip(arguments.tolist(), runtime.evaluate(name, arguments).tolist(), strict=True):
            expected = exact(mpmath.mpf(x))
            assert abs(ours - expected) <= allowed * max(abs(expected), floor), x


@pytest.mark.parametrize("instructions", ["scalar", "avx2"])
def test_narrower_instructions_pass_too(instructions):
    if instructions == runtime.instructions():
        pytest.skip("these are the instructions in use")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "mpmath"]
    subprocess.run(command, env=os.environ | {"FOLDWISE_SIMD": instructions}, check=True, capture_output=True)
