"""Several comparisons in one call: every pair of groups, or one contrast in each cell type."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, Self

import pandas as pd

from foldwise._analysis.result import Result
from foldwise._io.writing import write_table
from foldwise.errors import InputError, notify


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(Mapping[Any, Result]):
    """A `Result` for each cell type or pair of groups. Each is adjusted for its own genes only.

    Attributes
    ----------
    headings
        What the keys are: a column's name, or ``("numerator", "denominator")``.
    skipped
        The reason for each key that could not be tested.
    """

    headings: tuple[str, ...]
    results: dict[Any, Result]
    skipped: dict[Any, str]

    @classmethod
    def of(cls, headings: tuple[str, ...], keys: Iterable[Any], test: Callable[[Any], Result]) -> Self:
        """Test each key that can be. It is an error only if none can."""
        results, skipped = {}, {}
        for key in keys:
            try:
                results[key] = test(key)
            except InputError as error:
                skipped[key] = str(error)
        if not results:
            reasons = {reason: f"{_label(key)}: {reason}" for key, reason in reversed(skipped.items())}
            raise InputError(" ".join(["None of the comparisons can be made.", *list(reasons.values())[:-4:-1]]))
        for key, reason in skipped.items():
            notify(f"{_label(key)} is not tested. {reason}")
        return cls(headings, results, skipped)

    def __getitem__(self, key: Any) -> Result:
        if key in self.skipped:
            raise KeyError(f"{_label(key)} is not tested. {self.skipped[key]}")
        return self.results[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The results' tables one below the other, after columns that say which is which."""
        return self._stacked(lambda result: result.table)

    def significant(self, fdr: float = 0.05, *, min_log2fc: float = 0) -> pd.DataFrame:
        """The calls of each comparison, as from `Result.significant`, one below the other."""
        return self._stacked(lambda result: result.significant(fdr, min_log2fc=min_log2fc))

    def write(self, path: str | PathLike[str]) -> None:
        """Write `table`; see `write_table`."""
        write_table(self.table, path)

    def summary(self, fdr: float = 0.05) -> str:
        """Each comparison's summary, and why any was skipped."""
        texts = {key: result.summary(fdr) for key, result in self.items()}
        texts |= {key: f"Not tested. {reason}" for key, reason in self.skipped.items()}
        return "\n\n".join(f"{_label(key)}\n{textwrap.indent(text, '  ')}" for key, text in texts.items())

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from foldwise._report.notebook import display

        facts = [(_label(key), dict(result.facts())["Calls"]) for key, result in self.items()]
        facts += [(_label(key), f"Not tested. {reason}") for key, reason in self.skipped.items()]
        return display(facts, self.significant().sort_values(["padj", "pvalue"]), "The calls, best first")

    def _stacked(self, pick: Callable[[Result], pd.DataFrame]) -> pd.DataFrame:
        tables = []
        for key, result in self.items():
            table = pick(result)
            names = (f"{name}_group" if name in table else name for name in self.headings)
            labels = dict(zip(names, key if len(self.headings) > 1 else [key], strict=True))
            tables.append(table.assign(**labels)[[*labels, *table]])
        return pd.concat(tables)


def _label(key: Any) -> str:
    return " vs ".join(map(str, key)) if isinstance(key, tuple) else str(key)
