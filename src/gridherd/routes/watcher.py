"""Reads what the wrappers leave, and claims attempts against them.

NFS tells nobody of another host's writes, so directories are listed: often while a batch is lively,
and less often the longer it has been quiet.
"""

import asyncio
import logging
import os
import time
from dataclasses import dataclass

from gridherd.host.flights import Flight, Trace
from gridherd.model.attempts import Attempt, AttemptId, Process
from gridherd.model.routing import Allocation
from gridherd.model.settings import Route
from gridherd.routes.books import Books
from gridherd.routes.engine import Batch
from gridherd.routes.traces import claim, last_words, read_traces
from gridherd.routes.wrapper import order_of

SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 5.0
# Each reading costs a commit here and one in the master, so a batch with many tasks to go gathers its news.
GATHERING_PER_TASK, LONGEST_GATHERING = 0.004, 1.0
# It rests this many times as long as it has read, however many batches there are.
REST = 9

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Watch:
    changed_at: float
    read_at: float = 0
    tasks_to_go: int = 0

    @property
    def due(self) -> float:
        quiet = self.read_at - self.changed_at
        gathering = min(self.tasks_to_go * GATHERING_PER_TASK, LONGEST_GATHERING)
        return self.read_at + min(max(quiet / 30, gathering, SHORTEST_PAUSE), LONGEST_PAUSE)


class Watcher:
    def __init__(self, books: Books) -> None:
        self._books, self._state = books, books.state
        self._watches: dict[str, _Watch] = {}
        self._rested_at = 0.0

    def pause(self) -> float | None:
        """Until the next round, unless something happens first."""
        if not self._watches:
            return None
        return max(self._rested_at, min(watch.due for watch in self._watches.values())) - time.monotonic()

    async def make_round(self) -> bool:
        """Return whether anything was heard that calls for a conclusion."""
        claims = await self._claim()
        if (now := time.monotonic()) < self._rested_at:
            return claims
        self._follow_batches(now)
        asked = {flight.progress.tag for flight in self._state.restless.values() if flight.awaits_reading}
        due = [
            (self._books.batches[tag], watch, self._unfinished(tag))
            for tag, watch in self._watches.items()
            if watch.due <= now or (tag in asked and watch.read_at + SHORTEST_PAUSE <= now)
        ]
        if not due:
            return claims
        choosing = time.monotonic() - now
        readings, took = await asyncio.to_thread(_read_all, due)
        self._rested_at = time.monotonic() + min((choosing + took) * REST, LONGEST_PAUSE)
        for (batch, watch, unfinished), traces in zip(due, readings, strict=True):
            watch.read_at = now
            if traces is not None:
                if batch.tag in asked:
                    await self._note_last_words(batch, traces)
                self._state.on_traces(batch.tag, traces, now)
                watch.tasks_to_go = len(unfinished) - sum(bool(trace.result) for trace in traces.values())
                if any(trace.process or trace.result for trace in traces.values()):
                    watch.changed_at = now
        return bool(claims or asked or any(readings))

    async def _note_last_words(self, batch: Batch, traces: dict[AttemptId, Trace]) -> None:
        flights = self._state.batches.get(batch.tag, {})
        mute = {
            id: flight
            for id, flight in flights.items()
            if flight.awaits_reading and not (flight.progress.leaving or traces.get(id, Trace()).result)
        }
        for id, words in (await asyncio.to_thread(last_words, batch, mute) if mute else {}).items():
            mute[id].last_words = words

    def _follow_batches(self, now: float) -> None:
        """Without a shared file system a result appears only as the engine ends the job."""
        watched = (
            tag
            for tag, flights in self._state.batches.items()
            if any(_may_leave_traces(flight) for flight in flights.values())
        )
        self._watches = {tag: self._watches.get(tag) or _Watch(now) for tag in watched}

    def _unfinished(self, tag: str) -> set[AttemptId]:
        flights = self._state.batches[tag].items()
        return {id for id, flight in flights if _may_leave_traces(flight) and not flight.wrappers_result}

    async def _claim(self) -> bool:
        state = self._state
        wanted = [
            (self._books.batches[flight.progress.tag], id)
            for id, flight in state.restless.items()
            # The reason must be on disk first, or a restart would find a claim and not know why.
            if flight.needs_claim and flight.progress.tag and id not in state.unsaved
        ]
        wins = await asyncio.to_thread(lambda: [_claim(*each) for each in wanted]) if wanted else []
        for (batch, id), won in zip(wanted, wins, strict=True):
            state.on_claim(batch.tag, id, won=won)
        return bool(wanted)


def _may_leave_traces(flight: Flight) -> bool:
    return not flight.progress.result and (flight.progress.traced or flight.verdict is not None)


def _claim(batch: Batch, id: AttemptId) -> bool:
    try:
        return claim(batch, id)
    except OSError as error:
        # To take it for begun can never run it twice.
        log.warning("job %d: can't claim attempt %s: %s", id.job, id, error)
        return False


def _read_all(
    due: list[tuple[Batch, _Watch, set[AttemptId]]],
) -> tuple[list[dict[AttemptId, Trace] | None], float]:
    """With the time that it took."""
    began = time.monotonic()
    return [_read(batch, unfinished) for batch, _, unfinished in due], time.monotonic() - began


def _read(batch: Batch, unfinished: set[AttemptId]) -> dict[AttemptId, Trace] | None:
    """None if the file system is in trouble, which says nothing about the jobs."""
    try:
        traces = read_traces(batch, unfinished)
    except FileNotFoundError:
        return {}
    except OSError:
        return None
    return {id: Trace(trace.process, trace.result) for id, trace in traces.items()}


def process_of(batch: Batch, route: Route, attempt: Attempt, allocation: Allocation) -> Process:
    """For an attempt whose start the engine tells of before its wrapper does, or that has no wrapper."""
    try:
        order = order_of(batch, route, attempt, allocation.hosts[0][0] if allocation.hosts else "")
    except ValueError:
        return Process(0, "", "", allocation=allocation)
    streams = [
        os.path.join(stream["path"], stream["name"]) if os.path.isdir(stream["path"]) else stream["path"]
        for stream in order["commands"]["job"]["streams"]
    ]
    _, stdout, stderr = order["proc"]["paths"] if "proc" in order else streams
    return Process(0, stdout, stderr, allocation=allocation)
