"""The methods, each a small frozen dataclass of its options."""

from typing import Any

from foldwise.errors import InputError
from foldwise.methods.base import Method
from foldwise.methods.dearseq import Dearseq
from foldwise.methods.deseq2 import DESeq2
from foldwise.methods.edger import EdgeR
from foldwise.methods.limma import Limma
from foldwise.methods.noiseq import NOISeq
from foldwise.methods.sam import SAM
from foldwise.methods.ttest import TTest
from foldwise.methods.voom import Voom
from foldwise.methods.wilcoxon import Wilcoxon

METHODS: dict[str, type[Method[Any]]] = {
    "edger": EdgeR,
    "deseq2": DESeq2,
    "dearseq": Dearseq,
    "limma": Limma,
    "noiseq": NOISeq,
    "sam": SAM,
    "ttest": TTest,
    "voom": Voom,
    "wilcoxon": Wilcoxon,
}

MethodLike = str | Method[Any]


def as_method(method: MethodLike) -> Method[Any] | None:
    """The method object that an argument stands for, or None for ``"auto"``."""
    if isinstance(method, Method):
        return method
    name = method.lower() if isinstance(method, str) else None
    if name in METHODS:
        return METHODS[name]()
    if name != "auto":
        raise InputError(
            f"method must be 'auto', {', '.join(map(repr, METHODS))} or an object such as Voom(), not {method!r}."
        )
    return None
