"""The `/v1` routes that report on jobs."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator

from aiohttp import web
from msgspec.structs import replace

from gridherd.core.privacy import public_job, seen_with
from gridherd.core.state import LiveJob
from gridherd.core.why import why_waiting
from gridherd.master.access.identity import caller_in
from gridherd.master.bodies import json_lines, json_response, start_lines
from gridherd.master.engine import Engine
from gridherd.master.grid.trace import trace_of
from gridherd.master.history import past_attempts
from gridherd.master.remote.problems import job_id_in, query_of
from gridherd.master.reports import views
from gridherd.model.api.problems import Problem
from gridherd.model.api.queries import JobsWanted, TaskWanted
from gridherd.model.attempts import Attempt, PastAttempt
from gridherd.model.codec import encode
from gridherd.model.jobs import Job
from gridherd.model.privacy import public_intervention
from gridherd.model.reasons import Reason
from gridherd.spool.store import PAGE

# Of an array's past attempts, a job's detail has this many.
ATTEMPTS_IN_DETAIL = 100
# A watcher hears of a busy array no more often than this.
WATCH_INTERVAL = 0.05


async def list_jobs(engine: Engine, request: web.Request) -> web.StreamResponse:
    """All unfinished jobs, then the latest `finished` of the others, newest first."""
    wanted = query_of(request, JobsWanted).finished
    caller = caller_in(engine, request)

    async def summaries() -> AsyncIterator[object]:
        live = dict(engine.state.jobs)
        await engine.commit()
        for job in live.values():
            yield views.job_summary(caller.view_of(job))
        before, left = sys.maxsize, wanted
        while left and (page := await engine.read(engine.spool.finished_jobs, before, min(left, PAGE))):
            before, left = page[-1].id, left - len(page)
            for finished in page:
                if finished.id not in live:
                    yield views.job_summary(caller.view_of(finished))

    return await json_lines(request, summaries())


async def get_job(engine: Engine, request: web.Request) -> web.Response:
    """With `task`, only that task's attempts."""
    job, task = await requested_job(engine, request), requested_task(request)
    await engine.commit()
    past, left_out = await engine.read(engine.spool.latest_history, job.id, task, ATTEMPTS_IN_DETAIL)
    interventions = await engine.read(engine.spool.interventions, job.id)
    if job.submission.is_public:
        interventions = list(map(public_intervention, interventions))
    ended = {attempt.id for attempt in past}
    attempts: list[PastAttempt | Attempt] = [
        *(seen_with(job, attempt) for attempt in past),
        *(a for a in running_attempts(job, task) if a.id not in ended),
    ]
    detail = views.job_detail(job, attempts, left_out, interventions, _reasons(engine, job))
    return json_response(replace(detail, trace=await trace_of(engine, job)))


async def get_reasons(engine: Engine, request: web.Request) -> web.Response:
    await engine.commit()
    job = await requested_job(engine, request)
    return json_response(views.job_reasons(job, _reasons(engine, job)))


async def list_attempts(engine: Engine, request: web.Request) -> web.StreamResponse:
    """Past attempts in the order that they ended, then the running ones."""
    job, task = await requested_job(engine, request), requested_task(request)
    running = {attempt.id: attempt for attempt in running_attempts(job, task)}
    await engine.commit()

    async def attempts() -> AsyncIterator[object]:
        async for past in past_attempts(engine, job.id, task):
            running.pop(past.id, None)
            yield views.attempt_view(seen_with(job, past))
        for attempt in running.values():
            yield views.attempt_view(attempt)

    return await json_lines(request, attempts())


async def watch_job(engine: Engine, request: web.Request) -> web.StreamResponse:
    """The job's summary now and after each change, until it has ended."""
    id = (await requested_job(engine, request)).id
    response = await start_lines(request)
    with engine.watching(id) as changed:
        while True:
            changed.clear()
            summary = views.job_summary(await requested_job(engine, request))
            await engine.commit()
            await response.write(f"{encode(summary)}\n".encode())
            if summary.ended_at:
                return response
            await asyncio.sleep(WATCH_INTERVAL)
            await changed.wait()


async def requested_job(engine: Engine, request: web.Request) -> Job:
    """As the caller may see it."""
    if (job := await engine.job(id := job_id_in(request))) is None:
        raise Problem(404, "not_found", f"there is no job {id}", "id")
    if (task := requested_task(request)) is not None and task not in job.tasks:
        hint = f"; procs count from 0 and tasks from 1, so proc {id}.0 is task {id}.1" * bool(job.spec.ads)
        raise Problem(404, "not_found", f"job {id} has no task {task}{hint}", "task")
    return caller_in(engine, request).view_of(job)


def _reasons(engine: Engine, job: Job) -> list[Reason]:
    live = engine.state.jobs.get(job.id)
    if live and job.submission.is_public:
        live = public_job(live)
    return why_waiting(engine.state, live, time.time()) if live else []


def requested_task(request: web.Request) -> int | None:
    return query_of(request, TaskWanted).task


def running_attempts(job: Job, task: int | None) -> list[Attempt]:
    running = job.running if isinstance(job, LiveJob) else {}
    return [attempt for index, attempt in running.items() if task in (None, index) and not attempt.cleanup]
