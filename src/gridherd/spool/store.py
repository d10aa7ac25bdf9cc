"""Reading and writing the spool. One thread makes all the calls.

The one connection locks the database for good. SQLite's write-ahead log then needs no shared
memory, which makes it safe on NFS, and every commit is synced.
"""

import secrets
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from gridherd.model.attempts import Attempt, PastAttempt
from gridherd.model.changes import PastUsage, Stored
from gridherd.model.codec import decode
from gridherd.model.events import Parcel
from gridherd.model.hosts import KnownHost
from gridherd.model.jobs import Intervention, Job, Progress, Submission
from gridherd.model.operations import Committed
from gridherd.model.patterns import is_number
from gridherd.model.procs import Proc
from gridherd.model.settings import AnySetting
from gridherd.spool.accounts import Accounts
from gridherd.spool.ballast import Ballast
from gridherd.spool.batch import Batch
from gridherd.spool.journal import Journal
from gridherd.spool.schema import UnusableSpool, migrate
from gridherd.spool.text import glob, storable
from gridherd.spool.usage import Usage

PAGE = 500
_JOBS = "SELECT jobs.record, progress.record FROM progress JOIN jobs ON id = job"


class CommitFailed(Exception):
    """The change may or may not be on the disk. Only `reload` can tell."""


class Spool:
    def __init__(self, path: str) -> None:
        self.path = path
        self.ballast = Ballast(path + "-ballast")
        self.epoch = 0
        self.token = secrets.token_hex(16)
        self.known_tokens: set[str] = set()
        self._connect()
        self.accounts = Accounts(self.fetch)
        self.journal = Journal(self.fetch)
        self.usage = Usage(self.fetch)

    def fetch(self, query: str, values: Sequence[object]) -> list[Any]:
        return self._database.execute(query, values).fetchall()

    def take_over(self) -> Stored:
        """Become the master that may write, and read what is unfinished."""
        (self.epoch,) = self._database.execute("SELECT epoch FROM cluster").fetchone()
        claim: Batch = [
            ("UPDATE cluster SET epoch = ?", [(self.epoch + 1,)]),
            ("INSERT INTO masters VALUES (?, ?)", [(self.epoch + 1, self.token)]),
        ]
        try:
            self.commit(claim)
        except CommitFailed:
            # The failure gave up the ballast, so a master can start on a full disk.
            self.commit(claim)
        self.epoch += 1
        self.known_tokens = {token for (token,) in self._database.execute("SELECT token FROM masters")}
        return self._load()

    def reload(self) -> Stored:
        self.close()
        self._connect()
        return self._load()

    def close(self) -> None:
        self._database.close()

    def commit(self, batch: Batch) -> None:
        try:
            with self._database as database:
                database.execute("BEGIN")
                if database.execute("SELECT epoch FROM cluster").fetchone()[0] != self.epoch:
                    raise UnusableSpool("another master has taken it over")
                for statement, rows in batch:
                    database.executemany(statement, rows)
        except sqlite3.OperationalError as error:
            self.ballast.drop()
            # Emptying the log gives its blocks back too.
            with suppress(sqlite3.OperationalError):
                self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            raise CommitFailed(f"cannot write to {self.path}: {error}") from None

    def job(self, id: int) -> Job | None:
        return next(iter(self._jobs("id = ?", id)), None)

    def job_by_request(self, uid: int, request_key: str) -> Job | None:
        return next(iter(self._jobs("uid = ? AND request_key = ?", uid, request_key)), None)

    def receipt(self, transaction: str, uid: int) -> Committed | None:
        query = "SELECT record FROM receipts WHERE id = ? AND uid = ?"
        row = self._database.execute(query, (storable(transaction), uid)).fetchone()
        return decode(row[0], Committed) if row else None

    def finished_jobs(self, before: int, limit: int) -> list[Job]:
        """Those with the highest numbers below `before`, newest first."""
        return self._jobs("finished AND job < ? ORDER BY job DESC LIMIT ?", before, limit)

    def latest_jobs(self, reference: str, owner: str) -> list[Job]:
        """The job with that number, or the owner's latest job of each name that matches."""
        if is_number(reference):
            return self._jobs("id = ?", int(reference))
        latest = "SELECT max(id) FROM jobs WHERE (name GLOB ? OR name = ?) AND owner = ? GROUP BY name"
        return self._jobs(f"id IN ({latest})", glob(reference), storable(reference), owner)

    def progress(self, job: int) -> Progress:
        (record,) = self._database.execute("SELECT record FROM progress WHERE job = ?", [job]).fetchone()
        return decode(record, Progress)

    def history(self, job: int, after: int = 0, task: int | None = None) -> list[tuple[int, PastAttempt]]:
        """A page of a job's past attempts with their positions, in the order that they ended."""
        rows = self._database.execute(
            "SELECT position, record FROM history WHERE job = ? AND position > ? AND task = coalesce(?, task)"
            " ORDER BY position LIMIT ?",
            (job, after, task, PAGE),
        )
        return [(position, decode(record, PastAttempt)) for position, record in rows]

    def latest_history(self, job: int, task: int | None, limit: int) -> tuple[list[PastAttempt], int]:
        """A job's latest attempts, the unsuccessful before any others, and how many more it has."""
        rows = "FROM history WHERE job = ? AND task = coalesce(?, task)"
        (count,) = self._database.execute(f"SELECT count(*) {rows}", (job, task)).fetchone()
        latest = self._database.execute(
            f"SELECT record {rows} ORDER BY succeeded, position DESC LIMIT ?", (job, task, limit)
        )
        attempts = [decode(record, PastAttempt) for (record,) in latest]
        return sorted(attempts, key=lambda attempt: attempt.ended_at), count - len(attempts)

    def interventions(self, job: int) -> list[Intervention]:
        """The latest, oldest first."""
        rows = self._database.execute(
            "SELECT record FROM interventions WHERE job = ? ORDER BY rowid DESC LIMIT ?", [job, PAGE]
        )
        return [decode(record, Intervention) for (record,) in rows][::-1]

    def outbox(self) -> list[Parcel]:
        return list(map(Parcel._make, self._database.execute("SELECT * FROM outbox ORDER BY position")))

    def _connect(self) -> None:
        self._database = sqlite3.connect(self.path, isolation_level=None, timeout=1, check_same_thread=False)
        try:
            self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._database.execute("PRAGMA synchronous = FULL")
            migrate(self._database)
            self._database.execute("PRAGMA journal_mode = WAL")
            # Keeps the log smaller than the ballast.
            self._database.execute("PRAGMA wal_autocheckpoint = 500")
            self._database.execute("PRAGMA journal_size_limit = 3000000")
        except BaseException:
            self.close()
            raise

    def _load(self) -> Stored:
        try:
            return Stored(
                self._database.execute("SELECT last_job_id FROM cluster").fetchone()[0],
                self._jobs("NOT finished")
                + self._jobs("finished AND job IN (SELECT job FROM procs WHERE NOT in_history)"),
                [decode(record, Attempt) for record in self._records("running")],
                self._queued_procs(),
                [decode(record, KnownHost) for record in self._records("hosts")],
                [decode(record, AnySetting) for record in self._records("settings")],
                {
                    name: decode(record, PastUsage)
                    for name, record in self._database.execute("SELECT * FROM usage")
                },
            )
        except ValueError as error:
            raise UnusableSpool(f"a record is damaged ({error})") from None

    def _queued_procs(self) -> dict[int, dict[int, Proc]]:
        procs: dict[int, dict[int, Proc]] = {}
        shared = cache(lambda record: decode(record, Proc))
        rows = self._database.execute("SELECT job, task, record FROM procs WHERE NOT in_history")
        for job, task, record in rows:
            procs.setdefault(job, {})[task] = shared(record)
        return procs

    def _records(self, table: str) -> Iterable[str]:
        return (record for (record,) in self._database.execute(f"SELECT record FROM {table}"))

    def _jobs(self, condition: str, *values: object) -> list[Job]:
        rows = self._database.execute(f"{_JOBS} WHERE {condition}", values)
        return [
            Job(decode(submission, Submission), decode(progress, Progress)) for submission, progress in rows
        ]
