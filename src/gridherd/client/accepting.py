"""Taking connections one by one. A server of asyncio's own does not show those in their handshake."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator

# Each turn of a busy loop takes so many, or a thousand hosts would wait for as many turns.
AT_ONCE = 64

log = logging.getLogger(__name__)


async def callers(listener: socket.socket) -> AsyncIterator[socket.socket]:
    """The listener must not block."""
    while True:
        try:
            yield (await asyncio.get_running_loop().sock_accept(listener))[0]
            for _ in range(AT_ONCE):
                (link := listener.accept()[0]).setblocking(False)
                yield link
        except BlockingIOError:
            pass
        except OSError as error:
            log.warning("cannot accept a connection: %s", error.strerror)
            await asyncio.sleep(1)
        await asyncio.sleep(0)
