"""`gridherd backup` and `restore`, and the choice of a spool."""

import http.client
import os
import pwd
import socket
import sqlite3
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import click

from gridherd.cli.common import CommandFailed, only_here
from gridherd.spool import restoring
from gridherd.spool.backup import SNAPSHOT_ROUTE, open_database, write_backup
from gridherd.spool.database import CommitFailed, UnusableSpool
from gridherd.spool.location import (
    SQLITE,
    Server,
    name_of_spool,
    parse_location,
    read_location,
    require_driver,
    write_location,
)
from gridherd.wire.files import sync_file
from gridherd.wire.home import Home, ShortPath, find_home
from gridherd.wire.locks import Lock, Locked, holder_of
from gridherd.wire.privileges import CannotBecome, become, find_account
from gridherd.wire.system import read_system

# How the child of `as_master` answers.
_NO, _YES = 0, 2
_FAILURES = (
    CommandFailed,
    CannotBecome,
    CommitFailed,
    OSError,
    UnusableSpool,
    restoring.CannotRestore,
    sqlite3.DatabaseError,
)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(file: str, force: bool) -> None:
    """Save the cluster's state in FILE, while it runs or not. Keep FILE private: it holds keys."""
    home = _masters_home("backup")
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
    home = _masters_home("restore")
    target = to_server(spool)
    if not home.is_system:
        os.makedirs(home.path, 0o700, exist_ok=True)
    if as_master(home, lambda: _restore(home, file, read_location(home) if spool is None else target, force)):
        _leave_former_cluster(home)
    needs_certificate = home.is_system and not os.path.exists(home.host_certificate)
    click.echo(f"To start the cluster: gridherd {'init' if needs_certificate else 'up'}")


def to_server(text: str | None) -> Server | None:
    try:
        if server := parse_location(SQLITE if text is None else text):
            require_driver()
    except (ValueError, UnusableSpool) as error:
        raise click.UsageError(f"--spool: {error}") from None
    return server


@contextmanager
def choosing_spool(home: Home, text: str | None) -> Iterator[None]:
    """For `up`. A new cluster's choice is forgotten if the block fails."""
    chooses = text is not None and not any(
        map(os.path.exists, (home.system, home.spool, home.spool_location))
    )
    if text is not None and chooses:
        write_location(home, to_server(text))
    elif text is not None:
        confirm_spool(home, text)
    try:
        yield
    except BaseException:
        if chooses and not holder_of(home.master_lock):
            write_location(home, None)
        raise


def confirm_spool(home: Home, text: str) -> None:
    """Naming the spool again can only give it a new password."""
    server = to_server(text)
    as_master(_masters_home("up"), partial(_renew_password, home, server))


def as_master(home: Home, work: Callable[[], bool | None]) -> bool:
    """In a child, as root must not work in a directory that the master's account can write."""
    system = read_system(home)
    sys.stdout.flush()
    if child := os.fork():
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) not in (_YES, _NO):
            sys.exit(1)
        return status == _YES
    status = 1
    try:
        os.umask(0o077)
        if system and (entry := pwd.getpwnam(system.account)).pw_uid != os.geteuid():
            become(find_account(entry.pw_name, entry.pw_uid, entry.pw_gid).ids)
            os.environ["HOME"] = entry.pw_dir
        status = _YES if work() else _NO
    except _FAILURES as error:
        click.echo(f"gridherd: {error}", err=True)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def _masters_home(command: str) -> Home:
    only_here(f"`{command}` works on the master's machine")
    if system := read_system(home := find_home()):
        if not system.runs_master:
            raise CommandFailed(f"no master runs on this machine; run `gridherd {command}` where one does")
        if os.geteuid() not in (0, pwd.getpwnam(system.account).pw_uid):
            raise CommandFailed(
                f'only root or "{system.account}" can run `gridherd {command}` in a system cluster'
            )
    elif os.path.exists(home.path) and os.stat(home.path).st_uid != os.geteuid():
        raise CommandFailed(f"{home.path} belongs to another user")
    return home


def _renew_password(home: Home, wanted: Server | None) -> None:
    current = read_location(home)
    if (wanted and wanted.url) != (current and current.url):
        raise CommandFailed(
            f"the cluster's spool is {name_of_spool(home)}. To move it, run `gridherd down`, "
            "`gridherd backup FILE` and `gridherd restore FILE --spool URL`"
        )
    if wanted and wanted.password:
        write_location(home, wanted)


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
