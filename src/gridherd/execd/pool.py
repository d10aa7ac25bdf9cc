"""The host's shepherds, and which attempt each one has.

A shepherd keeps its attempt until the master has acknowledged the end. Until then its slate is
the proof that the attempt ran, so the slate is neither written over nor removed.
"""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gridherd.execd.assignment import PATIENCE, Assignment
from gridherd.execd.cgroups import Parent
from gridherd.execd.records import ShepherdRecord
from gridherd.execd.shepherd import Shepherd
from gridherd.execd.watch import Watch
from gridherd.model.attempts import NO_WISHES, AttemptId, Cause, Outcome, Result, Wishes
from gridherd.model.checkpoints import NO_LOG
from gridherd.model.hosts import Ended, Report
from gridherd.shepherd.processes import new_brand

if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Order

# After a longer job, the next gets a fresh cgroup, with none of this one's cache or peak.
SHORT_JOB_SECONDS = 2.0


class Pool:
    def __init__(
        self, directory: Path, file_limit: int, cgroups: Parent | None, report: Callable[[Report], None]
    ) -> None:
        self._directory = directory
        self._file_limit = file_limit
        self._cgroups = cgroups
        self._report = report
        # By `Account.ids`.
        self._idle: dict[str, list[Shepherd]] = {}
        self._assignments: dict[AttemptId, Assignment] = {}
        self._attempts: dict[Shepherd, AttemptId] = {}
        self._minders: dict[Shepherd, asyncio.Task[None]] = {}
        self._watch = Watch(self._assignments.values())

    async def adopt(self, found: Callable[[AttemptId], None], *, rebooted: bool) -> None:
        """Take over the shepherds of an earlier execd, and the results of those that are gone."""
        self._directory.mkdir(0o700, exist_ok=True)
        shepherds = [
            Shepherd(self._directory, int(slate.stem, 16)) for slate in self._directory.glob("*.slate")
        ]
        await asyncio.gather(*(self._adopt(shepherd, found, rebooted) for shepherd in shepherds))

    def start(self, id: AttemptId, user: str, cpus: int, make_order: Callable[[int], Order]) -> None:
        """`user` is as in `Charge`. `make_order` takes the shepherd's brand."""
        idle, shepherd = self._idle.get(user), None
        again = partial(self.start, id, user, cpus, make_order) if idle else None
        try:
            shepherd = idle.pop() if idle else self._spawn(user)
            shepherd.entrust(order := make_order(shepherd.brand), cpus)
        except OSError as error:
            if shepherd:
                shepherd.retire()
            self._end(id, Cause.HOST_UNFIT, f"can't start a shepherd: {error.strerror}")
            return
        assignment = self._assign(id, shepherd)
        assignment.start_elsewhere = again
        assignment.migrates_at_shutdown = bool((plan := order["checkpointing"]) and plan["at_shutdown"])

    def kill(self, id: AttemptId, *, at_once: bool) -> None:
        if (assignment := self._assignments.get(id)) and (at_once or not assignment.killed):
            assignment.kill(at_once=at_once)

    def steer(self, id: AttemptId, wishes: Wishes) -> None:
        if assignment := self._assignments.get(id):
            assignment.steer(wishes)

    @property
    def lease_ends(self) -> float | None:
        return self._watch.lease_ends

    def renew_lease(self, ends: float | None) -> None:
        self._watch.lease_ends = ends
        for shepherd in self._attempts:
            shepherd.send({"lease_ends": ends})

    def release(self, id: AttemptId) -> None:
        if (assignment := self._assignments.pop(id, None)) is None:
            return
        del self._attempts[shepherd := assignment.shepherd]
        if assignment.orphaned:
            shepherd.remove_files()
        elif shepherd.is_adopted or not assignment.is_spotless:
            self._send_away(shepherd)
        elif not shepherd.gone.is_set():
            self._idle.setdefault(shepherd.charge.user, []).append(shepherd)

    async def retire(self) -> None:
        """Let each shepherd exit as soon as it has no job. Wait a while for those that migrate theirs."""
        staying = {a.shepherd for a in self._assignments.values() if not a.migrates_at_shutdown}
        for shepherd in self._minders.keys() - self._attempts.keys():
            shepherd.retire()
        for assignment in self._assignments.values():
            assignment.retire()
        if leaving := [task for shepherd, task in self._minders.items() if shepherd not in staying]:
            await asyncio.wait(leaving, timeout=PATIENCE)
        if self._cgroups:
            self._cgroups.remove_if_unused()

    def _spawn(self, user: str) -> Shepherd:
        shepherd = Shepherd(self._directory, new_brand())
        self._mind(shepherd, shepherd.spawn(self._file_limit, user, self._cgroups))
        return shepherd

    def _send_away(self, shepherd: Shepherd) -> None:
        shepherd.retire()
        asyncio.get_running_loop().call_later(PATIENCE, shepherd.dismiss)

    async def _adopt(self, shepherd: Shepherd, found: Callable[[AttemptId], None], rebooted: bool) -> None:
        record = await self._greeting(shepherd)
        alive = record is not None
        if not alive:
            record = await shepherd.clean_up()
        # A shepherd can speak only of the attempt that it was given.
        # After a reboot the master decides what becomes of an attempt that has no result.
        given = shepherd.charge.bounds.attempt
        has_begun = record is None or record.attempt == given
        if given and has_begun and not (rebooted and (record is None or record.is_unfinished)):
            found(id := AttemptId.parse(given))
            self._assign(id, shepherd)
        if not alive:
            self._bury(shepherd, record)
            return
        # Its processes stay stopped, and are frozen again if the master still wishes it.
        shepherd.custody.let_go()
        self._mind(shepherd, None)
        if record and shepherd in self._attempts:
            self._on_record(shepherd, record)
        else:
            self._send_away(shepherd)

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
            with suppress(KeyError, ValueError):
                self._idle[shepherd.charge.user].remove(shepherd)
            self._bury(shepherd, await shepherd.clean_up())

        shepherd.on_record = partial(self._on_record, shepherd)
        self._minders[shepherd] = task = asyncio.create_task(until_gone())
        task.add_done_callback(lambda _: self._minders.pop(shepherd))

    def _on_record(self, shepherd: Shepherd, record: ShepherdRecord) -> None:
        if (id := self._attempts.get(shepherd)) is None or record.attempt != shepherd.charge.bounds.attempt:
            return
        if (assignment := self._assignments[id]).is_over:
            return
        if record.is_unfinished:
            assignment.hear(record)
        elif not assignment.orphaned and shepherd.custody.has_leftovers:
            # The end frees the slots, so it is reported from the slate when nothing is left.
            shepherd.dismiss()
            return
        else:
            record, assignment.is_over = assignment.corrected(record), True
            is_long = shepherd.custody.cgroup and record.usage.wall_s > SHORT_JOB_SECONDS
            if is_long or record.cause in (Cause.HOST_UNFIT, Cause.MEMORY_LIMIT):
                assignment.is_spotless = False
        if report := record.report():
            self._report(report)

    def _bury(self, shepherd: Shepherd, record: ShepherdRecord | None) -> None:
        """The shepherd and its job's processes are dead. `record` is None if its slate is damaged."""
        if (id := self._attempts.get(shepherd)) is None:
            shepherd.remove_files()
            return
        assignment = self._assignments[id]
        assignment.orphaned = True
        if assignment.is_over:
            return
        if record and record.id != id:
            self._start_again(id, assignment, record.refusal)
        elif record and (final := assignment.completed(record) if record.is_unfinished else record):
            self._on_record(shepherd, final)
        else:
            assignment.is_over = True
            outcome = Outcome(Cause.LOST, detail="its shepherd was killed, so its processes were killed too")
            self._report(Ended(id, Result(outcome, checkpoints=record.checkpoints if record else NO_LOG)))

    def _start_again(self, id: AttemptId, assignment: Assignment, refusal: str) -> None:
        """Its shepherd died before it had read the order."""
        self.release(id)
        if assignment.killed:
            self._end(id, Cause.DELETED, "")
        elif assignment.start_elsewhere:
            assignment.start_elsewhere()
            if assignment.wishes != NO_WISHES:
                self.steer(id, assignment.wishes)
        elif not refusal and assignment.shepherd.charge.user and assignment.shepherd.was_killed:
            # Its user can do that, and must not close the host to the others by it.
            self._end(id, Cause.LOST, "its shepherd was killed as it started")
        else:
            self._end(id, Cause.HOST_UNFIT, refusal or "a new shepherd died at once; see execd.log")

    def _assign(self, id: AttemptId, shepherd: Shepherd) -> Assignment:
        assignment = self._assignments[id] = Assignment(shepherd)
        self._attempts[shepherd] = id
        self._watch.wake()
        return assignment

    def _end(self, id: AttemptId, cause: Cause, detail: str) -> None:
        self._report(Ended(id, Result(Outcome(cause, detail=detail))))
