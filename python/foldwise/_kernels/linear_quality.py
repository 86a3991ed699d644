"""Quality weights of samples by restricted maximum likelihood (Ritchie et al., 2006), as limma's ``arrayWeights``."""

import numpy as np

from foldwise._base.arrays import Floats

# The weights are drawn towards one by the information of this many genes.
_PRIOR_GENES = 10
# A gene that the design fits exactly says nothing of the samples.
_MIN_VARIANCE = 1e-15
_TOLERANCE = 1e-5
_MAX_STEPS = 50


def reml_sample_weights(values: Floats, matrix: Floats) -> Floats:
    """Fisher scoring of the log variances of the samples, which sum to zero, for complete and unweighted values.

    With ``M`` the projection on the weighted residuals, each gene's information is ``M²`` entry by entry, less what its
    own variance takes.
    """
    samples, df = len(matrix), matrix.shape[0] - matrix.shape[1]
    weights, last_gain = np.ones(samples), np.inf
    for _ in range(_MAX_STEPS if df > 1 else 0):
        basis = np.linalg.qr(matrix * np.sqrt(weights)[:, None])[0]
        squares = values * np.sqrt(weights)
        squares -= squares @ basis @ basis.T
        variances = np.square(squares, out=squares).sum(axis=1) / df
        if (genes := np.count_nonzero(varying := variances >= _MIN_VARIANCE)) < 2:
            break
        projection = np.eye(samples) - basis @ basis.T
        free = projection.diagonal()
        score = np.einsum("g,gs->s", varying / np.maximum(variances, _MIN_VARIANCE), squares) - genes * free
        score += _PRIOR_GENES * (weights - weights.mean())
        information = genes * (np.square(projection) - np.outer(free, free) / df) + _PRIOR_GENES * np.eye(samples)
        step = np.linalg.solve(information, score)
        if (gain := score @ step / (samples - 1) / (genes + _PRIOR_GENES)) >= last_gain:
            break
        weights, last_gain = weights * np.exp(-step), gain
        if gain < _TOLERANCE:
            break
    return weights
