"""What a user can say about files where their content does not settle it."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict, get_args

from foldwise.errors import require_choice

Strand = Literal["auto", "unstranded", "forward", "reverse"]
Decimal = Literal["auto", ".", ","]
Repeats = Literal["error", "sum", "keep"]


class Keywords(TypedDict, total=False):
    """`Options` as keyword arguments."""

    tx2gene: Any
    strand: Strand
    decimal: Decimal
    worksheet: str | None
    layer: str | None
    repeated_genes: Repeats


def take_keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """Take the options of reading out of an analysis's arguments. Values that are not counts are in AnnData's X."""
    keywords = {name: arguments.pop(name) for name in Keywords.__annotations__ if name in arguments}
    if arguments.get("scale", "counts") != "counts":
        keywords.setdefault("layer", "X")
    return keywords


@dataclass(frozen=True)
class Options:
    """`read_experiment` describes each."""

    tx2gene: Any = None
    strand: Strand = "auto"
    decimal: Decimal = "auto"
    worksheet: str | None = None
    layer: str | None = None
    repeated_genes: Repeats = "error"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            require_choice(name, getattr(self, name), choices)


_CHOICES = {"strand": get_args(Strand), "decimal": get_args(Decimal), "repeated_genes": get_args(Repeats)}
