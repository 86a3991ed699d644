"""Differential expression for RNA-seq: R's answers, without R, and fast enough to check."""

import lazy_loader

# The names are those of __init__.pyi. Each loads on first use, so that `foldwise --help` does not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
