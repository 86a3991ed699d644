"""``foldwise compare``, and ``foldwise test`` for a fit that it saved."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import click

from foldwise._cli.arguments import analysis_arguments, question_arguments
from foldwise._cli.kinds import INPUT_FILE, OUTPUT_FILE
from foldwise._cli.options import analysis_options, some_options
from foldwise._cli.output import check_outputs, fdr_option, output_option, report_option, show

_OUTPUT_OPTIONS = [
    click.option("--pairs", metavar="COLUMN", help="Compare every pair of this column's groups."),
    output_option,
    report_option,
    fdr_option,
    click.option("--ranked", type=OUTPUT_FILE, help="Write the genes in order for GSEA, to a .rnk file."),
    click.option("--ranked-by", metavar="COLUMN", help="Name the ranked genes by this annotation, such as gene_name."),
    click.option("--normalized", type=OUTPUT_FILE, help="Write the normalised counts."),
]


def _output_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OUTPUT_OPTIONS):
        function = option(function)
    return function


@dataclass(frozen=True)
class _Outputs:
    """The flags that say what to write."""

    pairs: str | None
    output: Path | None
    report: Path | None
    fdr: float
    ranked: Path | None
    ranked_by: str | None
    normalized: Path | None
    each: str | None
    save_fit: Path | None

    @classmethod
    def take(cls, flags: dict[str, Any]) -> Self:
        """Take these flags out of `flags`, and check them."""
        outputs = cls(**{field.name: flags.pop(field.name, None) for field in fields(cls)})
        if outputs.pairs:
            if outputs.each or flags["contrast"] or flags["term"] or flags["weight"]:
                raise click.UsageError("--pairs stands in place of --contrast, --term, --weight and --each.")
            flags["term"] = outputs.pairs
        if (outputs.ranked or outputs.report) and (outputs.pairs or outputs.each):
            flag = "--ranked" if outputs.ranked else "--report"
            raise click.UsageError(f"{flag} needs one comparison, so it does not go with --pairs or --each.")
        if outputs.each and (outputs.normalized or outputs.save_fit):
            raise click.UsageError("--normalized and --save-fit need one fit, so they do not go with --each.")
        if outputs.ranked_by and not outputs.ranked:
            raise click.UsageError("--ranked-by goes with --ranked.")
        check_outputs(flags, [outputs.output, outputs.ranked, outputs.normalized], [outputs.save_fit, outputs.report])
        return outputs

    def answer(self, fitted: Any, question: Any) -> None:
        from foldwise._io.writing import write_table

        result = fitted.answer_pairs(question) if self.pairs else fitted.answer(question)
        if self.ranked:
            write_table(result.ranked(self.ranked_by), self.ranked)
        if self.normalized:
            write_table(fitted.normalized(), self.normalized)
        if self.report:
            result.report(self.report, fdr=self.fdr)
        if self.save_fit:
            fitted.save(self.save_fit)
        show(result, self.output, self.fdr)


@analysis_options()
@click.command()
@click.option("--each", metavar="COLUMN", help="Compare apart within each value of this column, such as a cell type.")
@_output_options
@click.option("--save-fit", type=OUTPUT_FILE, help="Save the fit, for `foldwise test`.")
def compare(**flags: Any) -> None:
    """Find the genes that differ between groups.

    COUNTS is a table of genes by samples, or a pipeline's files or folder. The result goes to standard output as CSV,
    and a summary to standard error.
    """
    from foldwise._analysis import entry

    outputs = _Outputs.take(flags)
    arguments = analysis_arguments(flags)
    if outputs.each:
        show(entry.compare_each(by=outputs.each, **arguments), outputs.output, outputs.fdr)
    else:
        outputs.answer(*entry.fit_for(**arguments, groups=outputs.pairs))


@some_options(
    "contrast", "term", "weight", "at", "reduced", "lfc_threshold", "alternative", "shrink", "adjust", "threads"
)
@click.command()
@click.argument("fit", type=INPUT_FILE)
@_output_options
def test(**flags: Any) -> None:
    """Test another contrast in a fit that `compare --save-fit` wrote."""
    from foldwise._analysis.entry import load_fit
    from foldwise._design import Question

    outputs = _Outputs.take(flags)
    path, threads = flags.pop("fit"), flags.pop("threads")
    question = Question(**question_arguments(flags))
    outputs.answer(load_fit(path, threads=threads), question)
