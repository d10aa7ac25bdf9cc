"""`gridherd eval`."""

import time

import click

from gridherd.classad import BadExpression, Expr, parse, unparse
from gridherd.cli.common import CommandFailed


# No `-h`, and unknown options are let through: `-h` and `-7 / 2` are expressions.
@click.command("eval", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("expressions", metavar="EXPR...", nargs=-1, required=True)
def evaluate(expressions: tuple[str, ...]) -> None:
    """Print the value of each ClassAd expression, one a line. No cluster is needed.

    To give it attributes, write an ad: gridherd eval '[Memory = 2048; Fits = Memory > 1024].Fits'
    """
    parsed: list[Expr] = []
    for number, text in enumerate(expressions, 1):
        try:
            parsed.append(parse(text))
        except BadExpression as error:
            raise CommandFailed(f"expression {number}: {error}") from None
    now = time.time()
    for expr in parsed:
        click.echo(unparse(expr.evaluate(now=now)))
