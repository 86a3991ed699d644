import os

# Compiling scanpy's kernels takes far longer than running them uncompiled on these small matrices.
os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
