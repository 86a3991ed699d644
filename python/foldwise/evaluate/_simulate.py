"""Counts with a known truth."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foldwise._audit.truth import require_effect_sizes
from foldwise.errors import InputError, require_count


class Simulation(NamedTuple):
    """What `simulate` gives.

    Examples
    --------
    >>> import foldwise as fw
    >>> list(fw.evaluate.simulate(100, 3).truth)
    ['mean', 'dispersion', 'log2fc', 'differential']
    """

    counts: pd.DataFrame
    """Genes x samples."""
    samples: pd.DataFrame
    """``group`` is control or treated; ``covariate`` is there if it has an effect."""
    truth: pd.DataFrame
    """Each gene's ``mean``, ``dispersion`` and ``log2fc``, and whether it is ``differential``."""


def simulate(
    genes: int = 10_000,
    size: int = 5,
    *,
    share: float = 0.1,
    log2fc: tuple[float, float] = (0.5, 2.0),
    dispersion: float = 0.1,
    outliers: float = 0.0,
    covariate: float = 0.0,
    confounding: float = 0.0,
    seed: int = 0,
) -> Simulation:
    """Draw negative binomial counts for two groups, to test with ``("group", "treated", "control")``.

    Parameters
    ----------
    genes, size
        The number of genes, and of samples a group.
    share, log2fc
        The part of the genes that differs, up or down, and the range from which the sizes are drawn evenly.
    dispersion
        The typical dispersion of well-expressed genes: about 0.01 for cell lines, and 0.1 to 0.4 for people.
    outliers
        The part of the counts that is multiplied by 5 to 50.
    covariate
        The spread, over genes, of the log2 fold change for each unit of a numeric covariate.
    confounding
        By how many standard deviations the covariate is higher in the treated group.
    seed
        Fixes the draws.

    Returns
    -------
    Simulation
        The counts, the sample sheet and the truth.

    Examples
    --------
    >>> import foldwise as fw
    >>> counts, samples, truth = fw.evaluate.simulate(200, 3)
    >>> counts.shape, int(truth["differential"].sum())
    ((200, 6), 20)
    """
    require_count("genes", genes)
    require_count("size", size)
    require_count("seed", seed, 0)
    if not (0 <= share <= 1 and 0 <= outliers <= 1):
        raise InputError(f"share and outliers must lie from 0 to 1, not {share!r} and {outliers!r}.")
    if not (0 < dispersion <= 10 and 0 <= covariate <= 3 and abs(confounding) <= 5):
        raise InputError("dispersion must be above 0 and at most 10, covariate from 0 to 3, and confounding within 5.")
    require_effect_sizes(log2fc)
    rng, treated = np.random.default_rng(seed), np.repeat([False, True], size)
    differential = rng.permutation(genes) < round(share * genes)
    changes = differential * rng.choice([-1, 1], genes) * rng.uniform(*log2fc, genes) + 0.0
    levels = rng.lognormal(4.5, 1.8, genes)
    dispersions = (dispersion + 1 / (1 + levels)) * rng.lognormal(0, 0.4, genes)
    measured = rng.normal(confounding * (treated - 0.5))
    effects = np.outer(changes, treated - 0.5) + np.outer(rng.normal(0, covariate, genes), measured)
    means = np.outer(levels, rng.uniform(0.7, 1.4, 2 * size)) * 2**effects
    means *= np.where(rng.random(means.shape) < outliers, rng.uniform(5, 50, means.shape), 1)
    counts = rng.poisson(
        np.minimum(means * rng.gamma(1 / dispersions[:, None], dispersions[:, None], means.shape), 1e9)
    )

    gene_ids = pd.Index([f"gene{i:0{len(str(genes))}}" for i in range(1, genes + 1)], name="gene")
    sample_ids = pd.Index([f"s{i:0{len(str(2 * size))}}" for i in range(1, 2 * size + 1)], name="sample")
    sheet = pd.DataFrame({"group": np.where(treated, "treated", "control")}, sample_ids)
    truth = {"mean": levels, "dispersion": dispersions, "log2fc": changes, "differential": differential}
    return Simulation(
        pd.DataFrame(counts, gene_ids, sample_ids),
        sheet.assign(covariate=measured) if covariate else sheet,
        pd.DataFrame(truth, gene_ids),
    )
