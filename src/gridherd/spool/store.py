"""Reading and writing the spool. One thread makes all the calls."""

import secrets
import time
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from gridherd.model.api.operations import Committed
from gridherd.model.attempts import Attempt, PastAttempt
from gridherd.model.changes import PastUsage, Stored
from gridherd.model.codec import decode
from gridherd.model.condor.events import Parcel
from gridherd.model.condor.procs import Proc
from gridherd.model.hosts import KnownHost
from gridherd.model.interning import share_attempt, share_job
from gridherd.model.jobs import Intervention, Job, Progress, Submission
from gridherd.model.patterns import is_number, is_pattern
from gridherd.model.settings import AnySetting
from gridherd.spool.accounting import Accounting
from gridherd.spool.ballast import Ballast
from gridherd.spool.database import Batch, CommitFailed, Database, Deposed, UnusableSpool
from gridherd.spool.journal import Journal
from gridherd.spool.schema import MIGRATIONS
from gridherd.spool.sqlite import Sqlite
from gridherd.spool.text import glob, indexable, storable
from gridherd.spool.usage import Usage

PAGE = 500
_JOBS = "SELECT jobs.record, progress.record FROM progress JOIN jobs ON id = job"


def _attempt_of(record: str) -> Attempt:
    share_attempt(attempt := decode(record, Attempt))
    return attempt


class Spool:
    def __init__(self, path: str, database: Database | None = None, seat: str = "") -> None:
        """`path` is where SQLite keeps it. The ballast lies beside that, whatever the database."""
        self.path, self._seat = path, seat
        self.ballast = Ballast(path + "-ballast")
        self.epoch = 0
        self.token = ""
        self._known_tokens: set[str] = set()
        self._restored_at = 0.0
        self.database = database or Sqlite(path)
        try:
            self.database.migrate(MIGRATIONS)
        except BaseException:
            self.close()
            raise
        self.accounting = Accounting(self.fetch)
        self.journal = Journal(self.fetch)
        self.usage = Usage(self.fetch)

    def fetch(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        return self.database.fetch(query, values)

    def take_over(self) -> Stored:
        """Become the master that may write, and read what is unfinished."""
        try:
            self._raise_epoch()
        except CommitFailed:
            # So that a master can start on a full disk.
            self.ballast.drop()
            self.database.make_room()
            self._raise_epoch()
        self._known_tokens = {token for (token,) in self.fetch("SELECT token FROM masters")}
        return self._load()

    def last_seat(self) -> str | None:
        return next(
            (seat for (seat,) in self.fetch("SELECT seat FROM masters ORDER BY epoch DESC LIMIT 1")), None
        )

    def welcomes(self, token: str) -> bool:
        """Whether a host's last master had this spool, and no later state of it than a restore gave up."""
        cluster, _, rest = token.partition(".")
        began_at = rest.partition(".")[0]
        is_given_up = is_number(began_at) and int(began_at) <= self._restored_at
        return token in self._known_tokens or (is_given_up and self.token.startswith(f"{cluster}."))

    def reload(self) -> Stored:
        self.database.reconnect()
        return self._load()

    def close(self) -> None:
        self.database.close()

    def commit(self, batch: Batch) -> None:
        database = self.database
        try:
            with database.transaction():
                if database.locked_epoch() != self.epoch:
                    raise Deposed("another master has taken it over")
                for statement, rows in batch:
                    database.change(statement, rows)
        except CommitFailed:
            self.ballast.drop()
            database.make_room()
            raise

    def job(self, id: int) -> Job | None:
        return next(iter(self._jobs("id = ?", id)), None)

    def jobs(self, ids: list[int]) -> list[Job]:
        return self._jobs("id = ANY(?)", ids) if ids else []

    def job_by_request(self, uid: int, request_key: str) -> Job | None:
        return next(iter(self._jobs("uid = ? AND request_key = ?", uid, indexable(request_key))), None)

    def receipt(self, transaction: str, uid: int) -> Committed | None:
        query = "SELECT record FROM receipts WHERE id = ? AND uid = ?"
        rows = self.fetch(query, (storable(transaction), uid))
        return decode(rows[0][0], Committed) if rows else None

    def finished_jobs(self, before: int, limit: int) -> list[Job]:
        """Those with the highest numbers below `before`, newest first."""
        return self._jobs("finished AND job < ? ORDER BY job DESC LIMIT ?", before, limit)

    def endings(self, before: int, limit: int) -> list[tuple[int, str, str, str | None]]:
        """Of the same jobs, only the number, name, owner and first failure's cause."""
        return self.fetch(
            "SELECT id, name, owner, failure FROM progress JOIN jobs ON id = job"
            " WHERE finished AND job < ?1 AND id < ?1 ORDER BY job DESC LIMIT ?2",
            (before, limit),
        )

    def latest_jobs(self, reference: str, owner: str) -> list[Job]:
        """The job with that number, or the owner's latest job of each name that matches."""
        if is_number(reference):
            return self._jobs("id = ?", int(reference))
        if not is_pattern(reference):
            # It stops at the first, however many share the name.
            latest = "SELECT id FROM jobs WHERE name = ? AND owner = ? ORDER BY id DESC LIMIT 1"
            return self._jobs(f"id = ({latest})", storable(reference), owner)
        latest = "SELECT max(id) FROM jobs WHERE (name GLOB ? OR name = ?) AND owner = ? GROUP BY name"
        return self._jobs(f"id IN ({latest})", glob(reference), storable(reference), owner)

    def progress(self, job: int) -> Progress:
        ((record,),) = self.fetch("SELECT record FROM progress WHERE job = ?", [job])
        return decode(record, Progress)

    def history(self, job: int, after: int = 0, task: int | None = None) -> list[tuple[int, PastAttempt]]:
        """A page of a job's past attempts with their positions, in the order that they ended."""
        rows = self.fetch(
            "SELECT position, record FROM history WHERE job = ? AND position > ? AND task = coalesce(?, task)"
            " ORDER BY position LIMIT ?",
            (job, after, task, PAGE),
        )
        return [(position, decode(record, PastAttempt)) for position, record in rows]

    def latest_history(self, job: int, task: int | None, limit: int) -> tuple[list[PastAttempt], int]:
        """A job's latest attempts, the unsuccessful before any others, and how many more it has."""
        rows = "FROM history WHERE job = ? AND task = coalesce(?, task)"
        ((count,),) = self.fetch(f"SELECT count(*) {rows}", (job, task))
        latest = self.fetch(
            f"SELECT record {rows} ORDER BY succeeded, position DESC LIMIT ?", (job, task, limit)
        )
        attempts = [decode(record, PastAttempt) for (record,) in latest]
        return sorted(attempts, key=lambda attempt: attempt.ended_at), count - len(attempts)

    def interventions(self, job: int) -> list[Intervention]:
        """The latest, oldest first."""
        rows = self.fetch(
            "SELECT record FROM interventions WHERE job = ? ORDER BY position DESC LIMIT ?", [job, PAGE]
        )
        return [decode(record, Intervention) for (record,) in rows][::-1]

    def outbox(self) -> list[Parcel]:
        return list(map(Parcel._make, self.fetch("SELECT * FROM outbox ORDER BY position")))

    def _raise_epoch(self) -> None:
        database = self.database
        with database.transaction():
            if not self.fetch("SELECT id FROM cluster"):
                database.change("INSERT INTO cluster VALUES (?, 0, 0, 0)", [(secrets.token_hex(16),)])
            self.epoch = database.locked_epoch() + 1
            ((cluster, self._restored_at),) = self.fetch("SELECT id, restored_at FROM cluster")
            self.token = f"{cluster}.{int(time.time())}.{secrets.token_hex(16)}"
            database.change("UPDATE cluster SET epoch = ?", [(self.epoch,)])
            database.change("INSERT INTO masters VALUES (?, ?, ?)", [(self.epoch, self.token, self._seat)])

    def _load(self) -> Stored:
        try:
            return Stored(
                self.fetch("SELECT last_job_id FROM cluster")[0][0],
                self._unfinished_jobs()
                + self._jobs("finished AND job IN (SELECT job FROM procs WHERE NOT in_history)"),
                list(map(_attempt_of, self._records("running"))),
                self._queued_procs(),
                [decode(record, KnownHost) for record in self._records("hosts")],
                [decode(record, AnySetting) for record in self._records("settings ORDER BY position")],
                {name: decode(record, PastUsage) for name, record in self.fetch("SELECT * FROM usage")},
            )
        except ValueError as error:
            raise UnusableSpool(f"a record is damaged ({error})") from None

    def _unfinished_jobs(self) -> list[Job]:
        """By pages, so that their text is not all in memory beside them."""
        jobs: list[Job] = []
        while page := self._jobs(
            "NOT finished AND job > ?1 AND id > ?1 ORDER BY job LIMIT ?2", jobs[-1].id if jobs else 0, PAGE
        ):
            for job in page:
                share_job(job)
            jobs += page
        return jobs

    def _queued_procs(self) -> dict[int, dict[int, Proc]]:
        procs: dict[int, dict[int, Proc]] = {}
        shared = cache(lambda record: decode(record, Proc))
        rows = self.fetch("SELECT job, task, record FROM procs WHERE NOT in_history")
        for job, task, record in rows:
            procs.setdefault(job, {})[task] = shared(record)
        return procs

    def _records(self, rows: str) -> Iterable[str]:
        return (record for (record,) in self.fetch(f"SELECT record FROM {rows}"))

    def _jobs(self, condition: str, *values: object) -> list[Job]:
        rows = self.fetch(f"{_JOBS} WHERE {condition}", values)
        return [
            Job(decode(submission, Submission), decode(progress, Progress)) for submission, progress in rows
        ]
