"""What a user can say about files where their content does not settle it."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict, get_args

from foldwise._base.keywords import Option, take
from foldwise.errors import require_choice

Strand = Literal["auto", "unstranded", "forward", "reverse"]
Decimal = Literal["auto", ".", ","]
Repeats = Literal["error", "sum", "keep"]


class Keywords(TypedDict, total=False):
    """`Options` as keyword arguments."""

    tx2gene: Annotated[
        Any, Option(None, "Sums transcripts to genes, as ``tximport`` does: a GTF, a table or its path, or a mapping.")
    ]
    strand: Annotated[
        Strand,
        Option("auto", "The column of STAR's files (told from the reads) or of GDC's (unstranded)."),
    ]
    decimal: Annotated[
        Decimal, Option("auto", "The decimal mark, for a file whose numbers (such as ``1,234``) do not show it.")
    ]
    worksheet: Annotated[str | None, Option(None, "The worksheet that has the counts, if a workbook has several.")]
    layer: Annotated[
        str | None, Option(None, 'An AnnData\'s layer, ``"X"`` or ``"raw"``. By default, the one that holds counts.')
    ]
    repeated_genes: Annotated[
        Repeats, Option("error", '``"sum"`` adds up rows with the same id, and ``"keep"`` numbers them.')
    ]


def take_keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """Take the options of reading out of an analysis's arguments. Values that are not counts are in AnnData's X."""
    keywords = take(arguments, Keywords)
    if arguments.get("scale", "counts") != "counts":
        keywords.setdefault("layer", "X")
    return keywords


@dataclass(frozen=True)
class Options:
    """`Keywords` describes each, but for the last."""

    tx2gene: Any = None
    strand: Strand = "auto"
    decimal: Decimal = "auto"
    worksheet: str | None = None
    layer: str | None = None
    repeated_genes: Repeats = "error"
    sheet: Any = None
    """The sample sheet, if there is one. What is wrong with a column that it does not list is then no error."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            require_choice(name, getattr(self, name), choices)


_CHOICES = {"strand": get_args(Strand), "decimal": get_args(Decimal), "repeated_genes": get_args(Repeats)}
