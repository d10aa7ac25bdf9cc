"""A backup is an SQLite spool with two more tables, whichever database it came from."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from gridherd.spool.database import Database, UnusableSpool
from gridherd.spool.location import Server, require_driver
from gridherd.spool.sqlite import Sqlite
from gridherd.wire.home import Home

SNAPSHOT_ROUTE = "/internal/snapshot"


class Generation(NamedTuple):
    """Which cluster a spool holds, and how far that has got."""

    id: str
    epoch: int
    last_job_id: int


def generation_of(database: Database) -> Generation | None:
    return next(map(Generation._make, database.fetch("SELECT id, epoch, last_job_id FROM cluster")), None)


def open_database(home: Home, server: Server | None) -> Database:
    if server is None:
        return Sqlite(home.spool)
    require_driver()
    from gridherd.spool.postgres import Postgres

    return Postgres(server)


@contextmanager
def scratch_file(home: Home) -> Iterator[str]:
    """On the spool's file system, and private."""
    with tempfile.TemporaryDirectory(prefix="backup-", dir=os.path.dirname(home.spool)) as directory:
        yield f"{directory}/spool.db"


def write_backup(
    home: Home, snapshot: Callable[[str], None], output: BinaryIO, *, is_live: bool
) -> Generation:
    with scratch_file(home) as path:
        snapshot(path)
        with closing(Sqlite(path)) as copy, copy.transaction():
            if (generation := generation_of(copy)) is None:
                raise UnusableSpool("no master has used it yet")
            copy.fetch("CREATE TABLE backup AS SELECT ? AS taken_at, ? AS is_live", [time.time(), is_live])
            copy.fetch("CREATE TABLE files (name TEXT, content BLOB)")
            found = [(name, file.read_bytes()) for name, file in files_of(home).items() if file.exists()]
            copy.fill("files", found)
        with open(path, "rb") as copied:
            shutil.copyfileobj(copied, output)
        output.flush()
    return generation


def files_of(home: Home) -> dict[str, Path]:
    """What clients know the cluster by, beside its spool: its address, and the authority that they trust."""
    paths = [Path(home.authority), Path(home.tls, "authority.pem"), Path(home.listening)]
    return {} if home.is_system else {path.name: path for path in paths}
