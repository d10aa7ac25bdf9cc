"""A host's link to the master, kept up through the master's restarts."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

import aiohttp

from gridherd.model.codec import decode, encode
from gridherd.model.hosts import FromHost, Hello, ToHost
from gridherd.wire.home import Home, ShortPath

LONGEST_RETRY = 0.5


class HostLink:
    def __init__(self, home: Home, greet: Callable[[], Hello], obey: Callable[[ToHost], None]) -> None:
        self._home = home
        self._greet = greet
        self._obey = obey
        self._unsent: list[FromHost] = []
        self._has_news = asyncio.Event()
        self._is_up = False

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
                sender = asyncio.create_task(self._send_all(socket, self._greet()))
                try:
                    async for message in socket:
                        if message.type is aiohttp.WSMsgType.TEXT:
                            for instruction in decode(message.data, list[ToHost]):
                                self._obey(instruction)
                finally:
                    self._is_up = False
                    sender.cancel()

    async def _send_all(self, socket: aiohttp.ClientWebSocketResponse, hello: Hello) -> None:
        with suppress(ConnectionError):
            await socket.send_str(encode(hello))
            while await self._has_news.wait():
                self._has_news.clear()
                messages, self._unsent = self._unsent, []
                await socket.send_str(encode(messages))
