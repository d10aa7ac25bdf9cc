"""What a route must remember through a kill or a reboot. Each `save` is synced."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Mapping

from gridherd.host.flights import Progress
from gridherd.model.attempts import Attempt, AttemptId
from gridherd.model.codec import Record, decode, encode
from gridherd.model.jobs import Submission
from gridherd.model.settings import Route

_SETUP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA synchronous = FULL;
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 3000000;
CREATE TABLE IF NOT EXISTS memory (only INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS batches (tag TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS progress (attempt TEXT PRIMARY KEY, record TEXT NOT NULL);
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
        self._database.executescript(_SETUP)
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
