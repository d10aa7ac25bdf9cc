"""Getting job events from the outbox to their owners' scribes. `scribe/__init__.py` has the protocol."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from gridherd.dialects.htcondor.event_log.addressing import postings_of
from gridherd.master.scribes import News, Scribe
from gridherd.model.codec import encode_finite
from gridherd.model.events import JobEvent, Parcel
from gridherd.model.jobs import Act, Intervention
from gridherd.model.tasks import TaskSet

# How long a command waits for a scribe that says nothing.
PATIENCE_SECONDS = 10
# A command waits for no more logs than these, as creating 100,000 files takes seconds.
MOST_LOGS_AWAITED = 1000


class Turn(NamedTuple):
    """What one commit does to the outbox."""

    added: list[Parcel]
    finished: list[int]
    awaited: list[int]


class EventLogs:
    def __init__(
        self, directory: str, epoch: int, wake: Callable[[], None], note: Callable[[Intervention], None]
    ) -> None:
        self._directory, self._wake, self._note = directory, wake, note
        # No earlier master has used these, so no journal can mistake one posting for another.
        self._positions = count(epoch << 40)
        self._scribes: dict[int, Scribe] = {}
        self._finished: list[int] = []
        # The positions that commands may wait for, in order, and what each such command still lacks.
        self._unwritten: dict[int, None] = {}
        self._waiters: dict[asyncio.Event, set[int]] = {}
        self._last_sent = self._last_recovered = 0

    def recover(self, outbox: list[Parcel]) -> None:
        """Start from what the spool holds."""
        self.close()
        self._finished.clear()
        self._release(list(self._unwritten))
        self.send(Turn(outbox, [], [parcel.position for parcel in outbox[:MOST_LOGS_AWAITED]]))
        self._last_recovered = self._last_sent

    def close(self) -> None:
        while self._scribes:
            self._scribes.popitem()[1].dismiss()

    def take_turn(self, events: Iterable[JobEvent]) -> Turn:
        turn = Turn([], self._finished, [])
        self._finished = []
        for event in events:
            owner, logs = event.job.owner, 0
            for posting in postings_of(event, self._positions):
                turn.added.append(Parcel(posting.position, owner.uid, owner.gid, encode_finite(posting)))
                if logs < MOST_LOGS_AWAITED:
                    turn.awaited.append(posting.position)
                logs += len(posting.logs)
        return turn

    def send(self, turn: Turn) -> None:
        """The turn has been committed."""
        self._unwritten |= dict.fromkeys(turn.awaited)
        by_user: dict[int, list[Parcel]] = {}
        for parcel in turn.added:
            by_user.setdefault(parcel.uid, []).append(parcel)
            self._last_sent = parcel.position
        for uid, parcels in by_user.items():
            if uid not in self._scribes:
                self._scribes[uid] = Scribe(self._directory, uid, parcels[0].gid, self._hear)
            self._scribes[uid].send(parcels)
        for scribe in self._scribes.values() if turn.finished else ():
            scribe.forget(turn.finished)

    def mark(self) -> int:
        """For `written_since`. A command that is sent again may have caused its events before a crash."""
        recovering = next(iter(self._unwritten), self._last_recovered + 1) <= self._last_recovered
        return 0 if recovering else self._last_sent

    async def written_since(self, mark: int) -> None:
        """Return once the events committed since then are in their logs, or known to be held up."""
        if mark == self._last_sent or not (lacking := {at for at in self._unwritten if at > mark}):
            return
        self._waiters[done := asyncio.Event()] = lacking
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), PATIENCE_SECONDS)
        finally:
            del self._waiters[done]

    def _hear(self, news: News) -> None:
        self._release(news.written)
        if news.trouble:
            job, proc, text = news.trouble
            self._note(Intervention(job, time.time(), Act.NOT_LOGGED, "", TaskSet.of_each([proc + 1]), text))
        if news.finished or news.trouble:
            self._finished += news.finished
            self._wake()

    def _release(self, positions: list[int]) -> None:
        for position in positions:
            self._unwritten.pop(position, None)
        for done, lacking in self._waiters.items():
            lacking.difference_update(positions)
            if not lacking:
                done.set()
