"""`gridherd host`."""

import os
import time
from urllib.parse import quote

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.common import connect_to_system, json_option, print_json, print_table
from gridherd.client import Json
from gridherd.client.transport import documents
from gridherd.model.membership import MEMBERS
from gridherd.model.reasons import say_time


@click.group()
def host() -> None:
    """List and remove the machines of a system cluster."""


@host.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show each machine that has joined."""
    members = _call("GET", MEMBERS)["members"]
    if as_json:
        print_json([member | {"certified_until": _said(member["certified_until"])} for member in members])
        return
    rows = [
        (
            member["name"],
            ",".join(role for role in ("master", "admin", "submit") if member[f"is_{role}"]) or "-",
            member["version"] or "-",
            time.strftime("%Y-%m-%d", time.localtime(until)) if (until := member["certified_until"]) else "-",
            member["why_closed"] or "up",
        )
        for member in members
    ]
    print_table(["HOST ROLES VERSION CERTIFICATE STATE".split(), *rows])


@host.command()
@click.argument("name", shell_complete=suggestions.members)
@click.option("--force", is_flag=True, help="Revoke it even while tasks run there.")
def remove(name: str, force: bool) -> None:
    """Take a machine out of all queues and groups, revoke its certificate and cut its links."""
    left = _call("DELETE", f"{MEMBERS}/{quote(os.fsencode(name), safe='')}" + "?force" * force)["running"]
    if left:
        click.echo(
            f'Revoked "{name}". Its running tasks ({left}) may live on there, and their results are lost. '
            "Give them up with `qdel -f`, then remove it again."
        )
    else:
        click.echo(f'Removed "{name}"')


def _said(instant: float | None) -> str | None:
    return say_time(instant) if instant else None


def _call(method: str, path: str) -> Json:
    with connect_to_system("host").exchange(method, path) as response:
        answer: Json = next(documents(response))
    return answer
