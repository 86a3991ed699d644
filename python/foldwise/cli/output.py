"""Where the commands write."""

import glob
import os
import sys
from pathlib import Path
from typing import Any

import click

OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)
output_option = click.option(
    "-o",
    "--output",
    type=OUTPUT_FILE,
    callback=lambda _, __, path: None if path == Path("-") else path,
    help="Write a .csv, .tsv, .parquet or .xlsx file, not to standard output.",
)
report_option = click.option("--report", type=OUTPUT_FILE, help="Write a report with plots, as one HTML file.")


def check_outputs(flags: dict[str, Any], tables: list[Path | None], others: list[Path | None]) -> None:
    """Before any work, refuse files that cannot be written, or that would replace an input or each other."""
    from foldwise.writing import require_folder, table_format

    files = (
        option.name for option in click.get_current_context().command.params if isinstance(option.type, click.Path)
    )
    values = [flags.get(str(name)) for name in (*files, "keep")]
    paths = (path for value in values for path in (value if isinstance(value, tuple) else [value]) if path)
    taken = {os.path.realpath(found) for path in paths for found in _files_at(path)}
    for path in filter(None, [*tables, *others]):
        (table_format if path in tables else require_folder)(path)
        if os.path.realpath(path) in taken and (path.is_file() or not path.exists()):
            raise click.UsageError(f"{path} is named twice: as an output, and as an input or another output.")
        taken.add(os.path.realpath(path))


def _files_at(given: Any) -> list[Any]:
    """The path, and the files that it stands for as a folder or a pattern."""
    return [given, *(Path(given).rglob("*") if os.path.isdir(given) else glob.glob(str(given)))]


def emit(table: Any, output: Path | None, index_label: str = "gene") -> None:
    """Write a table to its file, or else as CSV to standard output."""
    from foldwise.writing import delimited, write_table

    if output is None:
        sys.stdout.buffer.writelines(delimited(table, index_label=index_label))
        sys.stdout.buffer.flush()
    else:
        write_table(table, output, index_label=index_label)
