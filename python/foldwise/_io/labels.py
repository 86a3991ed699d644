"""One cell or heading as people type it: a name, a number, or a mark for a missing value."""

import re
import unicodedata

from foldwise._core.delimited import missing_marks

MISSING_NUMBERS = frozenset(missing_marks())
"""What the reader of counts takes for a missing value, in any letter case."""
FORMULA_LIKE = re.compile(r"\s*([=@]|[-+](?![\d.]*$))")
"""What a spreadsheet would run. A lone sign, as for a strand, and a number are harmless."""

_MISSING = MISSING_NUMBERS | {"NAN", "<NA>", "?", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
_NUMBER = re.compile(r"[-+]?(\.?\d[\d.,'\u2019\s]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
# Soft hyphens, characters without width, and marks of the direction of writing.
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_NO_BREAK_SPACE = re.compile("[\xa0\u2007\u202f]")


def is_missing(cell: str) -> bool:
    """Whether R, Python or a spreadsheet writes this for no value. A lower-case ``none`` is a usual control group."""
    return cell.upper() in _MISSING or cell in ("None", "NONE")


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, with whichever marks for decimals and thousands."""
    return cell.isdigit() or bool(_NUMBER.fullmatch(cell))


def plain(label: str) -> str:
    """A label as it looks: without invisible characters, outer blanks, single quotes or `write_table`'s apostrophe."""
    if not label.isascii():
        # macOS writes an accent as a character of its own.
        label = unicodedata.normalize("NFC", _NO_BREAK_SPACE.sub(" ", _INVISIBLE.sub("", label)))
    label = label.strip()
    if label.startswith("'"):
        if len(label) > 2 and label.endswith("'"):
            return label[1:-1]
        if FORMULA_LIKE.match(label, 1):
            return label[1:].lstrip()
    return label


def is_plain(text: str) -> bool:
    """Whether `plain` could only strip blanks from the labels in this text. It spares a look at each of them."""
    return text.isascii() and "'" not in text


def key(heading: object) -> str:
    """A heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(heading).casefold())
