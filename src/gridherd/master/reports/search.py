"""Searching and sorting the jobs.

Each search reads every job that it covers, but only four public fields, and a slice at a time, so that the
loop and the spool's thread serve others in between. Only the page's jobs are read in full.
"""

import asyncio
import heapq
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable
from itertools import islice
from operator import itemgetter
from typing import Any

from aiohttp import web
from msgspec.structs import asdict

from gridherd.master.access.identity import caller_in
from gridherd.master.bodies import json_response
from gridherd.master.engine import Engine
from gridherd.master.remote.problems import query_of
from gridherd.master.reports import views
from gridherd.master.reports.jobs import running_attempts
from gridherd.model.api.search import FINISHED_SEARCHED, FoundIds, FoundJob, FoundJobs, JobFilter, JobSearch
from gridherd.model.api.views import JobState
from gridherd.model.jobs import Job
from gridherd.model.reasons import say_time

# A job's id, name, owner and state. Plain tuples are the quickest to make.
Row = tuple[int, str, str, JobState]

SLICE = 5000
HOSTS_NAMED = 3
# What holds slots comes first, and what has ended last.
_FIRST = JobState.RUNNING, JobState.SUSPENDED, JobState.ERROR
_RANKS = {state: rank for rank, state in enumerate(dict.fromkeys((*_FIRST, *JobState)))}
_SORT_KEYS: dict[str, Callable[[Row], Any]] = {
    "id": itemgetter(0),
    "name": lambda row: (row[1].casefold(), row[0]),
    "owner": itemgetter(2, 0),
    "state": lambda row: (_RANKS[row[3]], row[0]),
}


async def search_jobs(engine: Engine, request: web.Request) -> web.Response:
    wanted, caller = query_of(request, JobSearch), caller_in(engine, request)
    key, reverse, end = _SORT_KEYS[wanted.sort], wanted.order == "descending", wanted.offset + wanted.limit
    catalogue, counts, runs = _Catalogue(engine), Counter[JobState](), list[list[Row]]()
    for slices in catalogue.unfinished(), catalogue.finished():
        async for rows in slices:
            counts.update(map(itemgetter(3), matches := _matching(rows, wanted)))
            runs.append(sorted(_in_states(matches, wanted), key=key, reverse=reverse))
    merged, page = heapq.merge(*runs, key=key, reverse=reverse), list[int]()
    for start in range(0, min(end, total := sum(map(len, runs))), SLICE):
        passed = list(islice(merged, min(SLICE, end - start)))
        page += (row[0] for row in passed[max(wanted.offset - start, 0) :])
        await asyncio.sleep(0)
    found = FoundJobs(
        jobs=[_found(caller.view_of(job)) for job in await catalogue.in_full(page)],
        total=total,
        counts={state: counts[state] for state in JobState},
        has_older=catalogue.has_older,
        caller=caller.identity.user,
    )
    await engine.commit()
    return json_response(found)


async def search_ids(engine: Engine, request: web.Request) -> web.Response:
    """Of the unfinished jobs that the caller may control. `/v1/control` then acts on no later arrival."""
    wanted, caller = query_of(request, JobFilter), caller_in(engine, request)
    catalogue, ids = _Catalogue(engine), list[int]()
    async for rows in catalogue.unfinished():
        matches = (catalogue.live[row[0]] for row in _in_states(_matching(rows, wanted), wanted))
        ids += (job.id for job in matches if caller.sees_all_of(job))
    await engine.commit()
    return json_response(FoundIds(sorted(ids)))


class _Catalogue:
    """Each job once, though it may finish during the search."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.live = dict(engine.state.jobs)
        self.has_older = False

    async def unfinished(self) -> AsyncIterator[list[Row]]:
        jobs = iter(self.live.items())
        while rows := [
            (id, job.submission.spec.name, job.submission.owner.user, views.job_state(job))
            for id, job in islice(jobs, SLICE)
        ]:
            yield rows
            await asyncio.sleep(0)

    async def finished(self) -> AsyncIterator[list[Row]]:
        engine, before, left = self._engine, sys.maxsize, FINISHED_SEARCHED
        await engine.commit()
        while left and (rows := await engine.read(engine.spool.endings, before, min(left, SLICE))):
            before, left = rows[-1][0], left - len(rows)
            yield [
                (id, name, owner, views.ENDED_AS[failure])
                for id, name, owner, failure in rows
                if id not in self.live
            ]
        self.has_older = not left and bool(await engine.read(engine.spool.endings, before, 1))

    async def in_full(self, ids: list[int]) -> list[Job]:
        """Less any that the spool has forgotten meanwhile."""
        read = await self._engine.read(self._engine.spool.jobs, [id for id in ids if id not in self.live])
        finished = {job.id: job for job in read}
        return [job for id in ids if (job := self.live.get(id) or finished.get(id))]


def _matching(rows: list[Row], wanted: JobFilter) -> list[Row]:
    if wanted.owner:
        rows = [row for row in rows if row[2] == wanted.owner]
    if words := set(wanted.text.casefold().split()):
        texts = [(row, f"{row[1]} {row[2]}".casefold()) for row in rows]
        for word in words:
            id = int(word) if word.isdecimal() else None
            texts = [each for each in texts if word in each[1] or each[0][0] == id]
        rows = [row for row, _ in texts]
    return rows


def _in_states(rows: list[Row], wanted: JobFilter) -> list[Row]:
    states = set(wanted.states.split(","))
    return [row for row in rows if row[3] in states] if wanted.states else rows


def _found(job: Job) -> FoundJob:
    running = [attempt for attempt in running_attempts(job, None) if not attempt.waits_in_engine]
    hosts = {attempt.machine_name for attempt in running}
    hosts.update(share.host for attempt in running for share in attempt.grant.shares[1:])
    hosts.update(host for attempt in running for host, _ in attempt.allocated)
    return FoundJob(
        **asdict(views.job_summary(job)),
        hosts=heapq.nsmallest(HOSTS_NAMED, hosts),
        host_count=len(hosts),
        slots=sum(attempt.grant.slots for attempt in running),
        running_since=say_time(min(attempt.started_at for attempt in running)) if running else None,
    )
