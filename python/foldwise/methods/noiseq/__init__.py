"""NOISeq: each gene's change, set against a distribution of noise that the data give."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._core import normalize
from foldwise._matrix import Floats, Matrix
from foldwise.design import Design, Hypothesis
from foldwise.errors import InputError
from foldwise.libraries import Libraries, about_one, prepare_libraries
from foldwise.methods.base import Method, Model, Outcome, require_flags, require_own_adjustment
from foldwise.methods.noiseq import bio, plain
from foldwise.methods.randomness import require_seed
from foldwise.methods.two_groups import TwoGroups
from foldwise.study import Study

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
    """

    seed: int = 0
    bio: bool = True
    technical: bool = False

    def __post_init__(self) -> None:
        require_seed(self.seed)
        require_flags(self, "bio", "technical")
        if self.bio and self.technical:
            raise InputError("NOISeqBIO is for biological replicates. With technical=True, give bio=False (--no-bio).")

    def prepare(self, study: Study) -> Libraries:
        if study.scale == "log2":
            raise InputError(
                "NOISeq takes counts or linear values, and these have scale='log2'. Use Limma or Wilcoxon."
            )
        # Its filter goes by the compared groups, so that waits for the test.
        keep = np.ones(len(study.genes), dtype=bool) if study.keep is None else study.keep
        return replace(prepare_libraries(replace(study, keep=keep)), study=study)

    def fit(self, prepared: Libraries, design: Design) -> "NoiseModel":
        return NoiseModel(self, prepared, design)


@dataclass(frozen=True, eq=False)
class NoiseModel(Model):
    method: NOISeq
    libraries: Libraries
    design: Design

    def test(self, hypothesis: Hypothesis) -> Outcome:
        hypothesis.require_only("NOISeq")
        require_own_adjustment("NOISeq", hypothesis)
        groups = TwoGroups.of("NOISeq", self.design, hypothesis, takes="nothing")
        counts = self.libraries.values.take(columns=groups.samples).dense()
        sizes = None if self.libraries.study.factors is None else self.libraries.sizes
        sizes = None if sizes is None else sizes[groups.samples]
        groups, tested = replace(groups, samples=np.arange(len(groups.samples))), counts.sum(axis=1) > 0
        counts = counts if tested.all() else counts[tested]
        values = self._normalised(counts, groups.first, sizes)
        if self.method.bio:
            groups.require_replicates("NOISeqBIO", in_both=True, advice=" Plain NOISeq (bio=False) can do without.")
            passed = bio.steady_genes(values, groups) | (self.libraries.study.keep is not None)
            tested[tested] = passed
            found = bio.compare(Matrix(values).take(passed), groups, self.method.seed)
        else:
            found = self._plain(counts, values, groups, sizes)
        log2fc, statistic, probability = columns = np.full((3, len(tested)), np.nan)
        columns[:, tested] = found
        name = f"{'NOISeqBIO' if self.method.bio else 'plain'}; padj is one minus its probability"
        pvalue, extra = np.full(len(tested), np.nan), {"probability": probability}
        return Outcome(name, statistic, pvalue, log2fc, None, 1 - probability, {"filtered": ~tested}, extra)

    def _plain(self, counts: Floats, values: Floats, groups: TwoGroups, sizes: Floats | None) -> Floats:
        random, starts, alone = np.random.default_rng(self.method.seed), [0, groups.first], max(groups.sizes) == 1
        if self.method.technical or alone:
            self.libraries.study.require_counts("NOISeq without biological replicates")
            summed_sizes = None if sizes is None else np.add.reduceat(sizes, starts)
            levels = self._normalised(np.add.reduceat(counts, starts, axis=1), 1, summed_sizes)
        else:
            levels = np.add.reduceat(values, starts, axis=1) / groups.sizes
        first = groups.first
        if alone:
            simulated = plain.simulated_replicates(np.where(counts > 0, counts, _ZERO), random)
            if not simulated.any(axis=0).all():
                raise InputError(f"NOISeq cannot simulate replicates from only {counts.sum(axis=0).min():g} reads.")
            first = simulated.shape[1] // 2
            values = self._normalised(simulated[simulated.any(axis=1)], first, None)
        return plain.compare(levels, np.hsplit(values, [first]), random)

    def _normalised(self, counts: Floats, reference: int, sizes: Floats | None) -> Floats:
        """Counts over their libraries' relative sizes: those given, or by TMM against one sample."""
        if self.libraries.study.scale != "counts":
            return np.where(counts > 0, counts, _ZERO * counts.min(where=counts > 0, initial=np.inf))
        if sizes is None:
            totals = counts.sum(axis=0)
            divisors = about_one(normalize.tmm(counts, totals, reference, False)) * totals / totals.mean()
        else:
            divisors = sizes / sizes.mean()
        return np.where(counts > 0, counts, _ZERO) / divisors
