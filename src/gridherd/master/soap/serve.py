"""Answering a request. As in BirdBath, a call that fails has a normal reply whose status says so."""

import asyncio
import io
import re
from collections.abc import Awaitable, Callable, Iterator

from aiohttp import web

from gridherd.dialects.soap.reading import MOST_BYTES, Fault, read_request
from gridherd.dialects.soap.schema import Code
from gridherd.dialects.soap.writing import Reply, write_fault, write_reply
from gridherd.dialects.soap.wsdl import wsdl
from gridherd.master.access.guard import SMALL_REQUEST_BYTES
from gridherd.master.access.identity import caller_in
from gridherd.master.engine import Engine
from gridherd.master.remote.handlers import TRANSACTIONS
from gridherd.master.remote.routes import CONTROL, READ, SUBMIT
from gridherd.master.soap import control, queries, spool, submitting
from gridherd.master.soap.call import Call
from gridherd.master.soap.plans import Plan
from gridherd.model.api.problems import Problem
from gridherd.model.tokens import Scope
from gridherd.spool.database import CommitFailed

CHUNK_CHARACTERS = 2**16
_XML = {"Content-Type": "text/xml; charset=utf-8"}

# A token needs one of the scopes.
HANDLERS: dict[str, tuple[Callable[..., Awaitable[Reply]], tuple[Scope, ...]]] = {
    "getVersionString": (queries.get_version_string, tuple(Scope)),
    "getPlatformString": (queries.get_platform_string, tuple(Scope)),
    "getJobAd": (queries.get_job_ad, READ),
    "getJobAds": (queries.get_job_ads, READ),
    "beginTransaction": (submitting.begin_transaction, SUBMIT + CONTROL),
    "extendTransaction": (submitting.extend_transaction, SUBMIT + CONTROL),
    "commitTransaction": (submitting.commit_transaction, SUBMIT + CONTROL),
    "abortTransaction": (submitting.abort_transaction, SUBMIT + CONTROL),
    "newCluster": (submitting.new_cluster, SUBMIT),
    "newJob": (submitting.new_job, SUBMIT),
    "createJobTemplate": (submitting.create_job_template, SUBMIT),
    "discoverJobRequirements": (submitting.discover_job_requirements, SUBMIT),
    "submit": (submitting.submit, SUBMIT),
    "declareFile": (spool.declare_file, SUBMIT),
    "sendFile": (spool.send_file, SUBMIT),
    "listSpool": (spool.list_spool, READ),
    "getFile": (spool.get_file, READ),
    "requestReschedule": (control.request_reschedule, SUBMIT + CONTROL),
    "holdJob": (control.hold_job, CONTROL),
    "releaseJob": (control.release_job, CONTROL),
    "removeJob": (control.remove_job, CONTROL),
    "removeCluster": (control.remove_cluster, CONTROL),
    "closeSpool": (control.close_spool, SUBMIT + CONTROL),
    "holdJobs": (control.hold_jobs, CONTROL),
    "releaseJobs": (control.release_jobs, CONTROL),
    "removeJobs": (control.remove_jobs, CONTROL),
}
_CODES = {
    "unknown_transaction": Code.INVALID_TRANSACTION,
    "unknown_cluster": Code.UNKNOWN_CLUSTER,
    "not_found": Code.UNKNOWN_JOB,
    "unknown_file": Code.UNKNOWN_FILE,
    "bad_offset": Code.INVALID_OFFSET,
    "missing_file": Code.INCOMPLETE,
    "incomplete": Code.INCOMPLETE,
    "already_exists": Code.ALREADY_EXISTS,
}


async def describe(request: web.Request) -> web.Response:
    try:
        return web.Response(body=wsdl(str(request.url.with_path("/soap"))), headers=_XML)
    except ValueError:
        raise web.HTTPBadRequest(text="the Host header names no host") from None


async def serve(engine: Engine, plans: dict[str, Plan], request: web.Request) -> web.StreamResponse:
    call = Call(engine, caller_in(engine, request), request.app[TRANSACTIONS], plans)
    most = MOST_BYTES if call.access.may_submit and call.access.has(Scope.SUBMIT) else SMALL_REQUEST_BYTES
    try:
        if (request.content_length or 0) > most:
            raise web.HTTPRequestEntityTooLarge(most, request.content_length or 0)
        body = await request.clone(client_max_size=most).read()
        operation, arguments = await asyncio.to_thread(read_request, body, request.charset)
    except web.HTTPRequestEntityTooLarge:
        fault = Fault(f"a request may have {most >> 20} MiB; send a file in several parts")
        return web.Response(status=413, text=write_fault(fault), headers=_XML)
    except Fault as fault:
        # SOAP 1.1 has this status for every fault.
        return web.Response(status=500, text=write_fault(fault), headers=_XML)
    handler, scopes = HANDLERS[operation.name]
    try:
        call.access.require(*scopes)
        reply = await handler(call, **{_in_snake_case(name): value for name, value in arguments.items()})
        if isinstance(reply.value, Iterator):
            return await _send_in_turns(call, request, write_reply(operation, reply))
    except Problem as problem:
        reply = Reply(None, str(problem), _CODES.get(problem.code, Code.FAIL))
    except CommitFailed as failure:
        reply = Reply(None, str(failure), Code.FAIL)
    return web.Response(text="".join(write_reply(operation, reply)), headers=_XML)


async def _send_in_turns(call: Call, request: web.Request, pieces: Iterator[str]) -> web.StreamResponse:
    """A long reply goes as it is made, and tells only of what is committed."""
    stream, state, chunk = web.StreamResponse(headers=_XML), call.engine.state, io.StringIO()
    try:
        for piece in pieces:
            chunk.write(piece)
            if chunk.tell() >= CHUNK_CHARACTERS:
                await call.let_others_in(state)
                await stream.prepare(request)
                await stream.write(chunk.getvalue().encode())
                chunk = io.StringIO()
        await call.let_others_in(state)
    except CommitFailed:
        if not stream.prepared:
            raise
        # What was sent is not well-formed, so no client takes it for the whole.
        return stream
    if not stream.prepared:
        return web.Response(text=chunk.getvalue(), headers=_XML)
    await stream.write(chunk.getvalue().encode())
    return stream


def _in_snake_case(name: str) -> str:
    return re.sub("-|(?=[A-Z])", "_", name).lower()
