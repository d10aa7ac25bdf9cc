"""The `/v1` routes that upload inputs and fetch outputs."""

import re
from collections.abc import AsyncIterator
from urllib.parse import parse_qs

from aiohttp import hdrs, web

from gridherd.master.access.identity import caller_in
from gridherd.master.bodies import json_lines, json_response
from gridherd.master.engine import Engine
from gridherd.master.remote import files
from gridherd.master.remote.handlers import TRANSACTIONS, transaction_in
from gridherd.master.remote.problems import body_of, query_of
from gridherd.master.remote.transactions import Transaction
from gridherd.master.remote.uploads import Checksum, Declaration, Upload
from gridherd.model.api.files import FileWanted, NewFile, OffsetWanted, ProcWanted, SpooledProc
from gridherd.model.api.problems import Problem
from gridherd.model.patterns import is_number

# RFC 9110 lets a server ignore any other, such as a list of ranges.
_RANGE = re.compile(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))", re.IGNORECASE)


async def declare(engine: Engine, request: web.Request) -> web.Response:
    wanted: list[NewFile] = await body_of(request, list[NewFile])
    declarations = [Declaration(f.name, f.size, Checksum("sha256", f.sha256), f.executable) for f in wanted]
    caller, transactions = caller_in(engine, request), request.app[TRANSACTIONS]
    async with transactions.using(caller, transaction_in(request)) as transaction:
        uploads = await files.declare(transactions, caller, transaction, declarations)
        return json_response([upload.status for upload in uploads])


async def get_upload(engine: Engine, request: web.Request) -> web.Response:
    caller, id = caller_in(engine, request), transaction_in(request)
    async with request.app[TRANSACTIONS].using(caller, id) as transaction:
        return json_response(_upload_in(transaction, request).status)


async def upload(engine: Engine, request: web.Request) -> web.Response:
    caller, id = caller_in(engine, request), transaction_in(request)
    async with request.app[TRANSACTIONS].using(caller, id) as transaction:
        file, offset = _upload_in(transaction, request), query_of(request, OffsetWanted).offset
        await file.write(offset, request.content.iter_any(), request.content_length)
        return json_response(file.status)


def _upload_in(transaction: Transaction, request: web.Request) -> Upload:
    if (number := _number(request, "file")) >= len(transaction.uploads.all):
        raise Problem(404, "unknown_file", f"this transaction has no file {number}", "file")
    return transaction.uploads.all[number]


async def list_files(engine: Engine, request: web.Request) -> web.StreamResponse:
    caller, id, proc = caller_in(engine, request), _number(request, "id"), query_of(request, ProcWanted).proc
    if proc is None:
        job = await files.queued_job(engine, caller, id)
        tasks = [task for task in job.tasks.each(job.queued) if engine.stores.has(id, task)]
    else:
        job, tasks = (await files.spooled(engine, caller, id, proc)).job, [proc + 1]

    async def procs() -> AsyncIterator[SpooledProc]:
        for task in tasks:
            if task in job.queued and (found := files.Spooled(engine, job, task)).is_spooled:
                yield await found.listing()

    return await json_lines(request, procs())


async def download(engine: Engine, request: web.Request) -> web.StreamResponse:
    spooled = await files.spooled(
        engine, caller_in(engine, request), _number(request, "id"), _number(request, "proc")
    )
    query_of(request, FileWanted)
    # A job's files may have any bytes in their names.
    query = parse_qs(request.rel_url.raw_query_string, keep_blank_values=True, errors="surrogateescape")
    async with spooled.open(query["name"][0]) as file:
        size = file.size
        part, response = _range_of(request, size), web.StreamResponse(headers={hdrs.ACCEPT_RANGES: "bytes"})
        if part:
            response.set_status(web.HTTPPartialContent.status_code)
            response.headers[hdrs.CONTENT_RANGE] = f"bytes {part.start}-{part.stop - 1}/{size}"
        part = part or range(size)
        response.content_type, response.content_length = "application/octet-stream", len(part)
        await response.prepare(request)
        if request.method != hdrs.METH_HEAD and await file.send(part, response.write) < len(part):
            # It has shrunk, and only a closed connection can say so.
            response.force_close()
        return response


def _range_of(request: web.Request, size: int) -> range | None:
    found = _RANGE.fullmatch(request.headers.get(hdrs.RANGE, ""))
    # No validator is given out, so none can match.
    if not found or hdrs.IF_RANGE in request.headers:
        return None
    first, last, tail = found.groups()
    start, stop = (max(size - int(tail), 0), size) if tail else (int(first), int(last or size) + 1)
    if part := range(start, min(stop, size)):
        return part
    raise Problem(416, "bad_offset", f"the file has {size} bytes, and none in that range", hdrs.RANGE)


async def mark_fetched(engine: Engine, request: web.Request) -> web.Response:
    caller, id, proc = caller_in(engine, request), _number(request, "id"), _number(request, "proc")
    if not (await files.spooled(engine, caller, id, proc)).has_ended:
        raise Problem(409, "not_ended", f"job {id}.{proc} has not ended, so its outputs are still to come")
    await files.mark_fetched(engine, caller, id, proc)
    return web.Response(status=204)


def _number(request: web.Request, name: str) -> int:
    if not is_number(text := request.match_info[name]):
        raise Problem(422, "bad_value", f"the {name} must be a whole number of at most 18 digits", name)
    return int(text)
