"""The options that describe an analysis, shared by the commands."""

from collections.abc import Callable
from copy import copy
from typing import TypeVar

import click

from foldwise._cli.kinds import INPUT_FILE, Several, number_or_name
from foldwise._cli.method_options import METHOD_NAMES, METHOD_OPTIONS

C = TypeVar("C", bound=click.Command)

_READING_OPTIONS = [
    click.Option(["--tx2gene"], type=INPUT_FILE, help="The map from transcripts to genes: a table or a GTF."),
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
    click.Option(["--samples"], type=INPUT_FILE, help="The sample sheet: a row for each sample, with its name first."),
    click.Option(
        ["--contrast"],
        nargs=3,
        multiple=True,
        metavar="COLUMN NUMERATOR DENOMINATOR",
        help='Compare two groups. Or give one expression, as in "b - (a + c) / 2". Repeat it for several.',
    ),
    click.Option(
        ["--term"], multiple=True, help="Test a whole term: all levels of a column, an interaction or a slope."
    ),
    click.Option(
        ["--weight"],
        type=(str, float),
        multiple=True,
        metavar="COEFFICIENT WEIGHT",
        help="Test a weighted sum of coefficients. Repeat it.",
    ),
    click.Option(["--design"], metavar="FORMULA", help='As in "~ batch + group".  [default: the contrast\'s column]'),
    click.Option(
        ["--design-matrix"], type=INPUT_FILE, help="A design matrix in place of a formula, a row for each sample."
    ),
    click.Option(
        ["--at"], type=(str, str), multiple=True, metavar="COLUMN VALUE", help="Where to compare, in an interaction."
    ),
    click.Option(["--reduced"], metavar="FORMULA", help="Test against this nested design."),
    click.Option(["--variable"], help="The term whose groups the gene filter goes by.  [default: the contrast's]"),
    click.Option(
        ["--keep"], metavar="auto|all|FILE", help="The genes to test; a file has an id on each line.  [default: auto]"
    ),
    click.Option(
        ["--levels"],
        type=(str, Several(click.STRING)),
        multiple=True,
        metavar="COLUMN A,B,C",
        help="The order of a column's groups, with the reference first.",
    ),
    click.Option(
        ["--missing"],
        type=click.Choice(["refuse", "drop"]),
        help="What to do with samples that lack a value of the design.  [default: refuse]",
    ),
    *_READING_OPTIONS,
    click.Option(["--annotation"], type=INPUT_FILE, help="The genes' names and the like: a table or a GTF."),
    click.Option(["--lengths"], type=INPUT_FILE, help="Effective lengths, genes x samples."),
    click.Option(["--no-lengths"], is_flag=True, default=None, help="Leave the quantifier's lengths out, for 3' tags."),
    click.Option(["--control-genes"], type=INPUT_FILE, help="Normalise by these ids, one on each line."),
    click.Option(["--observation-weights", "weights"], type=INPUT_FILE, help="Precision weights, genes x samples."),
    click.Option(["--factors"], type=INPUT_FILE, help="Size factors to divide by: genes x samples, or one a sample."),
    click.Option(
        ["--scale"], type=click.Choice(["counts", "linear", "log2"]), help="What the values are.  [default: counts]"
    ),
    click.Option(["--lfc-threshold"], type=float, help="Test for a log2 fold change beyond this."),
    click.Option(
        ["--alternative"], type=click.Choice(["two-sided", "greater", "less", "within"]), help="[default: two-sided]"
    ),
    click.Option(
        ["--shrink"],
        type=click.Choice(["ash", "normal", "apeglm"]),
        help="Shrink the fold changes. The last two are DESeq2's.",
    ),
    click.Option(["--adjust"], type=click.Choice(["bh", "by", "holm", "bonferroni", "qvalue"]), help="[default: bh]"),
    click.Option(["--threads"], type=int, help="[default: OMP_NUM_THREADS, or all cores]"),
    click.Option(["--progress/--no-progress"], default=None, help="[default: in a terminal]"),
]
QUESTION = ("contrast", "term", "weight", "at", "reduced", "lfc_threshold", "alternative", "shrink", "adjust")
_MODEL_OPTIONS = [
    click.Option(
        ["--method"], type=click.Choice(METHOD_NAMES, case_sensitive=False), default="auto", show_default=True
    ),
    click.Option(["--hidden"], type=number_or_name(int), metavar="NUMBER|auto", help="Add so many hidden factors."),
    click.Option(["--hidden-method"], type=click.Choice(["sva", "ruv"]), help="[default: sva]"),
    click.Option(
        ["--independent"], is_flag=True, default=None, help="The samples are replicates, not cells or lanes of donors."
    ),
]
_SET_OPTIONS = [
    click.option("--sets", type=INPUT_FILE, help="Also test these gene sets: a GMT file, or a table of two columns."),
    click.option(
        "--set-method",
        type=click.Choice(["auto", "camera", "camera_preranked", "fry", "roast", "gsea", "ora"]),
        help="[default: auto]",
    ),
    click.option("--set-correlation", type=number_or_name(float), metavar="NUMBER|estimate", help="For camera."),
    click.option("--min-set-size", "set_min_size", type=int, help="[default: 10]"),
    click.option("--max-set-size", "set_max_size", type=int, help="[default: 500]"),
]


def set_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command ``--sets`` and the options of its test. `set_arguments` turns those into Python's."""
    for option in reversed(_SET_OPTIONS):
        function = option(function)
    return function


def analysis_options(*, method: bool = True) -> Callable[[C], C]:
    """Give a command the arguments of `foldwise.compare`. `analysis_arguments` turns them into Python's."""

    def add(command: C) -> C:
        # A command's own --seed or --permutations leaves the method's only its longer name.
        taken = {flag for option in command.params for flag in option.opts}
        options = [copy(option) for option in (*_MODEL_OPTIONS, *METHOD_OPTIONS) if method]
        for option in options:
            option.opts = [flag for flag in option.opts if flag not in taken]
        command.params = [*_ANALYSIS_OPTIONS, *command.params, *options]
        return command

    return add


def some_options(*names: str | None) -> Callable[[C], C]:
    """Give a command only these of `analysis_options`."""

    def add(command: C) -> C:
        command.params = [
            *(option for option in (*_ANALYSIS_OPTIONS, *_MODEL_OPTIONS) if option.name in names),
            *command.params,
        ]
        return command

    return add
