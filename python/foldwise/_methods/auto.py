"""What ``method="auto"`` takes."""

from typing import Any

from foldwise._methods.base import Method
from foldwise._methods.steady import Steady
from foldwise._study.study import Study


def choose(study: Study) -> tuple[Method[Any], str]:
    """The method for this study, and the reason for it."""
    return Steady(), "it is the default"
