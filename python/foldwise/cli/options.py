"""The options that describe an analysis, shared by the commands."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import click

from foldwise.cli.method_options import METHOD_NAMES, METHOD_OPTIONS
from foldwise.errors import InputError

C = TypeVar("C", bound=click.Command)
_FILE = click.Path(exists=True, dir_okay=False)

_ANALYSIS_OPTIONS = [
    click.Argument(["counts"], nargs=-1, required=True, type=click.Path(exists=True)),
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
    click.Option(["--tx2gene"], type=_FILE, help="The map from transcripts to genes: a table or a GTF."),
    click.Option(["--lengths"], type=_FILE, help="Effective lengths, genes x samples."),
    click.Option(["--factors"], type=_FILE, help="Normalisation factors: genes x samples, or one for each sample."),
    click.Option(
        ["--scale"], type=click.Choice(["counts", "linear", "log2"]), help="What the values are.  [default: counts]"
    ),
    click.Option(["--lfc-threshold"], type=float, help="Test for a log2 fold change beyond this."),
    click.Option(
        ["--alternative"], type=click.Choice(["two-sided", "greater", "less", "within"]), help="[default: two-sided]"
    ),
    click.Option(["--shrink"], type=click.Choice(["normal", "apeglm"]), help="Shrink DESeq2's fold changes."),
    click.Option(["--adjust"], type=click.Choice(["bh", "by", "holm", "bonferroni"]), help="[default: bh]"),
    click.Option(["--threads"], type=int, help="[default: all cores]"),
    click.Option(["--progress/--no-progress"], default=None, help="[default: in a terminal]"),
]
_METHOD = click.Option(
    ["--method"], type=click.Choice(METHOD_NAMES, case_sensitive=False), default="auto", show_default=True
)


def analysis_options(*, method: bool = True) -> Callable[[C], C]:
    """Give a command the arguments of `foldwise.compare`. `analysis_arguments` turns them into Python's."""

    def add(command: C) -> C:
        command.params = [*_ANALYSIS_OPTIONS, *command.params, *([_METHOD, *METHOD_OPTIONS] if method else [])]
        return command

    return add


def analysis_arguments(flags: dict[str, Any]) -> dict[str, Any]:
    """The keyword arguments of `foldwise.compare` that the flags stand for."""
    from foldwise.reading import read_counts, read_samples

    given = {name: value for name, value in flags.items() if value is not None and value != ()}
    contrasts = [given.pop(name) for name in ("contrast", "term") if name in given] + [
        dict(given.pop("weight", ()))
    ] * bool(flags["weight"])
    if len(contrasts) > 1 or not (contrasts or "reduced" in given):
        raise click.UsageError("Say what to test with one of --contrast, --term and --weight, or with --reduced.")
    given["contrast"] = contrasts[0] if contrasts else None
    given["counts"] = list(given["counts"]) if len(given["counts"]) > 1 else given["counts"][0]
    given["at"] = dict(given.get("at", ()))
    if "design_matrix" in given:
        if "design" in given:
            raise click.UsageError("Give --design or --design-matrix, not both.")
        given["design"] = read_samples(given.pop("design_matrix"))
    if given.get("keep", "auto") not in ("auto", "all"):
        given["keep"] = read_ids(given["keep"])
    for name in {"lengths", "factors"} & set(given):
        given[name] = read_counts(given[name]).squeeze(axis="columns")
    if "method" in given:
        given["method"] = _method(
            given["method"],
            {str(option.name): given.pop(str(option.name)) for option in METHOD_OPTIONS if option.name in given},
        )
    return given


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
    for option in options:
        owners = [owner for owner, method in methods.items() if option in {field.name for field in fields(method)}]
        if name not in owners:
            raise click.UsageError(
                f"--{option.replace('_', '-')} goes with --method {' or '.join(owners)}, not {name}."
            )
    return methods[name](**options) if name in methods else name
