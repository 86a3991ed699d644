"""A flag for each field of the method objects. They are listed by hand so that --help need not import the methods."""

import click

METHOD_NAMES = [
    "auto",
    "voom",
    "wilcoxon",
]

# Each defaults to None, which leaves the method's own default.
METHOD_OPTIONS: list[click.Option] = []
