"""A result whose rows are not genes."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from foldwise._analysis.result import Result
from foldwise._io.writing import table_format, write_table
from foldwise.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class FeatureResult(Result):
    row: str
    """What a row is: a feature, a site or a region."""

    def facts(self, fdr: float = 0.05) -> list[tuple[str, str]]:
        return [(f"{self.row.title()}s" if title == "Genes" else title, text) for title, text in super().facts(fdr)]

    def write(self, path: str | PathLike[str]) -> None:
        write_table(self.ranked() if table_format(path) == ".rnk" else self.table, path, index_label=self.row)

    def report(
        self, path: str | PathLike[str], *, fdr: float = 0.05, title: str | None = None, sets: Any = None
    ) -> None:
        raise InputError(f"Reports describe the expression of genes, and these are tests of {self.row}s.")
