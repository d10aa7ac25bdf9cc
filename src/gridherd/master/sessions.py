"""The master's part in a session: it joins the two ends, and tells the user when the job is over.

`wire/relay.py` explains the frames. A session is named by its job's number, or by the id of its part.
"""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from aiohttp import web

from gridherd.core import control, parts
from gridherd.core.links import Link
from gridherd.core.state import State
from gridherd.master.access.identity import WORD, caller_of
from gridherd.master.engine import Engine
from gridherd.model.attempts import AttemptId, Cause, Outcome
from gridherd.model.reasons import say_outcome
from gridherd.model.spec import Identity
from gridherd.spool.database import CommitFailed
from gridherd.wire import relay
from gridherd.wire.frames import HEADER_BYTES, frame, to_bytes

# A user who went away while the master was down is waited for this long.
USER_PATIENCE = 60.0
# By then it shows whether an execd's other connections have broken too.
CARRIER_SECONDS = 0.5
# The ends keep to a window, so only one that misbehaves has this much under way.
MOST_BUFFERED = 16 * relay.WINDOW_BYTES
ROUTE = "/internal/sessions/{name}/{side:user|job}"
_NAME = re.compile(r"[0-9]{1,18}((\.[0-9]{1,18}){2}\.[1-9][0-9]{0,17})?")
_GONE = Outcome(Cause.DELETED, signal=9, detail="its job has ended")


class Sessions:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._ends: dict[tuple[str, str], asyncio.Transport] = {}
        self._awaited: dict[str, asyncio.TimerHandle] = {}

    async def serve(self, request: web.Request) -> web.StreamResponse:
        name, side, caller = request.match_info["name"], request.match_info["side"], caller_of(request)
        if not _NAME.fullmatch(name):
            raise web.HTTPNotFound
        # Or else one could lie in wait for the other end of a job that is yet to come.
        if (job := await self._engine.job(_job_of(name))) is None:
            raise web.HTTPNotFound(text=f"there is no job {_job_of(name)}")
        if not job.belongs_to(caller) or not ("." in name or job.spec.session):
            raise web.HTTPForbidden(text=f"{name} is no session of yours")
        response, transport = web.StreamResponse(), request.transport
        assert transport, "the caller is known by it"
        await response.prepare(request)
        await response.write(b"")
        other = name, relay.JOB if side == relay.USER else relay.USER
        self._ends[name, side] = transport
        carrier = self._engine.links.of(request[WORD].host) if WORD in request else None
        if side == relay.USER and name in self._awaited:
            self._awaited.pop(name).cancel()
        if other in self._ends:
            for end in transport, self._ends[other]:
                end.write(frame(relay.PAIRED))
        forwarding = asyncio.create_task(self._forward(request, other))
        try:
            await (
                self._attend_user(name, transport) if side == relay.USER else self._attend_job(name, caller)
            )
        finally:
            forwarding.cancel()
            if self._ends.get((name, side)) is transport:
                del self._ends[name, side]
                if side == relay.USER and WORD in request:
                    self._look_again(name, CARRIER_SECONDS, partial(self._judge_break, name, caller, carrier))
                elif side == relay.USER:
                    self._hang_up(name, caller)
        return response

    async def _forward(self, request: web.Request, to: tuple[str, str]) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                header = await request.content.readexactly(HEADER_BYTES)
                if (size := int.from_bytes(header[1:])) > relay.WINDOW_BYTES:
                    return
                payload = await request.content.readexactly(size)
                end = self._ends.get(to)
                if end and not end.is_closing() and end.get_write_buffer_size() < MOST_BUFFERED:
                    end.write(header + payload)

    async def _attend_user(self, name: str, transport: asyncio.Transport) -> None:
        engine = self._engine
        with engine.watching(_job_of(name)) as changed:
            while True:
                changed.clear()
                with suppress(CommitFailed):
                    if not _is_live(engine.state, name):
                        outcome = await self._outcome_of(name)
                        break
                await changed.wait()
        message = "" if outcome.cause is Cause.FINISHED else say_outcome(outcome)
        transport.write(frame(relay.OVER, to_bytes(f"{_exit_code(outcome)} {message}")))

    async def _attend_job(self, name: str, caller: Identity) -> None:
        """This ends when the connection does."""
        await asyncio.sleep(USER_PATIENCE)
        if (name, relay.USER) not in self._ends:
            self._hang_up(name, caller)
        await asyncio.Future()

    async def _outcome_of(self, name: str) -> Outcome:
        engine = self._engine
        await engine.commit()
        if "." in name:
            job = engine.state.jobs.get(_job_of(name))
            return job.ended_parts.pop(AttemptId.parse(name), _GONE) if job else _GONE
        if (ended := await engine.job(int(name))) is None:
            return _GONE
        return failure.outcome if (failure := ended.progress.first_failure) else Outcome(Cause.FINISHED, 0)

    def _look_again(self, name: str, delay: float, look: Callable[[], None]) -> None:
        """Unless the user is back by then."""
        if _is_live(self._engine.state, name):
            self._awaited[name] = asyncio.get_running_loop().call_later(delay, look)

    def _judge_break(self, name: str, caller: Identity, carrier: Link | None) -> None:
        """The user has gone, or only the execd that carried their connection. Its restart must end no job."""
        del self._awaited[name]
        if carrier and carrier.open:
            self._hang_up(name, caller)
        else:
            self._look_again(name, USER_PATIENCE, partial(self._hang_up, name, caller))

    def _hang_up(self, name: str, caller: Identity) -> None:
        self._awaited.pop(name, None)
        state = self._engine.state
        if "." in name:
            if part := state.attempt(AttemptId.parse(name)):
                parts.kill(state, part, caller.user)
        elif job := state.jobs.get(int(name)):
            control.on_delete(state, job, job.tasks.everything(), caller, time.time())
        self._engine.wake()


def _exit_code(outcome: Outcome) -> int:
    if outcome.exit_code is not None:
        return outcome.exit_code
    return 128 + outcome.signal if outcome.signal else 1


def _job_of(name: str) -> int:
    return int(name.partition(".")[0])


def _is_live(state: State, name: str) -> bool:
    return state.attempt(AttemptId.parse(name)) is not None if "." in name else int(name) in state.jobs
