"""Where the commands write."""

import sys
from itertools import islice
from pathlib import Path
from typing import Any

import click

from foldwise._base import limits
from foldwise._base.paths import as_path, identity, reserved
from foldwise._cli.kinds import OUTPUT_FILE

output_option = click.option(
    "-o",
    "--output",
    type=OUTPUT_FILE,
    callback=lambda _, __, path: None if path == Path("-") else path,
    help="Write a .csv, .tsv, .parquet, .xlsx or .rnk file, not to standard output.",
)
report_option = click.option("--report", type=OUTPUT_FILE, help="Write a report with plots, as one HTML file.")
fdr_option = click.option(
    "--fdr",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.05,
    show_default=True,
    help="The summary counts calls at this rate.",
)


def check_outputs(flags: dict[str, Any], tables: list[Path | None], others: list[Path | None]) -> None:
    """Before any work, refuse files that cannot be written, or that would replace an input or each other."""
    from foldwise._io.destination import is_stream, require_writable
    from foldwise._io.reading.folders import matching
    from foldwise._io.writing import table_format

    context = click.get_current_context()
    files = (option.name for option in context.command.params if isinstance(option.type, click.Path))
    values = [flags.get(str(name)) for name in (*files, "keep")]
    paths = (path for value in values for path in (value if isinstance(value, tuple) else [value]) if path)
    outputs = [as_path(path) for path in (*tables, *others) if path and not is_stream(as_path(path))]
    # Only a file that exists can be an input, and the inputs may be folders of many files.
    found = (match for path in paths for match in matching(as_path(path))) if any(map(Path.is_file, outputs)) else ()
    within = (islice(path.rglob("*"), limits.MAX_FILES) if path.is_dir() else [path] for path in found)
    taken = {identity(file) for files in within for file in files}
    for path in filter(None, [*tables, *others]):
        (table_format if path in tables else require_writable)(path)
    for path in outputs:
        if identity(path) in taken:
            raise click.UsageError(f"{path} is named twice: as an output, and as an input or another output.")
        taken.add(identity(path))
    # An input may lead to other files, as nf-core's counts do to their lengths.
    context.with_resource(reserved(outputs))


def show(result: Any, output: Path | None, fdr: float, row: str = "gene") -> None:
    """Write a result, and its summary to standard error."""
    summary = result.summary(fdr)
    if output is None:
        emit(result.table, None, row)
    else:
        result.write(output)
    click.echo(summary, err=True)


def emit(table: Any, output: Path | None, index_label: str = "gene") -> None:
    """Write a table to its file, or else as CSV to standard output."""
    from foldwise._io.writing import delimited, write_table

    if output is None:
        sys.stdout.buffer.writelines(delimited(table, index_label=index_label))
        sys.stdout.buffer.flush()
    else:
        write_table(table, output, index_label=index_label)
