"""Samples that look failed or swapped."""

import numpy as np
import pandas as pd

from foldwise._expression import Analysis, Expression, Groups, best_first, most_variable
from foldwise._matrix import Floats
from foldwise.design import Design
from foldwise.result import Result

# Each is a ratio to the typical sample.
_FEW_READS, _FEW_GENES, _FAR = 0.1, 0.5, 2.0
# A sample belongs with one group rather than another if it is at most this part as far from it.
_CLEARLY_NEARER = 0.8
_BEST_GENES = 100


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
    study, groups = expression.study, Groups.of(analysis)
    table = pd.DataFrame({"group": np.array(groups.names)[groups.codes]}, index=study.samples)
    faults = {}
    if study.scale == "counts":
        table["reads"], table["detected"] = study.totals, np.count_nonzero(expression.values, axis=0)
        faults["few reads"] = study.totals < _FEW_READS * np.median(study.totals)
        faults["few genes detected"] = table["detected"].to_numpy() < _FEW_GENES * _typical(table["detected"], groups)
    nearest = np.sort(_distances(expression.centred), axis=1)
    sizes = np.bincount(groups.codes)
    # In a cohort, a few samples that failed alike must not vouch for each other.
    table["distance"] = nearest[np.arange(len(table)), np.maximum(sizes[groups.codes] // 10, 1)]
    usual = np.maximum(_typical(table["distance"], groups), table["distance"].median())
    faults["unlike all other samples"] = (table["distance"].to_numpy() > _FAR * usual) & (sizes[groups.codes] > 1)
    flags = {
        sample: f"may be swapped: it looks like {groups.names[group]}"
        for logs in _telling_genes(analysis, expression, groups)
        for sample, group in _strays(_distances(logs), groups).items()
    }
    for sample in np.flatnonzero(np.any(list(faults.values()), axis=0)).tolist():
        flags[sample] = "may have failed: " + ", ".join(name for name, found in faults.items() if found[sample])
    return table.assign(flag=[flags.get(sample, "") for sample in range(len(table))])


def _typical(values: pd.Series, groups: Groups) -> Floats:
    """The median of each sample's group, or of all samples where the group is too small to have a majority."""
    grouped = values.groupby(groups.codes)
    return grouped.transform("median").where(grouped.transform("size") > 2, values.median()).to_numpy()


def _distances(logs: Floats) -> Floats:
    products = logs.T @ logs / max(len(logs), 1)
    squares = np.diag(products)
    return np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0))


def _telling_genes(analysis: Analysis, expression: Expression, groups: Groups) -> list[Floats]:
    """The most variable genes show swaps that ruin the test, and the best genes show those of a subtle effect."""
    design = expression.study.design
    sets = [most_variable(_adjusted(expression.centred, design, groups))]
    if isinstance(analysis, Result):
        best = best_first(analysis.table.iloc[expression.expressed])[:_BEST_GENES]
        sets.append(_adjusted(expression.centred[best], design, groups))
    return sets


def _adjusted(logs: Floats, design: Design, groups: Groups) -> Floats:
    """Less the effects of the design's other terms, such as batches and donors."""
    others = [term for term in design.terms if term.columns and not set(term.columns) & set(groups.columns)]
    if not (columns := [column for term in others for column in term.coefficients]):
        return logs
    effects = design.matrix[:, columns] - design.matrix[:, columns].mean(axis=0)
    return logs - logs @ np.linalg.pinv(design.matrix)[columns].T @ effects.T


def _strays(distances: Floats, groups: Groups) -> dict[int, int]:
    """The samples that lie in another group, and that group. Groups that overlap anyway have no strays."""
    samples, members = np.arange(len(distances)), groups.members()
    to_group = np.full((len(samples), len(members)), np.inf)
    for code, group in enumerate(members):
        if len(group) > 1:
            # The lower median, which a stray in a group of three cannot move. A member's first is its own zero.
            middle = np.where(groups.codes == code, len(group) // 2, (len(group) - 1) // 2)
            to_group[:, code] = np.sort(distances[:, group], axis=1)[samples, middle]
    to_own, nearest = to_group[samples, groups.codes], to_group.argmin(axis=1)
    strays = {}
    for sample in np.flatnonzero(np.isfinite(to_own) & (to_group.min(axis=1) < _CLEARLY_NEARER * to_own)).tolist():
        own, other = int(groups.codes[sample]), int(nearest[sample])
        at_home = [
            to_own[members[a]] < _CLEARLY_NEARER * to_group[members[a], b] for a, b in [(own, other), (other, own)]
        ]
        # All but a tenth must be at home, or all but the two of one swap.
        if (away := ~np.concatenate(at_home)).sum() <= max(2, len(away) // 10) and away.mean() < 0.5:
            strays[sample] = other
    return strays
