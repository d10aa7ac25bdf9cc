"""Connections over TCP, and the limits that keep one client from holding up the others.

A connection is *idle* until the guard has accepted a request's token, and again after the answer.
Idle ones are the first to go, so callers without a token cannot crowd out those who have one.
"""

import asyncio
import socket
import ssl
import time
from collections import Counter
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from gridherd.client.accepting import callers
from gridherd.core.roles import Tenancy
from gridherd.master.access.allowances import Allowances
from gridherd.master.access.doorway import Doorway, hand_on
from gridherd.master.access.identity import Word
from gridherd.master.access.keyring import Keyring
from gridherd.model.api.problems import Problem
from gridherd.model.tokens import Token
from gridherd.wire.sockets import peer_of


@dataclass(frozen=True)
class Limits:
    """docs/access.md explains them. Times are in seconds."""

    connections: int = 1000
    requests_of_a_user: int = 500
    # For each user of a system cluster: those that are not over TCP, and the bodies that are read whole.
    connections_of_a_user: int = 4096
    bodies_of_a_user: int = 2**29
    handshake: float = 10
    # From a connection's start, or its last answer, to the end of a request's headers.
    idle: float = 30
    # Each such period must bring `body_bytes` more of a body.
    body: float = 30
    body_bytes: int = 2**14
    unread: float = 60
    # How often they are checked.
    tick: float = 1


@dataclass
class _Connection:
    # When it last did what it has to do.
    since: float
    opening: asyncio.Task[None] | None = None
    transport: asyncio.Transport | None = None
    # The request under way, with its token and how much of its body had come by `since`.
    request: web.Request | None = None
    token: Token | None = None
    task: asyncio.Task[object] | None = None
    received: int = 0
    is_session: bool = False


class Connections:
    def __init__(self, keyring: Keyring, limits: Limits, tenancy: Tenancy) -> None:
        self._keyring, self._limits = keyring, limits
        self.allowances = Allowances(tenancy, limits.connections_of_a_user, limits.bodies_of_a_user)
        self._tenancy = tenancy
        self._open: dict[web.RequestHandler, _Connection] = {}
        self._requests: Counter[int] = Counter()
        self._words: dict[web.RequestHandler, Word] = {}
        self._checking: asyncio.TimerHandle | None = None
        self.tls: ssl.SSLContext | None = None
        keyring.on_revoking = self._drop_invalid

    @property
    def count(self) -> int:
        return len(self._open)

    async def accept(self, listener: socket.socket, server: web.Server) -> None:
        async for link in callers(listener):
            if self._make_room():
                self._take(link, server())
                # Its task must begin before it can be dropped, or nothing would close the socket.
                await asyncio.sleep(0)
            else:
                link.close()

    async def serve_socket(self, listener: socket.socket, server: web.Server) -> asyncio.Server:
        """The master's own Unix socket."""
        factory = partial(Doorway, partial(self._count_local, server)) if self._tenancy.is_system else server
        return await asyncio.get_running_loop().create_unix_server(factory, sock=listener, backlog=4096)

    def _count_local(self, server: web.Server, transport: asyncio.Transport) -> None:
        """Only here is an idle connection seen."""
        hand_on(transport, handler := server())
        uid, _ = peer_of(transport.get_extra_info("socket"))
        if self.allowances.applies_to(uid):
            self.allowances.count(uid, handler)

    def vouch(self, handler: web.RequestHandler, word: Word) -> None:
        """Each request that the handler reads is from this user. Call it once the handler is connected."""
        self._words[handler] = word
        self.allowances.count(word.uid, handler)
        self._check_later()

    def word_on(self, handler: web.RequestHandler) -> Word | None:
        return self._words.get(handler)

    def begin(self, request: web.Request, token: Token) -> None:
        """The connection is busy until the answer is out, which is after the handler has returned."""
        connection, uid = self._open.get(request.protocol), token.holder.uid
        if connection is None:
            raise ConnectionResetError
        if self._requests[uid] >= (most := self._limits.requests_of_a_user):
            raise Problem(429, "too_many_requests", f"a user may have {most} requests under way")
        connection.request, connection.token = request, token
        connection.since, connection.received = time.monotonic(), 0
        connection.is_session = False
        self._requests[uid] += 1
        connection.task = task = asyncio.current_task()
        assert task
        task.add_done_callback(partial(self._end, connection, uid))

    def make_session(self, request: web.Request) -> None:
        """`qrsh` has a body without end, and a user who may pause for any time."""
        self._open[request.protocol].is_session = True
        if link := request.get_extra_info("socket"):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 0)

    def _end(self, connection: _Connection, uid: int, _: object) -> None:
        connection.request = connection.token = connection.task = None
        connection.since = time.monotonic()
        self._requests[uid] -= 1

    def _take(self, link: socket.socket, handler: web.RequestHandler) -> None:
        # Only the kernel knows whether the other end reads, or is still there.
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(self._limits.unread * 1000))
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
        self._open[handler] = connection = _Connection(time.monotonic())
        connection.opening = asyncio.create_task(self._greet(link, handler, connection))
        self._check_later()

    async def _greet(self, link: socket.socket, handler: web.RequestHandler, connection: _Connection) -> None:
        patience = self._limits.handshake if self.tls else None
        try:
            connection.transport, _ = await asyncio.get_running_loop().connect_accepted_socket(
                lambda: handler,
                link,
                ssl=self.tls,
                ssl_handshake_timeout=patience,
                ssl_shutdown_timeout=patience,
            )
        except OSError:
            # It speaks no TLS, does not trust the certificate, or has stalled.
            self._open.pop(handler, None)
        connection.opening = None

    def _make_room(self) -> bool:
        if self.count >= self._limits.connections:
            self._forget_closed()
        if self.count < self._limits.connections:
            return True
        if idle := [handler for handler, connection in self._open.items() if not connection.request]:
            self._drop(min(idle, key=lambda handler: self._open[handler].since))
        return bool(idle)

    def _forget_closed(self) -> None:
        self._open = {handler: c for handler, c in self._open.items() if c.opening or handler.transport}
        self._words = {handler: word for handler, word in self._words.items() if handler.transport}

    def _drop(self, handler: web.RequestHandler) -> None:
        connection = self._open.pop(handler)
        if connection.opening:
            connection.opening.cancel()
        if transport := connection.transport or handler.transport:
            transport.abort()

    def _drop_invalid(self) -> None:
        """A request that revokes its own token still gets its answer."""
        for handler, connection in list(self._open.items()):
            if connection.token and not self._keyring.is_valid(connection.token):
                connection.token = None
                if connection.task is not asyncio.current_task():
                    self._drop(handler)

    def _check_later(self) -> None:
        if (self._open or self._words) and not self._checking:
            self._checking = asyncio.get_running_loop().call_later(self._limits.tick, self._check)

    def _check(self) -> None:
        self._checking, now, limits = None, time.monotonic(), self._limits
        self._forget_closed()
        self._check_later()
        self._drop_invalid()
        for handler, connection in list(self._open.items()):
            if (transport := connection.transport) is None or (connection.is_session and connection.request):
                continue
            if connection.request is None:
                if now - connection.since > limits.idle and not transport.is_closing():
                    transport.close()
                continue
            body = connection.request.content
            # aiohttp queues a fault in a chunk as the next request, and tells the body's reader nothing.
            if not body.is_eof() and getattr(handler, "_messages", None):
                body.set_exception(Problem(400, "bad_request", "a chunk of the body is malformed"))
                body.feed_eof()
            # While the master is behind with a body, the client cannot send more.
            if (
                body.is_eof()
                or body.total_bytes >= connection.received + limits.body_bytes
                or not transport.is_reading()
            ):
                connection.since, connection.received = now, body.total_bytes
            elif now - connection.since > limits.body:
                self._drop(handler)


CONNECTIONS = web.AppKey("connections", Connections)
