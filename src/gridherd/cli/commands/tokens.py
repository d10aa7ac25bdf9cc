"""`gridherd token`."""

import re

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.common import connect, json_option, print_json, print_table
from gridherd.client import Json
from gridherd.model.tokens import DEFAULT_DAYS, DEFAULT_SCOPES, LONGEST_DAYS, USER_NAME, Scope

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _scopes(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    words = [word.strip().lower() for value in values for word in value.split(",")]
    if unknown := set(words) - set(Scope):
        raise click.BadParameter(f"{min(unknown)!r} is none of {', '.join(Scope)}")
    return words


def _seconds(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{1,10}) ?([smhd])", text.strip().lower())
    if not found or not 0 < (seconds := int(found[1]) * _UNITS[found[2]]) <= LONGEST_DAYS * _UNITS["d"]:
        raise click.BadParameter(f"{text!r} is not a time from 1s to {LONGEST_DAYS}d, such as 30m, 12h or 7d")
    return seconds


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
    metavar="TIME",
    callback=_seconds,
    help=f"After how long, as in 12h.  [default: {DEFAULT_DAYS}d]",
)
@click.option("--label", default="", help="A note for `token list`.")
@json_option
def create(user: str | None, scopes: list[str], expires: int | None, label: str, as_json: bool) -> None:
    """Print a new token. The cluster keeps only its hash, so it cannot be shown again."""
    if user is not None and not re.search(USER_NAME, user):
        raise click.BadParameter(f"{user!r} is not a user's name", param_hint="'--user'")
    created = connect().create_token(user=user, scopes=scopes, lifetime=expires, label=label)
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
