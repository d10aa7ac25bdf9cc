"""The dashboard's routes. Only the page's own files, and signing in, need no token."""

import asyncio
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from gridherd.client import ApiError, Connection, Error
from gridherd.dashboard import access, output
from gridherd.dashboard.access import Sessions
from gridherd.dashboard.forwarding import forward
from gridherd.model.api.problems import Problem
from gridherd.model.codec import encode

STATIC = Path(__file__).parent / "static"
# Each request that waits for the master takes one. A browser opens six connections.
THREADS = 64
MAX_REQUEST_BYTES = 4 * 2**20
MAX_SIGN_IN_BYTES = 1024
# To the page, 401 means that its own token is no good, and not the cluster's.
_PASSED_ON = {status for status in HTTPStatus if status >= 400 and status != 401}
# Not left to the machine's own table, with which a browser may refuse a module.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class _SignIn(msgspec.Struct):
    key: str


@asynccontextmanager
async def serving(cluster: Connection, sessions: Sessions, listener: socket.socket) -> AsyncIterator[None]:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
    runner = web.AppRunner(
        _make_app(cluster, sessions),
        access_log=None,
        handler_cancellation=True,
        shutdown_timeout=0.1,
        auto_decompress=False,
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()


def _make_app(cluster: Connection, sessions: Sessions) -> web.Application:
    async def sign_in(request: web.Request) -> web.Response:
        body = await request.clone(client_max_size=MAX_SIGN_IN_BYTES).read()
        key = msgspec.json.decode(body, type=_SignIn).key
        return web.json_response({"token": sessions.trade(key)})

    async def pass_on(request: web.Request) -> web.StreamResponse:
        sessions.require(request)
        return await forward(cluster, request)

    async def get_output(request: web.Request) -> web.Response:
        sessions.require(request)
        given = {name: value for name, value in request.query.items() if value}
        wanted = msgspec.convert(given, output.Wanted, strict=False)
        piece = await asyncio.to_thread(output.read_output, cluster, int(request.match_info["id"]), wanted)
        return web.json_response(text=encode(piece))

    app = web.Application(middlewares=[_guard], client_max_size=MAX_REQUEST_BYTES)
    app.on_response_prepare.append(_add_headers)
    app.router.add_post("/session", sign_in)
    app.router.add_route("*", "/v1/{route:.*}", pass_on)
    app.router.add_get("/output/{id:[0-9]{1,18}}", get_output)
    app.router.add_get("/", partial(_get_file, STATIC / "index.html"))
    for path in STATIC.rglob("*"):
        if path.suffix in _TYPES:
            app.router.add_get(f"/static/{path.relative_to(STATIC)}", partial(_get_file, path))
    return app


async def _get_file(path: Path, request: web.Request) -> web.FileResponse:
    return web.FileResponse(path, headers={"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8"})


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(access.HEADERS)


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        access.refuse_other_sites(request)
        return await handler(request)
    except Problem as failure:
        problem = failure
    except (msgspec.DecodeError, UnicodeError, RecursionError) as failure:
        problem = Problem(422, "bad_value", failure)
    except ApiError as failure:
        status = failure.status if failure.status in _PASSED_ON else 502
        problem = Problem(status, failure.code, failure, failure.field)
    except Error as failure:
        problem = Problem(503, "unreachable", failure)
    except ConnectionError:
        # The page has gone.
        return web.Response()
    if request.writer.output_size and request.transport:
        # Only a broken connection can take back an answer that has begun.
        request.transport.abort()
    text = encode(problem.details())
    return web.Response(status=problem.status, text=text, content_type="application/problem+json")
