"""Samples that look failed or swapped."""

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats
from foldwise._qc.distances import Distances
from foldwise._qc.expression import Analysis, Expression
from foldwise._qc.groups import Groups
from foldwise._qc.swaps import find_swaps

# Each is a ratio to the typical sample.
_FEW_READS, _FEW_GENES, _FAR = 0.1, 0.5, 2.0
# Distances by fewer genes differ twofold by chance.
_MIN_GENES = 50


def sample_quality(analysis: Analysis) -> pd.DataFrame:
    """Look for samples that failed or whose labels were swapped. A flag is a reason to check the lab's records.

    Parameters
    ----------
    analysis
        A result or a fit.

    Returns
    -------
    A row for each sample: its ``group``; for counts, its ``reads`` and the genes ``detected``; its ``distance`` from
    its nearest samples, as a root mean square of log2 differences; and a ``flag``, which is empty or says what is odd.

    Examples
    --------
    >>> import foldwise as fw
    >>> samples = fw.read_samples("examples/samples.csv")
    >>> samples.loc["s01", "group"] = "treated"
    >>> result = fw.compare("examples/counts.csv", samples, ("group", "treated", "control"))
    >>> sample_quality(result).loc["s01", "flag"]
    'may be swapped: it looks like control'
    """
    expression = Expression.of(analysis)
    study, groups = expression.study, expression.groups()
    table = pd.DataFrame({"group": np.array(groups.names)[groups.codes]}, index=study.samples)
    faults = {}
    if study.scale == "counts":
        table["reads"], table["detected"] = study.totals, np.count_nonzero(expression.values, axis=0)
        faults["few reads"] = study.totals < _FEW_READS * np.median(study.totals)
        faults["few genes detected"] = table["detected"].to_numpy() < _FEW_GENES * _typical(table["detected"], groups)
    distances = Distances.of(expression.centred, groups)
    peers = np.bincount(groups.codes[distances.landmarks])[groups.codes]
    # In a cohort, a few samples that failed alike must not vouch for each other.
    table["distance"] = distances.ranked(np.maximum(peers // 10 - 1, 0))
    usual = np.maximum(_typical(table["distance"], groups), table["distance"].median())
    shallow = faults.get("few reads", np.zeros(len(table), dtype=bool))
    has_sound_peer = np.bincount(groups.codes, ~shallow)[groups.codes] > ~shallow
    faults["unlike all other samples"] = (
        (table["distance"].to_numpy() > _FAR * usual) & has_sound_peer & (len(expression.expressed) >= _MIN_GENES)
    )
    swaps = find_swaps(analysis, expression, groups)
    flags = {sample: f"may be swapped: it looks like {groups.names[group]}" for sample, group in swaps.items()}
    for sample in np.flatnonzero(np.any(list(faults.values()), axis=0)).tolist():
        flags[sample] = "may have failed: " + ", ".join(name for name, found in faults.items() if found[sample])
    return table.assign(flag=[flags.get(sample, "") for sample in range(len(table))])


def _typical(values: pd.Series, groups: Groups) -> Floats:
    """The median of each sample's group, or of all samples where the group is too small to have a majority."""
    grouped = values.groupby(groups.codes)
    return grouped.transform("median").where(grouped.transform("size") > 2, values.median()).to_numpy()
