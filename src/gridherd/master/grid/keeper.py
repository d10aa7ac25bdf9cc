"""Seeing each RSL job through its course.

A leg's work can be done twice, and the next leg is committed only once it is done. So a master that
starts goes on with the leg that the spool has.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from gridherd.core import control
from gridherd.core.condor import procs, queue_control
from gridherd.dialects.gram import Code
from gridherd.master.deputies.summoning import Unavailable
from gridherd.master.engine import Engine
from gridherd.master.grid import chores, states
from gridherd.model.condor.procs import HoldCode, HoldReason
from gridherd.model.courses import Course, Leg
from gridherd.model.jobs import Hold, Job
from gridherd.model.spec import Identity
from gridherd.spool.courses import course_of, unexpired_courses, unlike_procs
from gridherd.spool.database import CommitFailed
from gridherd.transfer.channel import Failure

if TYPE_CHECKING:
    from gridherd.transfer.errands import Chore

STATES_KEPT = 100
RETRY_SECONDS = 1
# A busy job is looked at no more often than this.
LOOK_INTERVAL = 0.02
_HELD_MEANWHILE = HoldReason("via qhold, while its files were staged in", HoldCode.USER_REQUEST)

log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # The unexpired ones. Each may be ahead of the spool, until the next commit.
        self._courses = {course.job: course for course in unexpired_courses(engine.spool)}
        self._tasks: set[asyncio.Task[None]] = set()
        for id in self._courses:
            self.follow(id)

    async def course(self, id: int) -> Course | None:
        if id not in self._courses:
            await self._engine.commit()
        return self._courses.get(id) or await self._engine.read(course_of, self._engine.spool, id)

    def begin(self, course: Course) -> None:
        """Commit it before its directory is made, and `follow` it once its transaction is over."""
        self._courses[course.job] = course
        self._move(course.job, Leg.UNCOMMITTED)

    def follow(self, id: int) -> None:
        self._tasks.add(task := asyncio.create_task(self._follow(id)))
        task.add_done_callback(self._tasks.discard)

    def cancel(self, id: int, by: Identity) -> bool:
        """Return whether it came in time."""
        course = self._courses.get(id)
        if course is None or course.leg in (Leg.CLEANING, Leg.OVER, Leg.EXPIRED):
            return False
        if course.leg is Leg.QUEUED and id not in self._engine.state.jobs:
            return False
        self.fail(id, Code.USER_CANCELLED, f"via gridherd grid cancel (by user {by.user})", by)
        return True

    def fail(self, id: int, code: int, reason: str, by: Identity | None = None) -> None:
        """The job is removed. The first failure counts."""
        course, state = self._courses[id], self._engine.state
        if course.failure is None:
            self._store(replace(course, failure=(int(code), reason)))
        if job := state.jobs.get(id):
            queue_control.on_remove(state, job, job.progress.unfinished, reason, by or job.owner, time.time())

    async def _follow(self, id: int) -> None:
        while self._courses[id].leg is not Leg.EXPIRED or id in self._engine.state.changes.courses:
            try:
                await self._go_on(self._courses[id], await self._engine.job(id))
                await self._engine.commit()
            except (CommitFailed, OSError) as error:
                log.warning("job %d: %s; trying again", id, error)
                if isinstance(error, Unavailable) and (job := self._engine.state.jobs.get(id)):
                    self._engine.note_delay(id, job.queued, f"the staging of its files waits: {error}")
                await asyncio.sleep(RETRY_SECONDS)
                self._store(self._courses[id])
        del self._courses[id]

    async def _go_on(self, course: Course, job: Job | None) -> None:
        id = course.job
        match course.leg:
            case Leg.UNCOMMITTED if job:
                self._move(id, Leg.STAGING_IN if course.preparation else Leg.QUEUED, job)
            case Leg.UNCOMMITTED:
                self.fail(id, *states.NOT_COMMITTED)
                self._move(id, Leg.OVER)
            case Leg.STAGING_IN if job:
                await self._stage_in(job)
            case Leg.QUEUED:
                await self._await_end(id)
            case Leg.STAGING_OUT if job:
                await self._do(id, chores.after(job, course))
                self._move(id, Leg.CLEANING, job)
            case Leg.CLEANING if job:
                await chores.carry_out(self._engine, course.owner, chores.cleaning(job))
                # Whoever hears of its end may read its event log.
                await self._engine.logs.written_since(0, course.owner)
                self._move(id, Leg.OVER, job)
            case Leg.OVER:
                await asyncio.sleep((course.ended_at or 0) + course.expiration * bool(job) - time.time())
                await chores.carry_out(
                    self._engine,
                    course.owner,
                    [("remove", chores.directory_of(self._engine, course.owner, id), [], 0)],
                )
                self._store(replace(course, leg=Leg.EXPIRED))

    async def _stage_in(self, job: Job) -> None:
        if not self._courses[job.id].failure and job.id in self._engine.state.jobs:
            await self._do(job.id, cast("list[Chore]", self._courses[job.id].preparation))
        state = self._engine.state
        if (live := state.jobs.get(job.id)) and not self._courses[job.id].failure:
            tasks, now = live.progress.unfinished, time.time()
            control.on_release(state, live, tasks, {Hold.SYSTEM}, job.owner, now, "Files staged in")
            procs.note_held(state, live, tasks & live.held, _HELD_MEANWHILE, now)
        self._move(job.id, Leg.QUEUED, live or job)

    async def _await_end(self, id: int) -> None:
        with self._engine.watching(id) as changed:
            while job := self._engine.state.jobs.get(id):
                changed.clear()
                # A grid client has no way to release a job, so one that cannot start has failed.
                if failure := self._courses[id].failure or states.trouble_of(job):
                    self.fail(id, *failure)
                self._move(id, Leg.QUEUED, job)
                await self._engine.commit()
                if id in self._engine.state.jobs:
                    await changed.wait()
                    await asyncio.sleep(LOOK_INTERVAL)
        await self._engine.commit()
        ended = await self._engine.job(id)
        if ended is None or ended.progress.unfinished:
            return
        unlike = await self._engine.read(unlike_procs, self._engine.spool, id)
        if failure := states.failure_of(ended, unlike):
            self.fail(id, *failure)
        self._move(id, Leg.STAGING_OUT if chores.after(ended, self._courses[id]) else Leg.CLEANING, ended)

    async def _do(self, id: int, wanted: list[Chore]) -> None:
        """A failure is the job's. If the job is removed or cancelled meanwhile, the work is broken off."""
        failure, was_queued = self._courses[id].failure, id in self._engine.state.jobs
        # One missing result is no reason to lose the others.
        errand = chores.carry_out(self._engine, self._courses[id].owner, wanted, go_on=not was_queued)
        with self._engine.watching(id) as changed, _running(errand, changed) as work:
            while not work.done():
                changed.clear()
                if self._courses[id].failure != failure or was_queued != (id in self._engine.state.jobs):
                    return
                await changed.wait()
            if trouble := work.result():
                self.fail(id, trouble.code, trouble.text)

    def _move(self, id: int, leg: Leg, job: Job | None = None) -> None:
        before, now = self._courses[id], time.time()
        course = replace(before, leg=leg, ended_at=now if leg is Leg.OVER else None)
        if leg not in (Leg.UNCOMMITTED, Leg.STAGING_IN):
            course = replace(course, preparation=())
        name = states.state_of(course, job).name
        if not course.states or course.states[-1][1] != name:
            course = replace(course, states=(*course.states, (now, name))[-STATES_KEPT:])
        if course != before:
            self._store(course)

    def _store(self, course: Course) -> None:
        self._courses[course.job] = self._engine.state.changes.courses[course.job] = course
        self._engine.wake()


@contextmanager
def _running(
    errand: Coroutine[None, None, Failure | None], done: asyncio.Event
) -> Iterator[asyncio.Task[Failure | None]]:
    work = asyncio.create_task(errand)
    work.add_done_callback(lambda _: done.set())
    try:
        yield work
    finally:
        work.cancel()
