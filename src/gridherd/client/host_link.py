"""A host's link to the master, kept up through the master's restarts."""

import asyncio
import os
import time
from contextlib import suppress
from typing import Protocol

import aiohttp

from gridherd.model.codec import decode, encode
from gridherd.model.hosts import FromHost, Heartbeat, Hello, Load, Ping, Terms, ToHost
from gridherd.wire.home import Home, ShortPath

LONGEST_RETRY = 0.5


def uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class HostSide(Protocol):
    def greet(self, heartbeat: Heartbeat) -> Hello: ...

    def obey(self, message: ToHost) -> None: ...

    def measure_load(self) -> Load: ...

    def renew_lease(self, ends: float | None) -> None:
        """`ends` is an uptime."""


class HostLink:
    def __init__(self, home: Home, host: HostSide) -> None:
        self._home = home
        self._host = host
        self._unsent: list[FromHost] = []
        self._has_news = asyncio.Event()
        self._is_up = False
        self._lease: float | None = None
        self._next_beat: asyncio.TimerHandle | None = None

    def send(self, message: FromHost) -> None:
        """While the link is down nothing is kept, as the next `Hello` says it all."""
        if self._is_up:
            self._unsent.append(message)
            self._has_news.set()

    async def stay_up(self) -> None:
        """Return when the cluster's directory is gone."""
        delay, loop = 0.01, asyncio.get_running_loop()
        while os.path.exists(self._home.path):
            began = loop.time()
            with suppress(aiohttp.ClientError, OSError):
                await self._link()
            delay = 0.01 if loop.time() - began > 1 else min(delay * 1.3, LONGEST_RETRY)
            await asyncio.sleep(delay)

    async def _link(self) -> None:
        with ShortPath(self._home.socket) as address:
            async with (
                aiohttp.ClientSession(connector=aiohttp.UnixConnector(address)) as session,
                session.ws_connect("http://master/internal/host", max_msg_size=0) as socket,
            ):
                self._unsent, self._is_up = [], True
                sender = asyncio.create_task(self._send_all(socket, self._host.greet(self._heartbeat())))
                try:
                    async for message in socket:
                        if message.type is aiohttp.WSMsgType.TEXT:
                            for instruction in decode(message.data, list[ToHost]):
                                self._receive(instruction)
                finally:
                    self._is_up = False
                    sender.cancel()

    def _receive(self, message: ToHost) -> None:
        if isinstance(message, Ping):
            self._beat()
        elif isinstance(message, Terms):
            if message.lease or self._lease != 0:
                self._host.renew_lease(message.since + message.lease if message.lease else None)
            # The master relies on a lease only once it has heard that the host keeps to it.
            pause = message.interval if self._lease == message.lease else 0
            self._lease = message.lease
            if self._next_beat:
                self._next_beat.cancel()
            self._next_beat = asyncio.get_running_loop().call_later(pause, self._beat)
        else:
            self._host.obey(message)

    def _beat(self) -> None:
        self.send(self._heartbeat())

    def _heartbeat(self) -> Heartbeat:
        return Heartbeat(uptime(), self._host.measure_load(), self._lease)

    async def _send_all(self, socket: aiohttp.ClientWebSocketResponse, hello: Hello) -> None:
        with suppress(ConnectionError):
            await socket.send_str(encode(hello))
            while await self._has_news.wait():
                self._has_news.clear()
                messages, self._unsent = self._unsent, []
                await socket.send_str(encode(messages))
