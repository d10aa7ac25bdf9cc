"""The master's part in a transfer: it tells a courier what to touch, and joins it to the porter."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from aiohttp import web

from gridherd.dialects.htcondor.files import ProcFiles
from gridherd.dialects.htcondor.launched import LaunchedAd
from gridherd.master.access.identity import caller_in
from gridherd.master.deputies.summoning import Unavailable
from gridherd.master.engine import Engine
from gridherd.model.attempts import AttemptId
from gridherd.transfer import porter
from gridherd.transfer.channel import CHUNK_BYTES

if TYPE_CHECKING:
    from gridherd.transfer.errands import Occasion

ROUTE = porter.ROUTE.format(
    attempt=r"{attempt:(?:[0-9]{1,18}\.){3}[0-9]{1,18}}",
    occasion="{occasion:inputs|restore|streams|save|outputs}",
)


async def serve_transfer(engine: Engine, request: web.Request) -> web.StreamResponse:
    id, occasion = (
        AttemptId.parse(request.match_info["attempt"]),
        cast("Occasion", request.match_info["occasion"]),
    )
    response, transport = web.StreamResponse(), request.transport
    assert transport, "the caller is known by it"
    # An end that is not yet on the disk could be rolled back, and the attempt be current again.
    if engine.state.attempt(id) is None:
        await engine.commit()
    if (attempt := engine.state.attempt(id)) is None or attempt.proc is None:
        response.set_status(web.HTTPGone.status_code)
        await response.prepare(request)
        await response.write(f"{id} is no running attempt of a proc".encode())
        # Or else the server would wait for the end of a request that has none.
        transport.close()
        return response
    caller_in(engine, request).require_runs(engine.state.jobs[id.job])
    job = engine.state.jobs[id.job]
    files = ProcFiles(LaunchedAd.of(job.submission, attempt))
    store = (engine.stores.use if occasion == "save" else engine.stores.path)(job.owner, id.job, id.task)
    is_stored = files.is_spooled or occasion in ("save", "restore")
    station = engine.deputies.at_master(job.owner) if is_stored else engine.deputies.at_origin(job)
    await response.prepare(request)
    await response.write(b"")

    async def to_courier(writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            # This is what keeps an attempt that has been replaced from delivering anything.
            while (chunk := await request.content.readany()) and engine.state.attempt(id):
                if writer.is_closing():
                    return
                writer.write(chunk)
                await writer.drain()
        writer.transport.abort()

    # However this ends, a porter that has not heard `DONE` calls again.
    try:
        async with engine.courier.sent_on(station, files.errand(occasion, store)) as (reader, writer):
            forwarding = asyncio.create_task(to_courier(writer))
            try:
                while (chunk := await reader.read(CHUNK_BYTES)) and engine.state.attempt(id):
                    await response.write(chunk)
            finally:
                forwarding.cancel()
    except Unavailable as why:
        engine.note_delay(id.job, job.tasks.only(id.task), f"the transfer of its files waits: {why}")
    except OSError:
        pass
    transport.close()
    return response
