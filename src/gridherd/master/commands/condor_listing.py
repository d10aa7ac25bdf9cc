"""Long HTCondor listings, which are sent as they are made and let other commands in."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from typing import Generic, Protocol

from gridherd.classad import Expr
from gridherd.core.condor.ads import matching
from gridherd.core.state import LiveJob, State
from gridherd.dialects.htcondor.reports.printers import A, Printer, Row
from gridherd.master.access.identity import Caller
from gridherd.master.commands.call import Call
from gridherd.master.engine import Engine
from gridherd.model.condor.procs import Status
from gridherd.model.tasks import TaskSet

# Turns go by time, as a user's expression can make one row cost as much as thousands.
TURN_S = 0.02
# Procs that fail a constraint cost little, which says nothing of the next ones.
SMALLEST_SLICE, LARGEST_SLICE = 16, 4096
ROWS_SENT_TOGETHER = 500
JOBS_A_TURN = 2500


class Reader(Protocol):
    """A command's call, or another protocol's."""

    engine: Engine
    access: Caller

    async def let_others_in(self, state: State) -> None: ...


class TurnClock:
    def __init__(self, call: Reader) -> None:
        self._call = call
        self._state = call.engine.state
        self._began = time.perf_counter()

    @property
    def is_over(self) -> bool:
        return time.perf_counter() - self._began >= TURN_S

    async def next(self) -> None:
        await self._call.let_others_in(self._state)
        self._began = time.perf_counter()


class Listing(Generic[A]):
    def __init__(self, call: Call, printer: Printer[A]) -> None:
        self._call = call
        self._printer = printer
        self._rows: list[Row] = []

    async def add(self, rows: list[Row]) -> None:
        self._rows += rows
        if len(self._rows) >= ROWS_SENT_TOGETHER:
            rows, self._rows = self._rows, []
            await self._call.out_all([self._printer.text(rows)])

    async def end(self) -> None:
        await self._call.out_all([self._printer.text(self._rows), self._printer.end()])


async def in_slices(
    call: Reader,
    chosen: Iterable[tuple[LiveJob, TaskSet]],
    constraint: Expr | None,
    now: float,
    limit: int | None,
) -> AsyncIterator[tuple[LiveJob, TaskSet]]:
    """Those that meet the constraint, as the caller sees them, a part at a time. A part is still queued."""
    turns = TurnClock(call)
    for job, tasks in chosen:
        rest, size = tasks, SMALLEST_SLICE
        while rest:
            began = time.perf_counter()
            part = job.tasks.head(rest, size)
            rest -= part
            part = part & job.progress.unfinished | part & job.kept
            seen = call.access.view_of(job)
            if part and constraint:
                part = matching(seen, part, constraint, now)
            if part and limit is not None:
                part = job.tasks.head(part, limit)
                limit -= job.tasks.count(part)
            if part:
                yield seen, part
            if limit == 0:
                return
            was_quick = time.perf_counter() - began < TURN_S / 2
            size = min(size * 2, LARGEST_SLICE) if was_quick else max(size // 2, SMALLEST_SLICE)
            if turns.is_over:
                await turns.next()


async def count_jobs(call: Call) -> dict[str, Counter[Status]]:
    """The whole queue's, by owner."""
    await call.engine.commit()
    await call.engine.proc_census.update(call.engine.state)
    return call.engine.proc_census.by_owner
