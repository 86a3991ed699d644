"""The core's steps that are edgeR's own."""

from foldwise._core.edger import adjusted_deviances as adjusted_deviances
from foldwise._core.edger import count_parts as count_parts
from foldwise._core.edger import deviance_moments as deviance_moments
from foldwise._core.edger import deviances as deviances
from foldwise._core.edger import equalized as equalized
from foldwise._core.edger import huber_weights as huber_weights
from foldwise._core.edger import profiles as profiles
from foldwise._kernels.negbin import Solver


def solver(prior_count: float = 0, tolerance: float = 1e-7) -> Solver:
    """The tolerance leaves the coefficients right to about as much, which is finer than edgeR's own."""
    return Solver(tolerance=tolerance, prior_count=prior_count)
