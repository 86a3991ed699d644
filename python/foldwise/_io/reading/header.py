"""Which row is a table's header: of counts, by where their numbers start, and of text, by its likeness to the rest."""

import re
from dataclasses import dataclass

from foldwise._io.headings import names_ids, names_samples
from foldwise._io.labels import MISSING_NUMBERS, is_number, key
from foldwise._io.reading.text import Row, Text, usual_width
from foldwise.errors import InputError, listing

LAYOUT = (
    "foldwise reads a table with a row for each gene and a column of counts for each sample, or for each sample a file "
    "of ids and counts. Save a table of another layout as one of these."
)


@dataclass(frozen=True)
class Header:
    """One heading for each column, and the line below which the rows start."""

    cells: list[str]
    line: int
    named: bool = True


def find_header(text: Text) -> Header:
    """The header of a table of numbers, below any titles. A file that starts with a gene gets numbers for headings."""
    width = usual_width(row for row in text.head if not row.is_comment)
    wide = [row for row in text.head if len(row.cells) >= width - 1 and 2 * row.filled >= _span(row, text)]
    # A short row with numbers is a detail of the export, unless it is R's header, right above the genes.
    numeric = {row.line: row for row in wide if not row.is_comment and any(map(is_number, row.cells[1:]))}
    first = next((row for row in numeric.values() if row.size >= width or row.line + 1 in numeric), None)
    if first is None:
        problem = "has a header and no rows below it" if len(text.head) == 1 else "has no columns of counts"
        start = (wide or text.head)[0].cells
        raise InputError(f"{text.path} {problem}. It starts with {listing(cell[:40] for cell in start)}. {LAYOUT}")
    # A gene whose counts are mistyped or missing must not pass for a header or a title.
    shape = re.sub(r"\d", "0", first.cells[0])
    for row in reversed(text.head[: text.head.index(first)]):
        if row.size != first.size or "0" not in shape or re.sub(r"\d", "0", row.cells[0]) != shape:
            break
        first = row
    above = [row for row in wide if row.line < first.line]
    below = [row for row in text.head if row.line > first.line]
    # Samples may be named by numbers, and then the header looks like a gene.
    margin = _margin(text)
    one_short = not any(row.filled > 1 for row in above) and below and all(r.size == first.size + 1 for r in below)
    heading = first.cells[min(margin, len(first.cells) - 1)]
    headed_above = any(row.filled >= width and names_ids(row.cells[0]) and not row.is_comment for row in above)
    if one_short or (names_ids(heading) and not headed_above and (len(heading) > 1 or not above)):
        return _complete(text, first)
    # Of the rows above, a comment or a row that has only a gene's name is the header only for want of a better one.
    fitting = [
        row
        for row in above
        if len(row.cells) >= width
        or (width > 2 and not row.is_comment)
        or (text.separator == " " and text.is_quoted(row))
    ]
    named = [row for row in fitting if not MISSING_NUMBERS.issuperset(row.cells[margin + 1 :] or row.cells)]
    if named:
        # A row of groups or of units, beside the names, repeats itself.
        return _complete(text, max(named, key=lambda row: (not row.is_comment, _is_distinct(row), row.line)))
    line = min(row.line for row in [*fitting, first])
    return Header([f"{number + 1}" for number in range(width)], line - 1, named=False)


def _is_distinct(row: Row) -> bool:
    return len(set(filter(None, row.cells))) == row.filled


def _margin(text: Text) -> int:
    """The number of empty columns left of the table, which a title may stand in."""
    return min(next(i for i, cell in enumerate(row.cells) if cell) for row in text.head[len(text.head) // 2 :])


def _span(row: Row, text: Text) -> int:
    """The cells that a header would fill. HTSeq's, on the first line, has none above the ids and attributes."""
    if row.cells[0]:
        return len(row.cells)
    return len(row.cells) - (next(i for i, cell in enumerate(row.cells) if cell) if row.line == 1 else _margin(text))


def _complete(text: Text, row: Row) -> Header:
    cells = row.headings
    below = [other for other in text.head if other.line > row.line and not other.is_comment]
    if usual_width(below) == len(cells) + 1 and row.size == len(cells):
        # R leaves out the heading of its row names. But if the first heading is that of the ids, a sample's is lost.
        row_numbers = below[0].cells[0] == "1"
        counted = any(map(is_number, below[0].cells[1:2]))
        if key(cells[0]) not in ("", "x") and names_ids(cells[0]) and counted and not row_numbers:
            raise InputError(f"{text.path}, line {row.line}: the header has one name fewer than the rows have values.")
        cells.insert(0, "")
    return Header(cells, row.line)


def find_text_header(text: Text, rows: list[Row], *, optional: bool = False) -> Header:
    """The header of a table of text, such as a sample sheet. A table of ids may lack one, if that is `optional`."""
    width = usual_width(row for row in rows[:1000] if not row.is_comment)
    wide = [i for i, row in enumerate(rows[:1000]) if len(row.cells) >= width and (row.filled > 1 or not row.cells[0])]
    heads = _heads_ids if optional else _heads_samples
    named = (i for i in wide if rows[i].filled >= width and heads(rows, i))
    start = next(named, next((i for i in wide if not rows[i].is_comment and 2 * rows[i].filled >= width), 0))
    first, above = rows[start], rows[start - 1] if start else None
    short = above is not None and above.size == width - 1
    if optional:
        is_data = any(map(str.isdigit, "".join(first.cells)))
    else:
        is_data = _is_like_those_below(rows[start:], quoted=above is not None and short and text.is_quoted(above))
    if is_data and not heads(rows, start):
        if above and short and not (optional and above.is_comment):
            # R leaves out the heading of its row names.
            return Header(["", *above.cells], above.line)
        if above and above.is_comment and start - 1 in wide:
            return Header(above.headings, above.line)
        if optional:
            return Header([""] * max(len(row.cells) for row in rows[start:][:1000]), 0, named=False)
        raise InputError(f"{text.path} has no header: line {first.line} is a sample. Add the columns' names.")
    if above and above.filled >= width and not above.is_comment and _is_like_those_below([above, *rows[start + 1 :]]):
        raise InputError(f"{text.path}, line {above.line} is a row above the header. Move the header to the top.")
    return Header([*first.headings, *[""] * (first.size - len(first.cells))], first.line)


def _heads_ids(rows: list[Row], place: int) -> bool:
    """Whether a row has headings such as ``gene_id``. Below the first, one such word may be a value."""
    return place < 10 and sum(len(cell) > 1 and names_ids(cell) for cell in rows[place].cells) > (place > 0)


def _heads_samples(rows: list[Row], place: int) -> bool:
    """Whether a row has a heading such as ``sample``. Beside a sample's name, that word is a value, as ``blank`` is."""
    cells, below = rows[place].cells, rows[place + 1 : place + 200]
    return any(
        i == 0 or not (any(map(str.isdigit, cells[0])) or any(row.cells[i : i + 1] == [cell] for row in below))
        for i, cell in enumerate(cells)
        if names_samples(cell)
    )


def _is_like_those_below(rows: list[Row], *, quoted: bool = False) -> bool:
    """Whether the first row is a sample: its values recur in their columns, or are numbers above numbers."""
    first, *below = rows[:200]
    # A heading may recur below it, as "treatment" does, but that of the names has no digit.
    if not any(map(str.isdigit, first.cells[0])) and not quoted:
        return False
    alike = [
        any(row.cells[i : i + 1] == [cell] for row in below) or cell.replace(".", "", 1).isdigit()
        for i, cell in enumerate(first.cells)
        if i and cell
    ]
    return 2 * sum(alike) >= max(len(alike), 1)
