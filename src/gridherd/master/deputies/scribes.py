"""The master's handle on one user's scribe, which it starts when there is work and after a crash."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress

from gridherd.master.deputies.summoning import Deputies, Station, Unavailable
from gridherd.model.codec import Record, decode
from gridherd.model.condor.events import Parcel
from gridherd.model.hosts import DeputyKind

IDLE_SECONDS = 60
LONGEST_PAUSE = 60
# Between looks at a host that is down.
LONGEST_ABSENCE = 5
_LONGEST_TROUBLE = 5000

log = logging.getLogger(__name__)


class News(Record, frozen=True):
    # The positions that no command need wait for any more, and those that can leave the outbox.
    written: list[int] = []
    finished: list[int] = []
    # A job, a proc, and what is wrong with its log.
    trouble: tuple[int, int, str] | None = None


class Scribe:
    def __init__(self, deputies: Deputies, station: Station, hear: Callable[[News], None]) -> None:
        self._deputies, self._station, self._hear = deputies, station, hear
        # The user's part of the outbox, by position.
        self._outbox: dict[int, str] = {}
        # The jobs whose logs it may yet complain of, once each.
        self._untroubled: set[int] = set()
        self._troubled: set[int] = set()
        self._delayed: set[int] = set()
        self._link: asyncio.StreamWriter | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._pause = 0.0

    def send(self, parcels: list[Parcel], jobs: Iterable[int]) -> None:
        self._untroubled.update(job for job in jobs if job not in self._troubled)
        self._outbox |= {parcel.position: parcel.record for parcel in parcels}
        if self._idle:
            self._idle.cancel()
            self._idle = None
        if self._keeper is None:
            self._keeper = asyncio.create_task(self._keep())
        elif self._pause:
            self._hear(News([parcel.position for parcel in parcels]))
        self._write(parcel.record for parcel in parcels)

    def forget(self, positions: list[int]) -> None:
        """These have left the outbox."""
        if not (own := [position for position in positions if self._outbox.pop(position, None)]):
            return
        self._write([str(next(iter(self._outbox), max(own) + 1))])
        if not self._outbox:
            self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.dismiss)

    def dismiss(self) -> None:
        if self._keeper:
            self._keeper.cancel()
        self._hang_up()
        self._keeper = None
        self._untroubled, self._troubled, self._delayed = set(), set(), set()

    def _hang_up(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def _write(self, lines: Iterable[str]) -> None:
        if self._link and not self._link.is_closing():
            self._link.write("".join(f"{line}\n" for line in lines).encode())

    async def _keep(self) -> None:
        failures = 0
        while self._outbox:
            is_away = False
            try:
                failures = 0 if await self._attend() else failures + 1
                trouble = "has died"
            except Unavailable as error:
                failures, trouble = max(failures, 1) + 1, f"cannot be started: {error}"
                is_away = True
                self._explain_delay(str(error))
            except OSError as error:
                failures, trouble = failures + 1, f"cannot be started: {error}"
            self._hang_up()
            log.warning("the writer of event logs for %s %s", self._station.user or "this cluster", trouble)
            if failures > 1:
                self._pause = min(0.1 * 2 ** min(failures, 10), LONGEST_PAUSE)
                self._hear(News(list(self._outbox)))
                await asyncio.sleep(min(self._pause, LONGEST_ABSENCE) if is_away else self._pause)
            self._pause = 0
        self._keeper = None

    async def _attend(self) -> bool:
        """Run a scribe until it dies. Return whether it said anything."""
        uid, _, host = self._station
        link = await self._deputies.summon(DeputyKind.SCRIBE, self._station, host)
        reader, self._link = await asyncio.open_unix_connection(sock=link, limit=2**24)
        # A user's directory may be shared among hosts.
        self._write([f"on-{host or 'the master'}" if uid >= 0 else "own", *self._outbox.values()])
        answered, reported = False, set[int]()
        with suppress(ConnectionError, ValueError):
            async for line in reader:
                self._hear(news := self._believed(decode(line, News), reported))
                answered |= bool(news.written or news.finished)
                # What is buffered would be read without a pause, and a flood must not hold up the loop.
                await asyncio.sleep(0)
        return answered

    def _believed(self, news: News, reported: set[int]) -> News:
        """Only what it says of its own postings, and nothing twice."""
        if len(reported) > 2 * len(self._outbox):
            reported.intersection_update(self._outbox)
        finished = list({at for at in news.finished if at in self._outbox} - reported)
        reported.update(finished)
        trouble = None
        if news.trouble and (job := news.trouble[0]) in self._untroubled and 0 <= news.trouble[1] < 2**31:
            self._untroubled.remove(job)
            self._troubled.add(job)
            trouble = job, news.trouble[1], news.trouble[2][:_LONGEST_TROUBLE]
        return News([at for at in news.written if at in self._outbox], finished, trouble)

    def _explain_delay(self, why: str) -> None:
        for job in self._untroubled - self._delayed:
            self._hear(News(trouble=(job, 0, f"events for its log are delayed: {why}")))
        self._delayed |= self._untroubled
