"""``foldwise audit``, ``foldwise stability`` and ``foldwise benchmark``"""

import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from foldwise._audit.scenarios import SCENARIOS
from foldwise._cli.arguments import analysis_arguments, set_arguments
from foldwise._cli.kinds import OUTPUT_FILE, Several
from foldwise._cli.method_options import METHOD_NAMES
from foldwise._cli.options import analysis_options, set_options
from foldwise._cli.output import check_outputs, emit, output_option, report_option
from foldwise._cli.parsing import Command

_RATE = click.FloatRange(0, 1, min_open=True, max_open=True)
_seed_option = click.option("--seed", type=click.IntRange(0), help="Fixes the result.  [default: 0]")
_scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")


@analysis_options()
@click.command(cls=Command)
@click.option("--permutations", type=click.IntRange(1), help="The number of shuffles.  [default: 1000]")
@click.option("--fdr", type=_RATE, help="Count calls at this rate.  [default: 0.05]")
@set_options
@_seed_option
@_scheduler_option
@output_option
@report_option
@click.option("--calls", type=OUTPUT_FILE, help="Write the number of calls in each shuffle.")
@click.option("--labels", type=OUTPUT_FILE, help="Write the labels of each shuffle.")
def audit(
    output: Path | None,
    report: Path | None,
    calls: Path | None,
    labels: Path | None,
    scheduler: str | None,
    **flags: Any,
) -> None:
    """Count what a method calls on shuffled labels.

    The table of genes, with each one's rate of false calls and calibrated FDR, goes to standard output as CSV, and the
    verdict to standard error.
    """
    import pandas as pd

    from foldwise._audit import auditing
    from foldwise._io.writing import write_table

    check_outputs(flags, [output, calls, labels], [report])
    set_method = set_arguments(flags)
    arguments = analysis_arguments(flags)
    with _cluster(scheduler) as executor:
        check = auditing.audit(**arguments, set_method=set_method, executor=executor)
    if calls:
        write_table(
            pd.DataFrame({"calls": check.calls} | ({"set_calls": check.sets.calls} if check.sets else {})),
            calls,
            index_label="shuffle",
        )
    if labels:
        write_table(check.labels.rename(columns=str), labels, index_label="sample")
    if report:
        check.report(report)
    emit(check.genes, output)
    click.echo(check.summary(), err=True)


@analysis_options()
@click.command(cls=Command)
@click.option("--resamples", type=click.IntRange(1), help="Their number.  [default: 25]")
@click.option("--fdr", type=_RATE, help="Count calls at this rate.  [default: 0.05]")
@_seed_option
@output_option
def stability(output: Path | None, **flags: Any) -> None:
    """See whether a small study's fold changes survive resampling.

    The table of genes goes to standard output as CSV, and the verdict to standard error.
    """
    from foldwise._audit.stability import stability as resample

    check_outputs(flags, [output], [])
    check = resample(**analysis_arguments(flags))
    emit(check.genes, output)
    click.echo(check.summary(), err=True)


@analysis_options(method=False)
@click.command(cls=Command)
@click.option(
    "--methods",
    type=Several(click.Choice(METHOD_NAMES, case_sensitive=False)),
    help=f"Of {', '.join(METHOD_NAMES)}.  [default: auto,wilcoxon,voom,edger,deseq2]",
)
@click.option("--sizes", type=Several(click.IntRange(2)), help="Samples a group, as in 3,10,50.  [default: all]")
@click.option("--replicates", type=click.IntRange(1), help="The number of data sets.  [default: 50]")
@click.option("--targets", type=Several(_RATE), help="The FDRs to ask for.  [default: 1e-5,1e-4,0.001,0.01,0.05]")
@click.option("--truth", type=click.Choice(["auto", "real", "thinning"]), help="How to make it.  [default: auto]")
@click.option("--scenario", type=click.Choice(list(SCENARIOS)), help="The kind of study that thinning imitates.")
@click.option(
    "--share", type=float, help="The true part: of clear genes, or with thinning of all.  [default: 0.5, 0.1]"
)
@click.option("--log2fc", type=(float, float), help="The range of fold changes by thinning.  [default: 0.5 2]")
@click.option("--calibrate", type=click.IntRange(0), help="Also score the FDR calibrated by this many shuffles.")
@_seed_option
@_scheduler_option
@output_option
@report_option
def benchmark(output: Path | None, report: Path | None, scheduler: str | None, **flags: Any) -> None:
    """Measure methods' actual FDR and power on semi-synthetic data.

    The table goes to standard output as CSV, and a summary to standard error. Lists are joined by commas.
    """
    from foldwise._audit import benchmarking

    check_outputs(flags, [output], [report])
    arguments = analysis_arguments(flags)
    with _cluster(scheduler) as executor:
        scores = benchmarking.benchmark(**arguments, executor=executor)
    if report:
        scores.report(report)
    emit(scores.table.set_index("method"), output, index_label="method")
    click.echo(scores.summary(), err=True)


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    from foldwise._base.optional import optional
    from foldwise.errors import InputError

    if address is None:
        yield None
        return
    distributed = optional("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # The matrix, once for each worker.
        yield client.get_executor()
