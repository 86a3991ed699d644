"""Batches that nobody recorded: estimating them from the genes, and adding them to a design."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, islice
from typing import Literal

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats
from foldwise._base.citations import cite
from foldwise._design import Design, Question, Term
from foldwise._design.building import unchecked_design
from foldwise._kernels.hidden import basis, count_factors, leading_factors, residual_factors, surrogate_variables
from foldwise._kernels.size_factors import scale_to_geometric_mean_one
from foldwise._kernels.sums import Log2, transformed
from foldwise._kernels.tails import f_tail
from foldwise._study.libraries import prepare_libraries
from foldwise._study.study import Study
from foldwise.errors import InputError, listing, notify, require_choice, require_count

_SVA = cite(
    "Leek, 2014",
    "Leek JT (2014). svaseq: removing batch effects and other unwanted noise from sequencing data. Nucleic Acids "
    "Research 42:e161.",
)
_RUV = cite(
    "Risso et al., 2014",
    "Risso D, Ngai J, Speed TP, Dudoit S (2014). Normalization of RNA-seq data using factor analysis of control genes "
    "or samples. Nature Biotechnology 32:896-902.",
)
_CATE = cite(
    "Wang et al., 2017",
    "Wang J, Zhao Q, Hastie T, Owen AB (2017). Confounder adjustment in multiple hypothesis testing. The Annals of "
    "Statistics 45:1863-1894.",
)
_PARALLEL_ANALYSIS = cite(
    "Buja and Eyuboglu, 1992",
    "Buja A, Eyuboglu N (1992). Remarks on parallel analysis. Multivariate Behavioral Research 27:509-540.",
)

PREFIX = "hidden"
# With fewer genes, the factors are mostly those genes' own noise.
MIN_GENES = 50
# "auto" spends at most this share of the residual degrees of freedom.
_MAX_SHARE_OF_DF = 1 / 3
# A factor goes with the variable if that explains half of it, or a tenth and more than chance would in any factor.
_STRONG, _WEAK, _CHANCE = 0.5, 0.1, 0.05


@dataclass(frozen=True)
class Hidden:
    """How to estimate hidden factors. If a study has control genes, either method takes the factors from those."""

    method: str = "sva"
    n: int | Literal["auto"] = "auto"

    def __post_init__(self) -> None:
        require_choice("The method for hidden factors", self.method, ["sva", "ruv"])
        if not (isinstance(self.n, str) and self.n == "auto"):
            require_count("The number of hidden factors, unless it is 'auto',", self.n, 0)

    def estimate(self, study: Study) -> "HiddenFactors":
        design, centred = study.design, _centred_logs(study)
        df = len(design.matrix) - basis(_with_constant(design.matrix)).shape[1]
        if self.n == "auto":
            known = design.matrix if study.control_genes is None else design.matrix[:, :0]
            number = min(count_factors(centred, _with_constant(known)), int(_MAX_SHARE_OF_DF * df)) if df > 0 else 0
            if not number:
                notify("No hidden factor stands out from the noise that the samples can spare, so none was added.")
        elif (number := int(self.n)) and number >= df:
            raise InputError(
                f"{number} hidden factors would leave no replicates: the design leaves {df} residual degrees of "
                "freedom, and each factor takes one."
            )
        if number > len(centred):
            raise InputError(f"{number} hidden factors need as many genes, and there are {len(centred)} to go by.")
        return HiddenFactors(self, design, number, study.control_genes is not None, centred)


@dataclass(frozen=True, eq=False)
class HiddenFactors:
    """The factors of one labelling of a study."""

    options: Hidden
    design: Design
    """Without the factors."""
    number: int
    from_controls: bool
    centred: Floats = field(repr=False)
    """The log values that the factors are taken from, less each gene's mean. No label has a part in them."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """Samples x factors. Each has a mean of zero and a standard deviation of one."""
        factors, sheet = self._factors(), self.design.sheet
        signs = np.sign(factors[np.abs(factors).round(9).argmax(axis=0), np.arange(self.number)])
        taken = {*sheet.columns, *self.design.coefficients}
        names = islice((name for i in count(1) if (name := f"{PREFIX}{i}") not in taken), self.number)
        return pd.DataFrame(factors * signs / factors.std(axis=0, ddof=1), sheet.index, list(names))

    def again(self, design: Design) -> "HiddenFactors":
        """As many factors, estimated anew for a relabelling of the design."""
        return replace(self, design=design)

    def added_to(self, design: Design) -> Design:
        """The design with the factors as its last coefficients."""
        if not self.number:
            return design
        names, size = tuple(self.table.columns), len(design.coefficients)
        matrix = np.hstack([design.matrix, self.table.to_numpy()])
        if basis(matrix).shape[1] < size + self.number:
            raise InputError(
                "The hidden factors cannot be told from the design's own terms, or the genes do not vary in "
                f"{self.number} more ways. Ask for fewer."
            )
        extended = replace(
            design,
            matrix=matrix,
            coefficients=design.coefficients + names,
            sheet=design.sheet.assign(**{name: self.table[name].to_numpy() for name in names}),
            centres=np.pad(design.centres, (0, self.number)),
        )
        terms = (Term(name, (name,), (place,)) for place, name in enumerate(names, size))
        return extended if design.formula is None else replace(extended, terms=(*design.terms, *terms))

    def extend(self, question: Question) -> Question:
        """The question for the design with the factors: a reduced design keeps them too."""
        if question.reduced is None or not self.number:
            return question
        if isinstance(question.reduced, str):
            return replace(question, reduced=" + ".join([question.reduced, *self.table.columns]))
        reduced = unchecked_design(question.reduced, self.design.sheet)
        columns = [*reduced.coefficients, *self.table.columns]
        return replace(question, reduced=pd.DataFrame(np.hstack([reduced.matrix, self.table]), columns=columns))

    @cached_property
    def confounded(self) -> dict[str, float]:
        """The factors that go with the variable, each with the share of it that the variable explains."""
        full, null = basis(_with_constant(self.design.matrix)), basis(_without_variable(self.design))
        rank, df, factors = full.shape[1] - null.shape[1], len(full) - full.shape[1], self.table.to_numpy()
        if not (rank and self.number):
            return {}
        left, before = (np.square(factors - each @ (each.T @ factors)).sum(axis=0) + 1e-12 for each in (full, null))
        shares, chances = (1 - left / before), f_tail(np.maximum(before / left - 1, 0) * df / rank, rank, df)
        tied = (shares >= _STRONG) | ((shares >= _WEAK) & (chances < _CHANCE / self.number))
        return dict(zip(self.table.columns[tied], shares[tied].tolist(), strict=True))

    @property
    def facts(self) -> tuple[tuple[str, str], ...]:
        """Lines for the summary."""
        if not self.number:
            return (("Hidden", "no factor was added"),)
        variable = repr(":".join(self.design.variable)) if self.design.variable else "the design"
        lines = [f"{self.number} factor{'s' * (self.number > 1)} by {self._way}, added to the design"]
        if self.confounded:
            shares = ", ".join(f"{name} ({share:.0%})" for name, share in self.confounded.items())
            lines.append(
                f"{variable} explains much of {shares}. That is a batch which goes with the groups, or part of their "
                "real difference, which is then lost"
            )
        return (("Hidden", "; ".join(lines)),)

    @property
    def record(self) -> tuple[str, ...]:
        """Sentences for a paper."""
        if not self.number:
            return (f"Parallel analysis ({_PARALLEL_ANALYSIS}) gave no hidden factor to add.",) * (self.options.n != 0)
        factors = "One hidden factor was" if self.number == 1 else f"{self.number} hidden factors were"
        paper = _SVA if self.options.method == "sva" else _RUV
        chosen = f"Their number was chosen by parallel analysis ({_PARALLEL_ANALYSIS})."
        regressed = f"Their part that goes with the design was found by robust regression across genes ({_CATE})."
        return (
            f"{factors} estimated by {self._way} ({paper}) and added to the design.",
            *[regressed] * (self.options.method == "ruv" and not self.from_controls),
            *[chosen] * (self.options.n == "auto"),
        )

    @property
    def _way(self) -> str:
        if self.from_controls:
            name = "supervised svaseq" if self.options.method == "sva" else "RUV"
            return f"{name} on {len(self.centred):,} control genes"
        return "svaseq" if self.options.method == "sva" else "RUV on the residuals"

    def _factors(self) -> Floats:
        full = _with_constant(self.design.matrix)
        if not self.number:
            return full[:, :0]
        if self.from_controls:
            return leading_factors(self.centred.T @ self.centred, self.number)
        estimator = residual_factors if self.options.method == "ruv" else surrogate_variables
        return estimator(self.centred, full, _without_variable(self.design), self.number)


def hidden_coefficients(design: Design) -> list[int]:
    """The coefficients that are named as hidden factors are, whether `hidden=` or the user added them."""
    return [
        i for i, name in enumerate(design.coefficients) if name.startswith(PREFIX) and name[len(PREFIX) :].isdigit()
    ]


def _centred_logs(study: Study) -> Floats:
    """``log2(x + 1)`` of the normalised values, in the control genes or else the kept ones, if none is missing."""
    libraries = prepare_libraries(replace(study, of_interest=None))
    values, samples = libraries.values, len(study.samples)
    if study.control_genes is not None:
        values = values.take(study.control_genes[libraries.kept])
    sizes = np.ones(samples) if libraries.sizes is None else scale_to_geometric_mean_one(libraries.sizes)
    logs = values.dense().copy() if study.scale == "log2" else transformed(values, Log2(sizes, -np.log2(sizes)))
    logs -= logs.mean(axis=1, keepdims=True)
    if np.isnan(study.totals).any():
        logs = logs[~np.isnan(logs[:, 0])]
    if study.control_genes is None and len(logs) < MIN_GENES:
        raise InputError(
            f"Hidden factors are taken from many genes, and only {len(logs)} pass the filter and have every value. It "
            f"takes {MIN_GENES}, or control_genes=."
        )
    if not len(logs):
        raise InputError(f"None of the control genes passes the filter: {listing(study.genes[study.control_genes])}.")
    return logs


def _with_constant(matrix: Floats) -> Floats:
    return np.column_stack([np.ones(len(matrix)), matrix])


def _without_variable(design: Design) -> Floats:
    """The null model. A design matrix names no variable, so all of it is protected."""
    tested = design.coefficients_of(design.variable) if design.formula else list(range(len(design.coefficients)))
    return _with_constant(np.delete(design.matrix, tested, axis=1))
