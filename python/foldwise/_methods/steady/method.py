"""Steady: the default method."""

from dataclasses import dataclass

from foldwise._design import Design
from foldwise._methods.base import Method, Model
from foldwise._methods.limma.limma import Limma
from foldwise._methods.limma.repeated import require_block_name
from foldwise._methods.limma.voom import Voom
from foldwise._study.libraries import Libraries
from foldwise._study.study import Study


@dataclass(frozen=True)
class Steady(Method[Libraries]):
    """The default: a linear model of log expression.

    Parameters
    ----------
    block
        The column that marks repeated samples of one donor.
    """

    block: str | None = None

    def __post_init__(self) -> None:
        require_block_name(self.block)

    def prepare(self, study: Study) -> Libraries:
        return self._linear(study).prepare(study)

    def fit(self, prepared: Libraries, design: Design) -> Model:
        return self._linear(prepared.study).fit(prepared, design)

    def _linear(self, study: Study) -> Voom | Limma:
        return Voom(block=self.block) if study.scale == "counts" else Limma(trend=True, block=self.block)
