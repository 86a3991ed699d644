"""Keywords that many functions share, declared once and shown in each one's signature and docstring."""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar, get_args

from foldwise.errors import listing

P = ParamSpec("P")
R = TypeVar("R")


class Option(NamedTuple):
    """Goes with a key of a TypedDict, as ``Annotated[type, Option(default, description)]``."""

    default: Any
    description: str


def spelled_out(function: Callable[P, R]) -> Callable[P, R]:
    """Show the keys of ``**options: Unpack[...]`` to `help` as keywords of their own, and refuse any other."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    keys = get_args(rest.annotation)[0].__annotations__
    shared = {name: get_args(annotation) for name, annotation in keys.items()}
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=kind)
        for name, (kind, option) in shared.items()
    ]
    signature = signature.replace(parameters=[*own, *keywords])

    @wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> R:
        if unknown := options.keys() - signature.parameters.keys():
            raise TypeError(f"{function.__name__}() has no option {listing(sorted(unknown))}.")
        return function(*arguments, **options)

    described = "".join(
        f"{name}\n{textwrap.indent(option.description, '    ')}\n" for name, (_, option) in shared.items()
    )
    checked.__doc__ = re.sub(r"(?m)^(?=\nReturns\n)", lambda _: described, inspect.cleandoc(function.__doc__ or ""))
    checked.__signature__ = signature  # type: ignore[attr-defined]
    return checked


def take(options: dict[str, Any], group: type[Mapping[str, Any]]) -> dict[str, Any]:
    """Take the keys of a TypedDict out of `options`."""
    return {name: options.pop(name) for name in group.__annotations__ if name in options}
