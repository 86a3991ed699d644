"""``foldwise compare``"""

import os
import sys
from pathlib import Path
from typing import Any

import click

from foldwise.cli.options import analysis_arguments, analysis_options


@analysis_options()
@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the table here, not to standard output.",
)
@click.option(
    "--fdr",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.05,
    show_default=True,
    help="The summary counts calls at this rate.",
)
def compare(output: Path | None, fdr: float, **flags: Any) -> None:
    """Find the genes that differ between groups.

    COUNTS is a table of genes by samples. The result goes to standard output as CSV, and a summary to standard error.
    """
    from foldwise import analysis

    result = analysis.compare(**analysis_arguments(flags))
    if output is None:
        result.table.to_csv(sys.stdout, index_label="gene", lineterminator="\n")
    else:
        partial = output.with_name(f".{output.name}.{os.getpid()}")
        try:
            result.table.to_csv(partial, index_label="gene")
            partial.replace(output)
        finally:
            partial.unlink(missing_ok=True)
    click.echo(result.summary(fdr), err=True)
