"""The options that describe an analysis, shared by the commands."""

from collections.abc import Callable
from copy import copy
from dataclasses import fields
from typing import Any, TypeVar

import click

from foldwise.cli.method_options import METHOD_NAMES, METHOD_OPTIONS
from foldwise.errors import InputError

C = TypeVar("C", bound=click.Command)
_FILE = click.Path(exists=True, dir_okay=False)

_READING_OPTIONS = [
    click.Option(["--tx2gene"], type=_FILE, help="The map from transcripts to genes: a table or a GTF."),
    click.Option(
        ["--strand"],
        type=click.Choice(["auto", "unstranded", "forward", "reverse"]),
        help="The column of STAR's or GDC's files.  [default: auto]",
    ),
    click.Option(
        ["--decimal"], type=click.Choice([".", ","]), help="The decimal mark, where the counts leave it open."
    ),
    click.Option(["--worksheet"], help="The worksheet that has the counts."),
    click.Option(["--layer"], help="The matrix of an h5ad file: a layer, X or raw.  [default: the one with counts]"),
    click.Option(
        ["--repeated-genes"], type=click.Choice(["sum", "keep"]), help="What to do with rows that share an id."
    ),
    click.Option(["--sample-column"], help="The sheet's column of sample names."),
    click.Option(["--sample-worksheet"], help="The worksheet that has the sample sheet."),
    click.Option(["--sum-replicates"], multiple=True, metavar="COLUMN", help="Sum the lanes that share this value."),
    click.Option(["--pseudobulk"], multiple=True, metavar="COLUMN", help="Sum cells by this column. Repeat it."),
    click.Option(["--min-cells"], type=int, help="Leave out sums of fewer cells.  [default: 10]"),
]
INPUTS = ("counts", "samples", *(option.name for option in _READING_OPTIONS))
_ANALYSIS_OPTIONS = [
    click.Argument(["counts"], nargs=-1, required=True, type=click.Path()),
    click.Option(["--samples"], type=_FILE, help="The sample sheet: a row for each sample, with its name first."),
    click.Option(["--contrast"], nargs=3, metavar="COLUMN NUMERATOR DENOMINATOR", help="Compare two groups."),
    click.Option(["--term"], help="Test a whole term: all levels of a column, an interaction or a slope."),
    click.Option(
        ["--weight"],
        type=(str, float),
        multiple=True,
        metavar="COEFFICIENT WEIGHT",
        help="Test a weighted sum of coefficients. Repeat it.",
    ),
    click.Option(["--design"], metavar="FORMULA", help="As in '~ batch + group'.  [default: the contrast's column]"),
    click.Option(["--design-matrix"], type=_FILE, help="A design matrix in place of a formula, a row for each sample."),
    click.Option(
        ["--at"], type=(str, str), multiple=True, metavar="COLUMN VALUE", help="Where to compare, in an interaction."
    ),
    click.Option(["--reduced"], metavar="FORMULA", help="Test against this nested design."),
    click.Option(["--variable"], help="The term whose groups the gene filter goes by.  [default: the contrast's]"),
    click.Option(
        ["--keep"], metavar="auto|all|FILE", help="The genes to test; a file has an id on each line.  [default: auto]"
    ),
    *_READING_OPTIONS,
    click.Option(["--lengths"], type=_FILE, help="Effective lengths, genes x samples."),
    click.Option(["--factors"], type=_FILE, help="Size factors to divide by: genes x samples, or one a sample."),
    click.Option(
        ["--scale"], type=click.Choice(["counts", "linear", "log2"]), help="What the values are.  [default: counts]"
    ),
    click.Option(["--lfc-threshold"], type=float, help="Test for a log2 fold change beyond this."),
    click.Option(
        ["--alternative"], type=click.Choice(["two-sided", "greater", "less", "within"]), help="[default: two-sided]"
    ),
    click.Option(["--shrink"], type=click.Choice(["normal", "apeglm"]), help="Shrink DESeq2's fold changes."),
    click.Option(["--adjust"], type=click.Choice(["bh", "by", "holm", "bonferroni", "qvalue"]), help="[default: bh]"),
    click.Option(["--threads"], type=int, help="[default: all cores]"),
    click.Option(["--progress/--no-progress"], default=None, help="[default: in a terminal]"),
]
_METHOD = click.Option(
    ["--method"], type=click.Choice(METHOD_NAMES, case_sensitive=False), default="auto", show_default=True
)


def analysis_options(*, method: bool = True) -> Callable[[C], C]:
    """Give a command the arguments of `foldwise.compare`. `analysis_arguments` turns them into Python's."""

    def add(command: C) -> C:
        # A command's own --seed or --permutations leaves the method's only its longer name.
        taken = {flag for option in command.params for flag in option.opts}
        options = [copy(option) for option in (_METHOD, *METHOD_OPTIONS) if method]
        for option in options:
            option.opts = [flag for flag in option.opts if flag not in taken]
        command.params = [*_ANALYSIS_OPTIONS, *command.params, *options]
        return command

    return add


def some_options(*names: str | None) -> Callable[[C], C]:
    """Give a command only these of `analysis_options`."""

    def add(command: C) -> C:
        command.params = [*(option for option in _ANALYSIS_OPTIONS if option.name in names), *command.params]
        return command

    return add


def given_flags(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None and value != ()}


def question_arguments(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, with those that say what to test as `Fit.test` takes them."""
    given = given_flags(flags)
    contrasts = [given.pop(name) for name in ("contrast", "term") if name in given] + [
        dict(given.pop("weight", ()))
    ] * bool(flags["weight"])
    if len(contrasts) > 1 or not (contrasts or "reduced" in given):
        raise click.UsageError("Say what to test with one of --contrast, --term and --weight, or with --reduced.")
    given["contrast"] = contrasts[0] if contrasts else None
    given["at"] = dict(given.get("at", ()))
    return given


def analysis_arguments(flags: dict[str, Any], reader: Callable[[Any], Any] | None = None) -> dict[str, Any]:
    """The keyword arguments of `foldwise.compare` that the flags stand for."""
    from foldwise.reading import read_counts, read_samples

    given = question_arguments(flags)
    read_inputs(given, reader)
    if "design_matrix" in given:
        if "design" in given:
            raise click.UsageError("Give --design or --design-matrix, not both.")
        given["design"] = read_samples(given.pop("design_matrix"))
    if given.get("keep", "auto") not in ("auto", "all"):
        given["keep"] = read_ids(given["keep"])
    if "control_genes" in given:
        given["control_genes"] = read_ids(given["control_genes"])
    for name in {"lengths", "factors"} & set(given):
        given[name] = read_counts(given[name]).squeeze(axis="columns")
    if "method" in given:
        given["method"] = _method(
            given["method"],
            {str(option.name): given.pop(str(option.name)) for option in METHOD_OPTIONS if option.name in given},
        )
    return given


def read_inputs(given: dict[str, Any], reader: Callable[[Any], Any] | None = None) -> None:
    """Put the counts and the sheet, read and summed, in place of their paths and of the flags on how to do that."""
    from foldwise import _threads, summing
    from foldwise.reading import as_experiment, read_samples
    from foldwise.reading.options import take_keywords

    reading = take_keywords(given)
    column, worksheet = given.pop("sample_column", None), given.pop("sample_worksheet", None)
    sheet = read_samples(given["samples"], sample_column=column, worksheet=worksheet) if "samples" in given else None
    if "pseudobulk" in given and "sum_replicates" in given:
        raise click.UsageError("Give --pseudobulk or --sum-replicates, not both.")
    if "min_cells" in given and "pseudobulk" not in given:
        raise click.UsageError("--min-cells goes with --pseudobulk.")
    with _threads.using(given.get("threads")):
        if reader:
            given["counts"] = reader(given["counts"])
        if by := given.pop("pseudobulk", None):
            reading |= {"min_cells": given.pop("min_cells")} if "min_cells" in given else {}
            given.update(counts=summing.pseudobulk(given["counts"], sheet, by=by, **reading), samples=None)
        elif by := given.pop("sum_replicates", None):
            given.update(counts=summing.sum_replicates(given["counts"], sheet, by=by, **reading), samples=None)
        else:
            given.update(counts=given["counts"] if reader else as_experiment(given["counts"], **reading), samples=sheet)


def read_ids(path: str) -> list[str]:
    """The gene ids in a file that has one on each line."""
    try:
        with open(path, encoding="utf-8-sig") as lines:
            return [line.strip() for line in lines if line.strip()]
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, with a gene id on each line.") from error


def _method(name: str, options: dict[str, Any]) -> Any:
    from foldwise.methods import METHODS

    methods: dict[str, Any] = METHODS
    options = {option.removeprefix("method_"): value for option, value in options.items()}
    for option in options:
        owners = [owner for owner, method in methods.items() if option in {field.name for field in fields(method)}]
        if name not in owners:
            raise click.UsageError(
                f"--{option.replace('_', '-')} goes with --method {' or '.join(owners)}, not {name}."
            )
    return methods[name](**options) if name in methods else name
