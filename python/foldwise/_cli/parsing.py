"""How a command reads its flags, beyond what click does."""

from itertools import takewhile

import click


class Command(click.Command):
    """Takes ``--contrast`` with one expression as well as with three words, and drops no flag in silence."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {flag for option in self.params if isinstance(option, click.Option) for flag in option.opts}

        def values_after(place: int) -> int:
            return len(list(takewhile(lambda word: word.partition("=")[0] not in flags, args[place + 1 : place + 4])))

        args = ["--term" if word == "--contrast" and values_after(i) == 1 else word for i, word in enumerate(args)]
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if isinstance(option, click.Option) and given.count(option) > 1 and not (option.multiple or option.is_flag):
                raise click.UsageError(f"{option.opts[-1]} is given more than once, and takes one value.", ctx)
        return super().parse_args(ctx, args)
