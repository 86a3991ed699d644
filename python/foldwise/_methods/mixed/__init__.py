"""Linear mixed models of log expression, for samples that share donors or batches."""

from dataclasses import dataclass, replace

from foldwise._base.citations import cite
from foldwise._design import Design
from foldwise._kernels.mixed import MixedFit
from foldwise._methods.base import Method, require_flags, the
from foldwise._methods.limma import papers
from foldwise._methods.limma.log_scale import log_scale, observed
from foldwise._methods.limma.moderated import require_residual_df
from foldwise._methods.limma.voom import Voom
from foldwise._methods.mixed.model import MixedModel
from foldwise._methods.mixed.terms import informed_terms, weighting_matrix
from foldwise._study.libraries import Libraries, prepare_libraries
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
class Mixed(Method[Libraries]):
    """A linear mixed model for each gene (Hoffman and Roussos, 2021), for designs such as ``~ group + (1 | donor)``.

    It is fitted by REML, to log counts with voom's weights or to values that came normalised, and tested with
    Satterthwaite's degrees of freedom. In R that is variancePartition's ``dream``. Log2 values may be missing.

    Parameters
    ----------
    moderate
        Draw the variance of each contrast towards those of other genes, and centre the fold changes as the default
        does. If False, each gene stands alone: on log2 values that is ``lmerTest::lmer``. It calls too many genes
        where donors are few.

    Examples
    --------
    >>> import foldwise as fw
    >>> fit = fw.fit("examples/counts.csv", "examples/samples.csv", "~ group + (1 | batch)", method=fw.Mixed())
    >>> fit.test(("group", "treated", "control")).test
    'moderated t test'
    """

    moderate: bool = True

    takes_random_effects = True
    takes_weights = True

    def __post_init__(self) -> None:
        require_flags(self, "moderate")

    def describe(self, test: str) -> list[str]:
        moderation = (
            "The variance of each contrast was moderated by a mixture prior that was fitted to all genes "
            f"({_ANY_PRIOR})."
        )
        return [
            f"A linear mixed model was fitted to each gene by REML ({_DREAM}), and tested by {the(test)} with "
            f"Satterthwaite's degrees of freedom ({_LMERTEST}).",
            *[moderation] * self.moderate,
        ]

    def prepare(self, study: Study) -> Libraries:
        study.design.require_replicates()
        informed_terms(study.design, check=True)
        return prepare_libraries(study)

    def fit(self, prepared: Libraries, design: Design) -> MixedModel:
        terms = informed_terms(design)
        if prepared.sizes is None:
            observations, record = observed(prepared, log_scale(prepared), design.matrix), []
        else:
            weighted = Voom().weigh(prepared, replace(design, matrix=weighting_matrix(design, terms)))
            observations = replace(weighted, matrix=design.matrix)
            record = [f"Log counts per million were given voom's precision weights ({papers.VOOM})."]
        fit = MixedFit.of(observations, list(terms.values()))
        require_residual_df(fit.plain)
        return MixedModel(fit, design, tuple(terms), self.moderate, tuple(record))
