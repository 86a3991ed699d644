"""``foldwise explore``"""

from pathlib import Path
from typing import Any

import click

from foldwise._cli.arguments import given_flags, study_arguments
from foldwise._cli.options import INPUTS, some_options
from foldwise._cli.output import check_outputs, emit, output_option, report_option
from foldwise._cli.parsing import Command


@some_options(*INPUTS, "annotation", "levels", "lengths", "no_lengths", "factors", "control_genes", "scale", "threads")
@click.command(cls=Command)
@click.option("--by", metavar="COLUMN", help="Colour by this, and look for swaps.  [default: what explains the most]")
@click.option("--shape", metavar="COLUMN", help="Choose markers by this.")
@output_option
@report_option
@click.option("--title", help="The report's heading.")
def explore(output: Path | None, report: Path | None, title: str | None, **flags: Any) -> None:
    """Look at the samples before any model: their depths, which are alike, and what goes with that.

    The table has a row for each sample, and the summary goes to standard error.
    """
    from foldwise._qc import exploring

    check_outputs(flags, [output], [report])
    exploration = exploring.explore(**study_arguments(given_flags(flags)))
    if report:
        exploration.report(report, title=title)
    emit(exploration.samples.join(exploration.components), output, "sample")
    click.echo(exploration.summary(), err=True)
