"""The command line. Its modules import the numerical libraries only inside commands, so that --help is quick."""

import atexit
import gc
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from foldwise._cli.checks import audit, benchmark, stability
from foldwise._cli.compare import compare, test
from foldwise._cli.explore import explore
from foldwise._cli.export import export
from foldwise._cli.subgene import methylation, transcripts, usage
from foldwise.errors import InputError, Notice

BAD_INPUT = 2


class _Group(click.Group):
    """Shows notices and bad input as plain lines on standard error."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows, click would take the tilde of a formula for the home folder, and its star for a pattern.
        return super().main(*arguments, **{"windows_expand_args": False, **options})

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("default", Notice)
            warnings.showwarning = lambda message, *_, **__: click.echo(f"Note: {message}", err=True)
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # Click ends quietly when a reader such as `head` has left.
            except (InputError, OSError, MemoryError) as error:
                click.echo(f"Error: {str(error) or 'Out of memory.'}", err=True)
                ctx.exit(BAD_INPUT)


def _show_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from foldwise._core import __version__

        click.echo(f"foldwise {__version__}")
        ctx.exit()


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and exit.",
)
def main() -> None:
    """Differential expression for RNA-seq."""


def _after_imports(callback: Any) -> Any:
    """The libraries' objects last as long as the process, so no time need go on looking for garbage among them."""

    def run(**flags: Any) -> None:
        if "foldwise._analysis.entry" not in sys.modules:
            gc.disable()
            import_module("foldwise._analysis.entry")
            gc.freeze()
            gc.enable()
            atexit.register(gc.freeze)
        callback(**flags)

    return run


for _command in compare, test, explore, export, usage, transcripts, methylation, audit, stability, benchmark:
    _command.callback = _after_imports(_command.callback)
    main.add_command(_command)
