import os
from importlib.metadata import version

# Compiling scanpy's kernels takes far longer than running them uncompiled on these small matrices. Those of later
# versions only work compiled.
if version("scanpy").startswith("1.11."):
    os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
