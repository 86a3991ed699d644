"""More ways to judge a method on real data, after Love et al. (2014) and Li et al. (2022). Each gives a table."""

from foldwise.evaluate._enrichment import enrichment
from foldwise.evaluate._fit import goodness_of_fit, normality
from foldwise.evaluate._overlap import overlap
from foldwise.evaluate._simulate import Simulation, simulate
from foldwise.evaluate._splits import held_out, null_splits

__all__ = ["Simulation", "enrichment", "goodness_of_fit", "held_out", "normality", "null_splits", "overlap", "simulate"]
