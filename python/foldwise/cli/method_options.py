"""A flag for each field of the method objects. They are listed by hand so that --help need not import the methods."""

import click

METHOD_NAMES = [
    "auto",
    "edger",
    "deseq2",
    "voom",
    "wilcoxon",
]


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


# Each defaults to None, which leaves the method's own default.
METHOD_OPTIONS: list[click.Option] = [
    click.Option(["--test"], metavar="NAME", help="edgeR: ql (the default), ql-legacy, lrt or exact."),
    click.Option(["--robust"], is_flag=True, default=None, help="Keep outlying genes from swaying the prior."),
    click.Option(["--outlier-weights"], is_flag=True, default=None, help="edgeR: weight down outlying counts."),
    click.Option(
        ["--dispersion"],
        type=_number_or_name,
        metavar="auto|common|trended|tagwise|NUMBER",
        help="edgeR: the dispersion to test with.",
    ),
    click.Option(["--classic"], is_flag=True, default=None, help="edgeR: dispersions by conditional likelihood."),
    click.Option(
        ["--normalization"],
        type=click.Choice(["tmm", "tmmwsp", "upperquartile", "rle", "none"], case_sensitive=False),
        help="edgeR: how libraries are sized.  [default: tmm]",
    ),
    click.Option(["--prior-count"], type=float, help="edgeR: reads added for the fold changes.  [default: 0.125]"),
    click.Option(
        ["--approximate-above"], type=float, help="edgeR: the largest sum tested exactly, or inf.  [default: 900]"
    ),
]
