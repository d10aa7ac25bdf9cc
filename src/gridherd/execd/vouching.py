"""The socket on which a host's users reach the master of a system cluster.

Each connection to it is carried on a TLS connection of its own, with the host's certificate. The first
line on that is the execd's: it says who the kernel says has called. The master reads such a line only at a
connection's start, and gives all that follows to the routes for users. So nothing that a user sends can
pass for the execd's.

A user who cannot be served gets the status `NO_MASTER`, on which gridherd's own programs wait and try again.
"""

import asyncio
import os
import resource
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

from gridherd.client.accepting import callers
from gridherd.client.uplink import Uplink
from gridherd.model.codec import encode
from gridherd.model.membership import Vouch
from gridherd.wire.exchange import NO_MASTER
from gridherd.wire.home import Home
from gridherd.wire.privileges import name_of_user
from gridherd.wire.sockets import bind_for_all, peer_of

# Each takes two descriptors, and half of all are kept for the jobs.
MOST_CONNECTIONS = 16_000
# So it takes this many users to fill the socket. Root's connections are never refused.
SHARES = 8
# Handshakes cost the execd's own time, which one user must not use up.
OPENING_AT_ONCE = 4
# A caller waits so long for the execd's link to come back, and one that is being served stays so long.
LINK_SECONDS = 1.0
CHUNK_BYTES = 2**16

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass
class _User:
    calls: set[asyncio.Task[None]] = field(default_factory=set)
    opening: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(OPENING_AT_ONCE))


class Vouching:
    def __init__(self, home: Home, uplink: Uplink) -> None:
        self._uplink, self._epoch = uplink, uplink.epoch
        self._cutting: asyncio.TimerHandle | None = None
        self._carried: set[asyncio.Task[None]] = set()
        uplink.on_change = self._follow_link
        self._most = min(MOST_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4)
        self._users: dict[int, _User] = {}
        self._count = 0
        self._path = home.vouching_socket
        self._listener = bind_for_all(self._path)
        self._listener.setblocking(False)
        self._listener.listen(4096)

    async def serve(self) -> None:
        try:
            async for caller in callers(self._listener):
                self._take(caller)
        finally:
            self._listener.close()
            with suppress(FileNotFoundError):
                os.unlink(self._path)

    def _follow_link(self) -> None:
        """A master that is frozen or out of reach would keep its callers waiting for ever."""
        if self._cutting:
            self._cutting.cancel()
        if not self._uplink.is_linked.is_set():
            # One that has failed to commit drops its links too, and then tells its callers why.
            self._cutting = asyncio.get_running_loop().call_later(LINK_SECONDS, self._cut_all)
        elif self._epoch != self._uplink.epoch:
            self._epoch = self._uplink.epoch
            self._cut_all()

    def _cut_all(self) -> None:
        for call in self._carried:
            call.cancel()
        self._carried.clear()

    def _take(self, caller: socket.socket) -> None:
        uid, gid = peer_of(caller)
        user, share = self._users.get(uid) or _User(), self._most // SHARES
        if uid and (len(user.calls) >= share or self._count >= self._most):
            with caller:
                _turn_away(
                    caller, f"this host carries {share} connections for a user, and {self._most} in all"
                )
            return

        def end(call: asyncio.Task[None]) -> None:
            caller.close()
            self._count -= 1
            self._carried.discard(call)
            user.calls.remove(call)
            if not user.calls:
                del self._users[uid]

        self._users[uid], self._count = user, self._count + 1
        user.calls.add(call := asyncio.create_task(self._carry(caller, uid, gid, user.opening)))
        call.add_done_callback(end)

    async def _carry(self, caller: socket.socket, uid: int, gid: int, opening: asyncio.Semaphore) -> None:
        if not self._uplink.is_linked.is_set():
            self._uplink.is_wanted.set()
        try:
            await asyncio.wait_for(self._uplink.is_linked.wait(), LINK_SECONDS)
            self._carried.add(cast(asyncio.Task[None], asyncio.current_task()))
            async with opening:
                answers, requests = await self._open_for(uid, gid)
        except OSError:
            _turn_away(caller, self._uplink.trouble or "this host has no link to a master")
            return
        asking = asyncio.create_task(_pass_requests(caller, requests))
        try:
            with suppress(OSError):
                while answer := await answers.read(CHUNK_BYTES):
                    await asyncio.get_running_loop().sock_sendall(caller, answer)
        finally:
            asking.cancel()
            requests.transport.abort()
            # The socket must not be closed while the loop still waits on it.
            await asyncio.wait([asking])

    async def _open_for(self, uid: int, gid: int) -> Streams:
        word = Vouch(uid, await asyncio.to_thread(name_of_user, uid), gid)
        answers, requests = await self._uplink.open()
        requests.write(encode(word).encode() + b"\n")
        return answers, requests


async def _pass_requests(caller: socket.socket, requests: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while (request := await asyncio.get_running_loop().sock_recv(caller, CHUNK_BYTES)) and (
            not requests.is_closing()
        ):
            requests.write(request)
            await requests.drain()
    # The master ends a request whose caller has gone.
    requests.close()


def _turn_away(caller: socket.socket, reason: str) -> None:
    body = reason.encode(errors="replace")
    head = f"HTTP/1.0 {NO_MASTER[0]} {NO_MASTER[1]}\r\nContent-Length: {len(body)}\r\n\r\n"
    with suppress(OSError):
        caller.send(head.encode() + body, socket.MSG_DONTWAIT)
