"""Which row of a count table is its header, and which columns hold counts."""

import re
from dataclasses import dataclass

from foldwise._io.labels import MISSING_NUMBERS, is_number, key
from foldwise._io.reading.text import Row, Text, usual_width
from foldwise.errors import InputError

_IDS = re.compile(
    r"(ensembl|entrez|hgnc|ncbi|refseq|target|tracking|row)?(gene|transcript|tx|feature|exon|probe|locus|mirna)?"
    r"(stable)?(id|identifier|name|symbol|ref)?s?(version)?|sample(id|name)?s?|x|index|unnamed0"
)
_ANNOTATION = re.compile(
    r"(gene|transcript|tx|exon|feature|effective|eff)?(length|start|end|width|strand|(bio)?type|description)(bp)?"
    r"|chr(om(osome)?)?(name)?|seqnames?|(start|end)position|gc(content)?"
)


@dataclass(frozen=True)
class Header:
    """One heading for each column, and the line below which the rows start."""

    cells: list[str]
    line: int
    named: bool = True


def names_ids(heading: object) -> bool:
    """Whether a heading is empty or one that people give to a column of ids."""
    return bool(_IDS.fullmatch(key(heading)))


def names_annotation(heading: object) -> bool:
    """Whether a column describes genes even though it may hold numbers."""
    name = key(heading)
    return bool(_ANNOTATION.fullmatch(name)) or (len(name) > 3 and names_ids(name) and not name.startswith("sample"))


def find_header(text: Text) -> Header:
    """Skip titles and comments. A file that starts with a gene gets numbers for headings."""
    width = usual_width(row for row in text.head if not row.is_comment)
    wide = [row for row in text.head if len(row.cells) >= width - 1 and 2 * row.filled >= _span(row, text)]
    # A short row with numbers is a detail of the export, unless it is R's header, right above the genes.
    numeric = {row.line: row for row in wide if not row.is_comment and any(map(is_number, row.cells[1:]))}
    first = next((row for row in numeric.values() if row.size >= width or row.line + 1 in numeric), None)
    if first is None:
        problem = "has a header and no rows below it" if len(text.head) == 1 else "has no columns of counts"
        raise InputError(f"{text.path} {problem}. It starts with {text.lines[0].strip()[:80]!r}.")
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
        return _complete(text, ([row for row in named if not row.is_comment] or named)[-1])
    start = min(row.line for row in [*fitting, first])
    return Header([f"{number + 1}" for number in range(width)], start - 1, named=False)


def _margin(text: Text) -> int:
    """The number of empty columns left of the table, which a title may stand in."""
    return min(next(i for i, cell in enumerate(row.cells) if cell) for row in text.head[len(text.head) // 2 :])


def _span(row: Row, text: Text) -> int:
    return len(row.cells) - (0 if row.cells[0] else _margin(text))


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


def column_roles(text: Text, header: Header) -> str:
    """A letter for each column: ``i`` for the ids, ``n`` for counts, ``t`` for annotation, ``s`` to skip."""
    width = len(header.cells)
    below = [row for row in text.head if row.line > header.line and not row.is_comment]
    rows = [row.padded(width) for row in below] or [[""] * width]
    first = next((i for i in range(width) if any(row[i] for row in rows) or (header.cells[i] and header.named)), 0)
    if _are_row_numbers(header.cells[first:], [row[first] for row in rows]):
        first += 1
    ids = first + (id_column(header.cells[first:], [row[first] for row in rows]) if header.named else 0)
    if ids == first and header.named and _are_counts_not_ids(header.cells[ids], [row[ids] for row in rows]):
        raise InputError(
            f"{text.path} has no column of gene ids: its first, {header.cells[ids]!r}, holds numbers like a sample's. "
            "If these are ids, call the column 'gene'."
        )

    def role(column: int, heading: str) -> str:
        if column < first or column == ids:
            return "i" if column == ids else "s"
        if not heading and any(row[column] for row in rows):
            raise InputError(f"{text.path}, line {header.line}: column {column + 1} has values and no heading.")
        if not heading or (header.named and names_annotation(heading)):
            return "t" if heading else "s"
        return "n" if rows[0][column].isdigit() or holds_counts([row[column] for row in rows]) else "t"

    roles = "".join(role(column, heading) for column, heading in enumerate(header.cells))
    # A table of lengths has nothing else to read.
    return "in" if roles == "it" and "length" in key(header.cells[1]) else roles


def id_column(headings: list[str], first_cells: list[str]) -> int:
    """The first column, unless it holds symbols, places or counts and another is headed as the ids."""
    first = key(headings[0])
    symbols = names_ids(first) and first.endswith(("genename", "symbol"))
    if not (symbols or _ANNOTATION.fullmatch(first) or (not names_ids(first) and holds_counts(first_cells))):
        return 0
    others = [i for i, heading in enumerate(headings) if names_annotation(heading) and names_ids(heading)]
    proper = [i for i in others if not re.search("name|symbol|entrez", key(headings[i]))]
    return (proper or others or [0])[0]


def _are_row_numbers(headings: list[str], cells: list[str]) -> bool:
    """Whether the first column only numbers the rows. Entrez ids start with 1 and 2 as well, but go on with 9."""
    if cells[:2] not in (["0", "1"], ["1", "2"]) or key(headings[0]) not in ("", "x", "index", "unnamed0"):
        return False
    unbroken = cells == [str(int(cells[0]) + step) for step in range(len(cells))]
    others = (key(heading) for heading in headings[1:] if names_annotation(heading) and names_ids(heading))
    return any(map(names_annotation, headings[1:2])) and any(
        unbroken or not re.search("name|symbol", heading) for heading in others
    )


def _are_counts_not_ids(heading: str, cells: list[str]) -> bool:
    suspect = any(map(str.isdigit, heading)) or len(set(cells)) < len(cells)
    return suspect and not names_ids(heading) and all(map(is_number, cells))


def holds_counts(cells: list[str]) -> bool:
    """Whether a column is one of numbers. A few words in it are mistakes to report, and do not make it annotation."""
    given = [cell for cell in cells if cell.upper() not in MISSING_NUMBERS]
    return 5 * sum(map(is_number, given)) >= len(given)
