"""NOISeq: each gene's change, set against a distribution of noise that the data give."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Matrix, Positions
from foldwise._base.citations import cite
from foldwise._design import Design, Hypothesis
from foldwise._kernels.noiseq import tmm
from foldwise._kernels.size_factors import scale_to_geometric_mean_one
from foldwise._methods.base import GeneStatistics, Method, PerContrast, require_flags, require_own_adjustment
from foldwise._methods.noiseq import bio, plain
from foldwise._methods.randomness import require_seed
from foldwise._methods.two_groups import TwoGroups
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise._study.study import Study
from foldwise.errors import InputError

_PAPER = cite(
    "Tarazona et al., 2015",
    "Tarazona S, Furió-Tarí P, Turrà D, et al. (2015). Data quality aware analysis of differential expression in "
    "RNA-seq with NOISeq R/Bioc package. Nucleic Acids Research 43:e140.",
)
# Stands in for a count of zero, so that ratios are finite.
_ZERO = 0.5


@dataclass(frozen=True)
class NOISeq(Method[Libraries]):
    """NOISeqBIO (Tarazona et al., 2015) or plain NOISeq (2011) of TMM-normalised counts, for two groups.

    There are no p-values. ``padj`` is one minus the probability of differential expression, and is no BH value.

    Parameters
    ----------
    seed
        Fixes the noise distribution.
    bio
        R's ``noiseqbio``, for biological replicates; or else R's ``noiseq``, which can do without any.
    technical
        For plain NOISeq: the replicates are technical, so each group's counts are summed.

    Examples
    --------
    >>> import foldwise as fw
    >>> method, treated = fw.NOISeq(seed=1), ("group", "treated", "control")
    >>> fw.compare("examples/counts.csv", "examples/samples.csv", treated, method=method).test
    'NOISeqBIO; padj is one minus its probability'
    """

    seed: int = 0
    bio: bool = True
    technical: bool = False

    own_adjustment = "One minus the probability of differential expression served as the adjusted value"

    def __post_init__(self) -> None:
        require_seed(self.seed)
        require_flags(self, "bio", "technical")
        if self.bio and self.technical:
            raise InputError("NOISeqBIO is for biological replicates. With technical=True, give bio=False (--no-bio).")

    def describe(self, test: str) -> list[str]:
        kind = "NOISeqBIO" if self.bio else f"plain NOISeq{' of technical replicates' * self.technical}"
        return [f"Genes were tested as in NOISeq 2.56 ({_PAPER}), by {kind} with seed {self.seed}."]

    def prepare(self, study: Study) -> Libraries:
        if study.scale == "log2":
            raise InputError(
                "NOISeq takes counts or linear values, and these have scale='log2'. Use Limma or Wilcoxon."
            )
        # Its filter goes by the compared groups, so that waits for the test.
        keep = np.ones(len(study.genes), dtype=bool) if study.keep is None else study.keep
        return replace(prepare_libraries(replace(study, keep=keep)), study=study)

    def fit(self, prepared: Libraries, design: Design) -> PerContrast:
        return PerContrast(partial(self._test, prepared, design))

    def _test(self, libraries: Libraries, design: Design, hypothesis: Hypothesis) -> GeneStatistics:
        hypothesis.require_only("NOISeq")
        require_own_adjustment("NOISeq", hypothesis)
        groups = TwoGroups.of("NOISeq", design, hypothesis, takes="nothing")
        counts = libraries.values.take(columns=groups.samples).dense()
        genes = _scrambled(counts)
        normalise, counts = _Normaliser.of(libraries, groups), counts[genes]
        groups = replace(groups, samples=np.arange(len(groups.samples)))
        if self.bio:
            groups.require_replicates("NOISeqBIO", in_both=True, advice=" Plain NOISeq (bio=False) can do without.")
            values = normalise(counts)
            passed = bio.steady_genes(values, groups) | (libraries.study.keep is not None)
            genes, found = genes[passed], bio.compare(Matrix(values).take(passed), groups, self.seed)
        else:
            found = self._plain(counts, groups, normalise)
        log2fc, statistic, probability = columns = np.full((3, libraries.values.shape[0]), np.nan)
        columns[:, genes] = found
        columns[:2] *= groups.sign
        name = f"{'NOISeqBIO' if self.bio else 'plain'}; padj is one minus its probability"
        pvalue, extra = np.full_like(log2fc, np.nan), {"probability": probability}
        return GeneStatistics(
            name, statistic, pvalue, log2fc, None, 1 - probability, {"filtered": np.isnan(log2fc)}, extra
        )

    def _plain(self, counts: Floats, groups: TwoGroups, normalise: "_Normaliser") -> Floats:
        random, first, alone = np.random.default_rng(self.seed), groups.first, max(groups.sizes) == 1
        values, starts, denominator = normalise(counts), [0, first], int(groups.sign > 0)
        if self.technical or alone:
            normalise.study.require_counts("NOISeq without biological replicates")
            sizes = None if normalise.sizes is None else np.add.reduceat(normalise.sizes, starts)
            levels = replace(normalise, reference=denominator, sizes=sizes)(np.add.reduceat(counts, starts, axis=1))
        else:
            levels = np.add.reduceat(values, starts, axis=1) / groups.sizes
        if alone:
            simulated = plain.simulated_replicates(np.where(counts > 0, counts, _ZERO), random)
            if not simulated.any(axis=0).all():
                raise InputError(f"NOISeq cannot simulate replicates from only {counts.sum(axis=0).min():g} reads.")
            first = simulated.shape[1] // 2
            values = replace(normalise, reference=first * denominator, sizes=None)(simulated[simulated.any(axis=1)])
        return plain.compare(levels, np.hsplit(values, [first]), random)


def _scrambled(counts: Floats) -> Positions:
    """The genes with reads, in an order that looks random but follows from their counts and not from the table's.

    Clusters and draws depend on the order, and one by expression would bias them.
    """
    keys = np.einsum("gs,s->g", counts, np.sqrt(np.pi + np.arange(counts.shape[1])))
    read = np.flatnonzero(keys)
    return read[np.argsort(keys[read] % 1)]


@dataclass(frozen=True, eq=False)
class _Normaliser:
    """Divides counts by relative sizes: those of given factors or control genes, or by TMM to one column."""

    study: Study
    reference: int
    sizes: Floats | None

    @classmethod
    def of(cls, libraries: Libraries, groups: TwoGroups) -> Self:
        """As in R, the reference is the sheet's first sample of the denominator."""
        denominator = np.split(np.arange(len(groups.samples)), [groups.first])[groups.sign > 0]
        given = libraries.study.factors is not None or libraries.study.control_genes is not None
        sizes = libraries.sizes[groups.samples] if given and libraries.sizes is not None else None
        return cls(libraries.study, int(denominator[np.argmin(groups.samples[denominator])]), sizes)

    def __call__(self, counts: Floats) -> Floats:
        if self.study.scale != "counts":
            return np.where(counts > 0, counts, _ZERO * counts.min(where=counts > 0, initial=np.inf))
        if self.sizes is None:
            totals = counts.sum(axis=0)
            divisors = scale_to_geometric_mean_one(tmm(counts, totals, self.reference, False)) * totals / totals.mean()
        else:
            divisors = self.sizes / self.sizes.mean()
        return np.where(counts > 0, counts, _ZERO) / divisors
