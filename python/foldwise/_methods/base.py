"""What every method provides: prepare without the labels, fit with them, then test."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._design import Design, Hypothesis, Question
from foldwise._kernels.adjustment import adjust
from foldwise._kernels.linear import Observations
from foldwise._kernels.tails import t_tail
from foldwise._study.libraries import Prepared
from foldwise._study.study import Study
from foldwise.errors import InputError, listing, require_choice

if TYPE_CHECKING:
    from foldwise._methods.features import Features

P = TypeVar("P", bound=Prepared)


@dataclass(frozen=True, eq=False)
class GeneStatistics:
    """One test of the kept genes."""

    test: str
    """Its name, for the summary."""
    statistic: Floats
    pvalue: Floats
    log2fc: Floats | None = None
    log2fc_se: Floats | None = None
    padj: Floats | None = None
    """Set only by methods that have their own way to adjust."""
    status: dict[str, Mask] = field(default_factory=dict)
    """The genes that are not plainly "ok", by reason. A later reason replaces an earlier one."""
    extra: dict[str, Floats] = field(default_factory=dict)
    """The method's own columns."""
    mean: Floats | None = None
    """Set only where the method changed the counts."""
    df: Floats | float | None = None
    """The degrees of freedom of `log2fc_se`; infinite for a z test."""
    record: tuple[str, ...] = ()
    """What this test did beyond `Method.describe`, as sentences for a paper."""
    facts: tuple[tuple[str, str], ...] = ()
    """Lines for the summary, each a title and a text: what was centred, clipped or taken out."""

    def adjusted(self, method: str) -> Floats:
        return adjust(self.pvalue, method) if self.padj is None else self.padj


class Model(ABC):
    """A method fitted to one design. Arrays cover the kept genes."""

    @abstractmethod
    def test(self, hypothesis: Hypothesis) -> GeneStatistics: ...

    def features(self, weights: Floats) -> "Features | None":
        """What a test of usage needs of one contrast, if the model has it."""
        return None

    def shuffled(self, hypothesis: Hypothesis) -> Callable[[Positions], Iterable[Floats]] | None:
        """From orders of the samples to each shuffle's p-values, if the model has a faster way than refitting."""
        return None

    @property
    def observations(self) -> Observations | None:
        """The log values, weights and block correlation from which later steps take residuals, if it has such."""
        return None

    def variance_shares(self) -> dict[str, Floats]:
        """For a method that takes random effects: each term's share of each gene's variance."""
        raise NotImplementedError

    @property
    def genes(self) -> dict[str, np.ndarray[Any, Any]]:
        """Columns for `Fit.genes`."""
        return {}

    @property
    def samples(self) -> dict[str, Floats]:
        """Columns for `Fit.samples`, beside those of the preparation."""
        return {}


class Method(ABC, Generic[P]):
    """A way to test for differential expression. Subclasses are frozen dataclasses of their options."""

    own_adjustment: ClassVar[str | None] = None
    """How it estimates its error rate, as the start of a sentence, if not from p-values. Its statistic ranks genes."""
    takes_random_effects: ClassVar[bool] = False
    takes_weights: ClassVar[bool] = False
    thread_safe: ClassVar[bool] = True

    @property
    def name(self) -> str:
        return type(self).__name__

    def describe(self, test: str) -> list[str]:
        """Sentences for a paper on how the genes were tested by `test`, with this object's options."""
        return [f"Genes were tested by {self.name}."]

    def require_takes(self, study: Study) -> None:
        """Refuse what this method would otherwise pass over in silence."""
        if study.design.random and not self.takes_random_effects:
            raise InputError(
                f"{self.name} has no random effects, and the design has {listing(study.design.random)}. Use "
                "method='mixed' (--method mixed, or fw.Mixed()), which the default takes for such a design."
            )
        if study.weights is not None and not self.takes_weights:
            raise InputError(f"{self.name} does not take weights=. Voom and Limma do.")

    @abstractmethod
    def prepare(self, study: Study) -> P:
        """Do the work that shuffling the labels would not change. It may use the sizes of the groups."""

    @abstractmethod
    def fit(self, prepared: P, design: Design) -> Model:
        """Do the rest, for the study's design or a relabelling of it."""

    @property
    def modelled_columns(self) -> tuple[str, ...]:
        """The columns of the sheet that the method accounts for outside the design."""
        block = getattr(self, "block", None)
        return () if block is None else (block,)


@dataclass(frozen=True, eq=False)
class PerContrast(Model):
    """For a method that has nothing to estimate until it knows which groups are compared."""

    run: Callable[[Hypothesis], GeneStatistics]

    def test(self, hypothesis: Hypothesis) -> GeneStatistics:
        return self.run(hypothesis)


def the(test: str) -> str:
    """A test's name with its article, which one that is called after a person does without."""
    return test if "'s " in test else f"the {test}"


def require_flags(method: Method[Any], *options: str) -> None:
    for option in options:
        require_choice(option, getattr(method, option), [False, True])


def require_own_adjustment(method: str, hypothesis: Hypothesis) -> None:
    if hypothesis.question.adjust != Question.adjust:
        raise InputError(f"{method} estimates its own error rate, so it does not take adjust=.")


def wald_test(estimate: Floats, error: Floats, df: Floats | float, hypothesis: Hypothesis) -> tuple[Floats, Floats]:
    """The t statistic (z, for infinite `df`) of a log2 fold change beyond the threshold, and its p-value.

    The two-sided threshold test is that of McCarthy and Smyth (2009), which limma and DESeq2 share.
    """
    threshold, alternative = hypothesis.question.lfc_threshold, hypothesis.question.alternative

    def tail(t: Floats) -> Floats:
        return special.ndtr(-t) if np.all(np.isinf(df)) else t_tail(t, df)

    towards = {"greater": estimate, "less": -estimate}.get(alternative, np.abs(estimate))
    beyond = (towards - threshold) / error
    if alternative == "within":
        return np.maximum(-beyond, 0), tail(-beyond)
    statistic = np.sign(estimate) * np.maximum(beyond, 0) if threshold else estimate / error
    if alternative != "two-sided":
        return statistic, tail(beyond)
    both = tail(beyond) + tail((towards + threshold) / error) if threshold else 2 * tail(beyond)
    return statistic, np.minimum(both, 1)
