"""Telling a filter of genes from a list of genes of interest.

Normalisation and the priors assume that most genes do not change. That holds for the bulk of a transcriptome, and not
for genes that were picked for their biology. So a choice of genes is a filter only if it keeps the bulk.
"""

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._kernels.size_factors import expressed_genes
from foldwise._kernels.sums import row_means

MIN_GENES_TO_NORMALISE = 10
# Below a half, so that a random half of the genes does not fall on the line.
_MIN_SHARE_OF_EXPRESSED = 0.4
# A strict filter of low counts keeps a smaller share, but still this many genes, and most of the reads.
_MIN_GENES_OF_STRICT_FILTER = 1000


def is_filter(chosen: Mask, values: Matrix, totals: Floats, scale: str, smallest_group: float) -> bool:
    """Whether the chosen genes can stand for all in an analysis."""
    if chosen.all():
        return True
    if chosen.sum() < MIN_GENES_TO_NORMALISE:
        return False
    many = chosen.sum() >= _MIN_GENES_OF_STRICT_FILTER
    if scale != "counts":
        return bool(many or chosen.mean() >= _MIN_SHARE_OF_EXPRESSED)
    expressed = expressed_genes(values, totals, smallest_group)
    if (chosen & expressed).sum() >= _MIN_SHARE_OF_EXPRESSED * expressed.sum():
        return True
    return bool(many and row_means(values, totals)[chosen].sum() >= 0.5)
