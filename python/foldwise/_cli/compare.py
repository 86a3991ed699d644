"""``foldwise compare``, and ``foldwise test`` for a fit that it saved."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import click

from foldwise._cli.arguments import analysis_arguments, question_arguments, set_arguments
from foldwise._cli.kinds import INPUT_FILE, OUTPUT_FILE
from foldwise._cli.options import QUESTION, analysis_options, set_options, some_options
from foldwise._cli.output import check_outputs, fdr_option, output_option, report_option, show
from foldwise._cli.parsing import Command

_OUTPUT_OPTIONS: list[Callable[[Any], Any]] = [
    click.option("--contrasts", type=INPUT_FILE, help="A sheet of named contrasts: name and contrast, or nf-core's."),
    click.option("--pairs", metavar="COLUMN", help="Compare every pair of this column's groups."),
    click.option("--adjust-across", is_flag=True, help="Adjust the p-values of all the comparisons together."),
    output_option,
    report_option,
    click.option("--title", help="The report's title."),
    fdr_option,
    click.option("--ranked", type=OUTPUT_FILE, help="Write the genes in order for GSEA, to a .rnk file a comparison."),
    click.option("--ranked-by", metavar="COLUMN", help="Name the ranked genes by this annotation, such as gene_name."),
    click.option("--calls", type=OUTPUT_FILE, help="Write genes x comparisons: 1 if called up, -1 if down, else 0."),
    set_options,
    click.option(
        "--sets-output", type=OUTPUT_FILE, help="Write the sets' table.  [default: beside -o, as NAME.sets.csv]"
    ),
    click.option("--normalized", type=OUTPUT_FILE, help="Write the normalised counts."),
    click.option("--variance-shares", type=OUTPUT_FILE, help="Write each term's share of each gene's variance."),
    click.option("--sample-table", type=OUTPUT_FILE, help="Write each sample's size, weight and hidden factors."),
]


def _output_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OUTPUT_OPTIONS):
        function = option(function)
    return function


@dataclass(frozen=True)
class _Outputs:
    """The flags that say what to write."""

    pairs: str | None
    each: str | None
    adjust_across: bool
    output: Path | None
    report: Path | None
    title: str | None
    fdr: float
    ranked: Path | None
    ranked_by: str | None
    calls: Path | None
    sets: str | None
    set_options: dict[str, Any]
    sets_output: Path | None
    normalized: Path | None
    variance_shares: Path | None
    sample_table: Path | None
    save_fit: Path | None

    @classmethod
    def take(cls, flags: dict[str, Any]) -> Self:
        """Take these flags out of `flags`, and check them."""
        inputs, output = dict(flags), flags["output"]
        flags["set_options"] = set_arguments(flags)
        if flags["sets"] and output and output.suffix in (".csv", ".tsv", ".txt", ".parquet", ".xlsx"):
            flags["sets_output"] = flags["sets_output"] or output.with_suffix(f".sets{output.suffix}")
        self = cls(**{field.name: flags.pop(field.name, None) for field in fields(cls)})
        asked = len(flags["contrast"] + flags["term"]) + bool(flags["weight"]) + 2 * bool(flags["contrasts"])
        if self.pairs:
            if self.each or asked:
                raise click.UsageError("--pairs stands in place of --contrast, --term, --weight and --each.")
            flags["term"] = (self.pairs,)
        if self.each and asked > 1:
            raise click.UsageError("--each takes one contrast.")
        if self.each and self.needs_one_fit:
            raise click.UsageError(f"{self.needs_one_fit} needs one fit, so it does not go with --each.")
        if (self.calls or self.adjust_across) and not (self.pairs or self.each or asked > 1):
            raise click.UsageError("--calls and --adjust-across need several comparisons.")
        for flag, needed in ("ranked_by", "ranked"), ("title", "report"), ("sets_output", "sets"):
            if getattr(self, flag) and not getattr(self, needed):
                raise click.UsageError(f"--{flag.replace('_', '-')} goes with --{needed}.")
        tables = [self.ranked, self.calls, self.sets_output, self.normalized, self.variance_shares, self.sample_table]
        inputs = {name: value for name, value in inputs.items() if name in flags or name == "sets"}
        check_outputs(inputs, [self.output, *tables], [self.save_fit, self.report])
        return self

    @property
    def needs_one_fit(self) -> str | None:
        names = ("normalized", "variance_shares", "sample_table", "save_fit")
        return next((f"--{name.replace('_', '-')}" for name in names if getattr(self, name)), None)

    def write(self, result: Any) -> None:
        """A result, or several."""
        from foldwise._io.writing import write_table

        sets = result.test_sets(self.sets, **self.set_options) if self.sets else None
        if self.ranked:
            result.write_ranked(self.ranked, by=self.ranked_by)
        if self.calls:
            write_table(result.calls(self.fdr), self.calls)
        if sets is not None and self.sets_output:
            sets.write(self.sets_output)
        if self.report:
            result.report(self.report, fdr=self.fdr, title=self.title, sets=sets)
        show(result, self.output, self.fdr)
        if sets is not None:
            click.echo(f"\n{sets.summary(self.fdr)}", err=True)

    def write_fit(self, fit: Any) -> None:
        from foldwise._io.writing import write_table

        if self.normalized:
            write_table(fit.normalized(), self.normalized)
        if self.variance_shares:
            write_table(fit.variance_shares(), self.variance_shares)
        if self.sample_table:
            write_table(fit.samples, self.sample_table, index_label="sample")
        if self.save_fit:
            fit.save(self.save_fit)

    def answer(self, fit: Any, question: Any) -> None:
        result = fit.answer_pairs(question, self.adjust_across) if self.pairs else fit.answer(question)
        self.write_fit(fit)
        self.write(result)

    def write_many(self, results: Any) -> None:
        fit, *others = dict.fromkeys(results.fits.values())
        if others and self.needs_one_fit:
            raise click.UsageError(
                f"{self.needs_one_fit} needs one fit. Give the contrasts one --design and --variable."
            )
        self.write_fit(fit)
        self.write(results)


@analysis_options()
@click.command(cls=Command)
@click.option(
    "--each", metavar="COLUMN", help="Compare separately within each level of this column, such as a cell type."
)
@_output_options
@click.option("--save-fit", type=OUTPUT_FILE, help="Save the fit, for `foldwise test`.")
def compare(**flags: Any) -> None:
    """Find the genes that differ between groups.

    COUNTS is a table of genes by samples, or a pipeline's files or folder. The result goes to standard output as CSV,
    and a summary to standard error.
    """
    from foldwise._analysis import entry, many

    outputs = _Outputs.take(flags)
    arguments = analysis_arguments(flags, several=True)
    if outputs.each:
        outputs.write(many.compare_each(by=outputs.each, adjust_across=outputs.adjust_across, **arguments))
    elif "contrasts" in arguments:
        outputs.write_many(many.compare_many(adjust_across=outputs.adjust_across, **arguments))
    else:
        outputs.answer(*entry.fit_for(**arguments, groups=outputs.pairs))


@some_options(*QUESTION, "independent", "threads")
@click.command(cls=Command)
@click.argument("fit", type=INPUT_FILE)
@_output_options
def test(**flags: Any) -> None:
    """Test other contrasts in a fit that `compare --save-fit` wrote."""
    from foldwise._analysis.entry import load_fit
    from foldwise._design import Question

    outputs = _Outputs.take(flags)
    path, threads, independent = flags.pop("fit"), flags.pop("threads"), bool(flags.pop("independent"))
    arguments = question_arguments(flags, several=True)
    fit = load_fit(path, independent=independent, threads=threads)
    if "contrasts" in arguments:
        outputs.write_many(fit.test_many(adjust_across=outputs.adjust_across, **arguments))
    else:
        outputs.answer(fit, Question(**arguments))
