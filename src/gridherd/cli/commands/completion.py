"""`gridherd completion`."""

import click

from gridherd.cli.shells import SHELLS


@click.command()
@click.argument("shell", type=click.Choice(list(SHELLS), case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script with which a shell completes commands, options, job ids and host names.

    Put the line for your shell in the file that it names.
    """
    click.echo(SHELLS[shell](context.find_root().command, {}, "gridherd", "_GRIDHERD_COMPLETE").source())
