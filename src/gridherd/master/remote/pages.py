"""Pages of procs' ads, from the queue and from the history.

A page ends when it is full or its time is up, and its cursor names the last proc that was looked at.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from gridherd.classad import Expr, OverLimit, strictly
from gridherd.core.condor.ads import ad_of, matching
from gridherd.core.state import LiveJob, State
from gridherd.dialects.htcondor.sent_ads import to_sent
from gridherd.master.access.identity import Caller, caller_in
from gridherd.master.bodies import json_response
from gridherd.master.engine import Engine
from gridherd.master.remote.operations import constraint_of
from gridherd.master.remote.problems import query_of
from gridherd.master.remote.scans import SCANS
from gridherd.model.api.problems import Problem
from gridherd.model.api.queries import ProcPage, ProcsWanted
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.tasks import TaskSet

PAGE_S = 0.03
FIRST_SLICE = 16
# Mostly these fill a page, which then need not sort the whole queue.
IDS_TRIED = 10_000


class _Filling:
    """A page as it is being made."""

    def __init__(self, wanted: ProcsWanted, source: str) -> None:
        self.constraint: Expr | None = constraint_of(wanted.constraint, "constraint")
        self.now = time.time()
        self._source, self._wanted = source, wanted
        self._names = None if wanted.attributes is None else re.findall(r"[^\s,]+", wanted.attributes)
        self._ads: list[dict[str, object]] = []
        self.start_clock()

    @property
    def after(self) -> tuple[int, int] | None:
        if self._wanted.after is None:
            return None
        if found := re.fullmatch(f"{self._source}-([0-9]{{1,18}})-([0-9]{{1,18}})", self._wanted.after):
            return int(found[1]), int(found[2])
        raise Problem(422, "bad_cursor", f"that is no cursor of the {self._source}", "after")

    @property
    def is_done(self) -> bool:
        return len(self._ads) == self._wanted.limit or time.perf_counter() >= self._deadline

    def start_clock(self) -> None:
        self._deadline = time.perf_counter() + PAGE_S

    def add(self, ad: JobAd) -> None:
        names = sorted(ad.names()) if self._names is None else self._names
        self._ads.append(
            {name: to_sent(found) for name in names if (found := ad.get(name.lower())) is not None}
        )

    def response(self, reached: tuple[int, int] | None) -> web.Response:
        cursor = f"{self._source}-{reached[0]}-{reached[1]}" if reached else None
        return json_response(ProcPage(ads=self._ads, next=cursor))


async def get_procs(engine: Engine, request: web.Request) -> web.Response:
    wanted = query_of(request, ProcsWanted)
    page = _Filling(wanted, "queue")
    queued = _queued_after(engine.state, page.after or (0, 0), wanted.job, caller_in(engine, request))
    with _within_limits():
        reached = _fill_from_queue(page, queued)
    await engine.commit()
    return page.response(reached)


def _queued_after(
    state: State, after: tuple[int, int], only: int | None, caller: Caller
) -> Iterator[tuple[LiveJob, TaskSet]]:
    ids = _ids_from(state, after[0]) if only is None else [only] * (only >= after[0])
    for job in filter(None, map(state.queued, ids)):
        passed = job.tasks.overlapping(TaskSet.of([(0, after[1] + 1)] if job.id == after[0] else []))
        yield caller.view_of(job), job.queued - passed


def _ids_from(state: State, first: int) -> Iterator[int]:
    """Those of all queued jobs, among others."""
    yield from (near := range(first, first + IDS_TRIED))
    yield from sorted(id for id in (*state.jobs, *state.lingering) if id >= near.stop)


def _fill_from_queue(page: _Filling, queued: Iterator[tuple[LiveJob, TaskSet]]) -> tuple[int, int] | None:
    for job, tasks in queued:
        # A slice takes about as long as all before it, so the last one at most doubles the page's time.
        rest, size = tasks, FIRST_SLICE
        while rest:
            part = job.tasks.head(rest, size)
            rest, size = rest - part, size * 2
            for task in job.tasks.each(
                matching(job, part, page.constraint, page.now) if page.constraint else part
            ):
                page.add(ad_of(job, task))
                if page.is_done:
                    return job.id, task
            if page.is_done:
                return job.id, part.bounds[-1] - job.tasks.step
    return None


async def get_history(engine: Engine, request: web.Request) -> web.Response:
    wanted, caller = query_of(request, ProcsWanted), caller_in(engine, request)
    page = _Filling(wanted, "history")
    # Whatever has left the queue is in the history once this returns.
    await engine.commit()
    scan, place = request.app[SCANS].take(wanted.job, page.after), None
    goes_on = await scan.read_ahead()
    page.start_clock()
    with _within_limits(), strictly():
        while scan.ahead and not (place and page.is_done):
            place, whole = scan.ahead.popleft()
            ad = whole and caller.view_of_ad(whole)
            if ad and (page.constraint is None or page.constraint.holds(ad, now=page.now)):
                page.add(ad)
    if place and (goes_on or scan.ahead):
        request.app[SCANS].keep(wanted.job, place, scan)
        return page.response(place)
    return page.response(None)


@contextmanager
def _within_limits() -> Iterator[None]:
    try:
        yield
    except OverLimit as error:
        raise Problem(422, "too_costly", error, "constraint") from None
