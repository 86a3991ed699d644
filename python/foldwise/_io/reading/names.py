"""Sample names from the paths of their files."""

import re
import unicodedata
from collections.abc import Sequence
from os import PathLike

# What programs add to a sample's name. Words that could also be part of a name count only after a dot.
_ADDED = re.compile(
    r"(\.(gz|bz2|xz|txt|tsv|csv|tab|xlsx|sf|out|bam|sam|cram|h5|results|genes|isoforms|rna_seq|sorted|sort|markdup"
    r"|dedup|rmdup|umi_dedup|sortedByCoord|toTranscriptome)"
    r"|(^|[._-])(quant|abundance|(augmented_)?(star_)?(gene_|raw_|read_)?counts?|htseq|dexseq|featurecounts"
    r"|(filtered|raw)_(feature|gene)_bc_matri(x|ces)|accepted_hits|outs$)"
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
