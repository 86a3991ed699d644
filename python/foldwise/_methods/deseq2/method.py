"""DESeq2's options, and the order of its steps."""

from dataclasses import dataclass

import numpy as np

from foldwise._design import Design
from foldwise._kernels.negbin import CountData
from foldwise._methods.base import Method, require_flags, the
from foldwise._methods.deseq2.dispersion import DispersionPrior, GeneWise
from foldwise._methods.deseq2.estimates import Estimates
from foldwise._methods.deseq2.model import DESeq2Model
from foldwise._methods.deseq2.outliers import Outliers
from foldwise._methods.deseq2.shrink import DESEQ2_PAPER, SymmetricPrior
from foldwise._methods.deseq2.sizes import SIZE_FACTORS, SizedCounts, size_counts
from foldwise._methods.deseq2.trend import TRENDS
from foldwise._study.study import Study
from foldwise.errors import InputError, require_choice, require_rate


@dataclass(frozen=True)
class DESeq2(Method[SizedCounts]):
    """DESeq2 (Love, Huber and Anders, 2014): R's ``DESeq``, ``results`` and ``lfcShrink``, as of version 1.52.

    One fold change gets a Wald test. A term's name, several contrasts or ``reduced=`` get a likelihood ratio test.

    Parameters
    ----------
    size_factors
        ``"ratio"``, the median of ratios; or ``"poscounts"``, which allows zeros, and is taken with a notice if every
        gene has one. For size factors of your own, pass ``factors=`` to the fit.
    trend
        How dispersion follows the mean: ``"parametric"`` (``"local"`` if that does not fit), ``"local"`` or ``"mean"``.
    beta_prior
        Test the shrunken fold change, as the original paper did.
    filter_alpha
        The FDR at which independent filtering seeks the most calls.
    independent_filter
        Leave genes with low mean counts out of the adjustment, where that gains calls.
    cooks_filter
        Give no p-value to a gene with an outlying count among three replicates or more.
    replace_outliers
        From seven replicates, replace an outlying count and fit the gene again.
    control_genes
        The ids of the genes from which to find the size factors. By default, the fit's ``control_genes=``, or all.

    Examples
    --------
    >>> import foldwise as fw
    >>> counts, samples = fw.read_counts("examples/counts.csv"), fw.read_samples("examples/samples.csv")
    >>> fit = fw.fit(counts, samples, "~ batch + group", method=fw.DESeq2(trend="local"))
    >>> fit.test(("group", "treated", "control"), shrink="apeglm").test
    'Wald test'
    """

    size_factors: str = "ratio"
    trend: str = "parametric"
    beta_prior: bool = False
    filter_alpha: float = 0.1
    independent_filter: bool = True
    cooks_filter: bool = True
    replace_outliers: bool = True
    control_genes: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.size_factors, str):
            raise InputError("size_factors names a method. For size factors of your own, pass factors= to the fit.")
        require_choice("size_factors", self.size_factors, SIZE_FACTORS)
        require_choice("trend", self.trend, TRENDS)
        require_rate("filter_alpha", self.filter_alpha)
        require_flags(self, "beta_prior", "independent_filter", "cooks_filter", "replace_outliers")
        if self.control_genes is not None:
            genes = np.atleast_1d(
                self.control_genes if isinstance(self.control_genes, str) else list(self.control_genes)
            )
            if genes.dtype == bool:
                raise InputError("control_genes takes gene ids. For a mask, pass counts.index[mask].")
            object.__setattr__(self, "control_genes", tuple(map(str, genes)))

    def describe(self, test: str) -> list[str]:
        departures = {
            f"a {self.trend} dispersion trend": self.trend != "parametric",
            "a normal prior on the tested fold changes": self.beta_prior,
            "no independent filtering": not self.independent_filter,
            f"independent filtering at an FDR of {self.filter_alpha:g}": self.independent_filter
            and self.filter_alpha != DESeq2.filter_alpha,
            "no flagging of outliers": not self.cooks_filter,
            "no replacement of outliers": not self.replace_outliers,
        }
        options = ", ".join(text for text, applies in departures.items() if applies)
        return [
            f"Genes were tested as in DESeq2 1.52 ({DESEQ2_PAPER}), by {the(test)}{options and ', with '}{options}."
        ]

    def prepare(self, study: Study) -> SizedCounts:
        study.require_counts("DESeq2")
        return size_counts(study, self.size_factors, self.control_genes)

    def fit(self, prepared: SizedCounts, design: Design) -> DESeq2Model:
        design.require_replicates()
        data = CountData(prepared.counts, prepared.offsets, design.matrix)
        genewise = GeneWise.of(data, design.cells())
        dispersion_prior = DispersionPrior.of(genewise, self.trend)
        estimates = Estimates.of(genewise, dispersion_prior)
        prior = SymmetricPrior(design, estimates) if self.beta_prior else None
        columns = (prior or design).matrix.shape[1]
        outliers = Outliers.of(data, estimates, design, self.replace_outliers, columns)
        if outliers.new_data is not None:
            estimates.patch(
                outliers.refitted, Estimates.of(GeneWise.of(outliers.new_data, design.cells()), dispersion_prior)
            )
        return DESeq2Model(self, design, data, prepared.all_zero_genes, dispersion_prior, estimates, outliers, prior)
