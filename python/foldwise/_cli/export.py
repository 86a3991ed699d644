"""``foldwise export``"""

from pathlib import Path
from typing import Any

import click

from foldwise._cli.arguments import given_flags, read_inputs
from foldwise._cli.kinds import INPUT_FILE
from foldwise._cli.options import INPUTS, some_options
from foldwise._cli.output import check_outputs, emit, output_option
from foldwise._cli.parsing import Command


@some_options(*INPUTS, "no_lengths", "annotation", "threads")
@click.command(cls=Command)
@click.option(
    "--values",
    type=click.Choice(["counts", "cpm", "log-cpm", "tpm", "vst"]),
    default="counts",
    show_default=True,
    help="Counts per million are TMM-normalised, and vst is DESeq2's.",
)
@click.option("--lengths", type=INPUT_FILE, help="For TPM: by gene, or genes x samples.")
@click.option("--remove-batch", multiple=True, metavar="COLUMN", help="Take this batch out of log-cpm or vst values.")
@click.option("--design", metavar="FORMULA", help='What --remove-batch must keep, as in "~ group".')
@output_option
def export(values: str, remove_batch: tuple[str, ...], design: str | None, output: Path | None, **flags: Any) -> None:
    """Write counts, or values for plots, as one table of genes by samples."""
    import pandas as pd

    from foldwise import normalize
    from foldwise._base import thread_pool
    from foldwise._design import build_design
    from foldwise._io.annotation import read_annotation
    from foldwise._io.columns import require_columns
    from foldwise._io.experiment import Experiment
    from foldwise._io.matching import match_samples, sheet_of
    from foldwise._io.reading import read_counts

    if (remove_batch or design) and not (remove_batch and design and values in ("log-cpm", "vst")):
        raise click.UsageError("--remove-batch goes with --values log-cpm or vst, and with a --design of what to keep.")
    if flags["lengths"] and values != "tpm":
        raise click.UsageError("--lengths goes with --values tpm.")
    check_outputs(flags, [output], [])
    given = given_flags(flags)
    read_inputs(given)
    experiment, table = given["counts"], given["counts"].counts
    if given["samples"] is not None or remove_batch:
        sheet = sheet_of(experiment, given["samples"])
        table, columns = match_samples(table, sheet)
        table = table.iloc[:, columns].set_axis(sheet.index, axis=1)
    with thread_pool.using(flags["threads"]):
        if values == "tpm":
            lengths = flags["lengths"] and read_counts(flags["lengths"]).squeeze(axis="columns")
            table = normalize.tpm(Experiment(table, experiment.lengths, experiment.annotation), lengths)
        elif values == "vst":
            table = normalize.vst(Experiment(table, None if flags["no_lengths"] else experiment.lengths))
        elif values != "counts":
            table = normalize.cpm(table, normalize.tmm(table), log=values == "log-cpm")
    if design:
        require_columns(sheet, remove_batch)
        table = normalize.remove_batch(table, sheet[list(remove_batch)], design=build_design(design, sheet).matrix)
    if flags["annotation"]:
        table = pd.concat([read_annotation(flags["annotation"], table.index), table], axis=1)
    emit(table, output)
