"""Linear mixed models of log expression, for samples that share donors or batches."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._base.citations import cite
from foldwise._design import Design
from foldwise._kernels.mixed import MixedFit
from foldwise._methods.base import Method, require_flags, the
from foldwise._methods.limma.moderated import require_residual_df
from foldwise._methods.mixed.model import MixedModel
from foldwise._methods.mixed.terms import informed_terms, is_balanced, weighting_matrix
from foldwise._methods.steady.centring import why_not_centre
from foldwise._methods.steady.method import LogLibraries, Steady, weighted_logs
from foldwise._study.study import Study

_DREAM = cite(
    "Hoffman and Roussos, 2021",
    "Hoffman GE, Roussos P (2021). dream: powerful differential expression analysis for repeated measures designs. "
    "Bioinformatics 37:192-201.",
)
_LMERTEST = cite(
    "Kuznetsova et al., 2017",
    "Kuznetsova A, Brockhoff PB, Christensen RHB (2017). lmerTest package: tests in linear mixed effects models. "
    "Journal of Statistical Software 82(13):1-26.",
)
_ANY_PRIOR = cite(
    "Ignatiadis and Sen, 2025",
    "Ignatiadis N, Sen B (2025). Empirical partially Bayes multiple testing and compound chi-squared decisions. Annals "
    "of Statistics 53:1-36.",
)


@dataclass(frozen=True)
class Mixed(Method[LogLibraries]):
    """A linear mixed model for each gene (Hoffman and Roussos, 2021), for designs such as ``~ group + (1 | donor)``.

    It is fitted by REML, to the default's weighted log counts or to values that came normalised, and tested with
    Satterthwaite's degrees of freedom. In R that is variancePartition's ``dream``. Log2 values may be missing.

    Parameters
    ----------
    moderate
        Draw each gene's variances towards those of other genes. If False, each gene stands alone and nothing is
        centred: on log2 values that is ``lmerTest::lmer``. It calls too many genes where donors are few.
    centre
        Centre the fold changes on their mode, wherever `Steady` would.

    Examples
    --------
    >>> import foldwise as fw
    >>> fit = fw.fit("examples/counts.csv", "examples/samples.csv", "~ group + (1 | batch)", method=fw.Mixed())
    >>> fit.test(("group", "treated", "control")).test
    'moderated t test'
    """

    moderate: bool = True
    centre: bool = True

    takes_random_effects = True
    takes_weights = True

    def __post_init__(self) -> None:
        require_flags(self, "moderate", "centre")

    def describe(self, test: str) -> list[str]:
        moderation = (
            "In an unbalanced design, the ratios of the variances were drawn towards those of the typical gene. The "
            f"variance of each contrast was moderated by a prior that was fitted to all genes ({_ANY_PRIOR})."
        )
        return [
            f"A linear mixed model was fitted to each gene by REML ({_DREAM}), and tested by {the(test)} with "
            f"Satterthwaite's degrees of freedom ({_LMERTEST}).",
            *[moderation] * self.moderate,
        ]

    def prepare(self, study: Study) -> LogLibraries:
        prepared = Steady().prepare(study)
        informed_terms(study.design, check=True)
        return prepared

    def fit(self, prepared: LogLibraries, design: Design) -> MixedModel:
        terms, genes = informed_terms(design), prepared.values.shape[0]
        weighted = weighted_logs(prepared, replace(design, matrix=weighting_matrix(design, terms)), np.arange(genes))
        shrunk = self.moderate and (weighted.incomplete or not is_balanced(design.matrix, terms.values()))
        fit = MixedFit.of(replace(weighted, matrix=design.matrix), list(terms.values()), shrunk=shrunk)
        require_residual_df(fit.plain)
        why_uncentred = why_not_centre(prepared.study, genes) if self.centre else "centre=False"
        return MixedModel(
            fit, design, tuple(terms), self.moderate, why_uncentred if self.moderate else "moderate=False"
        )
