"""Which row of a count table is its header, and which columns hold counts."""

import re
from dataclasses import dataclass

from foldwise.errors import InputError
from foldwise.reading.text import Row, Text, key, usual_width

MISSING = frozenset({"", "NA", "N/A", "#N/A", "NULL"})
_NUMBER = re.compile(r"[-+]?(\.?\d[\d.,'\u2019\s]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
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


def is_number(cell: str) -> bool:
    return cell.isdigit() or bool(_NUMBER.fullmatch(cell))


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
    first = next((row for row in wide if not row.is_comment and _has_numbers(row, width)), None)
    if first is None:
        problem = "has a header and no rows below it" if len(text.head) == 1 else "has no columns of counts"
        raise InputError(f"{text.path} {problem}. It starts with {text.lines[0].strip()[:80]!r}.")
    above = [row for row in wide if row.line < first.line]
    below = [row for row in text.head if row.line > first.line]
    # Samples may be named by numbers, and then the header looks like a gene.
    margin = _margin(text)
    one_short = not any(row.filled > 1 for row in above) and below and all(r.size == first.size + 1 for r in below)
    if one_short or (names_ids(first.cells[margin]) and (first.cells[margin] or not above)):
        return _complete(text, first)
    # Of the rows above, a comment or a row that has only a gene's name is the header only for want of a better one.
    fitting = [
        row for row in above if len(row.cells) >= width or (width > 2 and not row.is_comment) or _quoted(text, row)
    ]
    named = [row for row in fitting if not MISSING.issuperset(row.cells[margin + 1 :] or row.cells)]
    if named:
        return _complete(text, ([row for row in named if not row.is_comment] or named)[-1])
    start = min(row.line for row in [*fitting, first])
    return Header([f"{number + 1}" for number in range(width)], start - 1, named=False)


def _quoted(text: Text, row: Row) -> bool:
    return text.separator == " " and text.lines[row.line - 1].startswith('"')


def _margin(text: Text) -> int:
    """The number of empty columns left of the table, which a title may stand in."""
    return min(next(i for i, cell in enumerate(row.cells) if cell) for row in text.head[len(text.head) // 2 :])


def _span(row: Row, text: Text) -> int:
    return len(row.cells) - (0 if row.cells[0] else _margin(text))


def _has_numbers(row: Row, width: int) -> bool:
    return any(map(is_number, row.cells[1:])) and (row.size >= width or row.filled == row.size)


def _complete(text: Text, row: Row) -> Header:
    cells = [row.cells[0].lstrip("# "), *row.cells[1:]]
    below = [other for other in text.head if other.line > row.line and not other.is_comment]
    if usual_width(below) == len(cells) + 1 and row.size == len(cells):
        # R leaves out the heading of its row names. But if the first heading is that of the ids, a sample's is lost.
        row_numbers = below[0].cells[0] == "1"
        if key(cells[0]) not in ("", "x") and names_ids(cells[0]) and is_number(below[0].cells[1]) and not row_numbers:
            raise InputError(f"{text.path}, line {row.line}: the header has one name fewer than the rows have values.")
        cells.insert(0, "")
    return Header(cells, row.line)


def column_roles(text: Text, header: Header) -> str:
    """A letter for each column: ``n`` for counts, ``t`` for the ids and annotation after them, ``s`` to skip."""
    width = len(header.cells)
    below = [row for row in text.head if row.line > header.line and not row.is_comment]
    rows = [row.cells + [""] * (width - len(row.cells)) for row in below]
    roles = ""
    for column, heading in enumerate(header.cells):
        cells = (row[column] for row in rows)
        if "t" not in roles:
            ids = list(cells)
            numbered = ids[:2] in (["0", "1"], ["1", "2"]) and key(heading) in ("", "x", "index", "unnamed0")
            superseded = numbered and any(names_annotation(name) for name in header.cells[column + 1 : column + 2])
            roles += "s" if superseded or not (any(ids) or (heading and header.named)) else "t"
        elif not heading:
            if any(cells):
                raise InputError(f"{text.path}, line {header.line}: column {column + 1} has values and no heading.")
            roles += "s"
        elif header.named and names_annotation(heading):
            roles += "t"
        else:
            roles += "n" if (rows and rows[0][column].isdigit()) or holds_counts(list(cells)) else "t"
    return roles


def holds_counts(cells: list[str]) -> bool:
    """Whether a column is one of numbers. A few words in it are mistakes to report, and do not make it annotation."""
    given = [cell for cell in cells if cell.upper() not in MISSING]
    return 5 * sum(map(is_number, given)) >= len(given)
