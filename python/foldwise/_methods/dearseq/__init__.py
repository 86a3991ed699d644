"""Dearseq: a score test that assumes no distribution of the counts (Gauthier et al., 2020)."""

from dataclasses import dataclass

import numpy as np

from foldwise._base.arrays import Floats, Matrix
from foldwise._base.citations import cite
from foldwise._base.limits import require_within
from foldwise._design import Design, Hypothesis
from foldwise._design.shuffles import Exchange
from foldwise._kernels import dearseq as kernels
from foldwise._methods.base import GeneStatistics, Method, Model, the
from foldwise._methods.dearseq.mixture import chi_squared_mixture_tail
from foldwise._methods.dearseq.precision import Precision
from foldwise._methods.limma.log_scale import log_scale, prepare_logs
from foldwise._methods.limma.repeated import block_members, require_block_name
from foldwise._methods.randomness import require_seed, shuffled_orders
from foldwise._study.libraries import Libraries
from foldwise._study.study import Study
from foldwise.errors import InputError, notify, require_choice

_PAPER = cite(
    "Gauthier et al., 2020",
    "Gauthier M, Agniel D, Thiébaut R, Hejblum BP (2020). dearseq: a variance component score test for RNA-Seq "
    "differential analysis that effectively controls the false discovery rate. NAR Genomics and Bioinformatics "
    "2:lqaa093.",
)
_MIN_FOR_ASYMPTOTICS = 10
# With more coefficients for each sample than this, the asymptotic test's variance is too small by as much.
_MAX_COEFFICIENTS_PER_SAMPLE = 0.25
# Each gene has a covariance for every pair of the tested coefficients.
_MAX_TESTED = 100
# A gene is shuffled in batches until this many shuffles have matched its skernels.
_ENOUGH_MATCHES = 5
_BATCH = 1000
_MAX_BATCHES = 64
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Dearseq(Method[Libraries]):
    """The variance component score test (Gauthier et al., 2020) of R's ``dear_seq``, on weighted log-CPM or logs.

    Parameters
    ----------
    test
        ``"asymptotic"``, for large studies, or ``"permutation"``.
    block
        The column that marks repeated samples of one donor, which are then not taken as independent.
    seed
        Fixes the permutations.

    Examples
    --------
    >>> import foldwise as fw
    >>> method, treated = fw.Dearseq(), ("group", "treated", "control")
    >>> fw.compare("examples/counts.csv", "examples/samples.csv", treated, method=method).test
    'asymptotic score test'
    """

    test: str = "asymptotic"
    block: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("test", self.test, ["asymptotic", "permutation"])
        require_block_name(self.block)
        require_seed(self.seed)

    def describe(self, test: str) -> list[str]:
        seed = f" with seed {self.seed}" * (self.test == "permutation")
        blocks = [f"Samples with the same {self.block} were modelled as correlated."] * bool(self.block)
        return [f"Genes were tested as in dearseq ({_PAPER}), by {the(test)}{seed}.", *blocks]

    def prepare(self, study: Study) -> Libraries:
        study.require_complete("Dearseq")
        study.design.require_replicates()
        units, (samples, coefficients) = len(self.units(study.design)), study.design.matrix.shape
        if units < 2:
            raise InputError(f"Column {self.block!r} has one value, so as a block it leaves no replicates.")
        if self.test == "asymptotic" and units < _MIN_FOR_ASYMPTOTICS:
            notify(f"Dearseq's asymptotic test is unreliable with {units} independent samples. Use test='permutation'.")
        elif self.test == "asymptotic" and not self.block and coefficients > _MAX_COEFFICIENTS_PER_SAMPLE * samples:
            notify(
                f"With {coefficients} coefficients for {samples} samples, Dearseq's asymptotic p-values are too small. "
                "Use test='permutation', or name the donors with block=."
            )
        return prepare_logs(study)

    def fit(self, prepared: Libraries, design: Design) -> "ScoreModel":
        return ScoreModel(self, prepared, design, Precision.of(prepared.values, log_scale(prepared), design.matrix))

    def units(self, design: Design) -> list[list[int]]:
        """The samples of each independent unit."""
        return _singles(design) if self.block is None else block_members(design, self.block)


@dataclass(frozen=True, eq=False)
class ScoreModel(Model):
    method: Dearseq
    libraries: Libraries
    design: Design
    precision: Precision

    def test(self, hypothesis: Hypothesis) -> GeneStatistics:
        hypothesis.require_only("Dearseq", "reduced")
        null, weights = self.design.reduced(hypothesis.constraints), hypothesis.contrast.weights
        if not null.shape[1]:
            raise InputError("Dearseq cannot test every coefficient at once. Leave an intercept out of the test.")
        test = self._asymptotic if self.method.test == "asymptotic" else self._permutation
        statistic, pvalue = test(hypothesis, null, self._tested_columns(hypothesis))
        log2fc = np.einsum("gc,c->g", self.precision.coefficients, weights[0]) if len(weights) == 1 else None
        status = {"no variance": np.isnan(pvalue)}
        return GeneStatistics(f"{self.method.test} score test", statistic, pvalue, log2fc, status=status)

    def _tested_columns(self, hypothesis: Hypothesis) -> Floats:
        """What the null model lacks. The weights make its coding matter, so it is R's: an indicator of a level."""
        contrast, design = hypothesis.contrast, self.design
        if contrast.levels and hypothesis.question.reduced is None:
            return (design.factors[contrast.columns[0]].codes == contrast.levels[0]).astype(float)[:, None]
        return (design.matrix + design.centres) @ np.linalg.pinv(hypothesis.constraints)

    def _asymptotic(self, _: Hypothesis, null: Floats, tested: Floats) -> tuple[Floats, Floats]:
        values, units, count = self.libraries.values, self.method.units(self.design), tested.shape[1]
        require_within(count, _MAX_TESTED, "coefficients in one asymptotic test by Dearseq", "The contrast")
        found = kernels.scores(values, log_scale(self.libraries), self.precision, null, units, tested)
        squares, covariance = np.square(found.scores).sum(axis=1), found.covariance.reshape(-1, count, count)
        variances = covariance[:, 0] if count == 1 else np.maximum(np.linalg.eigvalsh(covariance), 0)
        total = variances.sum(axis=1)
        total[total == 0] = np.nan
        return squares / total, chi_squared_mixture_tail(squares / total, variances / total[:, None])

    def _permutation(self, hypothesis: Hypothesis, null: Floats, tested: Floats) -> tuple[Floats, Floats]:
        values, transform = self.libraries.values, log_scale(self.libraries)
        # Weights that knew the labels would favour the real ones.
        precision = Precision.of(values, transform, null)
        sums = kernels.scores(values, transform, precision, null, _singles(self.design), None).scores
        squares = np.square(np.einsum("gs,sc->gc", sums, tested)).sum(axis=1)
        size = np.square(sums).sum(axis=1) * tested.var(axis=0).sum()
        size[size == 0] = np.nan
        pools = Exchange.of(self.design, hypothesis, self.method.modelled_columns).pools
        stream, threshold = np.random.PCG64(self.method.seed), Matrix((squares - _ROUNDING * size)[:, None])
        matches, drawn, genes = np.zeros(len(sums)), np.full(len(sums), np.nan), np.flatnonzero(size > 0)
        for batch in range(1, _MAX_BATCHES + 1):
            shuffled = tested[shuffled_orders(pools, len(tested), _BATCH, stream)]
            matches[genes] += kernels.exceedances(Matrix(sums).take(genes), threshold.take(genes), shuffled)[:, 0]
            drawn[genes] = batch * _BATCH
            if not len(genes := genes[matches[genes] < _ENOUGH_MATCHES]):
                break
        return squares / size, (matches + 1) / (drawn + 1)


def _singles(design: Design) -> list[list[int]]:
    return [[sample] for sample in range(len(design.matrix))]
