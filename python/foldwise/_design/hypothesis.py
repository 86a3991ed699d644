"""What is tested: a contrast or a nested design, with the test's options."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._design.building import DesignLike, unchecked_design
from foldwise._design.contrast import Contrast, ContrastLike
from foldwise._design.model import Design
from foldwise._design.resolving import resolve_contrast, weights_contrast
from foldwise._kernels.adjustment import ADJUSTMENTS
from foldwise.errors import InputError, listing, require_choice


@dataclass(frozen=True, eq=False)
class Question:
    """The arguments of `Fit.test`, as the user gave them. They hold for any labelling of the samples."""

    contrast: ContrastLike | None = None
    at: Mapping[str, Any] | None = None
    reduced: DesignLike | None = None
    lfc_threshold: float = 0.0
    alternative: str = "two-sided"
    shrink: str | None = None
    adjust: str = "bh"

    def __post_init__(self) -> None:
        require_choice("alternative", self.alternative, ["two-sided", "greater", "less", "within"])
        require_choice("shrink", self.shrink, [None, "normal", "apeglm", "ash"])
        require_choice("adjust", self.adjust, ADJUSTMENTS)
        if not (isinstance(self.lfc_threshold, Real) and 0 <= float(self.lfc_threshold) < np.inf):
            raise InputError(f"lfc_threshold must be zero or a positive number, not {self.lfc_threshold!r}.")
        if self.alternative == "within" and not self.lfc_threshold:
            raise InputError(
                "alternative='within' asks for fold changes smaller than lfc_threshold, so that must be above zero."
            )
        if not isinstance(self.at, Mapping | None):
            raise InputError(f"at= maps a column to a value, as in at={{'cell': 'luminal'}}, and is not {self.at!r}.")
        if self.contrast is None and self.reduced is None:
            raise InputError(
                "Say what to test: a contrast such as ('group', 'treated', 'control'), or a reduced design."
            )

    @property
    def reduced_name(self) -> str:
        return repr(self.reduced) if isinstance(self.reduced, str) else "a reduced matrix"

    def on(self, design: Design) -> "Hypothesis":
        constraints = None if self.reduced is None else _left_out(design, self.reduced)
        if self.contrast is not None:
            contrast = resolve_contrast(design, self.contrast, self.at)
            if constraints is not None and not _implied(contrast.weights, constraints):
                raise InputError(
                    f"The reduced design {self.reduced_name} keeps {contrast.label!r}, so the test would be of "
                    "something else. The reduced design is what is left without the effect."
                )
        else:
            assert constraints is not None
            contrast = weights_contrast(design, f"the design against {self.reduced_name}", constraints)
        hypothesis = Hypothesis(self, contrast, contrast.weights if constraints is None else constraints)
        if len(hypothesis.constraints) > 1 and (self.lfc_threshold or self.alternative != "two-sided"):
            raise InputError(
                f"A threshold or a one-sided test needs one fold change, but {contrast.label!r} tests several "
                "coefficients."
            )
        return hypothesis


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A question in the terms of one design."""

    question: Question
    contrast: Contrast
    """Gives the fold change, if it has one row."""
    constraints: Floats
    """The combinations of coefficients that are zero under the null: the contrast's, or what a reduced design omits."""

    def unsupported(self, *supported: str) -> list[str]:
        """The options in use, other than these, of: lfc_threshold, one-sided, within, shrink and reduced."""
        question = self.question
        used = {
            "lfc_threshold": question.lfc_threshold > 0,
            "one-sided": question.alternative in ("greater", "less"),
            "within": question.alternative == "within",
            "shrink": question.shrink is not None,
            "reduced": question.reduced is not None,
        }
        spelled = {"one-sided": f"alternative={question.alternative!r}", "within": "alternative='within'"}
        spelled["shrink"] = f"shrink={question.shrink!r}"
        return [
            spelled.get(option, f"{option}=") for option, is_used in used.items() if is_used and option not in supported
        ]

    def require_only(self, method: str, *supported: str) -> None:
        """Refuse options that a method would otherwise pass over in silence."""
        if options := self.unsupported(*supported):
            instead = " Any method takes shrink='ash'." * any(option.startswith("shrink") for option in options)
            raise InputError(f"{method} does not take {' or '.join(options)}. DESeq2 does.{instead}")


def _implied(weights: Floats, constraints: Floats) -> bool:
    """Whether these combinations are zero whenever the constraints are."""
    outside = weights.T - constraints.T @ np.linalg.lstsq(constraints.T, weights.T, rcond=None)[0]
    return bool(np.abs(outside).max() < 1e-6 * np.abs(weights).max())


def _left_out(design: Design, given: DesignLike) -> Floats:
    """The combinations of coefficients that a nested design sets to zero."""
    reduced = unchecked_design(given, design.sheet)
    reduced = reduced.without(np.flatnonzero(~reduced.matrix.any(axis=0)).tolist())
    if reduced.random and set(reduced.random) != set(design.random):
        raise InputError("reduced= drops fixed terms only. Keep the random terms as they are, or leave them out of it.")
    places = {name: place for place, name in enumerate(design.coefficients)}
    shared = [places.get(name, 0) for name in reduced.coefficients]
    if len(set(shared)) < len(design.coefficients) and np.array_equal(design.matrix[:, shared], reduced.matrix):
        # It only drops columns, so there is nothing to solve.
        return np.delete(np.eye(len(design.coefficients)), shared, axis=0)
    scales = np.linalg.norm(design.matrix, axis=0)
    combination = np.linalg.lstsq(design.matrix / scales, reduced.matrix, rcond=None)[0]
    misses = np.linalg.norm(design.matrix / scales @ combination - reduced.matrix, axis=0)
    if (outside := misses > 1e-8 * np.linalg.norm(reduced.matrix, axis=0)).any():
        raise InputError(
            "The reduced design is not nested in the full one, which cannot express "
            f"{listing(np.array(reduced.coefficients)[outside])}."
        )
    combination /= np.maximum(np.linalg.norm(combination, axis=0), np.finfo(float).tiny)
    basis, singular, _ = np.linalg.svd(combination)
    rank = int((singular > 1e-10).sum())
    if rank == len(scales):
        raise InputError("The reduced design fits the same model as the full one, so there is nothing to test.")
    unused = np.abs(combination).max(axis=1) < 1e-10
    if unused.sum() == len(scales) - rank:
        return np.eye(len(scales))[unused]
    directions = basis[:, rank:].T * scales
    directions /= np.abs(directions).max(axis=1, keepdims=True)
    # The decomposition's signs are arbitrary. Each row's last weight is made positive: a later level over an earlier.
    return np.array([row * np.sign(row[np.abs(row) > 1e-8][-1]) for row in directions])
