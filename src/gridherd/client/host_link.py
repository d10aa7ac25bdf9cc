"""A host's link to the master, kept up through the master's restarts."""

import asyncio
import logging
import os
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

import aiohttp
from msgspec.structs import replace

from gridherd import __version__
from gridherd.host.lease import Lease
from gridherd.model.codec import decode, encode
from gridherd.model.hosts import (
    FromHost,
    Heartbeat,
    Hello,
    LeaseTerms,
    Load,
    Masters,
    Ping,
    Refuse,
    ToHost,
    Welcome,
)
from gridherd.wire.clock import uptime
from gridherd.wire.home import Home, ShortPath
from gridherd.wire.versions import PROTOCOL

if TYPE_CHECKING:
    from gridherd.client.uplink import Uplink

LONGEST_RETRY = 0.5
AFTER_REFUSAL = 1.0
# After so long a silence the master is pinged, and has half as long again to answer.
PING_SECONDS = 5.0
# A frozen master's kernel still accepts connections.
CONNECT_SECONDS = 3.0
# But a master that all hosts call at once is slow, and if each gave up as soon again, none would get in.
LONGEST_CONNECT_SECONDS = 24.0
ROUTE = "/internal/host"

log = logging.getLogger(__name__)


class Unwelcome(Exception):
    """The master has refused a host or a route for good."""

    def __init__(self, what: str, reason: str, directory: object) -> None:
        super().__init__(f"the master refuses this {what}, as {reason}; to start afresh, remove {directory}")


class _TryAgain(Exception):
    pass


def _read(text: str) -> list[ToHost]:
    try:
        return decode(text, list[ToHost])
    except ValueError as error:
        raise _TryAgain(f"gridherd {__version__} cannot read what it sends: {error}") from None


class HostSide(Protocol):
    def greet(self, heartbeat: Heartbeat) -> Hello: ...

    def obey(self, message: ToHost) -> None: ...

    def measure_load(self) -> Load: ...

    def renew_lease(self, ends: float | None) -> None:
        """`ends` is an uptime."""


class HostLink:
    def __init__(self, home: Home, host: HostSide, uplink: "Uplink | None" = None) -> None:
        """Without an uplink, the master is at the home's socket."""
        self.uplink = uplink
        self._home = home
        self._host = host
        self._unsent: list[FromHost] = []
        self._has_news = asyncio.Event()
        self._is_up = False
        self._trouble: str | None = None
        # For the addresses at which it has run out since the last link.
        self._patience: dict[str, float] = {}
        self._lease = Lease(host.renew_lease)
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
            try:
                with suppress(aiohttp.ClientError, OSError):
                    await (self._link_by_tls(self.uplink) if self.uplink else self._link_here())
            except _TryAgain as refusal:
                self._note(str(refusal))
                await asyncio.sleep(AFTER_REFUSAL)
            delay = 0.01 if loop.time() - began > 1 else min(delay * 1.3, LONGEST_RETRY)
            await asyncio.sleep(delay)
            if self.uplink:
                await self.uplink.await_turn()

    async def _link_here(self) -> None:
        with ShortPath(self._home.socket) as address:
            async with (
                aiohttp.ClientSession(connector=aiohttp.UnixConnector(address)) as session,
                session.ws_connect(f"http://master{ROUTE}", max_msg_size=0) as socket,
            ):
                await self._converse(socket)

    async def _link_by_tls(self, uplink: "Uplink") -> None:
        try:
            if self._trouble:
                # `gridherd join` may have been run again.
                uplink.load_certificate()
            await uplink.pass_over_silent()
            await uplink.renew_if_due()
            # Only the session is closed: closing the WebSocket would wait for a dead master.
            async with aiohttp.ClientSession() as session:
                socket = await self._connect(session, uplink)
                renewing = asyncio.create_task(uplink.keep_renewing())
                try:
                    await self._converse(socket)
                finally:
                    renewing.cancel()
        except aiohttp.WSServerHandshakeError:
            raise _TryAgain("this host has been removed from the cluster") from None
        except aiohttp.ClientConnectorCertificateError as error:
            reason = getattr(error.certificate_error, "verify_message", error)
            raise _TryAgain(f"the certificate of {uplink.address} is not accepted: {reason}") from None
        finally:
            uplink.try_next()

    async def _connect(
        self, session: aiohttp.ClientSession, uplink: "Uplink"
    ) -> aiohttp.ClientWebSocketResponse:
        patience = self._patience.get(address := uplink.address, CONNECT_SECONDS)
        try:
            async with asyncio.timeout(patience):
                socket = await session.ws_connect(
                    f"https://{address}{ROUTE}", ssl=uplink.tls, max_msg_size=0, heartbeat=PING_SECONDS
                )
        except TimeoutError:
            self._patience[address] = min(2 * patience, LONGEST_CONNECT_SECONDS)
            raise
        self._patience.clear()
        return socket

    async def _converse(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._unsent, self._is_up = [], True
        epoch = self.uplink.epoch if self.uplink else 0
        hello = replace(
            self._host.greet(self._heartbeat()), version=__version__, protocol=PROTOCOL, epoch=epoch
        )
        sender = asyncio.create_task(self._send_all(socket, hello))
        try:
            async for message in socket:
                if message.type is aiohttp.WSMsgType.TEXT:
                    for instruction in _read(message.data):
                        self._receive(instruction)
        finally:
            self._is_up = False
            sender.cancel()

    def _note(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("no link to the master: %s", trouble)
        self._trouble = trouble
        if self.uplink:
            self.uplink.on_trouble(trouble)

    def _on_welcome(self, welcome: Welcome) -> None:
        if self.uplink:
            if welcome.epoch < self.uplink.epoch:
                raise _TryAgain(f"its epoch is {welcome.epoch}, and this host has seen {self.uplink.epoch}")
            self.uplink.on_welcome(welcome.epoch, welcome.hosts)
        self._trouble = None
        self._host.obey(welcome)

    def _receive(self, message: ToHost) -> None:
        if isinstance(message, Welcome):
            self._on_welcome(message)
        elif isinstance(message, Refuse) and message.try_again:
            raise _TryAgain(f"it refuses this host, as {message.reason}")
        elif isinstance(message, Masters):
            if self.uplink:
                self.uplink.on_masters(message.addresses)
        elif isinstance(message, Ping):
            self._beat()
        elif isinstance(message, LeaseTerms):
            pause = self._lease.on_terms(message)
            if self._next_beat:
                self._next_beat.cancel()
            self._next_beat = asyncio.get_running_loop().call_later(pause, self._beat)
        else:
            self._host.obey(message)

    def _beat(self) -> None:
        if self._lease.may_beat:
            self.send(self._heartbeat())

    def _heartbeat(self) -> Heartbeat:
        return self._lease.beat(uptime(), self._host.measure_load())

    async def _send_all(self, socket: aiohttp.ClientWebSocketResponse, hello: Hello) -> None:
        with suppress(ConnectionError):
            await socket.send_str(encode(hello))
            while await self._has_news.wait():
                self._has_news.clear()
                messages, self._unsent = self._unsent, []
                await socket.send_str(encode(messages))
