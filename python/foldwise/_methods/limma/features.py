"""Usage in a linear model, as limma's ``diffSplice``."""

import numpy as np

from foldwise._base.arrays import Floats, Mask
from foldwise._kernels.linear import LinearFit
from foldwise._methods.features import Departures, Families, Features, Variances


def linear_features(fit: LinearFit, weights: Floats, robust: bool) -> Features:
    """Each feature's fold change goes against the precision-weighted mean of the others in its gene."""
    changes, errors = (column[:, 0] for column in fit.contrasts(weights[None]))

    def departures(rows: Mask, families: Families) -> Departures:
        change, precision, gene = changes[rows], errors[rows] ** -2, families.codes
        pooled = families.total(precision)
        overall = families.total(change * precision) / pooled
        away, rest = change - overall[gene], 1 - precision / pooled[gene]
        squares, error = away**2 * precision, errors[rows] / np.sqrt(rest)
        return Departures(away / rest, squares / rest, overall, families.total(squares), families.sizes - 1, error)

    df = np.broadcast_to(fit.df, len(changes))
    variances = Variances(fit.variance, df, robust, np.finfo(float).eps ** 2, legacy=False, lone_features_inform=True)
    return Features("moderated t test", np.isfinite(changes + errors), departures, variances)
