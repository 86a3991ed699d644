"""From genes to gene sets."""

from foldwise._sets.reading import GeneSets, read_gene_sets
from foldwise._sets.result import SetComparisons, SetResult
from foldwise._sets.testing import SET_METHODS, SetTest, test_sets, test_sets_of_each

__all__ = [
    "SET_METHODS",
    "GeneSets",
    "SetComparisons",
    "SetResult",
    "SetTest",
    "read_gene_sets",
    "test_sets",
    "test_sets_of_each",
]
