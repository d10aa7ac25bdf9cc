"""The host's shepherds, and which attempt each one has.

A shepherd keeps its attempt until the master has acknowledged the end. Until then its slate is
the proof that the attempt ran, so the slate is neither written over nor removed.
"""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gridherd.execd.records import ShepherdRecord
from gridherd.execd.shepherd import Shepherd
from gridherd.model.attempts import AttemptId, Cause, Outcome, Result, Wishes
from gridherd.model.checkpoints import NO_LOG
from gridherd.model.hosts import Ended, Report
from gridherd.shepherd.processes import new_brand

if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Order

# A shepherd that is this late with an answer or a kill has been stopped, or hangs.
PATIENCE = 20.0
RETIRE = {"retire": True}


@dataclass(slots=True)
class Assignment:
    shepherd: Shepherd
    # Set while the attempt may go to another shepherd, should this one turn out to have retired.
    make_order: Callable[[int], Order] | None = None
    # How long after a kill it may take to end. For an adopted shepherd that is not known.
    grace: float = 3600
    backstop: asyncio.TimerHandle | None = None
    wishes: Wishes | None = None
    migrates_at_shutdown: bool = False
    killed: bool = False
    orphaned: bool = False


class Pool:
    def __init__(self, directory: Path, file_limit: int, report: Callable[[Report], None]) -> None:
        self._directory = directory
        self._file_limit = file_limit
        self._report = report
        self._idle: list[Shepherd] = []
        self._assignments: dict[AttemptId, Assignment] = {}
        self._attempts: dict[Shepherd, AttemptId] = {}
        self._minders: set[asyncio.Task[None]] = set()

    async def adopt(self, found: Callable[[AttemptId], None], *, rebooted: bool) -> None:
        """Take over the shepherds of an earlier execd, and the results of those that are gone."""
        self._directory.mkdir(exist_ok=True)
        shepherds = [
            Shepherd(self._directory, int(slate.stem, 16)) for slate in self._directory.glob("*.slate")
        ]
        await asyncio.gather(*(self._adopt(shepherd, found, rebooted) for shepherd in shepherds))

    def start(self, id: AttemptId, make_order: Callable[[int], Order]) -> None:
        """`make_order` takes the shepherd's brand."""
        reused = bool(self._idle)
        try:
            shepherd = self._idle.pop() if reused else self._spawn()
        except OSError as error:
            self._end(id, Cause.HOST_UNFIT, f"can't start a shepherd: {error.strerror}")
            return
        order = make_order(shepherd.brand)
        assignment = self._assign(id, shepherd)
        assignment.make_order = make_order if reused else None
        assignment.grace = order["grace"] if order["warn_before_kill"] or order["soft_limit"] else 0
        assignment.grace += order["epilogue_limit"] * len(
            {"after", "epilog", "clean"} & order["commands"].keys()
        )
        assignment.migrates_at_shutdown = bool(
            order["checkpointing"] and order["checkpointing"]["at_shutdown"]
        )
        limits = [limit for limit in (order["soft_limit"], order["hard_limit"]) if limit]
        # Output may take any time to deliver, as the master may be away.
        if limits and not ("proc" in order and "sandbox" in order["proc"]):
            self._set_backstop(assignment, min(limits))
        shepherd.send(order)

    def kill(self, id: AttemptId, *, at_once: bool) -> None:
        if (assignment := self._assignments.get(id)) and (at_once or not assignment.killed):
            assignment.killed = True
            assignment.shepherd.send({"kill": str(id), "at_once": at_once})
            self._set_backstop(assignment, 0)

    def steer(self, id: AttemptId, wishes: Wishes) -> None:
        if assignment := self._assignments.get(id):
            assignment.wishes = wishes
            assignment.shepherd.send({"steer": str(id), "wishes": wishes})

    def tell_all(self, message: object) -> None:
        for shepherd in self._attempts:
            shepherd.send(message)

    def release(self, id: AttemptId) -> None:
        if id not in self._assignments:
            return
        assignment = self._unassign(id)
        if assignment.orphaned:
            assignment.shepherd.remove_files()
        elif assignment.shepherd.is_adopted:
            assignment.shepherd.send(RETIRE)
        elif not assignment.shepherd.gone.is_set():
            self._idle.append(assignment.shepherd)

    async def retire(self) -> None:
        """Let each shepherd exit as soon as it has no job. Wait a while for those that migrate theirs."""
        leaving = [*self._idle, *(a.shepherd for a in self._assignments.values() if a.migrates_at_shutdown)]
        for shepherd in (*self._idle, *self._attempts):
            shepherd.send(RETIRE)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(shepherd.gone.wait() for shepherd in leaving)), PATIENCE)

    def _spawn(self) -> Shepherd:
        shepherd = Shepherd(self._directory, new_brand())
        shepherd.on_record = partial(self._on_record, shepherd)
        self._mind(shepherd, shepherd.spawn(self._file_limit))
        return shepherd

    async def _adopt(self, shepherd: Shepherd, found: Callable[[AttemptId], None], rebooted: bool) -> None:
        record = await self._greeting(shepherd)
        alive = record is not None
        if not alive:
            record = await asyncio.to_thread(shepherd.clean_up)
        # After a reboot the master decides what becomes of an attempt that has no result.
        if record and (id := record.id) and not (rebooted and record.is_unfinished):
            found(id)
            self._assign(id, shepherd)
        if not alive:
            self._bury(shepherd, record)
            return
        shepherd.on_record = partial(self._on_record, shepherd)
        self._mind(shepherd, None)
        if record and record.id:
            self._on_record(shepherd, record)
        else:
            shepherd.send(RETIRE)

    async def _greeting(self, shepherd: Shepherd) -> ShepherdRecord | None:
        """The latest record of a shepherd that lives, and answers or has a job."""
        heard: list[ShepherdRecord] = []
        shepherd.on_record = heard.append
        try:
            await shepherd.attach(shepherd.dial())
            await asyncio.wait_for(shepherd.greeted.wait(), PATIENCE)
        except TimeoutError:
            # Only an idle one could have an order that it has not read yet.
            record = shepherd.read_slate()
            return record if record and record.is_unfinished else None
        except OSError:
            return None
        return heard[-1] if heard else None

    def _mind(self, shepherd: Shepherd, connection: socket.socket | None) -> None:
        async def until_gone() -> None:
            if connection:
                await shepherd.attach(connection)
            await shepherd.gone.wait()
            if shepherd in self._idle:
                self._idle.remove(shepherd)
            self._bury(shepherd, await asyncio.to_thread(shepherd.clean_up))

        self._minders.add(task := asyncio.create_task(until_gone()))
        task.add_done_callback(self._minders.discard)

    def _on_record(self, shepherd: Shepherd, record: ShepherdRecord) -> None:
        if (report := record.report()) and report.attempt == self._attempts.get(shepherd):
            self._assignments[report.attempt].migrates_at_shutdown = record.migrates_at_shutdown
            if isinstance(report, Ended):
                self._set_backstop(self._assignments[report.attempt], None)
            self._report(report)

    def _bury(self, shepherd: Shepherd, record: ShepherdRecord | None) -> None:
        """The shepherd and its job's processes are dead. `record` is None if its slate is damaged."""
        if (id := self._attempts.get(shepherd)) is None:
            shepherd.remove_files()
            return
        assignment = self._assignments[id]
        assignment.orphaned = True
        if record is None or record.id == id:
            if record and not record.is_unfinished:
                self._on_record(shepherd, record)
            else:
                outcome = Outcome(
                    Cause.LOST, detail="its shepherd was killed, so its processes were killed too"
                )
                self._report(Ended(id, Result(outcome, checkpoints=record.checkpoints if record else NO_LOG)))
            return
        self.release(id)
        if assignment.killed:
            self._end(id, Cause.DELETED, "")
        elif assignment.make_order:
            self.start(id, assignment.make_order)
            if assignment.wishes:
                self.steer(id, assignment.wishes)
        else:
            self._end(id, Cause.HOST_UNFIT, "a new shepherd died at once; see execd.log")

    def _assign(self, id: AttemptId, shepherd: Shepherd) -> Assignment:
        assignment = self._assignments[id] = Assignment(shepherd)
        self._attempts[shepherd] = id
        return assignment

    def _unassign(self, id: AttemptId) -> Assignment:
        assignment = self._assignments.pop(id)
        del self._attempts[assignment.shepherd]
        self._set_backstop(assignment, None)
        return assignment

    def _set_backstop(self, assignment: Assignment, seconds: float | None) -> None:
        """Kill the shepherd and its job if the job outlasts `seconds` by far."""
        if assignment.backstop:
            assignment.backstop.cancel()
        if seconds is not None:
            loop = asyncio.get_running_loop()
            delay = seconds + assignment.grace + PATIENCE
            assignment.backstop = loop.call_later(
                delay, loop.run_in_executor, None, assignment.shepherd.kill_all
            )

    def _end(self, id: AttemptId, cause: Cause, detail: str) -> None:
        self._report(Ended(id, Result(Outcome(cause, detail=detail))))
