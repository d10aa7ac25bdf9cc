"""What was or would be sent to an engine for a job."""

import os
import time

from aiohttp import web

from gridherd.core.condor.proc_attempts import CannotStart
from gridherd.core.foresight import foreseen
from gridherd.core.state import LiveJob, State
from gridherd.master.access.identity import caller_in
from gridherd.master.bodies import json_response
from gridherd.master.deputies.couriers import couriers_problems
from gridherd.master.engine import Engine
from gridherd.master.grid import chores
from gridherd.master.reports.jobs import requested_job, requested_task
from gridherd.model.api.problems import Problem
from gridherd.model.explanation import Draft, Explanation
from gridherd.model.settings import Route

TASKS_IN_DRAFT = 10
# Twice what a route writes.
MOST_BYTES = 2**23


async def explain(engine: Engine, request: web.Request) -> web.Response:
    job = await requested_job(engine, request)
    caller_in(engine, request).require_own(job)
    unsent, draft = 0, None
    if isinstance(job, LiveJob):
        unsent, draft = _draft(engine.state, job, requested_task(request))
    sent = bytearray()

    async def take(chunk: bytes) -> None:
        sent.extend(chunk)
        if len(sent) > MOST_BYTES:
            raise Problem(413, "too_large", f"the record of what was sent for job {job.id} is too large")

    with couriers_problems():
        await chores.read(engine, job.owner, engine.deputies.home_of(job.owner).sent(job.id), 0, take)
    return json_response(Explanation(os.fsdecode(bytes(sent)), unsent, draft))


def _draft(state: State, job: LiveJob, task: int | None) -> tuple[int, Draft | None]:
    tasks = job.waiting if task is None else job.waiting & job.tasks.only(task)
    most = min(TASKS_IN_DRAFT, state.max_running(job) or TASKS_IN_DRAFT)
    try:
        attempts = foreseen(state, job, job.tasks.head(tasks, most), time.time()) if tasks else []
    except CannotStart as error:
        raise Problem(409, "refused", f"job {job.id} would be held: {error}") from None
    routes = state.settings.all(Route)
    draft = Draft(routes[attempts[0].host], job.submission, tuple(attempts)) if attempts else None
    return job.tasks.count(tasks), draft
