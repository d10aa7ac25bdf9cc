"""Records as the bodies of requests and answers. `remote/problems.py` reads those of the public API."""

import asyncio
from collections.abc import AsyncIterator
from typing import TypeVar

from aiohttp import web

from gridherd.model.codec import decode, encode
from gridherd.spool.store import PAGE

T = TypeVar("T")


async def record_in(request: web.Request, kind: type[T]) -> T:
    """For what gridherd's own programs send, whose text may hold any bytes."""
    try:
        return decode(await request.read(), kind)
    except ValueError as error:
        raise bad_request(error) from None


def bad_request(error: Exception) -> web.HTTPBadRequest:
    return web.HTTPBadRequest(text=str(error).encode(errors="backslashreplace").decode())


def json_response(view: object, status: int = 200) -> web.Response:
    return web.json_response(text=encode(view), status=status)


async def start_lines(request: web.Request) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await response.prepare(request)
    return response


async def json_lines(request: web.Request, items: AsyncIterator[object]) -> web.StreamResponse:
    response = await start_lines(request)
    lines: list[str] = []
    async for item in items:
        lines.append(f"{encode(item)}\n")
        if len(lines) == PAGE:
            await response.write("".join(lines).encode())
            lines.clear()
            await asyncio.sleep(0)
    await response.write("".join(lines).encode())
    return response
