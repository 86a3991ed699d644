"""``foldwise usage``, ``foldwise transcripts`` and ``foldwise methylation``."""

from pathlib import Path
from typing import Any

import click

from foldwise.cli.options import analysis_arguments, analysis_options
from foldwise.cli.output import OUTPUT_FILE, check_outputs, emit, output_option

_fdr_option = click.option(
    "--fdr",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.05,
    show_default=True,
    help="The summary counts calls at this rate.",
)


def _without(command: click.Command, *names: str) -> None:
    command.params = [option for option in command.params if option.name not in names]


@analysis_options()
@click.command()
@click.option(
    "--parents",
    metavar="FILE|COLUMN",
    help="Each row's gene: a table or GTF, or a column of the counts.  [default: from ids such as gene:exon]",
)
@output_option
@click.option("--genes", type=OUTPUT_FILE, help="Write the tests of whole genes.")
@_fdr_option
def usage(parents: str | None, output: Path | None, genes: Path | None, fdr: float, **flags: Any) -> None:
    """Find the exons or transcripts that change otherwise than their gene.

    COUNTS has a row for each exon or transcript. The method is voom, edger or limma.
    """
    from foldwise.analysis import fit_for
    from foldwise.writing import write_table

    check_outputs(flags | {"counts": (*flags["counts"], parents)}, [output, genes], [])
    fitted, question = fit_for(**analysis_arguments(flags))
    result = fitted.test_usage(question.contrast, parents=parents, at=question.at, adjust=question.adjust)
    if genes:
        write_table(result.gene_table, genes)
    emit(result.table, output, result.row)
    click.echo(result.summary(fdr), err=True)


_without(usage, "tx2gene", "reduced", "lfc_threshold", "alternative", "shrink")
