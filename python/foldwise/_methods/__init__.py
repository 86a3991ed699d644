"""The methods, each a small frozen dataclass of its options.

A method is a public class of foldwise, and its name is the class's in lower case. Each loads on first use.
"""

from typing import Any

import foldwise
from foldwise._methods.base import Method
from foldwise.errors import InputError, listing

MethodLike = str | Method[Any]
_CLASSES = {name.lower(): name for name in dir(foldwise) if name[0].isupper()}


def method_class(name: str) -> type[Method[Any]] | None:
    found = getattr(foldwise, _CLASSES[name]) if name in _CLASSES else None
    return found if isinstance(found, type) and issubclass(found, Method) else None


def method_classes() -> dict[str, type[Method[Any]]]:
    return {name: found for name in _CLASSES if (found := method_class(name))}


def as_method(method: MethodLike) -> Method[Any] | None:
    """The method object that an argument stands for, or None for ``"auto"``."""
    if isinstance(method, Method):
        return method
    name = method.lower() if isinstance(method, str) else ""
    if name == "auto":
        return None
    if found := method_class(name):
        return found()
    raise InputError(
        f"method must be {listing(['auto', *method_classes()], 20)} or an object such as Voom(), not {method!r}."
    )
