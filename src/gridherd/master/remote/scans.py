"""Scans of the history, kept for a while from one page to the next.

A cursor is enough to go on from, but a new scan must sort and decode a large cluster all over again.
"""

import asyncio
from collections import deque

from aiohttp import web

from gridherd.master.engine import Engine
from gridherd.model.condor.job_ad import JobAd
from gridherd.spool.ended import EndedTasks, Named, Place
from gridherd.spool.store import PAGE

MOST_KEPT, KEPT_SECONDS = 8, 30


class Scan:
    def __init__(self, engine: Engine, job: int | None, after: Place | None) -> None:
        self._engine, named = engine, None if job is None else Named([job])
        self._tasks = EndedTasks(engine.spool, named, lambda job, task: True, forwards=False, after=after)
        self.ahead: deque[tuple[Place, JobAd | None]] = deque()

    async def read_ahead(self) -> bool:
        """Return whether there may be more beyond."""
        self.ahead += await self._engine.read(self._tasks.read_with_places, PAGE - len(self.ahead))
        return len(self.ahead) == PAGE


class Scans:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._kept: dict[tuple[int | None, Place | None], tuple[Scan, asyncio.TimerHandle]] = {}

    def take(self, job: int | None, after: Place | None) -> Scan:
        return self._forget((job, after)) or Scan(self._engine, job, after)

    def keep(self, job: int | None, after: Place, scan: Scan) -> None:
        self._forget(key := (job, after))
        if len(self._kept) == MOST_KEPT:
            self._forget(next(iter(self._kept)))
        self._kept[key] = scan, asyncio.get_running_loop().call_later(KEPT_SECONDS, self._forget, key)

    def _forget(self, key: tuple[int | None, Place | None]) -> Scan | None:
        if key not in self._kept:
            return None
        scan, timer = self._kept.pop(key)
        timer.cancel()
        return scan


SCANS = web.AppKey("scans", Scans)
