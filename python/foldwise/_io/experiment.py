"""Counts, with what a pipeline wrote beside them."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Experiment:
    """Counts and what belongs to them, aligned by name.

    Parameters
    ----------
    counts
        Genes x samples.
    lengths
        Effective lengths, genes x samples, where a quantifier gave them. They become offsets.
    annotation
        A row for each gene, such as its name. The columns are added to result tables.
    samples
        The sample sheet, where the source holds one.

    Examples
    --------
    >>> import foldwise as fw
    >>> import pandas as pd
    >>> counts = pd.DataFrame({"liver": [3, 40], "lung": [5, 0]}, ["7157", "213"])
    >>> fw.Experiment(counts, annotation=pd.DataFrame({"gene_name": ["TP53", "ALB"]}, [7157, 213])).counts.shape
    (2, 2)
    """

    counts: pd.DataFrame
    lengths: pd.DataFrame | None = None
    annotation: pd.DataFrame | None = None
    samples: pd.DataFrame | None = None
