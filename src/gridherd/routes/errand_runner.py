"""Runs a route's errands to its engine, and knows how the engine is."""

import asyncio
import logging
import os
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from gridherd.host.errands import Chore, Errand, Planner
from gridherd.host.flights import Over
from gridherd.model.hosts import Health
from gridherd.model.naming import name_jobs
from gridherd.model.routing import Allocation, EngineKind
from gridherd.model.settings import Route
from gridherd.routes import sent
from gridherd.routes.adapters import make_engine
from gridherd.routes.books import Books, probe, write_files
from gridherd.routes.commands import EngineCommands
from gridherd.routes.engine import Batch, Crowded, Outage, Rejected, Ticket
from gridherd.routes.watcher import process_of
from gridherd.routes.wrapper import SCRIPT
from gridherd.wire.files import remove_tree

# A look at HTCondor reads files, and a look at Slurm asks its controller.
_LONGEST_BETWEEN_LOOKS = {EngineKind.SLURM: 30, EngineKind.HTCONDOR: 3}

log = logging.getLogger(__name__)


class ErrandRunner:
    """There is a new one for each change of the setting."""

    def __init__(self, route: Route, books: Books, lock: Path, commit: Callable[[], None]) -> None:
        self.route = route
        self.planner = Planner(books.state, _LONGEST_BETWEEN_LOOKS[route.engine])
        self.commands = EngineCommands(route, os.environ, lock)
        # None until the engine has been asked.
        self.health: Health | None = None
        self._engine = make_engine(route, self.commands)
        self._books, self._state, self._commit = books, books.state, commit

    async def run(self, errand: Errand) -> None:
        try:
            await self._run(errand)
        except Crowded:
            self.planner.on_crowded(errand, time.monotonic())
        except Outage as outage:
            self.health = Health(self.health.version if self.health else "", str(outage))
            self.planner.on_outage(errand, time.monotonic())
        else:
            self.planner.on_answer(errand, time.monotonic())

    async def _run(self, errand: Errand) -> None:
        chore, ids = errand
        state, engine, tickets = self._state, self._engine, self._books.tickets(ids)
        match chore:
            case Chore.INSPECT:
                await self._inspect()
            case Chore.SUBMIT:
                await self._submit(self._books.draft(ids, self.route))
            case Chore.FIND:
                batch = self._books.batches[state.flights[ids[0]].progress.tag or ""]
                self._adopt(batch, await engine.find(batch), "found as")
            case Chore.LOOK:
                await self._look(tickets)
            case Chore.CANCEL:
                await engine.cancel(tickets)
                state.on_cancelled(ids)
            case Chore.RELEASE:
                counts = {id: state.flights[id].wishes.releases for id in ids}
                await engine.release(tickets)
                state.on_released(counts)
            case Chore.SUSPEND | Chore.RESUME:
                try:
                    await engine.suspend(tickets, suspended=chore is Chore.SUSPEND)
                except Rejected as refusal:
                    log.warning(
                        "%s: the engine would not %s: %s",
                        name_jobs(id.job for id in ids),
                        chore.value,
                        refusal,
                    )
                state.on_suspended(ids, suspended=chore is Chore.SUSPEND)

    async def _inspect(self) -> None:
        route, root = self.route, self._books.root(self.route)
        version, largest_batch, largest_parallel_batch = await self._engine.inspect()
        trouble = None
        if route.min_version and _numbers(version) < _numbers(route.min_version):
            trouble = f"{route.engine} {version} is older than the route's min_version, {route.min_version}"
        try:
            await asyncio.to_thread(probe, root)
        except OSError as error:
            trouble = trouble or _unusable(root, error)
        self.health = Health(version, trouble)
        self.planner.largest_batch = 0 if trouble else largest_batch
        self.planner.largest_parallel_batch = largest_parallel_batch

    async def _submit(self, batch: Batch) -> None:
        state, ids = self._state, [attempt.id for attempt in batch.attempts]
        try:
            letter = await asyncio.to_thread(self._engine.compose, batch)
        except Rejected as refusal:
            self._reject(batch, refusal)
            return
        try:
            await asyncio.to_thread(write_files, batch, letter)
        except OSError as error:
            raise Outage(_unusable(batch.directory.parent, error)) from None
        if not state.unsent.get(batch.job.id, {}).keys() >= set(ids):
            # Some were deleted meanwhile. The rest go in the next batch.
            await asyncio.to_thread(remove_tree, str(batch.directory))
            return
        self._books.enter(batch, traced=self.route.shared_filesystem and SCRIPT in letter.files)
        self._commit()
        sent.note_letter(batch, letter)
        try:
            self._adopt(batch, await self._engine.submit(batch, letter), "queued as")
        except Rejected as refusal:
            self._reject(batch, refusal)
        except Crowded as refusal:
            sent.note_answer(batch, f"not now: {refusal}")
            state.on_crowded(batch.tag, str(refusal))
            raise
        except Outage as outage:
            sent.note_answer(batch, f"no answer, so it will be looked for: {outage}")
            raise

    def _adopt(self, batch: Batch, tickets: Sequence[Ticket], how: str) -> None:
        self._state.on_found(batch.tag, {t.attempt: t.engine_id for t in tickets}, time.monotonic())
        if tickets:
            first, last = tickets[0].engine_id, tickets[-1].engine_id
            answer = f"{how} {first}" if first == last else f"{how} {first} to {last}"
            log.info("job %d: batch %s: %s", batch.job.id, batch.tag, answer)
            sent.note_answer(batch, answer)

    def _reject(self, batch: Batch, refusal: Rejected) -> None:
        log.warning("job %d: refused: %r", batch.job.id, str(refusal))
        sent.note_answer(batch, f"refused: {refusal}")
        self._state.on_rejected([attempt.id for attempt in batch.attempts], str(refusal))

    async def _look(self, tickets: Sequence[Ticket]) -> None:
        sightings, now = await self._engine.look(tickets), time.monotonic()
        for batch, id, engine_id in tickets:
            flight, sighting = self._state.flights.get(id), sightings.get(id)
            if flight is None or sighting is None or flight.progress.engine_id != engine_id:
                continue
            allocation = sighting.allocation if isinstance(sighting, Over) else sighting
            process = None
            # Of one that is over, its wrapper's traces tell whether it began.
            is_moot = flight.progress.process or (flight.progress.traced and isinstance(sighting, Over))
            if isinstance(allocation, Allocation) and not is_moot:
                process = process_of(batch, self.route, flight.attempt, allocation)
            self._state.on_sighting(id, sighting, process, now)
        if self._state.news:
            self.planner.looks.hurry()


def _numbers(version: str) -> list[int]:
    numbers = [int(number) for number in re.findall(r"[0-9]+", version)]
    return (numbers + [0] * 4)[:4]


def _unusable(root: Path, error: OSError) -> str:
    return f"can't write in {root}: {error.strerror}"
