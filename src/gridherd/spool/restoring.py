"""Making a backup the cluster's spool, all or nothing. The caller holds the master's lock.

If nothing has happened since the backup, this is a *move*, and changes no record. Otherwise it gives up a
later state, of which hosts and users' directories still hold traces, and steps past that state's numbers.
"""

import os
import secrets
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from typing import BinaryIO, NamedTuple

from msgspec.structs import replace

from gridherd.model.attempts import Attempt
from gridherd.model.codec import decode, encode, encode_finite
from gridherd.model.jobs import Progress
from gridherd.model.tasks import Tally
from gridherd.spool.backup import Generation, files_of, generation_of, open_database, scratch_file
from gridherd.spool.database import Database, UnusableSpool
from gridherd.spool.location import Server, read_location, write_location
from gridherd.spool.schema import MIGRATIONS, TABLES
from gridherd.spool.sqlite import Sqlite
from gridherd.spool.store import Spool
from gridherd.wire.files import replace_file, sync_file
from gridherd.wire.home import Home

# What is skipped if the later state cannot be read.
JOBS_SKIPPED = 1_000_000
EPOCHS_SKIPPED = 1000
ATTEMPTS_SKIPPED = 1000


class CannotRestore(Exception):
    pass


class Restored(NamedTuple):
    taken_at: float
    next_job: int
    is_move: bool
    replaced_another_cluster: bool


def restore(home: Home, source: BinaryIO, target: Server | None, *, force: bool) -> Restored:
    with ExitStack() as stack:
        with open(path := stack.enter_context(scratch_file(home)), "wb") as file:
            shutil.copyfileobj(source, file)
        copy = stack.enter_context(closing(_open_backup(path)))
        ((taken_at, is_live),) = copy.fetch("SELECT taken_at, is_live FROM backup")
        files = copy.fetch("SELECT name, content FROM files")
        saved = generation_of(copy)
        assert saved
        former, is_unreadable = _read_former(home)
        database = stack.enter_context(closing(_open_idle(home, target))) if target else None
        held = [found for found in (former, database and generation_of(database)) if found]
        own = [found for found in held if found.id == saved.id]
        is_move = not is_live and former == saved and all(found.epoch <= saved.epoch for found in own)
        if not force and (is_unreadable or own != held or (held and not is_move)):
            lost = "all that has happened since the backup" if held and own == held else "the spool there now"
            raise CannotRestore(f"that would discard {lost}. If you mean to, give --force")

        last_job = saved.last_job_id
        with copy.transaction():
            if not is_move:
                known = own if former in own else [*own, _far_ahead_of(saved)]
                last_job = max(found.last_job_id for found in (saved, *known))
                _step_past(copy, max(found.epoch for found in (saved, *known)), last_job)
            copy.fetch("DROP TABLE backup")
            copy.fetch("DROP TABLE files")
        _install(home, copy, database)
        write_location(home, target)
        if target:
            _set_aside(home)
    for name, content in files:
        if (place := files_of(home).get(name)) and not (former in own and place.exists()):
            replace_file(str(place), content)
    return Restored(taken_at, last_job + 1, is_move, former not in (None, *own))


def _open_backup(path: str) -> Sqlite:
    try:
        copy = Sqlite(path)
        if not copy.fetch("SELECT 1 FROM sqlite_master WHERE name = 'backup'"):
            raise UnusableSpool("`gridherd backup` has not made it")
        if copy.fetch("PRAGMA quick_check(1)") != [("ok",)]:
            raise UnusableSpool("it is damaged")
        Spool(path, copy).reload()
    except (sqlite3.DatabaseError, UnusableSpool) as error:
        raise CannotRestore(f"the file is no usable backup: {error}") from None
    return copy


def _open_idle(home: Home, server: Server | None) -> Database:
    database = open_database(home, server)
    try:
        if database.has_masters():
            raise CannotRestore(f"a master or a standby uses {database.name}; run `gridherd down` on each")
        database.migrate(MIGRATIONS)
    except BaseException:
        database.close()
        raise
    return database


def _read_former(home: Home) -> tuple[Generation | None, bool]:
    """What the home's spool holds, and whether it cannot be read."""
    try:
        if (server := read_location(home)) is None and not os.path.exists(home.spool):
            return None, False
        with closing(_open_idle(home, server)) as database:
            return generation_of(database), False
    except (sqlite3.DatabaseError, UnusableSpool):
        return None, True


def _far_ahead_of(saved: Generation) -> Generation:
    return Generation(saved.id, saved.epoch + EPOCHS_SKIPPED, saved.last_job_id + JOBS_SKIPPED)


def _step_past(copy: Sqlite, epoch: int, last_job: int) -> None:
    copy.fetch(
        "UPDATE cluster SET epoch = ?, last_job_id = ?, restored_at = ?", [epoch, last_job, time.time()]
    )
    for (record,) in copy.fetch("SELECT record FROM running"):
        # If its host no longer knows it, it has ended meanwhile, and must not be sent again.
        attempt = replace(decode(record, Attempt), boot=secrets.token_hex(8))
        update = "UPDATE running SET record = ? WHERE job = ? AND task = ? AND attempt = ? AND part = ?"
        copy.fetch(update, [encode(attempt), *attempt.id])
    for job, record in copy.fetch("SELECT job, record FROM progress WHERE NOT finished"):
        # A task may have been started since. Its host kills that attempt, and must tell it from the next.
        progress = decode(record, Progress)
        groups = (*progress.attempts.groups, (0, progress.unfinished - progress.attempts.counted))
        progress.attempts = Tally(
            tuple((count + ATTEMPTS_SKIPPED, tasks) for count, tasks in groups if tasks)
        )
        copy.fetch("UPDATE progress SET record = ? WHERE job = ?", [encode_finite(progress), job])


def _install(home: Home, copy: Sqlite, database: Database | None) -> None:
    if database:
        with database.transaction():
            database.change(f"TRUNCATE {', '.join(TABLES)}", [()])
            for table in TABLES:
                database.fill(table, copy.rows(table))
    else:
        copy.close()
        _set_aside(home, keep=True)
        os.replace(copy.name, home.spool)
        sync_file(home.spool)


def _set_aside(home: Home, *, keep: bool = False) -> None:
    """With `keep` there is no moment without a spool, in which a master would make a new cluster."""
    for ending in "", "-wal":
        with suppress(FileNotFoundError):
            os.unlink(f"{home.spool}.replaced{ending}")
    with suppress(FileNotFoundError):
        (os.link if keep else os.rename)(home.spool, f"{home.spool}.replaced")
    with suppress(FileNotFoundError):
        os.rename(f"{home.spool}-wal", f"{home.spool}.replaced-wal")
