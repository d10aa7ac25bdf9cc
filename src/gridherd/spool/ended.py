"""The procs and `qsub` tasks that have left the queue, as job ads.

Procs are in `procs`, and a `qsub` task is its final attempt in `history`. The two are merged by when
they ended. Commits share the spool's one thread, so each call reads a bounded number of rows.
"""

import heapq
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from gridherd.model.attempts import PastAttempt
from gridherd.model.codec import decode
from gridherd.model.condor.job_ad import JobAd, ad_of_past
from gridherd.model.condor.procs import Proc
from gridherd.model.jobs import Job, Progress, Submission
from gridherd.model.tasks import NO_TASKS
from gridherd.spool.store import PAGE, Spool

# The positions of the last rows that were read from `procs` and from `history`.
Place = tuple[int, int]
_PAST_THE_END = 10**18 - 1
# When it ended, which of those two holds it and where, and its ad unless it is not wanted.
Entry = tuple[float, int, int, JobAd | None]


class Named(NamedTuple):
    """Jobs that an index finds. `procs` are pairs of a cluster and a proc."""

    clusters: Collection[int]
    procs: Collection[tuple[int, int]] = ()


class EndedTasks:
    def __init__(
        self,
        spool: Spool,
        named: Named | None,
        is_wanted: Callable[[Job, int], bool],
        *,
        forwards: bool,
        after: Place | None = None,
    ) -> None:
        self._fetch = spool.fetch
        self._named = named
        self._is_wanted = is_wanted
        self._forwards = forwards
        self._place = list(after or [0 if forwards else _PAST_THE_END] * 2)
        self._entries = heapq.merge(self._procs(), self._tasks(), key=itemgetter(0), reverse=not forwards)

    def read(self, most: int) -> list[JobAd] | None:
        """Those that are wanted among the next so many, or None if there are no more."""
        entries = self.read_with_places(most)
        return [ad for _, ad in entries if ad] if entries else None

    def read_with_places(self, most: int) -> list[tuple[Place, JobAd | None]]:
        """The next so many, wanted or not, each with the place to go on after."""
        found, place = [], self._place
        for _, table, position, ad in islice(self._entries, most):
            place[table] = position
            found.append(((place[0], place[1]), ad))
        return found

    def _procs(self) -> Iterator[Entry]:
        shared = lru_cache(lambda record: decode(record, Proc))
        # A cluster may be large, and its procs scattered. It is kept until the last of them has been read.
        begun: dict[int, tuple[Job, int]] = {}
        for position, id, task, record in self._proc_rows():
            job, seen = begun.pop(id) if id in begun else (self._job(id), 0)
            if job is None:
                continue
            if seen + 1 < len(job.tasks):
                begun[id] = job, seen + 1
            proc = shared(record)
            yield proc.since or 0, 0, position, JobAd(job, task, proc) if self._is_wanted(job, task) else None

    def _proc_rows(self) -> Iterator[Any]:
        query = "SELECT position, job, task, record FROM procs WHERE in_history"
        if self._named is None:
            yield from self._in_order(query, self._place[0])
            return
        # The index has a cluster's rows in the order of its tasks, so sorting is done once, here.
        found = set(self._fetch("SELECT position FROM procs WHERE job = ANY(?)", [[*self._named.clusters]]))
        for job, procs in groupby(sorted(self._named.procs), itemgetter(0)):
            tasks = [proc + 1 for _, proc in procs]
            found.update(
                self._fetch("SELECT position FROM procs WHERE job = ? AND task = ANY(?)", [job, tasks])
            )
        last = self._place[0]
        ahead = (
            position for (position,) in found if (position > last if self._forwards else position < last)
        )
        positions = sorted(ahead, reverse=not self._forwards)
        for start in range(0, len(positions), PAGE):
            rows = self._fetch(f"{query} AND position = ANY(?)", [positions[start : start + PAGE]])
            yield from sorted(rows, reverse=not self._forwards)

    def _tasks(self) -> Iterator[Entry]:
        of_qsub = "NOT EXISTS (SELECT 1 FROM procs WHERE procs.job = {})"
        record = f"CASE WHEN {of_qsub.format('history.job')} THEN record END"
        query = f"SELECT position, job, task, ended_at, {record} FROM history WHERE"
        if self._named is None:
            rows = self._in_order(f"{query} true", self._place[1])
        else:
            ids = [*self._named.clusters, *(cluster for cluster, _ in self._named.procs)]
            jobs = f"SELECT id FROM jobs WHERE id = ANY(?) AND {of_qsub.format('id')}"
            rows = self._in_order(f"{query} job IN ({jobs})", self._place[1], ids)
        job_of = lru_cache(self._job)
        for position, id, task, ended_at, text in rows:
            job = job_of(id) if text else None
            past = decode(text, PastAttempt) if job and self._is_wanted(job, task) else None
            yield ended_at, 1, position, ad_of_past(job, past) if job and past and past.final else None

    def _in_order(self, query: str, last: int, *values: object) -> Iterator[Any]:
        relation, order = (">", "ASC") if self._forwards else ("<", "DESC")
        paged = f"{query} AND position {relation} ? ORDER BY position {order} LIMIT {PAGE}"
        while rows := self._fetch(paged, [*values, last]):
            last = rows[-1][0]
            yield from rows

    def _job(self, id: int) -> Job | None:
        """None if it has been pruned since its rows were read."""
        rows = self._fetch("SELECT record FROM jobs WHERE id = ?", [id])
        # The ad of a task that has ended reads nothing of the job's progress.
        return Job(decode(rows[0][0], Submission), Progress(NO_TASKS)) if rows else None
