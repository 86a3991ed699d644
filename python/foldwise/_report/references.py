"""Text with citations, and the works that reports themselves cite."""

import re
from dataclasses import dataclass

from foldwise._base.citations import WORKS, cite

BENJAMINI_HOCHBERG = cite(
    "Benjamini and Hochberg, 1995",
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful approach to "
    "multiple testing. Journal of the Royal Statistical Society B 57:289-300.",
)
BENJAMINI_YEKUTIELI = cite(
    "Benjamini and Yekutieli, 2001",
    "Benjamini Y, Yekutieli D (2001). The control of the false discovery rate in multiple testing under dependency."
    " Annals of Statistics 29:1165-1188.",
)
HOLM = cite(
    "Holm, 1979",
    "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of Statistics "
    "6:65-70.",
)
LI = cite(
    "Li et al., 2022",
    "Li Y, Ge X, Peng F, Li W, Li JJ (2022). Exaggerated false positives by popular differential expression methods"
    " when analyzing human population samples. Genome Biology 23:79.",
)
MCCARTHY_SMYTH = cite(
    "McCarthy and Smyth, 2009",
    "McCarthy DJ, Smyth GK (2009). Testing significance relative to a fold-change threshold is a TREAT. "
    "Bioinformatics 25:765-771.",
)
STOREY = cite(
    "Storey and Tibshirani, 2003",
    "Storey JD, Tibshirani R (2003). Statistical significance for genomewide studies. Proceedings of the National "
    "Academy of Sciences 100:9440-9445.",
)


@dataclass(frozen=True)
class Prose:
    """Sentences that cite `WORKS` in parentheses."""

    sentences: list[str]

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.sentences))

    @property
    def citations(self) -> list[str]:
        return [name for name in sorted(WORKS) if re.search(rf"[(;] ?{re.escape(name)}[;)]", self.text)]

    @property
    def references(self) -> list[str]:
        return [WORKS[name] for name in self.citations]
