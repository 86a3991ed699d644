"""edgeR: negative binomial models, with dispersions that borrow strength between genes."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._base.citations import cite
from foldwise._design import Design
from foldwise._kernels.exact import require_limit
from foldwise._kernels.size_factors import NORMALIZATIONS
from foldwise._methods.base import Method, Model, require_flags, the
from foldwise._methods.edger.condensed import condensed
from foldwise._methods.edger.counts import Counts, fit_glm
from foldwise._methods.edger.dispersion import Dispersions, Fixed, Moderated
from foldwise._methods.edger.exact import ExactModel
from foldwise._methods.edger.glm import GlmModel
from foldwise._methods.edger.outliers import reweighted
from foldwise._methods.edger.quasi import MAX_DISPERSION, abundant_dispersion, adjusted_fit, legacy_fit
from foldwise._methods.limma.papers import describe_options
from foldwise._study.study import Study
from foldwise.errors import InputError, require_choice

TESTS = ("ql", "ql-legacy", "lrt", "exact")
_DISPERSIONS = ("auto", "common", "trended", "tagwise")
_PAPER = cite(
    "Chen et al., 2025",
    "Chen Y, Chen L, Lun ATL, Baldoni PL, Smyth GK (2025). edgeR v4: powerful differential analysis of sequencing data "
    "with expanded functionality and improved support for small counts and larger datasets. Nucleic Acids Research "
    "53:gkaf018.",
)
_WEIGHTS_PAPER = cite(
    "Zhou et al., 2014",
    "Zhou X, Lindsay H, Robinson MD (2014). Robustly detecting differential expression in RNA sequencing data using "
    "observation weights. Nucleic Acids Research 42:e91.",
)


@dataclass(frozen=True)
class EdgeR(Method[Counts]):
    """edgeR (Robinson, McCarthy and Smyth, 2010; Chen et al., 2025), as of version 4.10.

    Genes are filtered as by ``filterByExpr`` and libraries sized as by ``normLibSizes``. The tests are R's
    ``glmQLFTest``, ``glmLRT``, ``glmTreat`` and ``exactTest``.

    Parameters
    ----------
    test
        ``"ql"``, the quasi-likelihood F test of edgeR 4; ``"ql-legacy"``, that of edgeR 3; ``"lrt"``, the likelihood
        ratio test; or ``"exact"``, for two groups with no other terms.
    robust
        Keep very variable genes from swaying the prior, and moderate them less.
    outlier_weights
        Weight down single outlying counts, as ``estimateGLMRobustDisp`` (Zhou et al., 2014).
    dispersion
        Which to test with: ``"common"``, ``"trended"``, ``"tagwise"``, or ``"auto"`` for the test's usual one. A
        number, the square of the biological coefficient of variation, is used for every gene. With ``"lrt"`` or
        ``"exact"``, that is the only way to test without replicates.
    classic
        Estimate dispersions by conditional likelihood, as ``estimateDisp`` does without a design. For groups only.
    normalization
        ``"tmm"``, ``"tmmwsp"``, ``"upperquartile"``, ``"rle"`` or ``"none"``.
    prior_count
        Added to the counts for the fold changes, which keeps them finite. It plays no part in the tests.
    approximate_above
        In the exact test, a beta distribution stands in where both groups' sums exceed this. It may be infinite.
    trend
        ``"none"`` draws the dispersions towards the common one, not towards their ``"local"`` trend with abundance.

    Examples
    --------
    >>> import foldwise as fw
    >>> counts, samples = fw.read_counts("examples/counts.csv"), fw.read_samples("examples/samples.csv")
    >>> fw.compare(counts, samples, ("group", "treated", "control"), method=fw.EdgeR(robust=True)).test
    'quasi-likelihood F test'
    """

    test: str = "ql"
    robust: bool = False
    outlier_weights: bool = False
    dispersion: str | float = "auto"
    classic: bool = False
    normalization: str = "tmm"
    prior_count: float = 0.125
    approximate_above: float = 900
    trend: str = "local"

    def __post_init__(self) -> None:
        require_choice("test", self.test, TESTS)
        require_choice("trend", self.trend, ["local", "none"])
        require_choice("normalization", self.normalization, NORMALIZATIONS)
        require_flags(self, "robust", "outlier_weights", "classic")
        require_limit(self.approximate_above)
        if not _is_amount(self.prior_count) or not self.prior_count:
            raise InputError(f"prior_count must be a positive number, not {self.prior_count!r}.")
        if not (self.dispersion in _DISPERSIONS if isinstance(self.dispersion, str) else _is_amount(self.dispersion)):
            raise InputError(
                f"dispersion must be {', '.join(map(repr, _DISPERSIONS))} or one number from 0 to 1000, not "
                f"{self.dispersion!r}."
            )
        if self._given and (self.outlier_weights or self.classic):
            raise InputError("outlier_weights and classic estimate dispersions, so neither goes with a given one.")
        if self.outlier_weights and (self.classic or self.dispersion == "common"):
            raise InputError("outlier_weights has its own trended and tagwise dispersions, and no classic or common.")
        if self.trend == "none" and (self.test == "ql" or self.outlier_weights):
            raise InputError("trend='none' goes with test='lrt', 'exact' or 'ql-legacy', without outlier_weights.")
        if self.test == "ql" and self.dispersion == "tagwise":
            raise InputError(
                "test='ql' models each gene's own variability by its quasi-dispersion, so it takes no tagwise "
                "dispersion. Use test='lrt'."
            )

    def describe(self, test: str) -> list[str]:
        departures = {
            "the legacy method of edgeR 3": self.test == "ql-legacy",
            f"a given dispersion of {self.dispersion}": self._given,
            f"the {self.dispersion} dispersion": self.dispersion in _DISPERSIONS[1:],
            "dispersions by conditional likelihood": self.classic,
            "no trend in the dispersion": self.trend == "none",
            f"a prior count of {self.prior_count:g}": self.prior_count != EdgeR.prior_count,
            f"tails summed up to {self.approximate_above:g} reads": self.approximate_above != EdgeR.approximate_above,
        }
        options = ", ".join(text for text, applies in departures.items() if applies)
        return [
            f"Genes were tested as in edgeR 4.10 ({_PAPER}), by {the(test)}{options and ', with '}{options}.",
            *describe_options(self.robust, sample_weights=False, block=None),
            *[f"Outlying counts were weighted down ({_WEIGHTS_PAPER})."] * self.outlier_weights,
        ]

    def prepare(self, study: Study) -> Counts:
        study.require_counts("EdgeR")
        return Counts.of(study, NORMALIZATIONS[self.normalization])

    def fit(self, prepared: Counts, design: Design) -> Model:
        self._check(design)
        data = prepared.data(design)
        summary = data if self.outlier_weights else condensed(data)
        estimates: Dispersions
        if self._given:
            estimates = Fixed(prepared.log_cpm(), float(self.dispersion))
        elif self.outlier_weights:
            data, estimates = reweighted(prepared, data)
            summary = data
        elif self.test == "ql" and self.dispersion == "auto" and not self.classic:
            estimates = Fixed(prepared.log_cpm(), abundant_dispersion(data, prepared, prepared.log_cpm()))
        else:
            groups = design.cells() if self.classic else None
            estimates = Moderated.of(prepared, data, summary, self.robust, groups, trended=self.trend != "none")
        dispersion = self._chosen(estimates)
        if self.test == "ql":
            if self.dispersion == "auto" and (self.classic or self.outlier_weights):
                dispersion = np.full_like(dispersion, abundant_dispersion(data, prepared, estimates.log_cpm))
            dispersion = np.minimum(dispersion, MAX_DISPERSION)
        if self.test == "exact":
            return ExactModel(data, estimates, dispersion, self.prior_count, design.cells(), self.approximate_above)
        if self.test == "lrt":
            return GlmModel(
                data, summary, estimates, dispersion, self.prior_count, design, fit_glm(summary, dispersion)
            )
        if self.test == "ql":
            fit, quasi = adjusted_fit(data, summary, dispersion, estimates.log_cpm, self.robust)
        else:
            fit, quasi = legacy_fit(data, summary, dispersion, estimates.log_cpm, self.robust)
        return GlmModel(data, summary, estimates, dispersion, self.prior_count, design, fit, quasi)

    @property
    def _given(self) -> bool:
        return not isinstance(self.dispersion, str)

    def _chosen(self, estimates: Dispersions) -> Floats:
        if self.dispersion == "common":
            return np.full_like(estimates.log_cpm, estimates.common)
        if self.dispersion == "trended" or (self.dispersion == "auto" and self.test in ("ql", "ql-legacy")):
            return estimates.trend
        return estimates.tagwise

    def _check(self, design: Design) -> None:
        if design.residual_df < 1 and not (self._given and self.test in ("lrt", "exact")):
            try:
                design.require_replicates()
            except InputError as error:
                raise InputError(
                    f"{error} Or, if you can assume the dispersion, give it: EdgeR(test='lrt', dispersion=0.16) is for "
                    "samples that vary by 40%."
                ) from None
        if (self.test == "exact" or self.classic) and design.cells().max() + 1 > len(design.coefficients):
            raise InputError(
                f"{'classic=True' if self.classic else 'The exact test'} is for plain groups, and cannot adjust for "
                f"the other terms of {design.formula or 'this design'}. Use test='ql' or 'lrt'"
                f"{', without classic' if self.classic else ''}."
            )


def _is_amount(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1000
