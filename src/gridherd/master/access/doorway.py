"""Seeing a connection before the protocol that will serve it does."""

import asyncio
from collections.abc import Callable
from typing import cast


class Doorway(asyncio.Protocol):
    """It stands in until the connection is made, and `admit` then hands that on."""

    def __init__(self, admit: Callable[[asyncio.Transport], None]) -> None:
        self._admit = admit

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._admit(cast(asyncio.Transport, transport))


def hand_on(transport: asyncio.Transport, handler: asyncio.Protocol) -> None:
    transport.set_protocol(handler)
    handler.connection_made(transport)
