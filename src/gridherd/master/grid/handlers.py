"""The `/v1/grid` routes."""

import asyncio
from contextlib import suppress

from aiohttp import web

from gridherd.master.access.identity import caller_in
from gridherd.master.bodies import json_response
from gridherd.master.engine import Engine
from gridherd.master.grid import chores
from gridherd.master.grid.gateway import Gateway
from gridherd.master.grid.requests import translation
from gridherd.master.remote.problems import body_of, job_id_in, query_of
from gridherd.master.remote.route import Route
from gridherd.model.api.grid import GridJob, GridJobWanted, NewGridJob, Rsl, StreamWanted, Translation
from gridherd.model.api.problems import Problem
from gridherd.model.courses import Leg
from gridherd.model.tokens import Scope

GATEWAY = web.AppKey("gateway", Gateway)


async def translate(engine: Engine, request: web.Request) -> web.Response:
    wanted = await body_of(request, Rsl)
    return json_response(await translation(engine, caller_in(engine, request), wanted.rsl))


async def submit(engine: Engine, request: web.Request) -> web.Response:
    wanted = await body_of(request, NewGridJob)
    return json_response(await request.app[GATEWAY].submit(caller_in(engine, request), wanted), 201)


async def commit(engine: Engine, request: web.Request) -> web.Response:
    return json_response(await request.app[GATEWAY].commit(caller_in(engine, request), job_id_in(request)))


async def cancel(engine: Engine, request: web.Request) -> web.Response:
    return json_response(await request.app[GATEWAY].cancel(caller_in(engine, request), job_id_in(request)))


async def status(engine: Engine, request: web.Request) -> web.Response:
    gateway, caller, id = request.app[GATEWAY], caller_in(engine, request), job_id_in(request)
    with suppress(TimeoutError):
        async with asyncio.timeout(query_of(request, GridJobWanted).wait):
            await gateway.await_end(caller, id)
    return json_response(await gateway.status(caller, id))


async def stream(engine: Engine, request: web.Request) -> web.StreamResponse:
    course, job = await request.app[GATEWAY].find(caller_in(engine, request), job_id_in(request))
    if course.leg not in (Leg.OVER, Leg.EXPIRED):
        raise Problem(409, "not_ended", f"job {course.job} has not ended, so its output is still to come")
    if not course.captures or (job and course.leg is Leg.EXPIRED):
        why = "has expired" if course.captures else "was submitted without `capture`"
        raise Problem(404, "unknown_file", f"the output of job {course.job} is not kept, as the job {why}")
    path = f"{chores.directory_of(engine, course.owner, course.job)}/{request.path.rpartition('/')[2]}"
    response = web.StreamResponse(headers={"Content-Type": "application/octet-stream"})
    await response.prepare(request)
    if request.method != "HEAD":
        await chores.read(engine, course.owner, path, query_of(request, StreamWanted).offset, response.write)
    return response


_JOB = "/v1/grid/jobs/{id}"
_SUBMIT, _FOLLOW = (Scope.SUBMIT,), (Scope.READ, Scope.SUBMIT)
GRID_ROUTES = (
    Route("POST", "/v1/grid/translate", translate, "RSL under the site's policy", _SUBMIT, Translation, Rsl),
    Route("POST", "/v1/grid/jobs", submit, "Submit RSL", _SUBMIT, GridJob, NewGridJob, 201, names="id"),
    Route("GET", _JOB, status, "An RSL job's state", _FOLLOW, GridJob, query=GridJobWanted),
    Route("POST", f"{_JOB}/commit", commit, "Commit an RSL job with two_phase", _SUBMIT, GridJob),
    Route("POST", f"{_JOB}/cancel", cancel, "Cancel an RSL job", (Scope.CONTROL,), GridJob),
    *(
        Route(
            "GET",
            f"{_JOB}/{name}",
            stream,
            f"Its {name}",
            _FOLLOW,
            bytes,
            query=StreamWanted,
            failures=(409,),
        )
        for name in chores.STREAMS
    ),
)
