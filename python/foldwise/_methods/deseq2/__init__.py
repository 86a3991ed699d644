"""DESeq2 (Love, Huber and Anders, 2014)."""

from foldwise._methods.deseq2.method import DESeq2

__all__ = ["DESeq2"]
