"""What `gridherd show` tells of a grid job, for whoever must find out why it went as it did."""

import asyncio
import shlex
from contextlib import suppress

from gridherd.dialects.gridengine.ranges import format_tasks
from gridherd.master.engine import Engine
from gridherd.master.grid import chores, states
from gridherd.model.api.views import GridTrace, StoryLine
from gridherd.model.jobs import Job
from gridherd.model.reasons import say_outcome, say_time
from gridherd.spool.courses import course_of, latest_events

MOST_BYTES = 2**16
MOST_EVENTS = 500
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
        issuer=who.issuer if who else None,
        subject=who.subject if who else None,
        request=gram.rsl if gram else job.spec.script or shlex.join([job.spec.command, *job.spec.arguments]),
        rulings=[f"{ruling.setting}: {ruling.effect}" for ruling in job.spec.rulings],
        sent=await _start_of(engine, job, engine.deputies.home_of(job.owner).sent(job.id)),
        states=[StoryLine(say_time(at), name) for at, name in (course.states if course else ())],
        failure=states.say_failure(course.failure) if course and course.failure else None,
        event_log=(gram and await _start_of(engine, job, chores.event_log_of(gram)))
        or await _events(engine, job),
    )


async def _events(engine: Engine, job: Job) -> str:
    lines = []
    for entry in await engine.read(latest_events, engine.spool, job.id, MOST_EVENTS):
        tasks = f"tasks {format_tasks(job.tasks, entry.tasks)}" if job.spec.array else None
        facts = (
            tasks,
            entry.host and f"on {entry.host}",
            say_outcome(entry.outcome) if entry.outcome else None,
        )
        lines.append("  ".join(filter(None, (say_time(entry.at), entry.kind, *facts, entry.reason))))
    return "\n".join(lines)


async def _start_of(engine: Engine, job: Job, path: str) -> str | None:
    text = bytearray()

    async def take(chunk: bytes) -> None:
        text.extend(chunk)
        if len(text) > MOST_BYTES:
            text[MOST_BYTES:] = f"\n[The rest is in {path}]\n".encode(errors="replace")
            raise _Enough

    with suppress(_Enough, OSError):
        await asyncio.wait_for(chores.read(engine, job.owner, path, 0, take), PATIENCE_SECONDS)
    return text.decode(errors="replace") or None
