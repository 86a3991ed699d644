"""The names of samples: taken from the paths of their files, and matched between the sheet and the counts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Mask, Positions
from foldwise._io.headings import names_ids
from foldwise._io.ids import as_text
from foldwise._io.labels import plain
from foldwise.errors import listing

# More names than this are of genes or cells, which nobody types.
_MAX_TYPED_NAMES = 20_000
# What programs add to a sample's name. Words that could also be part of a name count only after a dot.
_ADDED = re.compile(
    r"(\.(gz|bz2|xz|txt|tsv|csv|tab|xlsx|sf|out|bam|sam|cram|h5|results|genes|isoforms|rna_seq|sorted|sort|markdup"
    r"|dedup|rmdup|umi_dedup|sortedByCoord|toTranscriptome)"
    r"|(^|[._-])(quant|abundance|(augmented_)?(star_)?(gene_|raw_|read_)?counts?|htseq|dexseq|featurecounts"
    r"|(filtered|raw)_(feature|gene)_bc_matri(x|ces)|accepted_hits|outs$|Solo(?=\.out))"
    r"|[._-]?(ReadsPerGene|(?-i:Aligned)(?=\.(sortedByCoord|out|toTranscriptome))))+$",
    re.IGNORECASE,
)


def sample_name(path: str) -> str:
    """A file's name without what programs add to it; or, if that leaves nothing, its folder's."""
    steps = re.split(r"[/\\]", unicodedata.normalize("NFC", path))
    return next(filter(None, (_ADDED.sub("", step) for step in reversed(steps))), path)


def sample_names(paths: Sequence[str | PathLike[str]]) -> list[str]:
    """The shortest names that tell the files apart: their own, their folders', or their paths."""
    steps = [re.split(r"[/\\]", str(path)) for path in paths]
    names = [sample_name(str(path)) for path in paths]
    if len(set(names)) == len(names):
        return names
    if len(set(names)) == 1:
        for up in range(1, min(map(len, steps))):
            folders = [sample_name("/".join(path[:-up])) for path in steps]
            if len(set(folders)) == len(folders):
                return folders
    shared = next((i for i, level in enumerate(zip(*steps, strict=False)) if len(set(level)) > 1), -1)
    return ["/".join(path[shared:]) for path in steps]


def without_bam_paths(headings: list[str]) -> list[str]:
    """Counters name each column by the path of its alignments."""
    paths = [heading for heading in headings if heading.lower().endswith((".bam", ".sam", ".cram"))]
    names = dict(zip(paths, sample_names(paths), strict=True))
    return (
        [names.get(heading, heading) for heading in headings] if set(headings).isdisjoint(names.values()) else headings
    )


def _as_seen(names: Sequence[str]) -> list[str]:
    return [plain(name).strip('"\u201c\u201d\u2018\u2019') for name in names]


def _any_case(names: Sequence[str]) -> list[str]:
    return [name.casefold() for name in _as_seen(names)]


def _stems(names: Sequence[str]) -> list[str]:
    return [sample_name(name).casefold() for name in _as_seen(names)]


def _file_stems(names: Sequence[str]) -> list[str]:
    """Only a name with a suffix is surely a path: WT/1 is not KO/1."""
    return [(sample_name(name) if _ADDED.search(name) else name).casefold() for name in _as_seen(names)]


def _shortest(names: Sequence[str]) -> list[str]:
    return _any_case(sample_names(_as_seen(names)))


def _accessions(names: Sequence[str]) -> list[str]:
    """GEO puts a sample's accession before the name of its file."""
    return [re.sub(r"^(gsm\d+)_.*", r"\1", name) for name in _stems(names)]


_Spelling = Callable[[Sequence[str]], list[str]]
# How the wanted and the known names are spelled in each attempt, from the strictest on.
_ATTEMPTS: list[tuple[_Spelling, _Spelling]] = [
    (_as_seen, _as_seen),
    (_any_case, _any_case),
    (_stems, _any_case),
    (_any_case, _stems),
    (_file_stems, _file_stems),
    (_shortest, _any_case),
    (_any_case, _accessions),
]


class Names:
    """Names to look others up in. Quotes, letter case and a file's folder or suffix count only where they must."""

    def __init__(self, names: Iterable[Any]) -> None:
        self.names = _stripped(names)
        self._first = {name: place for place, name in reversed(list(enumerate(self.names)))}
        self._spelled: dict[_Spelling, dict[str, str]] = {}

    def find(self, wanted: Iterable[Any]) -> Positions:
        """The first place of each wanted name, or -1 if it is absent or could be more than one."""
        names = _stripped(wanted)
        found = {name: name for name in names if name in self._first}
        distinct = list(dict.fromkeys(names))
        for ours, theirs in _ATTEMPTS:
            if len(found) == len(distinct) or max(len(distinct), len(self.names)) > _MAX_TYPED_NAMES:
                break
            if theirs not in self._spelled:
                self._spelled[theirs] = _unambiguous(list(self._first), theirs)
            known, taken = self._spelled[theirs], set(found.values())
            for spelling, name in _unambiguous(distinct, ours).items():
                if name not in found and spelling in known and known[spelling] not in taken:
                    found[name] = known[spelling]
        if not found and 1 < len(distinct) <= len(self._first) <= _MAX_TYPED_NAMES:
            known_names = list(self._first)
            found = _within_alike(distinct, known_names)
            if not found and len(distinct) == len(known_names):
                found = {longer: name for name, longer in _within_alike(known_names, distinct).items()}
        return np.array([self._first[found[name]] if name in found else -1 for name in names], dtype=np.intp)


def _within_alike(names: list[str], longer: list[str]) -> dict[str, str]:
    """The longer name that holds each of these, if they all have the same words around them, numbers aside.

    Nothing, unless every name is there just once: ``a_L001`` and ``a_L002`` are not both ``a``.
    """
    # A number alone, as in control_1, may be that of a replicate.
    if not all(any(map(str.isalpha, name)) for name in names):
        return {}
    word = re.compile(rf"(?<![^\W_]){re.escape(names[0])}(?![^\W_])", re.IGNORECASE)
    places = list(filter(None, map(word.search, longer)))
    # In two of the longer names, as in a_count and a_fpkm, it could be either.
    if len(places) != 1:
        return {}
    around = (places[0].string[: places[0].start()], places[0].string[places[0].end() :])
    wrapping = re.compile("(.+)".join(re.sub(r"\d+", r"\\d+", re.escape(part)) for part in around))
    inner = _unambiguous(longer, partial(_unwrapped, wrapping))
    found = {name: inner[name.casefold()] for name in names if name.casefold() in inner}
    return found if len(set(found.values())) == len(names) else {}


def _unwrapped(wrapping: re.Pattern[str], names: Sequence[str]) -> list[str]:
    return [found[1].casefold() if (found := wrapping.fullmatch(name)) else "" for name in names]


def _stripped(names: Iterable[Any]) -> list[str]:
    return list(map(str.strip, as_text(names).tolist()))


def _unambiguous(names: list[str], spell: _Spelling) -> dict[str, str]:
    """The names by their spellings, without those that share one."""
    spellings = spell(names)
    times = Counter(spellings)
    return {spelling: name for spelling, name in zip(spellings, names, strict=True) if times[spelling] == 1}


def may_name_samples(heading: object, column: pd.Series) -> bool:
    """Numbers such as ages could be gene ids by chance, so they count only under a heading such as ``id``."""
    return column.dtype.kind not in "iuf" or names_ids(heading)


def listed(sheet: pd.DataFrame, headings: Iterable[Any]) -> Mask:
    """Which of these the sheet has as samples: in its index, or else in the column that has the most of them."""
    known = Names(headings)
    places = np.array([-1]) if isinstance(sheet.index, pd.RangeIndex) else known.find(sheet.index)
    if (places < 0).all():
        each = (known.find(column) for heading, column in sheet.items() if may_name_samples(heading, column))
        places = max(each, key=lambda places: len(set(places[places >= 0])), default=places)
    chosen = {known.names[place] for place in places if place >= 0}
    return np.array([name in chosen for name in known.names], dtype=bool)


def mismatch(missing: Sequence[str], spare: Sequence[str]) -> str:
    """The message for names of the sheet that the counts lack, given those that only the counts have."""

    def outline(name: str) -> str:
        # R turns other characters into dots, and puts an X before a digit; spreadsheets drop leading zeros.
        return re.sub(r"^x?0*(?=\d)|[\W_]", "", name.casefold())

    message = (
        f"Sample names do not match. In the sample sheet but not the counts: {listing(missing)}. In the counts but "
        f"not the sheet: {listing(spare)}."
    )
    outlines = {outline(name): name for name in spare}
    if near := [f"{name!r} and {outlines[outline(name)]!r}" for name in missing if outline(name) in outlines]:
        return f"{message} Near misses, which differ only in punctuation, case or a prefix: {'; '.join(near[:4])}."
    return message
