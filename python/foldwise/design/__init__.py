"""The design of a study, and the questions asked of it."""

from foldwise.design.building import DesignLike, build_design
from foldwise.design.contrast import Contrast, ContrastLike, resolve_contrast
from foldwise.design.hypothesis import Hypothesis, Question
from foldwise.design.model import Design, Term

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
