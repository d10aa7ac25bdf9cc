"""What a route must remember through a kill or a reboot. Each `save` is synced."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Mapping

from gridherd.host.flights import Progress
from gridherd.model.attempts import Attempt, AttemptId
from gridherd.model.codec import Record, decode, encode
from gridherd.model.jobs import Submission
from gridherd.model.settings import Route

# It rises with any change that an older route would misread. A new field with a default is none.
FORMAT = 1
_OPTIONS = "PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 3000000"
_TABLES = f"""
CREATE TABLE IF NOT EXISTS memory (only INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS batches (tag TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS progress (attempt TEXT PRIMARY KEY, record TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
"""


class Memory(Record, frozen=True):
    # It stands for a host's boot. Only the loss of the store changes it.
    identity: str
    token: str | None = None
    route: Route | None = None


class StoredBatch(Record, frozen=True):
    tag: str
    job: Submission
    attempts: tuple[Attempt, ...]
    directory: str


class Store:
    """Its methods raise `sqlite3.Error`."""

    def __init__(self, path: str) -> None:
        self._database = sqlite3.connect(path)
        # Before the first read, or the log would need shared memory, which is unsafe on NFS.
        self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
        ((found,),) = self._database.execute("PRAGMA user_version")
        if found > FORMAT:
            self._database.close()
            raise sqlite3.DatabaseError(f"it has format {found}; install a newer gridherd")
        self._database.executescript(_OPTIONS)
        if not found:
            self._database.executescript(_TABLES)
        if row := self._database.execute("SELECT record FROM memory").fetchone():
            self.memory = decode(row[0], Memory)
        else:
            self.remember(Memory(secrets.token_hex(8)))

    def remember(self, memory: Memory) -> None:
        with self._database as database:
            database.execute("REPLACE INTO memory VALUES (1, ?)", [encode(memory)])
        self.memory = memory

    def batches(self) -> Iterator[StoredBatch]:
        for (record,) in self._database.execute("SELECT record FROM batches"):
            yield decode(record, StoredBatch)

    def progress(self) -> dict[AttemptId, Progress]:
        rows = self._database.execute("SELECT attempt, record FROM progress")
        return {AttemptId.parse(id): decode(record, Progress) for id, record in rows}

    def save(self, batches: Iterable[StoredBatch], progress: Mapping[AttemptId, Progress | None]) -> None:
        with self._database as database:
            database.executemany("REPLACE INTO batches VALUES (?, ?)", ((b.tag, encode(b)) for b in batches))
            for id, record in progress.items():
                if record:
                    database.execute("REPLACE INTO progress VALUES (?, ?)", [str(id), encode(record)])
                else:
                    database.execute("DELETE FROM progress WHERE attempt = ?", [str(id)])

    def forget(self, tags: Iterable[str]) -> None:
        with self._database as database:
            database.executemany("DELETE FROM batches WHERE tag = ?", ([tag] for tag in tags))
