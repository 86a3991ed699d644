"""Which columns of a table hold its ids, its counts and its annotation, whatever file or object it came in."""

import re
from collections.abc import Sequence

import pandas as pd

from foldwise._io.headings import annotation_headings, names_annotation, names_ids, place_columns
from foldwise._io.ids import as_text
from foldwise._io.labels import MISSING_NUMBERS, is_number, key
from foldwise._io.names import listed
from foldwise._io.reading.header import Header
from foldwise._io.reading.rows import is_tally, is_total
from foldwise._io.reading.text import Text
from foldwise.errors import InputError, listing


def value_roles(headings: Sequence[object], cells: Sequence[Sequence[str]], sheet: pd.DataFrame | None) -> str:
    """A letter for each column beside the ids, from its heading and its first cells (none, if it is typed as numbers).

    ``n`` is for counts and ``t`` for annotation. ``l`` is for numbers that the sheet does not list, which are read
    leniently, since nothing that they hold may stop a run.
    """
    about_genes = annotation_headings(headings)
    if not any(about_genes) and not any(cells):
        return "n" * len(headings)
    wanted = [] if sheet is None or len(headings) < 2 else listed(sheet, headings).tolist()
    if not any(wanted):
        return "".join(
            "n" if not described and holds_counts(column) else "t"
            for described, column in zip(about_genes, cells, strict=True)
        )
    return "".join(
        "n" if sample else "t" if described or not holds_counts(column, share=1) else "l"
        for sample, described, column in zip(wanted, about_genes, cells, strict=True)
    )


def holds_counts(cells: Sequence[str], share: float = 0.2) -> bool:
    """Whether a column is one of numbers. A few words in it are mistakes to report, and do not make it annotation."""
    if "".join(cells).isdigit():
        return True
    given = [cell for cell in cells if cell.upper() not in MISSING_NUMBERS]
    return sum(map(is_number, given)) >= share * len(given)


def id_columns(headings: Sequence[str], cells: Sequence[Sequence[str]]) -> list[int]:
    """The column of ids; or the chromosome, start and end of a table that is keyed by those.

    It is the first, unless that holds symbols, places or counts and another is headed as the ids.
    """
    first, named = key(headings[0]), names_ids(headings[0])
    if first.endswith(("genename", "symbol")) if named else names_annotation(first) or holds_counts(cells[0]):
        others = [i for i, heading in enumerate(headings) if names_annotation(heading) and names_ids(heading)]
        proper = [i for i in others if not re.search("name|symbol|entrez", key(headings[i]))]
        chosen, place = (proper or others or [0])[0], place_columns(headings)
        distinct = len(set(cells[chosen])) == len(cells[chosen])
        return place if place and (not others or (0 in place and not distinct)) else [chosen]
    return [0]


def place_ids(chromosomes: pd.Index, starts: pd.Index, ends: pd.Index) -> list[str]:
    """Ids such as ``chr1:1000-1400``, with the table's own positions."""
    ids = []
    for name, *edges in zip(*(as_text(cells).tolist() for cells in (chromosomes, starts, ends)), strict=True):
        if is_tally(name) or is_total(name):
            ids.append(name)
            continue
        start, end = (str(int(edge)) if edge.isdecimal() else _position(edge) for edge in edges)
        if not (name and start and end):
            raise InputError(f"The counts' row {listing([name, *edges])} needs a chromosome, a start and an end.")
        ids.append(f"{name}:{start}-{end}")
    return ids


def _position(cell: str) -> str:
    """Just the digits, or nothing if this is no position. R writes 100000 as 1e+05."""
    if re.fullmatch(r"\d{1,3}([.,' ]\d{3})+", cell):
        return re.sub(r"\D", "", cell)
    return f"{float(cell):.0f}" if re.fullmatch(r"\d+\.0+|\d(\.\d+)?e\+?\d\d?", cell, re.IGNORECASE) else ""


def text_roles(text: Text, header: Header, sheet: pd.DataFrame | None) -> tuple[list[int], str]:
    """The `id_columns` of a text table, and a letter for each column: those of `value_roles`, or ``s`` to skip."""
    headings, width = header.cells, len(header.cells)
    rows = [row.padded(width) for row in text.head if row.line > header.line and not row.is_comment]
    cells = list(zip(*rows or [[""] * width], strict=True))
    first = next((i for i in range(width) if any(cells[i]) or (headings[i] and header.named)), 0)
    first += _are_row_numbers(headings[first:], cells[first])
    ids = [first + i for i in (id_columns(headings[first:], cells[first:]) if header.named else [0])]
    if ids == [first] and header.named and _are_counts_not_ids(headings[first], cells[first]):
        raise InputError(
            f"{text.path} has no column of gene ids: its first, {headings[first]!r}, holds numbers like a sample's. "
            "If these are ids, call the column 'gene'."
        )
    headed = [i for i in range(first, width) if i not in ids and headings[i]]
    letters = value_roles([headings[i] for i in headed], [cells[i] for i in headed], sheet if header.named else None)
    roles = dict.fromkeys(ids, "t") | dict(zip(headed, letters, strict=True))
    unheaded = [i for i in range(first, width) if i not in ids and not (headings[i] and header.named) and any(cells[i])]
    if unheaded and (header.named or width > 2) and is_tally((last := text.last_row().padded(width))[first]):
        # HTSeq's attributes have no heading, and no value in its tallies.
        roles |= {i: "t" for i in unheaded if not last[i]}
    # A sheet can tell that no sample has lost its name.
    if sheet is None and (lost := [i for i in unheaded if i not in roles]):
        raise InputError(f"{text.path}, line {header.line}: column {lost[0] + 1} has values and no heading.")
    letters = "".join(roles.get(i, "s") for i in range(width))
    # A table of lengths has nothing else to read.
    return ids, "tn" if letters == "tt" and "length" in key(headings[1]) else letters


def _are_row_numbers(headings: list[str], cells: Sequence[str]) -> bool:
    """Whether the first column only numbers the rows. Entrez ids start with 1 and 2 as well, but go on with 9."""
    if cells[:2] not in (("0", "1"), ("1", "2")) or key(headings[0]) not in ("", "x", "index", "unnamed0"):
        return False
    unbroken = list(cells) == [str(int(cells[0]) + step) for step in range(len(cells))]
    others = (key(heading) for heading in headings[1:] if names_annotation(heading) and names_ids(heading))
    return any(map(names_annotation, headings[1:2])) and (
        any(unbroken or not re.search("name|symbol", heading) for heading in others)
        or (unbroken and 1 in place_columns(headings))
    )


def _are_counts_not_ids(heading: str, cells: Sequence[str]) -> bool:
    suspect = any(map(str.isdigit, heading)) or len(set(cells)) < len(cells)
    return suspect and not names_ids(heading) and all(map(is_number, cells))
