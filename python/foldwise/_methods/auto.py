"""What ``method="auto"`` takes."""

from typing import Any

from foldwise._methods import as_method
from foldwise._methods.base import Method
from foldwise._study.study import Study


def choose(study: Study) -> tuple[Method[Any], str]:
    """The method for this study, and the reason for it."""
    name, reason = ("mixed", "the design has random terms") if study.design.random else ("steady", "it is the default")
    method = as_method(name)
    assert method is not None
    return method, reason
