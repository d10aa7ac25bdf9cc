"""`/health`: whether this master can do its work. It needs no token, so it tells only one word."""

import asyncio
import time
from enum import StrEnum

from aiohttp import web

from gridherd.master.engine import Engine

PATH = "/health"
# Less than the time for which load balancers wait by default.
PATIENCE = 1.5
# A busy master's spool may be behind by this much.
STALL_SECONDS = 10.0
# A master that gets no requests has nothing to commit, and so could never prove itself well again.
FAILURE_SECONDS = 60.0


class Status(StrEnum):
    OK = "ok"
    NO_ROOM = "no_room"
    CANNOT_COMMIT = "cannot_commit"
    STALLED = "stalled"


# With a full disk, users must still be able to look at their jobs and remove them.
_SERVING = Status.OK, Status.NO_ROOM


class Health:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # All callers share one, so that they cannot crowd the spool's thread.
        self._probe: asyncio.Task[None] | None = None
        self._probed_at = 0.0
        self._has_room = True

    async def status(self) -> Status:
        if self._probe is None or self._probe.done():
            self._probe, self._probed_at = asyncio.create_task(self._try_spool()), time.monotonic()
        probe, began = self._probe, self._probed_at
        await asyncio.wait([probe], timeout=max(began + PATIENCE - time.monotonic(), 0))
        if not probe.done() and time.monotonic() - began >= STALL_SECONDS:
            return Status.STALLED
        if time.monotonic() - self._engine.commit_failed_at < FAILURE_SECONDS:
            return Status.CANNOT_COMMIT
        return Status.OK if self._has_room else Status.NO_ROOM

    async def serve(self, request: web.Request) -> web.Response:
        status = await self.status()
        response = web.json_response({"status": status}, status=200 if status in _SERVING else 503)
        response.headers["Cache-Control"] = "no-store"
        # As after any other request without a token.
        response.force_close()
        return response

    async def _try_spool(self) -> None:
        """It waits behind a commit that hangs, and while another master may have taken over."""
        await self._engine.office.confirm()
        try:
            self._has_room = await self._engine.read(self._engine.spool.ballast.has_room_for, 0)
        except OSError:
            self._has_room = False
