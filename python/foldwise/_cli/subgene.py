"""``foldwise usage``, ``foldwise transcripts`` and ``foldwise methylation``."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any

import click

from foldwise._cli.arguments import analysis_arguments
from foldwise._cli.kinds import INPUT_FILE, OUTPUT_FILE
from foldwise._cli.options import analysis_options
from foldwise._cli.output import check_outputs, fdr_option, output_option, show
from foldwise._cli.parsing import Command

# The flags for tables of genes, which mean nothing for a program's own files.
_TABLE_FLAGS = (
    *("tx2gene", "strand", "decimal", "worksheet", "layer", "repeated_genes", "pseudobulk", "min_cells"),
    *("lengths", "no_lengths", "scale"),
)
_EDGER_FLAGS = ("test", "robust", "trend", "outlier_weights", "dispersion", "prior_count")


def _options(methods: list[str], *without: str) -> Callable[[click.Command], click.Command]:
    """The options of `compare` but for these, and with only these methods, of which the first is the default."""

    def add(command: click.Command) -> click.Command:
        shared = {option.name for option in analysis_options(method=False)(copy(command)).params}
        own = [
            *_EDGER_FLAGS,
            *(
                ["sample_weights", "structural_zeros", "block", "normalization", "hidden", "hidden_method"]
                if "voom" in methods
                else []
            ),
        ]
        wanted = (shared | set(own)) - set(without)
        options = [option for option in analysis_options()(command).params if option.name in wanted]
        choice = click.Choice(methods, case_sensitive=False)
        command.params = [*options, click.Option(["--method"], type=choice, default=methods[0], show_default=True)]
        return command

    return add


@_options(["voom", "edger", "limma"], "tx2gene", "reduced", "lfc_threshold", "alternative", "shrink")
@click.command(cls=Command)
@click.option(
    "--parents",
    metavar="FILE|COLUMN",
    help="Each row's gene: a table or GTF, or a column of the counts.  [default: from ids such as gene:exon]",
)
@click.option("--divide", is_flag=True, help="COUNTS is from salmon or kallisto: divide as `transcripts` does.")
@output_option
@click.option("--genes", type=OUTPUT_FILE, help="Write the tests of whole genes.")
@fdr_option
def usage(parents: str | None, divide: bool, output: Path | None, genes: Path | None, fdr: float, **flags: Any) -> None:
    """Find the exons or transcripts that change otherwise than their gene.

    COUNTS has a row for each exon or transcript.
    """
    from foldwise._analysis.entry import fit_for
    from foldwise._io.reading.resamples import read_transcripts
    from foldwise._io.writing import write_table

    check_outputs(flags | {"counts": (*flags["counts"], parents)}, [output, genes], [])
    fitted, question = fit_for(**analysis_arguments(flags, read_transcripts if divide else None))
    result = fitted.test_usage(question.contrast, parents=parents, at=question.at, adjust=question.adjust)
    if genes:
        write_table(result.gene_table, genes)
    show(result, output, fdr, result.row)


@_options(["edger", "voom"], *_TABLE_FLAGS, "shrink")
@click.command(cls=Command)
@output_option
@fdr_option
def transcripts(output: Path | None, fdr: float, **flags: Any) -> None:
    """Find the transcripts that differ, allowing for the reads that isoforms share.

    COUNTS is salmon's or kallisto's folders, with their bootstrap or Gibbs samples.
    """
    from foldwise._analysis.entry import compare
    from foldwise._io.reading.resamples import read_transcripts

    check_outputs(flags, [output], [])
    show(compare(**analysis_arguments(flags, read_transcripts)), output, fdr, "transcript")


@_options(
    ["edger"],
    *_TABLE_FLAGS,
    "shrink",
    "sum_replicates",
    "variable",
    "keep",
    "factors",
    "control_genes",
    "weights",
    "annotation",
    "missing",
)
@click.command(cls=Command)
@click.option("--regions", type=INPUT_FILE, help="Test the regions of this BED file.")
@click.option("--min-coverage", type=float, help="The reads that a sample needs at a site.  [default: 8]")
@click.option("--min-samples", type=int, help="The samples that need them.  [default: all]")
@output_option
@fdr_option
def methylation(output: Path | None, fdr: float, **flags: Any) -> None:
    """Find the sites or regions whose methylation differs.

    COUNTS is Bismark's coverage files, or their folder.
    """
    from foldwise._io.reading.bismark import read_bismark
    from foldwise._methylation.entry import compare_methylation

    check_outputs(flags, [output], [])
    arguments = analysis_arguments(flags, read_bismark)
    result = compare_methylation(arguments.pop("counts"), arguments.pop("samples"), **arguments)
    show(result, output, fdr, result.row)
