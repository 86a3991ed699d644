"""The table of the checks on each sample."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldwise._qc.expression import Analysis, require_analysis, subject_of
from foldwise._qc.groups import Groups
from foldwise._study.checks import check_samples
from foldwise._study.libraries import Prepared


def sample_quality(analysis: Analysis) -> pd.DataFrame:
    """Look for samples that failed, were copied or were swapped. A flag is a reason to check the lab's records.

    Parameters
    ----------
    analysis
        A result or a fit.

    Returns
    -------
    DataFrame
        A row for each sample: its ``group``; for counts, its ``reads`` and the genes ``detected``; its ``distance``
        from its nearest samples, as a root mean square of log2 differences; and a ``flag``, which is empty or says
        what is odd.

    Examples
    --------
    >>> import foldwise as fw
    >>> samples = fw.read_samples("examples/samples.csv")
    >>> samples.loc["s01", "group"] = "treated"
    >>> result = fw.compare("examples/counts.csv", samples, ("group", "treated", "control"))
    >>> fw.sample_quality(result).loc["s01", "flag"]
    'may be swapped: it looks like control'
    """
    require_analysis(analysis)
    subject = subject_of(analysis)
    groups = Groups.compared(analysis.prepared.study.design, subject)
    table = quality_table(analysis.prepared, subject)
    table.insert(0, "group", np.array(groups.names)[groups.codes])
    return table


def quality_table(prepared: Prepared, columns: Sequence[str]) -> pd.DataFrame:
    checks, study = check_samples(prepared, columns), prepared.study
    depths = {} if checks.detected is None else {"reads": study.totals, "detected": checks.detected}
    return pd.DataFrame(depths | {"distance": checks.distance, "flag": checks.flags}, study.samples)
