"""Choosing a spool, and working on it as the master's account."""

import os
import pwd
import sqlite3
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import click

from gridherd.cli.common import CommandFailed, only_here
from gridherd.spool import restoring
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
from gridherd.wire.home import Home, find_home
from gridherd.wire.locks import holder_of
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
    as_master(masters_home("up"), partial(_renew_password, home, server))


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


def masters_home(command: str) -> Home:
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
