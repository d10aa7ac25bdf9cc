"""What `gridherd show` tells of a grid job, for whoever must find out why it went as it did."""

import asyncio
import os
import shlex
from contextlib import suppress

from gridherd.master.engine import Engine
from gridherd.master.grid import chores
from gridherd.model.jobs import Job
from gridherd.model.reasons import say_time
from gridherd.model.views import GridTrace, StoryLine
from gridherd.spool.courses import course_of
from gridherd.wire.home import Home

MOST_BYTES = 2**16
PATIENCE_SECONDS = 5


class _Enough(Exception):
    pass


async def trace_of(engine: Engine, job: Job) -> GridTrace | None:
    """Another user's view of a job has no `grid`."""
    if (grid := job.spec.grid) is None:
        return None
    who, gram = grid.identity, grid.gram
    course = await engine.read(course_of, engine.spool, job.id)
    return GridTrace(
        issuer=who and who.issuer,
        subject=who and who.subject,
        request=gram.rsl if gram else job.spec.script or shlex.join([job.spec.command, *job.spec.arguments]),
        rulings=[f"{ruling.setting}: {ruling.effect}" for ruling in job.spec.rulings],
        sent=await _start_of(engine, Home(os.path.dirname(engine.spool.path)).sent(job.id)),
        states=[StoryLine(say_time(at), name) for at, name in (course.states if course else ())],
        failure=course.failure[1] if course and course.failure else None,
        event_log=await _start_of(engine, log) if (log := chores.event_log_of(job)) else None,
    )


async def _start_of(engine: Engine, path: str) -> str | None:
    text = bytearray()

    async def take(chunk: bytes) -> None:
        text.extend(chunk)
        if len(text) > MOST_BYTES:
            text[MOST_BYTES:] = f"\n[The rest is in {path}]\n".encode(errors="replace")
            raise _Enough

    with suppress(_Enough, OSError):
        await asyncio.wait_for(chores.read(engine, path, 0, take), PATIENCE_SECONDS)
    return text.decode(errors="replace") or None
