"""Other libraries' functions on foldwise's kernels: change the import and keep the code."""

import lazy_loader

# Each loads on first use, so that none needs another's library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
