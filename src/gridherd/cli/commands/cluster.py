"""`gridherd up` and `down`."""

import os
import sys

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.common import CommandFailed, only_here
from gridherd.cli.setup import daemons, routing
from gridherd.cli.setup.listen import to_listening
from gridherd.cli.setup.master_link import await_link
from gridherd.cli.setup.spools import choosing_spool
from gridherd.client import Connection
from gridherd.wire.home import CA_VARIABLE, Home, find_home
from gridherd.wire.locks import note_of
from gridherd.wire.system import read_system

UP_SECONDS = 5.0


@click.command()
@click.option(
    "--on",
    "engine",
    type=click.Choice([*routing.ENGINES, routing.LOCAL], case_sensitive=False),
    help="From now on, hand jobs to this engine, and run only DAGs here. `local` is the way back.",
)
@click.option(
    "--listen", metavar="HOST:PORT", help="Serve the API there with TLS, now and after each restart."
)
@click.option("--no-listen", is_flag=True, help="Stop doing so.")
@click.option(
    "--tls-cert",
    metavar="FILE",
    shell_complete=suggestions.files,
    help="The site's certificate. By default the cluster makes its own.",
)
@click.option(
    "--tls-key",
    metavar="FILE",
    shell_complete=suggestions.files,
    help="Its key, if that is not in the same file.",
)
@click.option(
    "--tls-name", "names", metavar="HOST", multiple=True, help="A name under which clients reach it."
)
@click.option("--plain-http", is_flag=True, help="No TLS. Only for loopback.")
@click.option(
    "--spool", metavar="URL", help="Keep a new cluster in PostgreSQL: postgresql://USER@HOST/DATABASE."
)
def up(
    spool: str | None,
    engine: str | None,
    listen: str | None,
    no_listen: bool,
    tls_cert: str | None,
    tls_key: str | None,
    names: tuple[str, ...],
    plain_http: bool,
) -> None:
    """Start whichever of the cluster's daemons are missing."""
    only_here("`up` starts daemons on this machine")
    if listen and no_listen:
        raise click.UsageError("--listen and --no-listen exclude each other")
    home, listening = find_home(), to_listening(listen, plain_http, tls_cert, tls_key, names)
    if engine == routing.LOCAL:
        routing.set_login_node(home, is_login_node=False)
    with choosing_spool(home, spool):
        started = daemons.up(
            home, listening if listening or no_listen else "as before", execds=engine not in routing.ENGINES
        )
    click.echo(
        f"Started {', '.join(started)} in {home.path}" if started else f"Already running in {home.path}"
    )
    if waiting := note_of(home.master_lock):
        click.echo(f"This machine's master {waiting}")
    if trouble := (system := read_system(home)) and await_link(home, system, UP_SECONDS):
        click.echo(f"warning: no link to a master: {trouble}", err=True)
    if waiting or trouble:
        if engine:
            raise CommandFailed("--on has not been applied; give it where the master serves")
        return
    _say_what_runs(home)
    _open_routes(home, engine)


def _say_what_runs(home: Home) -> None:
    if (found := Connection(home).status())["url"]:
        click.echo(f"Listening at {found['url']}")
    if found["ca_file"]:
        click.echo(f"Clients need a copy of {found['ca_file']} as ${CA_VARIABLE}")
    # A system cluster's hosts come back by themselves.
    for host in () if home.is_system else found["hosts"]:
        if host["running"] and not host["pid"]:
            click.echo(
                f"warning: {host['running']} tasks were running on {host['name']}, another host. "
                "Their results come with the next `gridherd up` there; `qdel -f` gives them up.",
                err=True,
            )
    if len(sys.executable.split()) > 1:
        click.echo(
            "warning: Python's path holds a blank, so the qsub that pip installed cannot start. "
            f"For commands that work, source {home.sge_root}/default/common/settings.sh",
            err=True,
        )


def _open_routes(home: Home, engine: str | None) -> None:
    client = Connection(home)
    if engine and (chosen := routing.make_default(client, engine)):
        routing.set_login_node(home, is_login_node=True)
        daemons.up(home)
        for trouble in routing.troubles(client, [chosen]):
            raise CommandFailed(
                f"{trouble}\nJobs will wait for it. To run them on this machine: gridherd up --on local"
            )
        click.echo(
            f'Jobs go to {engine}, through the queue "{chosen}". Only DAGs and the local universe run here'
        )
    elif engine:
        click.echo("Jobs that name no route run on this machine")
    elif os.path.exists(home.routes_only) and not any(r["default"] for r in client.status()["routes"]):
        click.echo("warning: no route is the default, and no job runs here until `up --on local`", err=True)
    for trouble in routing.troubles(client):
        click.echo(f"warning: {trouble}", err=True)


@click.command()
def down() -> None:
    """Stop the daemons. Running jobs carry on, and waiting ones stay in the spool."""
    only_here("`down` stops daemons on this machine")
    stopped = daemons.down(find_home())
    click.echo(f"Stopped {', '.join(stopped)}" if stopped else "Nothing was running")
