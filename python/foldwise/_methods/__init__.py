"""The methods, each a small frozen dataclass of its options."""

from typing import Any

from foldwise._methods.base import Method
from foldwise._methods.dearseq import Dearseq
from foldwise._methods.deseq2 import DESeq2
from foldwise._methods.edger import EdgeR
from foldwise._methods.limma.limma import Limma
from foldwise._methods.limma.voom import Voom
from foldwise._methods.noiseq import NOISeq
from foldwise._methods.rank.wilcoxon import Wilcoxon
from foldwise._methods.sam import SAM
from foldwise._methods.ttest import TTest
from foldwise.errors import InputError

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
