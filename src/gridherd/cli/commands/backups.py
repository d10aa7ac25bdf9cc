"""`gridherd backup` and `restore`."""

import http.client
import os
import socket
import tempfile
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import click

from gridherd.cli.common import CommandFailed
from gridherd.cli.setup.spools import as_master, masters_home, to_server
from gridherd.spool import restoring
from gridherd.spool.backup import SNAPSHOT_ROUTE, open_database, write_backup
from gridherd.spool.location import (
    SQLITE,
    Server,
    name_of_spool,
    read_location,
)
from gridherd.wire.files import sync_file
from gridherd.wire.home import Home, ShortPath
from gridherd.wire.locks import Lock, Locked


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(file: str, force: bool) -> None:
    """Save the cluster's state in FILE, while it runs or not. Keep FILE private: it holds keys."""
    home = masters_home("backup")
    if os.path.lexists(file) and not (force and os.path.isfile(file)):
        raise CommandFailed(f"{file} exists; --force replaces a plain file")
    if not os.path.isdir(directory := os.path.dirname(os.path.abspath(file))):
        raise CommandFailed(f"there is no directory {directory}")
    descriptor, draft = tempfile.mkstemp(prefix=".gridherd-backup-", dir=directory)
    try:
        with open(descriptor, "wb") as output:
            as_master(home, partial(_save, home, output))
            os.fsync(descriptor)
        os.replace(draft, file)
        sync_file(os.path.abspath(file))
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
    click.echo(f"Saved the cluster in {file}")


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--spool", metavar="URL", help=f"Into this database from now on: postgresql://..., or `{SQLITE}`."
)
@click.option("--force", is_flag=True, help="Discard the state that is there.")
def restore(file: BinaryIO, spool: str | None, force: bool) -> None:
    """Bring back the state that `gridherd backup` saved in FILE. The masters must be down."""
    home = masters_home("restore")
    target = to_server(spool)
    if not home.is_system:
        os.makedirs(home.path, 0o700, exist_ok=True)
    if as_master(home, lambda: _restore(home, file, read_location(home) if spool is None else target, force)):
        _leave_former_cluster(home)
    needs_certificate = home.is_system and not os.path.exists(home.host_certificate)
    click.echo(f"To start the cluster: gridherd {'init' if needs_certificate else 'up'}")


def _save(home: Home, output: BinaryIO) -> None:
    if (server := read_location(home)) is None:
        if not os.path.exists(home.spool):
            raise CommandFailed(f"there is no cluster in {home.path}")
        try:
            Lock(home.master_lock)
        except Locked:
            write_backup(home, partial(_ask_for_snapshot, home), output, is_live=True)
            return
    with closing(open_database(home, server)) as database:
        write_backup(home, database.snapshot, output, is_live=database.has_masters())


def _ask_for_snapshot(home: Home, path: str) -> None:
    with closing(http.client.HTTPConnection("master")) as connection:
        connection.sock = socket.socket(socket.AF_UNIX)
        try:
            with ShortPath(home.socket) as address:
                connection.sock.connect(address)
            connection.request("POST", SNAPSHOT_ROUTE, os.fsencode(path))
            if (answer := connection.getresponse()).status != 200:
                raise CommandFailed(f"cannot copy the spool: {answer.read().decode(errors='replace')}")
        except (OSError, http.client.HTTPException):
            raise CommandFailed(f"the master of {home.path} does not answer") from None


def _restore(home: Home, source: BinaryIO, target: Server | None, force: bool) -> bool:
    try:
        Lock(home.master_lock)
    except Locked as locked:
        raise CommandFailed(f"the master runs {locked}. Run `gridherd down` first; jobs carry on") from None
    done = restoring.restore(home, source, target, force=force)
    when = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(done.taken_at))
    click.echo(f"Restored the state of {when} into {name_of_spool(home)}")
    if not done.is_move:
        click.echo(
            f"The next job is {done.next_job}. Jobs that waited then will run, even if they have since"
        )
    return done.replaced_another_cluster


def _leave_former_cluster(home: Home) -> None:
    """This machine's execds would be refused with what that cluster gave them."""
    for path in Path(home.host_certificate), *Path(home.hosts).glob("*/memory.json"):
        path.unlink(missing_ok=True)
