"""A group that lists the catalogue's commands by task, and imports one only once it is named."""

from functools import partial
from pkgutil import resolve_name
from typing import Any

import click

from gridherd.cli.catalogue import ENTRIES, FIRST_STEPS, TASKS


class Menu(click.Group):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Names and summaries are all that click needs to complete a command, or to correct a typo.
        for entry in ENTRIES.values():
            self.add_command(click.Command(entry.name, short_help=entry.summary))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, load(name) if name else None, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, ENTRIES))
        for task, entries in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(entry.name.ljust(width), entry.summary) for entry in entries])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_examples(FIRST_STEPS, ctx, formatter)


def load(name: str) -> click.Command:
    entry = ENTRIES[name]
    command: click.Command = resolve_name(f"gridherd.cli.commands.{entry.source}")
    _give_examples(command, f"gridherd {name}", entry.examples)
    return command


def _give_examples(command: click.Command, path: str, examples: dict[str, str]) -> None:
    own = {line: use for line, use in examples.items() if path in line}
    # As a plain `epilog` they would be indented, and read as one more option.
    command.format_epilog = partial(_write_examples, own)  # type: ignore[method-assign]
    if isinstance(command, click.Group):
        for name, subcommand in command.commands.items():
            _give_examples(subcommand, f"{path} {name}", examples)


def _write_examples(examples: dict[str, str], ctx: click.Context, formatter: click.HelpFormatter) -> None:
    """Lines that can be pasted whole: none is wrapped, and its purpose is a comment."""
    width = max((len(line) for line, use in examples.items() if use), default=0)
    with formatter.section("Examples"):
        for line, use in examples.items():
            formatter.write(f"  {line:{width}}  # {use}\n" if use else f"  {line}\n")
