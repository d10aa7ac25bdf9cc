"""The `/v1` routes that checkpoint and move running jobs. Each answers once that has happened."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from gridherd.core.moving import check_can_checkpoint, on_checkpoint_wanted, on_drain
from gridherd.master.access.identity import caller_in, caller_of
from gridherd.master.bodies import json_response
from gridherd.master.engine import Engine
from gridherd.master.history import past_attempts
from gridherd.master.reports.jobs import requested_job, requested_task, running_attempts
from gridherd.model.api.views import CheckpointResult, DrainResult
from gridherd.model.attempts import Attempt, AttemptId, PastAttempt
from gridherd.model.codec import encode
from gridherd.model.issuers import GridScope

# No commit tells of a host that falls silent.
SILENCE_CHECK = 1.0


async def checkpoint(engine: Engine, request: web.Request) -> web.StreamResponse:
    """A line for each running task of the job, or for the one `task`."""
    caller_in(engine, request).require_on_grid(GridScope.MODIFY)
    caller_in(engine, request).require_own(job := await requested_job(engine, request))
    if not (attempts := running_attempts(job, requested_task(request))):
        raise web.HTTPConflict(text=f"job {job.id} is not running")
    for attempt in attempts:
        check_can_checkpoint(engine.state, attempt)
        _check_reachable(engine, attempt.host)
    caller = caller_of(request)
    numbers = [on_checkpoint_wanted(engine.state, attempt, caller, time.time()) for attempt in attempts]
    await engine.commit()
    results = [
        await _result_of(engine, attempt, number) for attempt, number in zip(attempts, numbers, strict=True)
    ]
    return web.Response(
        text="".join(f"{encode(result)}\n" for result in results), content_type="application/x-ndjson"
    )


async def drain(engine: Engine, request: web.Request) -> web.Response:
    state, name = engine.state, request.match_info["name"]
    if name not in state.hosts:
        raise web.HTTPNotFound(text=f"there is no host {name}")
    drained = on_drain(state, name, caller_of(request), time.time())
    moved, staying = (
        [state.jobs[a.id.job].label(a.id.task) for a in part] for part in (drained.moving, drained.staying)
    )
    await engine.commit()
    for attempt in drained.moving:
        _check_reachable(engine, attempt.host, "the host is closed, but its jobs move only later: ")
        await _await_attempt(engine, attempt.id, lambda attempt: False)
    return json_response(DrainResult(name, moved, staying))


def _check_reachable(engine: Engine, name: str, preamble: str = "") -> None:
    if (host := engine.state.hosts[name]).silent or not host.boot:
        raise web.HTTPConflict(text=f"{preamble}{name} cannot be reached, as {host.why_closed}")


async def _result_of(engine: Engine, asked: Attempt, number: int) -> CheckpointResult:
    attempt: Attempt | PastAttempt | None
    attempt = await _await_attempt(engine, asked.id, lambda attempt: attempt.checkpoints.served >= number)
    if attempt is None:
        pasts = [
            past async for past in past_attempts(engine, asked.id.job, asked.id.task) if past.id == asked.id
        ]
        attempt = pasts[0] if pasts else asked
    log, how = attempt.checkpoints, asked.grant.checkpointing
    error = log.served_error if log.served >= number else "the job stopped first"
    committed = error is None and how is not None and how.save is not None
    return CheckpointResult(
        asked.id.job, asked.id.task, committed, attempt.legacy.checkpoints + log.succeeded, error
    )


async def _await_attempt(engine: Engine, id: AttemptId, is_done: Callable[[Attempt], bool]) -> Attempt | None:
    """The attempt once `is_done` is committed, or None once its end is."""
    with engine.watching(id.job) as changed:
        while True:
            changed.clear()
            attempt = engine.state.attempt(id)
            await engine.commit()
            if attempt is None or is_done(attempt):
                return attempt
            # An execd that only restarts is waited for.
            if engine.state.hosts[attempt.host].silent:
                _check_reachable(engine, attempt.host, "the request stands, but ")
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), SILENCE_CHECK)
