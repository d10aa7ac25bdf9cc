"""Telling a host's own connections from those that it carries for its users. See `execd/vouching.py`."""

import asyncio
import socket
from collections.abc import Callable
from typing import cast

from aiohttp import web

from gridherd.master.access.doorway import hand_on
from gridherd.master.access.identity import Word
from gridherd.model.codec import decode
from gridherd.model.membership import Vouch

LONGEST_WORD = 4096
FIRST_LINE_SECONDS = 20.0


class Sorter(asyncio.Protocol):
    """It reads a connection's first line, and hands the connection on for good."""

    def __init__(
        self,
        host: str,
        for_hosts: web.Server,
        for_users: web.Server,
        vouch: Callable[[web.RequestHandler, Word], None],
    ) -> None:
        self._host, self._for_hosts, self._for_users, self._vouch = host, for_hosts, for_users, vouch
        self._received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._deadline = asyncio.get_running_loop().call_later(FIRST_LINE_SECONDS, self._transport.abort)

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()

    def data_received(self, data: bytes) -> None:
        self._received += data
        line, is_whole, rest = self._received.partition(b"\n")
        if not line.startswith(b"{"):
            self._hand_to(self._for_hosts()).data_received(self._received)
        elif len(line) > LONGEST_WORD:
            self._transport.abort()
        elif is_whole:
            self._take_word(line, rest)

    def _take_word(self, line: bytes, rest: bytes) -> None:
        try:
            said = decode(line, Vouch)
        except ValueError:
            self._transport.abort()
            return
        handler = self._hand_to(self._for_users())
        # A wait may be quiet for days, and a host that has lost power says nothing.
        self._transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
        self._vouch(handler, Word(self._host, said.uid, said.user, said.gid))
        if rest and not self._transport.is_closing():
            handler.data_received(rest)

    def _hand_to(self, handler: web.RequestHandler) -> web.RequestHandler:
        self._deadline.cancel()
        hand_on(self._transport, handler)
        return handler
