"""The spool in a file.

The one connection locks the database for good. SQLite's write-ahead log then needs no shared
memory, which makes it safe on NFS, and every commit is synced.
"""

import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from gridherd.spool.database import CommitFailed, UnusableSpool
from gridherd.spool.schema import FOREIGN, steps_after
from gridherd.spool.wal import is_damaged

APPLICATION_ID = int.from_bytes(b"herd")
PAGES_COPIED_AT_ONCE = 500
PAUSE = 0.001


class Sqlite:
    def __init__(self, path: str) -> None:
        self.name = path
        self._copying, self._is_closing = threading.Lock(), False
        with suppress(FileNotFoundError), open(f"{path}-wal", "rb") as log:
            if is_damaged(log):
                raise UnusableSpool(f"{log.name} is damaged, and commits that it holds would be lost")
        self._connect()

    def fetch(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        return self.connection.execute(*_translated(query, values)).fetchall()

    def change(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        if "= ANY(" in statement:
            for row in rows:
                self.fetch(statement, row)
        else:
            self.connection.executemany(statement, rows)

    def fill(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        marks = ", ".join("?" * len(self.fetch(f"PRAGMA table_info({table})")))
        self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def rows(self, table: str) -> Iterator[Sequence[object]]:
        return self.connection.execute(f"SELECT * FROM {table}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with self.connection:
                self.connection.execute("BEGIN")
                yield
        except sqlite3.OperationalError as error:
            raise CommitFailed(f"cannot write to {self.name}: {error}") from None

    def locked_epoch(self) -> int:
        return int(self.connection.execute("SELECT epoch FROM cluster").fetchone()[0])

    def migrate(self, steps: Sequence[str]) -> None:
        ((application,),), ((version,),) = map(self.fetch, ("PRAGMA application_id", "PRAGMA user_version"))
        if application != APPLICATION_ID and self.fetch("SELECT 1 FROM sqlite_master LIMIT 1"):
            raise UnusableSpool(FOREIGN)
        if script := steps_after(version, steps):
            stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(steps)}"
            with self.connection:
                self.connection.executescript(f"BEGIN; {script}; {stamp}")
        # Only now, as it writes to the file.
        self.fetch("PRAGMA journal_mode = WAL")

    def snapshot(self, path: str) -> None:
        """SQLite carries this connection's commits over to the pages that it has copied already."""

        def give_way(*_: int) -> None:
            if self._is_closing:
                raise UnusableSpool("it was closed meanwhile")
            time.sleep(PAUSE)

        with self._copying, closing(sqlite3.connect(path)) as copy:
            copy.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF")
            self.connection.backup(copy, pages=PAGES_COPIED_AT_ONCE, progress=give_way, sleep=PAUSE)

    def has_masters(self) -> bool:
        """This connection could not have been made."""
        return False

    def make_room(self) -> None:
        """Emptying the log gives its blocks back."""
        with suppress(sqlite3.OperationalError):
            self.fetch("PRAGMA wal_checkpoint(TRUNCATE)")

    def reconnect(self) -> None:
        self.close()
        self._connect()

    def close(self) -> None:
        self._is_closing = True
        with self._copying:
            self.connection.close()
        self._is_closing = False

    def _connect(self) -> None:
        self.connection = sqlite3.connect(self.name, isolation_level=None, timeout=1, check_same_thread=False)
        try:
            self.fetch("PRAGMA locking_mode = EXCLUSIVE")
            self.fetch("PRAGMA synchronous = FULL")
            # Keeps the log smaller than the ballast.
            self.fetch("PRAGMA wal_autocheckpoint = 500")
            self.fetch("PRAGMA journal_size_limit = 3000000")
        except BaseException:
            self.connection.close()
            raise


def _translated(query: str, values: Sequence[object]) -> tuple[str, Sequence[object]]:
    if "= ANY(" not in query:
        return query, values
    texts = [json.dumps(value) if isinstance(value, list) else value for value in values]
    return query.replace("= ANY(?)", "IN (SELECT value FROM json_each(?))"), texts
