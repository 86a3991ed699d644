"""Tables as the worksheets of an xlsx workbook (ECMA-376). The core writes their rows and packs the parts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any

import pandas as pd

from foldwise._core.workbook import pack_workbook
from foldwise._io.core_columns import core_columns
from foldwise.errors import InputError

_MAX_ROWS, _MAX_COLUMNS, _MAX_CELL_LENGTH, _MAX_NAME_LENGTH = 1_048_576, 16_384, 32_767, 31
# A name may not hold these, nor start or end with an apostrophe. Characters past U+FFFF would count twice.
_NOT_IN_NAMES = re.compile(r"[][:*?/\\\x00-\x1f\ud800-\udfff\ufffe-\U0010ffff]|(?<=_)x(?=[0-9A-Fa-f]{4}_)")

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
# The second style has number format 49, which is text.
_STYLES = (
    f'<styleSheet {_MAIN}><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>'
    '</fills><borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="2"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>'
    '<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)
_FROZEN_HEADINGS = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane xSplit="1" ySplit="1" topLeftCell="B2" activePane="bottomRight" state="frozen"/></sheetView></sheetViews>'
    '<cols><col min="1" max="1" width="22" customWidth="1"/></cols>'
)


@dataclass(frozen=True)
class Part:
    """A file in the archive: some XML, then perhaps a table, and more XML."""

    name: str
    start: str
    headings: list[str] = field(default_factory=list)
    columns: list[Any] = field(default_factory=list)
    end: str = ""


def workbook(tables: Mapping[Any, pd.DataFrame], index_label: str | None) -> bytes:
    """The bytes of a workbook with a worksheet for each table."""
    sheets = [_worksheet(number, table, index_label) for number, table in enumerate(tables.values(), 1)]
    listed = "".join(
        f'<sheet name="{escape(name)}" sheetId="{number}" r:id="rId{number}"/>'
        for number, name in enumerate(worksheet_names(tables), 1)
    )
    book = Part(
        "xl/workbook.xml",
        f'{_XML}<workbook {_MAIN} xmlns:r="{_RELATIONS}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{listed}</sheets></workbook>",
    )
    styles = Part("xl/styles.xml", _XML + _STYLES)
    kinds = {sheet.name: "worksheet" for sheet in sheets} | {styles.name: "styles"}
    relations = [
        _relations("_rels/.rels", {book.name: "officeDocument"}),
        _relations("xl/_rels/workbook.xml.rels", {name.removeprefix("xl/"): kind for name, kind in kinds.items()}),
    ]
    return pack_workbook([_content_types(kinds | {book.name: "sheet.main"}), *relations, book, styles, *sheets])


def worksheet_names(wanted: Iterable[object]) -> list[str]:
    """The nearest names that Excel takes. They must differ in more than case, and it keeps ``History`` for itself."""
    names: list[str] = []
    taken = {"history"}
    for given in wanted:
        stem = _NOT_IN_NAMES.sub("_", str(given)).strip("' ") or "sheet"
        name, number = stem[:_MAX_NAME_LENGTH].rstrip("' "), 1
        while name.casefold() in taken:
            suffix = f" ({(number := number + 1)})"
            name = stem[: _MAX_NAME_LENGTH - len(suffix)] + suffix
        names.append(name)
        taken.add(name.casefold())
    return names


def _worksheet(number: int, table: pd.DataFrame, index_label: str | None) -> Part:
    if len(table) >= _MAX_ROWS or table.shape[1] >= _MAX_COLUMNS:
        raise InputError(
            f"A table of {len(table):,} x {table.shape[1]:,} does not fit a worksheet. Write CSV or Parquet."
        )
    label = str(table.index.name or "") if index_label is None else index_label
    headings, columns = [label, *map(str, table.columns)], core_columns(table)
    for cells in (headings, *columns):
        if isinstance(cells, list) and max(map(len, cells), default=0) > _MAX_CELL_LENGTH:
            longest = max(cells, key=len)
            raise InputError(f"The text {longest[:40]!r}... does not fit a worksheet's cell. Write CSV or Parquet.")
    size = f'<dimension ref="A1:{_letters(len(headings))}{len(table) + 1}"/>'
    start = f"{_XML}<worksheet {_MAIN}>{size}{_FROZEN_HEADINGS}<sheetData>"
    return Part(f"xl/worksheets/sheet{number}.xml", start, headings, columns, "</sheetData></worksheet>")


def _letters(column: int) -> str:
    """Column 1 is A, and column 27 is AA."""
    return _letters((column - 1) // 26) + chr(ord("A") + (column - 1) % 26) if column else ""


def _relations(name: str, kinds: dict[str, str]) -> Part:
    links = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for number, (target, kind) in enumerate(kinds.items(), 1)
    )
    return Part(name, f'{_XML}<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>')


def _content_types(kinds: dict[str, str]) -> Part:
    vendor = "application/vnd.openxmlformats"
    types = "".join(
        f'<Override PartName="/{name}" ContentType="{vendor}-officedocument.spreadsheetml.{kind}+xml"/>'
        for name, kind in kinds.items()
    )
    return Part(
        "[Content_Types].xml",
        f'{_XML}<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{vendor}-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
    )
