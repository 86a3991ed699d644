"""From the values of flags to the arguments of the Python calls."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from foldwise._cli.method_options import METHOD_OPTIONS
from foldwise.errors import repeats


def given_flags(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None and value != ()}


def question_arguments(flags: dict[str, Any], several: bool = False) -> dict[str, Any]:
    """The flags that were given, with those that say what to test as `Fit.test` takes them, or `Fit.test_many`."""
    given = given_flags(flags)
    by_name(given, "at", "weight")
    contrasts = [
        *given.pop("contrast", ()),
        *given.pop("term", ()),
        *([given.pop("weight")] if "weight" in given else []),
    ]
    if "contrasts" in given:
        if contrasts:
            raise click.UsageError("--contrasts stands in place of --contrast, --term and --weight.")
        return given
    if not (contrasts or "reduced" in given):
        raise click.UsageError("Say what to test with --contrast, --term, --weight or --reduced.")
    if len(contrasts) > 1 and not several:
        raise click.UsageError("This command takes one of --contrast, --term and --weight, once.")
    return given | ({"contrasts": contrasts} if len(contrasts) > 1 else {"contrast": next(iter(contrasts), None)})


def by_name(given: dict[str, Any], *flags: str) -> None:
    """Turn the pairs of a name and a value, which these repeated flags gave, into mappings."""
    for flag in set(flags) & set(given):
        if repeated := repeats(name for name, _ in given[flag]):
            raise click.UsageError(f"--{flag} is given more than once for {repeated}.")
        given[flag] = dict(given[flag])


def set_arguments(flags: dict[str, Any]) -> dict[str, Any]:
    """Take the options of `Result.test_sets` out of `flags`."""
    names = [name for name in flags if name.startswith("set_")]
    given = given_flags({name.removeprefix("set_"): flags.pop(name) for name in names})
    if given and not flags["sets"]:
        raise click.UsageError("The options of a test of gene sets go with --sets.")
    return given


def analysis_arguments(
    flags: dict[str, Any], reader: Callable[[Any], Any] | None = None, several: bool = False
) -> dict[str, Any]:
    """The keyword arguments of `foldwise.compare` that the flags stand for, or of `foldwise.compare_many`."""
    return study_arguments(question_arguments(flags, several), reader)


def study_arguments(given: dict[str, Any], reader: Callable[[Any], Any] | None = None) -> dict[str, Any]:
    """Put in place of the given flags the keyword arguments of `foldwise.fit`."""
    from foldwise._io.reading import read_counts, read_samples

    by_name(given, "levels")
    read_inputs(given, reader)
    if "design_matrix" in given:
        if "design" in given:
            raise click.UsageError("Give --design or --design-matrix, not both.")
        given["design"] = read_samples(given.pop("design_matrix"))
    if given.get("keep", "auto") not in ("auto", "all"):
        given["keep"] = _read_ids(given["keep"])
    if "control_genes" in given:
        given["control_genes"] = _read_ids(given["control_genes"])
    for name in {"lengths", "factors", "weights"} & set(given):
        given[name] = read_counts(given[name]).squeeze(axis="columns")
    if given.pop("no_lengths", False):
        if "lengths" in given:
            raise click.UsageError("Give --lengths or --no-lengths, not both.")
        given["lengths"] = False
    if "method" in given:
        own = {str(option.name): given.pop(str(option.name)) for option in METHOD_OPTIONS if option.name in given}
        given["method"] = _method(given["method"], own)
    return given


def read_inputs(given: dict[str, Any], reader: Callable[[Any], Any] | None = None) -> None:
    """Put the counts and the sheet, read and summed, in place of their paths and of the flags on how to do that."""
    from foldwise._base import thread_pool
    from foldwise._io import summing
    from foldwise._io.reading import as_experiment, read_samples
    from foldwise._io.reading.options import take_keywords

    reading = take_keywords(given)
    column, worksheet = given.pop("sample_column", None), given.pop("sample_worksheet", None)
    sheet = read_samples(given["samples"], sample_column=column, worksheet=worksheet) if "samples" in given else None
    if "pseudobulk" in given and "sum_replicates" in given:
        raise click.UsageError("Give --pseudobulk or --sum-replicates, not both.")
    if "min_cells" in given and "pseudobulk" not in given:
        raise click.UsageError("--min-cells goes with --pseudobulk.")
    with thread_pool.using(given.get("threads")):
        if reader:
            given["counts"] = reader(given["counts"])
        if by := given.pop("pseudobulk", None):
            reading |= {"min_cells": given.pop("min_cells")} if "min_cells" in given else {}
            given.update(counts=summing.pseudobulk(given["counts"], sheet, by=by, **reading), samples=None)
        elif by := given.pop("sum_replicates", None):
            given.update(counts=summing.sum_replicates(given["counts"], sheet, by=by, **reading), samples=None)
        else:
            given.update(
                counts=given["counts"] if reader else as_experiment(given["counts"], sheet=sheet, **reading),
                samples=sheet,
            )


def _read_ids(path: str) -> list[str]:
    """The gene ids in a file that has one on each line."""
    from foldwise._base.paths import as_path
    from foldwise._io.reading.files import open_text, require_text

    with open_text(file := as_path(path)) as text:
        return [name for line in require_text(file, text.read()).split("\n") if (name := line.strip())]


def _method(name: str, options: dict[str, Any]) -> Any:
    from foldwise._methods import method_class, method_classes

    options = {option.removeprefix("method_"): value for option, value in options.items()}
    if name == "auto" and not options:
        return name
    kind: Any = method_class(name.replace("auto", "steady"))
    for option in options.keys() - {field.name for field in fields(kind)}:
        methods: dict[str, Any] = method_classes()
        owners = [owner for owner, method in methods.items() if option in {field.name for field in fields(method)}]
        raise click.UsageError(f"--{option.replace('_', '-')} goes with --method {' or '.join(owners)}, not {name}.")
    return kind(**options)
