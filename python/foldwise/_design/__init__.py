"""The design of a study, and the questions asked of it."""

from foldwise._design.building import DesignLike, build_design
from foldwise._design.contrast import Contrast, ContrastLike
from foldwise._design.hypothesis import Hypothesis, Question
from foldwise._design.model import Design, Term
from foldwise._design.resolving import resolve_contrast

__all__ = [
    "Contrast",
    "ContrastLike",
    "Design",
    "DesignLike",
    "Hypothesis",
    "Question",
    "Term",
    "build_design",
    "resolve_contrast",
]
