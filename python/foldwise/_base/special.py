"""``scipy.special``, imported on first use. It takes half as long as pandas, and the default method does without it."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(import_module("scipy.special"), name)
