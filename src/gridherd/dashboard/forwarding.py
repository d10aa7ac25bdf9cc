"""Passing a request of the page on to the master.

The commands' own transport does that, as it knows the way through an execd, standbys and fresh tokens.
It blocks, so each wait is on a thread.
"""

import asyncio
import http.client
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

from aiohttp import hdrs, web

from gridherd.client import Connection, Unreachable

T = TypeVar("T")

PIECE_BYTES = 2**18


async def forward(cluster: Connection, request: web.Request) -> web.StreamResponse:
    body = await request.read()
    with closing(await asyncio.to_thread(cluster.open)) as connection:
        link = connection.sock
        try:
            answer = await _on_thread(cluster, _ask, cluster, connection, request, body)
            return await _pass_back(cluster, answer, request)
        finally:
            # Or a page that has left would keep a thread waiting for events. This goes beneath TLS.
            with suppress(OSError):
                socket.socket.shutdown(link, socket.SHUT_RDWR)


def _ask(
    cluster: Connection, connection: http.client.HTTPConnection, request: web.Request, body: bytes
) -> http.client.HTTPResponse:
    headers = {"Content-Type": request.content_type} if body else {}
    return cluster.send(connection, request.method, request.rel_url.raw_path_qs, body or None, headers)


async def _pass_back(
    cluster: Connection, answer: http.client.HTTPResponse, request: web.Request
) -> web.StreamResponse:
    response = web.StreamResponse(status=answer.status)
    response.headers[hdrs.CONTENT_TYPE] = answer.getheader(hdrs.CONTENT_TYPE, "application/octet-stream")
    # With it, the browser can tell an answer that was cut off.
    response.content_length = answer.length
    await response.prepare(request)
    while piece := await _on_thread(cluster, answer.read1, PIECE_BYTES):
        await response.write(piece)
    if answer.length:
        raise Unreachable(cluster.silence)
    return response


async def _on_thread(cluster: Connection, wait: Callable[..., T], *arguments: object) -> T:
    try:
        return await asyncio.to_thread(wait, *arguments)
    except (OSError, http.client.HTTPException) as error:
        raise Unreachable(cluster.silence) from error
