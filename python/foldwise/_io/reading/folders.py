"""Which files hold the counts, given paths, patterns or folders."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from io import IOBase
from pathlib import Path
from typing import Any

from foldwise._base import limits
from foldwise._base.paths import STANDARD_INPUT, as_path
from foldwise._io.reading.cells import is_anndata
from foldwise._io.reading.files import container, open_text
from foldwise._io.reading.formats import HEADERLESS, TABLE, recognise
from foldwise._io.reading.options import Options
from foldwise._io.reading.text import Text
from foldwise.errors import InputError, listing, notify

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

# What pipelines leave beside their counts. These need not be opened, nor mentioned.
_BESIDE = re.compile(
    r"\.(bam|bai|sam|cram|json|log|html|pdf|png|summary|h5|stat|parcel|f(ast)?[aq]|gtf|bed|bw|bigWig|rds|md5?)(\.gz)?$"
    r"|Log\.(\w+\.)?out$|SJ\.out\.tab$|^(aux_info|libParams|logs|MANIFEST\.txt|annotations\.txt)$"
)
# No samples, even where a pattern matches them: what macOS adds to archives, and kallisto's bootstraps.
_NO_SAMPLES = re.compile(r"\._|__MACOSX$|bs_abundance_\d+\.")
_BY_SAMPLE = re.compile(r"(quant(\.genes)?\.sf|abundance\.tsv|.*\.(genes|isoforms)\.results)(\.gz)?")
_MERGED = re.compile(r".*\.merged\.(gene|transcript)_counts\.tsv(\.gz)?")


def as_paths(source: Any) -> list[Path] | None:
    """The files and folders that `source` names, or None if it is something else."""
    if isinstance(source, str | os.PathLike):
        return _expand([source])
    if isinstance(source, IOBase):
        raise InputError("Give the path of the counts, not an open file.")
    if isinstance(source, list | tuple) and source and not isinstance(source[0], str | os.PathLike):
        return None
    listed = isinstance(source, Iterable) and getattr(source, "ndim", 1) == 1 and not hasattr(source, "columns")
    return _expand(source) if listed and not isinstance(source, dict) and not is_anndata(source) else None


def matching(path: Path) -> list[Path]:
    """The path if it exists, or else what it matches as a pattern such as ``*.sf``."""
    return (
        [path]
        if path == STANDARD_INPUT or os.path.exists(path)
        else sorted(map(Path, glob.glob(str(path), recursive=True)))
    )


def _expand(paths: Iterable[object]) -> list[Path]:
    found: list[Path] = []
    for given in paths:
        matches = matching(path := as_path(given, "a file or folder"))
        if not matches:
            raise InputError(f"{path} does not exist.")
        found += matches
        limits.require_within(len(found), limits.MAX_FILES, "files", "The list of files")
    if not found:
        raise InputError("The list of count files is empty.")
    return [path for path in found if not _NO_SAMPLES.match(path.name)] or found


def count_files(folder: Path, options: Options) -> list[Path]:
    """The files in and below a folder that one pipeline wrote."""
    kinds: dict[str, list[Path]] = defaultdict(list)
    unread: dict[Path, InputError] = {}
    for path in _of_nfcore(folder, walk(folder), options):
        try:
            if container(path) == "xlsx":
                raise InputError(f"{path} is a workbook, which is read only when named by itself.")
            with open_text(path) as stream:
                kinds[recognise(Text(path, stream)).name].append(path)
        except InputError as error:
            unread[path] = error
    if "RSEM" in kinds:
        kinds.pop("RSEM isoforms", None)
    particular = [name for name in kinds if name not in (TABLE, HEADERLESS)]
    chosen = particular or sorted(kinds, key=lambda name: -len(kinds[name]))[:1]
    if not chosen:
        raise InputError(f"{folder} holds no count files. {next(iter(unread.values()), '')}".strip())
    if len(chosen) > 1:
        raise InputError(f"{folder} holds the output of {listing(chosen)}. Give the files or the folder of one.")
    files = kinds.pop(chosen[0])
    # Salmon writes genes beside transcripts when it is given a map.
    by_gene = [path for path in files if ".genes." in path.name]
    if chosen == ["salmon"] and 0 < len(by_gene) < len(files):
        files = by_gene if options.tx2gene is None else sorted(set(files) - set(by_gene))
    # A file that is named like the others is a sample, and must not be passed over for being damaged.
    ending = os.path.commonprefix([path.name[::-1] for path in files])[::-1]  # noqa: RUF071
    others = sorted([*unread, *(path for paths in kinds.values() for path in paths)])
    telling = len(files) > 1 and (
        ending == files[0].name or len(re.findall(r"[^\W\d_]+", ending.removesuffix(".gz"))) > 1
    )
    alike = [path for path in others if telling and path.name.endswith(ending)]
    if left_out := [path.relative_to(folder) for path in others if path not in alike]:
        notify(f"Read {len(files):,} {chosen[0]} files in {folder}, and not {listing(left_out)}.")
    return files + alike


def _of_nfcore(folder: Path, paths: list[Path], options: Options) -> list[Path]:
    """In nf-core/rnaseq's output, the counts among its many tables. In any other folder, all the files."""
    merged = {path: found[1] for path in paths if (found := _MERGED.fullmatch(path.name))}
    wanted = "transcript" if options.tx2gene is not None and "transcript" in merged.values() else "gene"
    tables = [path for path, rows in merged.items() if rows == wanted]
    if not tables:
        return paths
    if tables[1:]:
        raise InputError(f"{folder} holds several tables of counts: {', '.join(map(str, tables))}. Give one of them.")
    # The samples' own files always have lengths and transcripts, which the merged table may lack.
    own = [path for path in paths if _BY_SAMPLE.fullmatch(path.name)]
    if own and (options.tx2gene is not None or not neighbouring_lengths(tables[0])):
        return own
    taken = (tables[0], neighbouring_lengths(tables[0]))
    if others := [path.name for path in paths if ".merged." in path.name and path not in taken]:
        notify(f"Read {tables[0]}, and not {listing(others)}.")
    return tables


def neighbouring_lengths(counts: Path) -> Path | None:
    """nf-core's lengths, beside its plain counts. Its scaled counts, which have other names, hold them already."""
    name, changes = re.subn(r"(gene|transcript)_counts(?=\.tsv(\.gz)?$)", r"\1_lengths", counts.name)
    return counts.with_name(name) if changes and counts.with_name(name).is_file() else None


def walk(folder: Path, wanted: re.Pattern[str] | None = None) -> list[Path]:
    """The files in and below a folder that are `wanted`; by default all but what pipelines leave beside counts."""

    def shown(name: str) -> bool:
        return not name.startswith((".", "~")) and not _NO_SAMPLES.match(name)

    files: list[Path] = []
    seen: set[str] = set()
    # Workflow managers publish links to folders, so links are followed, each target once.
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if shown(name) and not _BESIDE.search(name))
        names = [name for name in names if (wanted.fullmatch(name) if wanted else not _BESIDE.search(name))]
        paths = (Path(parent, name) for name in sorted(names) if shown(name))
        files += (path for path in paths if path.is_file() or not path.exists())
        limits.require_within(len(files) + len(seen), limits.MAX_FILES, "files in a folder", folder)
    return files
