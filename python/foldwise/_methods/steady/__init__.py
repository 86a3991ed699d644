"""The default method."""

from foldwise._methods.steady.method import Steady

__all__ = ["Steady"]
