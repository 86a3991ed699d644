"""What a column's heading says about it."""

import re
from collections.abc import Sequence

from foldwise._io.labels import key

_IDS = re.compile(
    r"(ensembl|entrez|external|hgnc|mgi|ncbi|refseq|target|tracking|row)?"
    r"(gene|transcript|tx|feature|exon|probe|locus|mirna|peak|interval)?"
    r"(stable)?(id|identifier|name|symbol|ref)?s?(version)?|locustag|sample(id|name)?s?|x|index|unnamed0"
)
_SAMPLES = re.compile(r"samples?(id|name)?s?")
_RUNS = re.compile(r".*run(accession|id)?|lane|srr|scanname|(fastq|fq|bam|file)(name|path|file|uri|ftp)?\d?")
_OF = "(gene|transcript|tx|exon|feature|peak|region|effective|eff)?"
PLACE = {
    "chromosome": re.compile(rf"{_OF}(chr(om(osome)?)?|seq|contig|scaffold)(names?)?"),
    "start": re.compile(rf"({_OF}|chrom)start(position|bp)?"),
    "end": re.compile(rf"({_OF}|chrom)(end|stop)(position|bp)?"),
}
_ANNOTATION = re.compile(
    "|".join(pattern.pattern for pattern in PLACE.values())
    + rf"|{_OF}(length|width|strand|(bio)?type|description)(bp)?|gc(content|percent)"
)
_ABOUT_GENES = re.compile(rf"(?!sample)(?=.{{4}})(?:{_IDS.pattern})|{_ANNOTATION.pattern}")
_DIGIT = re.compile(r"\d")


def names_ids(heading: object) -> bool:
    """Whether a heading is empty or one that people give to a column of ids."""
    return bool(_IDS.fullmatch(key(heading)))


def names_samples(heading: object) -> bool:
    return bool(_SAMPLES.fullmatch(key(heading)))


def names_runs(heading: object) -> bool:
    """Whether a column of a sample sheet tells the sequencing runs of a sample apart."""
    return bool(_RUNS.fullmatch(key(heading)))


def names_annotation(heading: object) -> bool:
    """Whether a column describes genes even though it may hold numbers."""
    return bool(_ABOUT_GENES.fullmatch(key(heading)))


def annotation_headings(headings: Sequence[object]) -> list[bool]:
    """`names_annotation` for a whole header, which may be a cohort's. GC is a gene too, so it needs a length near."""
    # Few names of samples or genes are without a digit, and no heading of annotation has one.
    keys = ["" if _DIGIT.search(text := str(heading)) else key(text) for heading in headings]
    measured = any("length" in name for name in keys)
    return [bool(name and (_ABOUT_GENES.fullmatch(name) or (measured and name == "gc"))) for name in keys]


def place_columns(headings: Sequence[object]) -> list[int]:
    """The columns of the chromosome, start and end; or none, unless there are all three."""
    keys = list(map(key, headings))
    found = [next((i for i, name in enumerate(keys) if pattern.fullmatch(name)), -1) for pattern in PLACE.values()]
    return found if min(found) >= 0 else []
