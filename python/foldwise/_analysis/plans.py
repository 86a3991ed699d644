"""The contrasts of a study, from a mapping, a list or a sheet such as nf-core/differentialabundance's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd

from foldwise._base.paths import as_path
from foldwise._design import ContrastLike, DesignLike
from foldwise._design.contrast import is_pair
from foldwise._design.formula import formula_columns, looks_like_codes
from foldwise._io.columns import as_factor, find_column, find_level, quoted
from foldwise._io.reading.sheet import read_text_table
from foldwise.errors import InputError, listing, repeats

_PAIR = ("variable", "target", "reference")
_SYNONYMS = {"id": "name", "make_contrasts_str": "contrast", "formula": "design"}


@dataclass(frozen=True)
class Plan:
    """A contrast, with what its row of a sheet says of the design and the samples."""

    contrast: ContrastLike
    formula: str = ""
    blocking: str = ""
    exclude_column: str = ""
    exclude_values: str = ""

    def samples(self, sheet: pd.DataFrame) -> pd.DataFrame:
        """The samples to use. As in nf-core, a blocking column holds groups even if they are numbered."""
        if self.exclude_column:
            column = find_column(sheet, self.exclude_column)
            factor = as_factor(sheet[column])
            codes = [find_level(column, factor, value.strip()) for value in self.exclude_values.split(";")]
            sheet = sheet[~pd.Index(factor.codes).isin(codes)]
        return sheet.astype({name: "category" for name in self._blocks(sheet) if looks_like_codes(sheet[name])})

    def design(self, sheet: pd.DataFrame, shared: DesignLike | None) -> DesignLike | None:
        """Its own design or else the shared one, with any blocking column that this lacks."""
        design = self.formula or shared
        blocks = [name for name in self._blocks(sheet) if name not in formula_columns(design, sheet)]
        if not blocks:
            return design
        if design is None and is_pair(self.contrast):
            return "~ " + " + ".join(map(quoted, [*blocks, find_column(sheet, next(iter(self.contrast)))]))
        if not isinstance(design, str):
            raise InputError(f"To block on {listing(blocks)}, give a design formula to add them to.")
        return " + ".join([design, *map(quoted, blocks)])

    def _blocks(self, sheet: pd.DataFrame) -> list[str]:
        names = [self.blocking] if self.blocking in sheet.columns else re.split("[;:,]", self.blocking)
        return [find_column(sheet, name.strip()) for name in names if name.strip() not in ("", "NA")]


def read_plans(contrasts: Any) -> dict[str, Plan]:
    if isinstance(contrasts, Mapping):
        plans = [(str(name), Plan(contrast)) for name, contrast in contrasts.items()]
    elif isinstance(contrasts, str | PathLike):
        plans = _from_sheet(read_text_table(as_path(contrasts, "a sheet of contrasts")), str(contrasts))
    elif isinstance(contrasts, pd.DataFrame):
        table = contrasts.reset_index() if contrasts.index.name else contrasts
        plans = _from_sheet(table.astype(object).fillna("").astype(str), "The table of contrasts")
    elif isinstance(contrasts, list | tuple) and not (isinstance(contrasts, tuple) and is_pair(contrasts)):
        plans = _named_by_content([Plan(contrast) for contrast in contrasts])
    else:
        raise InputError(
            f"Give the contrasts as a mapping from names to contrasts, a list or a file, not {contrasts!r}."
        )
    if not plans:
        raise InputError("There is no contrast to test.")
    if repeated := repeats(name for name, _ in plans):
        raise InputError(f"More than one contrast is called {repeated}.")
    return dict(plans)


def _named_by_content(plans: list[Plan]) -> list[tuple[str, Plan]]:
    """A pair is called by its levels, and by its column too if the pairs are of several."""
    pairs: list[Any] = [plan.contrast for plan in plans if is_pair(plan.contrast)]
    pattern = "{1} vs {2}" if len({pair[0] for pair in pairs}) == 1 else "{0}: {1} vs {2}"
    return [(pattern.format(*plan.contrast) if is_pair(plan.contrast) else str(plan.contrast), plan) for plan in plans]


def _from_sheet(table: pd.DataFrame, source: str) -> list[tuple[str, Plan]]:
    headings = [str(heading).strip().lower() for heading in table.columns]
    cells = table.map(str.strip).set_axis([_SYNONYMS.get(heading, heading) for heading in headings], axis=1)
    if "contrast" not in cells and not set(_PAIR) <= set(cells):
        raise InputError(
            f"{source} needs the columns 'name' and 'contrast', or 'id', 'variable', 'reference' and 'target'. It has "
            f"{listing(table.columns)}."
        )
    rows = [row for row in cells.to_dict("records") if any(row.values())]
    plans = []
    for row in rows:
        pair = tuple(row.get(heading, "") for heading in _PAIR)
        if not row.get("contrast") and not all(pair):
            raise InputError(f"{source} has a row with no whole contrast: {listing(filter(None, row.values()))}.")
        settings = (
            row.get(heading, "") for heading in ("design", "blocking", "exclude_samples_col", "exclude_samples_values")
        )
        plans.append(Plan(row.get("contrast") or pair, *settings))
    return [(row.get("name") or name, plan) for row, (name, plan) in zip(rows, _named_by_content(plans), strict=True)]
