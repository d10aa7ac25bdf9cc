"""The loop that makes the core's changes durable, and only then lets anyone act on them.

Handlers change `engine.state` without awaiting in between, then await `engine.commit()`. One
commit carries all that arrived during the one before, after one scheduling pass.
"""

import asyncio
import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from gridherd.core.dispatch import on_tick
from gridherd.core.leases import on_watch
from gridherd.core.links import Links
from gridherd.core.restore import restore
from gridherd.core.roles import Tenancy
from gridherd.core.state import State
from gridherd.dialects.gridengine.schedule_file import SEPARATOR, is_monitored, schedule_run
from gridherd.master.deputies.couriers import Couriers
from gridherd.master.deputies.event_logs import EventLogs
from gridherd.master.deputies.stores import Stores
from gridherd.master.deputies.summoning import Deputies
from gridherd.master.mail import Mailer
from gridherd.master.monitoring.job_log import job_lines
from gridherd.master.monitoring.meters import Meters
from gridherd.master.monitoring.proc_census import ProcCensus
from gridherd.master.newcomers import Newcomers
from gridherd.master.office import Office
from gridherd.master.turns import FairThreads
from gridherd.model.changes import Changes
from gridherd.model.jobs import Act, Intervention, Job
from gridherd.model.tasks import TaskSet
from gridherd.spool.batch import to_batch
from gridherd.spool.database import Batch, CommitFailed
from gridherd.spool.outbox import outbox_batch
from gridherd.wire.clock import uptime
from gridherd.wire.home import Home
from gridherd.wire.logs import log_lines
from gridherd.wire.system import read_system

T = TypeVar("T")

# Alarms are in wall time and timers are not. This bounds the error after a clock step or a sleep.
LONGEST_TIMER = 60.0
# For `watching`. No job has this number.
EVERY_JOB = 0

log = logging.getLogger(__name__)


class Engine:
    def __init__(self, office: Office, home: Home) -> None:
        self.office = office
        self.spool = spool = office.spool
        self.state = restore(spool.take_over(), time.time())
        # Loading takes a while, and what follows writes logs and removes files.
        office.confirm_at_start()
        self.links = Links()
        self.newcomers = Newcomers()
        self._mailer = Mailer()
        self.home = home
        self.tenancy = Tenancy(os.geteuid(), system.name if (system := read_system(home)) else None)
        self._schedule_file = home.schedule
        self._last_schedule = ""
        self._watch_hosts_at = 0.0
        self._loop = asyncio.get_running_loop()
        self._spool_thread = FairThreads(1, "spool", each=8)
        self._woken = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        # Those who wait for the commit under way, if there is one, and for the next.
        self._this_commit: list[asyncio.Future[None]] | None = None
        self._next_commit: list[asyncio.Future[None]] = []
        self._watchers: dict[int, set[asyncio.Event]] = {}
        self.deputies = Deputies(home, self.links, lambda: self.state)
        self.logs = EventLogs(self.deputies, spool.epoch, self.wake, self._note)
        self.logs.recover(spool.outbox())
        self.courier = Couriers(self.deputies)
        self.stores = Stores(self.deputies, self.courier, lambda: self.state, self.commit)
        self._delays: dict[int, str] = {}
        # The clusters whose inputs are being spooled.
        self.spooling: dict[int, asyncio.Task[str | None]] = {}
        # Wakes those who wait for it after each commit that changed settings.
        self.reconfigured = asyncio.Event()
        # Each is called with what a commit has carried, if that changed settings.
        self.followers: list[Callable[[Changes], None]] = []
        self.meters = Meters()
        self.proc_census = ProcCensus()
        # Each is called after every commit.
        self.observers: list[Callable[[Changes, State], None]] = [self.meters.follow, self.proc_census.follow]
        # By the monotonic clock, and only until a commit succeeds.
        self.commit_failed_at = -math.inf

    def wake(self) -> None:
        self._woken.set()

    def watch_hosts_soon(self) -> None:
        self._watch_hosts_at = 0
        self.wake()

    async def commit(self) -> None:
        """Return once the state as it is now is on the disk. If not, it is rolled back: `CommitFailed`."""
        if self.state.changes.has_records or self._woken.is_set():
            waiters = self._next_commit
            self.wake()
        elif self._this_commit is not None:
            waiters = self._this_commit
        else:
            return
        waiters.append(done := self._loop.create_future())
        await done

    def require_current(self, state: State) -> None:
        """For whoever has held the state across an `await`. Raises `CommitFailed` if it was rolled back."""
        if self.state is not state:
            raise CommitFailed(f"cannot write to {self.spool.path}")

    async def read(self, query: Callable[..., T], *arguments: object) -> T:
        """Call a method of the spool, off the loop."""

        # On that thread, since the caller may hang up before it is known that the spool is lost.
        def call() -> T:
            with self.office.at_stake():
                return query(*arguments)

        try:
            return await self._loop.run_in_executor(self._spool_thread, call)
        except CommitFailed:
            self.meters.failed_commits.inc()
            self.commit_failed_at = time.monotonic()
            raise

    async def job(self, id: int) -> Job | None:
        """The job, finished or not."""
        if job := self.state.jobs.get(id):
            return job
        await self.commit()
        return await self.read(self.spool.job, id)

    @contextmanager
    def watching(self, job: int) -> Iterator[asyncio.Event]:
        """An event that is set after each commit that changes the job."""
        watchers = self._watchers.setdefault(job, set())
        watchers.add(changed := asyncio.Event())
        try:
            yield changed
        finally:
            watchers.remove(changed)
            if not watchers:
                del self._watchers[job]

    async def run(self) -> None:
        while True:
            next_watch = self._watch_hosts(now := time.time())
            began = time.perf_counter()
            self._set_timer(min(on_tick(self.state, now), next_watch))
            self.meters.passes.observe(time.perf_counter() - began)
            schedule = schedule_run(self.state, now) if is_monitored(self.state) else ""
            changes = self.state.take_changes()
            deliveries = self.links.address(changes, self.state)
            self._this_commit, self._next_commit = self._next_commit, []
            turn = self.logs.take_turn(changes.events)
            try:
                if changes.has_records or turn.added or turn.finished:
                    await self._store(to_batch(changes) + outbox_batch(turn.added, turn.finished))
            except CommitFailed as failure:
                await self._roll_back(failure)
                continue
            await self.office.confirm()
            if schedule and schedule != self._last_schedule:
                await self.read(self._append_schedule, schedule)
                # Grid Engine's next run would show the jobs that started in this one as running.
                if ":STARTING:" in schedule:
                    self.wake()
            self._last_schedule = schedule
            for link, messages in deliveries.items():
                link.send(messages)
            self.logs.send(turn)
            self.stores.follow(changes)
            self._mailer.send(changes.notices, self.state.settings)
            self._announce(changes)
            log_lines(job_lines(changes))
            for observe in self.observers:
                observe(changes, self.state)
            await self._woken.wait()
            self._woken.clear()

    async def close(self) -> None:
        self.logs.close()
        await self.read(self.spool.close)
        self._spool_thread.shutdown(wait=False)

    def note_delay(self, job: int, tasks: TaskSet, why: str) -> None:
        """Say in a job's story what its files wait for, once however often that is tried."""
        if self._delays.get(job) != why:
            self._delays = {id: said for id, said in self._delays.items() if id in self.state.jobs} | {
                job: why
            }
            self._note(Intervention(job, time.time(), Act.DELAYED, "", tasks, why))
            self.wake()

    async def _store(self, batch: Batch) -> None:
        began = time.perf_counter()
        await self.read(self.spool.commit, batch)
        self.meters.commits.observe(time.perf_counter() - began)
        self.commit_failed_at = -math.inf

    def _note(self, intervention: Intervention) -> None:
        job, task = intervention.job, intervention.tasks.first
        # The log of a proc that came with uploads is in its store, and goes when the proc does.
        if self.stores.has(job, task) or f"/procs/{job}.{task - 1}/" not in intervention.detail:
            log.warning("job %d: %r", job, intervention.detail)
            self.state.changes.interventions.append(intervention)

    def _watch_hosts(self, now: float) -> float:
        """Return the time at which to do so again."""
        if uptime() >= self._watch_hosts_at or self.state.changes.settings:
            self._watch_hosts_at = on_watch(self.state, now, uptime())
        return now + self._watch_hosts_at - uptime()

    def _append_schedule(self, run: str) -> None:
        try:
            with open(self._schedule_file, "a") as file:
                file.write(run if file.tell() else SEPARATOR + run)
        except OSError as error:
            log.warning("cannot write %s: %s", self._schedule_file, error.strerror)

    def _set_timer(self, alarm: float) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if alarm < math.inf:
            # Timers are rounded to milliseconds, and one that fires early would only be set again.
            self._timer = self._loop.call_later(min(alarm - time.time() + 0.001, LONGEST_TIMER), self.wake)

    def _announce(self, changes: Changes) -> None:
        for waiter in self._this_commit or ():
            if not waiter.done():
                waiter.set_result(None)
        self._this_commit = None
        if changes.settings:
            self.reconfigured.set()
            self.reconfigured.clear()
            for follow in self.followers:
                follow(changes)
        if self._watchers:
            jobs = {*changes.progress, *(id.job for id in changes.running), *(e.job for e in changes.journal)}
            jobs.update(changes.courses)
            for job in jobs and jobs | {EVERY_JOB}:
                for changed in self._watchers.get(job, ()):
                    changed.set()

    async def _roll_back(self, failure: CommitFailed) -> None:
        """Go on from what the disk holds, as after a crash. Hosts reconnect and report again."""
        log.error("%s; reloading the spool", failure)
        stored = await self.read(self.spool.reload)
        self.logs.recover(await self.read(self.spool.outbox))
        self.state = restore(stored, time.time())
        self.links.drop_all()
        self._watch_hosts_at = 0
        for waiter in (*(self._this_commit or ()), *self._next_commit):
            if not waiter.done():
                waiter.set_exception(failure)
        self._this_commit, self._next_commit = None, []
        for watchers in self._watchers.values():
            for changed in watchers:
                changed.set()
