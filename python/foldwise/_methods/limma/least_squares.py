"""What the figure of voom's trend fits by."""

from foldwise._design import Design
from foldwise._kernels import linear
from foldwise._kernels.linear import Observations as Observations


class LinearFit:
    @staticmethod
    def of(observations: Observations, _: Design) -> linear.LinearFit:
        return observations.fit()
