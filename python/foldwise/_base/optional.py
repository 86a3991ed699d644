"""Libraries that only some features need."""

from importlib import import_module
from typing import Any

from foldwise.errors import InputError


def optional(module: str, extra: str, purpose: str) -> Any:
    """Import a module, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise InputError(f'{purpose} needs {package}. Install it with: pip install "foldwise[{extra}]"') from error
