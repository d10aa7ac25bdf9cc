"""Getting job events from the outbox to their owners' scribes. `scribe/__init__.py` has the protocol."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from gridherd.dialects.htcondor.event_log.addressing import postings_of
from gridherd.master.deputies.scribes import News, Scribe
from gridherd.master.deputies.summoning import OWN, Deputies, Station
from gridherd.model.codec import Record, decode, encode_finite
from gridherd.model.condor.events import JobEvent, Parcel, Posting
from gridherd.model.jobs import Act, Intervention
from gridherd.model.spec import Identity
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
    # By position.
    addresses: dict[int, "Address"]


class Address(Record, frozen=True):
    """The part of a stored posting that says where it goes."""

    job: int
    user: str = ""
    host: str = ""


class EventLogs:
    def __init__(
        self, deputies: Deputies, epoch: int, wake: Callable[[], None], note: Callable[[Intervention], None]
    ) -> None:
        self._deputies, self._wake, self._note = deputies, wake, note
        # No earlier master has used these, so no journal can mistake one posting for another.
        self._positions = count(epoch << 40)
        self._scribes: dict[Station, Scribe] = {}
        self._finished: list[int] = []
        # The positions that commands may wait for, in order and with their uids, and what each command lacks.
        self._unwritten: dict[int, int] = {}
        self._waiters: dict[asyncio.Event, set[int]] = {}
        self._last_sent = self._last_recovered = 0

    def recover(self, outbox: list[Parcel]) -> None:
        """Start from what the spool holds."""
        self.close()
        self._finished.clear()
        self._release(list(self._unwritten))
        addresses = {parcel.position: decode(parcel.record, Address) for parcel in outbox}
        self.send(Turn(outbox, [], [parcel.position for parcel in outbox[:MOST_LOGS_AWAITED]], addresses))
        self._last_recovered = self._last_sent

    def close(self) -> None:
        while self._scribes:
            self._scribes.popitem()[1].dismiss()

    def take_turn(self, events: Iterable[JobEvent]) -> Turn:
        turn = Turn([], self._finished, [], {})
        self._finished = []
        for event in events:
            owner, logs = event.job.owner, 0
            for posting in postings_of(event, self._positions):
                address = turn.addresses[posting.position] = self._address_of(event, posting)
                record = encode_finite(replace(posting, user=address.user, host=address.host))
                turn.added.append(Parcel(posting.position, owner.uid, owner.gid, record))
                if logs < MOST_LOGS_AWAITED:
                    turn.awaited.append(posting.position)
                logs += len(posting.logs)
        return turn

    def send(self, turn: Turn) -> None:
        """The turn has been committed."""
        by_station: dict[Station, list[Parcel]] = {}
        awaited = set(turn.awaited)
        for parcel in turn.added:
            address = turn.addresses[parcel.position]
            station = Station(parcel.uid, address.user, address.host) if address.user else OWN
            by_station.setdefault(station, []).append(parcel)
            if parcel.position in awaited:
                self._unwritten[parcel.position] = parcel.uid
            self._last_sent = parcel.position
        for station, parcels in by_station.items():
            if station not in self._scribes:
                self._scribes[station] = Scribe(self._deputies, station, self._hear)
            self._scribes[station].send(parcels, (turn.addresses[parcel.position].job for parcel in parcels))
        for scribe in self._scribes.values() if turn.finished else ():
            scribe.forget(turn.finished)

    def mark(self) -> int:
        """For `written_since`. A command that is sent again may have caused its events before a crash."""
        recovering = next(iter(self._unwritten), self._last_recovered + 1) <= self._last_recovered
        return 0 if recovering else self._last_sent

    async def written_since(self, mark: int, user: Identity) -> None:
        """Return once the events committed since then are in their logs, or known to be held up.

        Nobody waits for another user's scribe, which that user may have stopped.
        """
        if mark == self._last_sent:
            return
        is_shared = not self._deputies.is_system
        lacking = {at for at, uid in self._unwritten.items() if at > mark and (is_shared or uid == user.uid)}
        if not lacking:
            return
        self._waiters[done := asyncio.Event()] = lacking
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), PATIENCE_SECONDS)
        finally:
            del self._waiters[done]

    def _address_of(self, event: JobEvent, posting: Posting) -> Address:
        _, user, host = self._deputies.at_origin(event.job)
        # The log of a proc that came with uploads is in its store.
        is_stored = host and any(path.startswith(f"{self._deputies.users}/") for path in posting.logs)
        return Address(posting.job, user, "" if is_stored else host)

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
