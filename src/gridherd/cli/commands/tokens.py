"""`gridherd token`."""

import re

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.common import Duration, connect, json_option, print_json, print_table
from gridherd.client import Json
from gridherd.model.tokens import DEFAULT_DAYS, DEFAULT_SCOPES, LONGEST_DAYS, USER_NAME, Scope


def _scopes(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    words = [word.strip().lower() for value in values for word in value.split(",")]
    if unknown := set(words) - set(Scope):
        raise click.BadParameter(f"{min(unknown)!r} is none of {', '.join(Scope)}")
    return words


@click.group()
def token() -> None:
    """Make and revoke the tokens that clients need over TCP."""


@token.command()
@click.option("--user", metavar="NAME", help="Whom it stands for.  [default: you]")
@click.option(
    "--scope",
    "--scopes",
    "scopes",
    metavar="SCOPE,...",
    multiple=True,
    callback=_scopes,
    help=f"Any of {', '.join(Scope)}.  [default: {','.join(DEFAULT_SCOPES)}]",
)
@click.option(
    "--expires",
    type=Duration(LONGEST_DAYS * 86400),
    help=f"After how long, as in 12h.  [default: {DEFAULT_DAYS}d]",
)
@click.option("--label", default="", help="A note for `token list`.")
@json_option
def create(user: str | None, scopes: list[str], expires: int | None, label: str, as_json: bool) -> None:
    """Print a new token. The cluster keeps only its hash, so it cannot be shown again."""
    if user is not None and not re.search(USER_NAME, user):
        raise click.BadParameter(f"{user!r} is not a user's name", param_hint="'--user'")
    created = connect().create_token(user=user, scopes=scopes, lifetime_s=expires, label=label)
    if as_json:
        print_json(created)
    else:
        click.echo(created["token"])


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens that are in force."""
    found = connect().tokens()
    if as_json:
        print_json(found)
    elif found:
        print_table([("ID", "USER", "SCOPES", "EXPIRES", "LABEL"), *map(_row, found)])
    else:
        click.echo("No tokens. `gridherd token create` makes one.")


@token.command()
@click.argument("id", shell_complete=suggestions.tokens)
def revoke(id: str) -> None:
    """End a token, the requests that use it, and the tokens that it has made. ID is from `token list`."""
    for revoked in connect().revoke_token(id):
        click.echo(f"Revoked {revoked['id']} of {revoked['user']}")


def _row(found: Json) -> tuple[str, ...]:
    return found["id"], found["user"], ",".join(found["scopes"]), found["expires_at"], found["label"]
