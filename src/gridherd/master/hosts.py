"""An execd's WebSocket."""

import asyncio
import logging
import time
from contextlib import suppress

from aiohttp import WSMsgType, web

from gridherd import __version__
from gridherd.core.hosts import on_host_refused
from gridherd.core.links import Link, Need, why_refused, why_replaced
from gridherd.core.membership import master_addresses
from gridherd.master.engine import Engine
from gridherd.model.codec import decode, encode
from gridherd.model.hosts import DeputyFailed, FromHost, Greeting, Hello, Masters, Refuse, ToHost, Welcome
from gridherd.model.settings import Member
from gridherd.wire.clock import uptime
from gridherd.wire.versions import why_incompatible

LONGEST_MESSAGE = 64 * 2**20
# Only to let go of a dead link: an execd pings far more often, and leases do not rest on this.
PING_SECONDS = 40.0

log = logging.getLogger(__name__)


class SocketLink(Link):
    def __init__(self) -> None:
        super().__init__()
        # None ends the link.
        self.outbox: asyncio.Queue[list[ToHost] | None] = asyncio.Queue()

    def send(self, messages: list[ToHost]) -> None:
        self.outbox.put_nowait(messages)

    def close(self) -> None:
        super().close()
        self.outbox.put_nowait(None)


async def serve_host(
    engine: Engine, request: web.Request, certified: str | None = None
) -> web.WebSocketResponse:
    """`certified` is the name in the caller's certificate, if it came over the network."""
    socket = web.WebSocketResponse(
        compress=False,
        max_msg_size=LONGEST_MESSAGE if certified else 0,
        heartbeat=PING_SECONDS if certified else None,
    )
    link = SocketLink()
    await socket.prepare(request)
    if (hello := await _hear_hello(engine, socket, certified)) is None:
        return socket
    refusal = why_refused(engine.state, hello, engine.spool.welcomes)
    if certified and hello.facts.engine:
        refusal = "a host cannot be a route"
    if refusal:
        await socket.send_str(encode([Refuse(refusal)]))
        return socket
    if engine.links.is_outdated(link, hello):
        return socket

    name = hello.facts.name
    log.info("host %s joined", name)
    welcome = Welcome(engine.spool.token, engine.spool.epoch, hosts=len(engine.state.hosts))
    engine.links.join(engine.state, link, hello, welcome, time.time(), uptime())
    engine.watch_hosts_soon()
    if certified:
        link.send([Masters(master_addresses(engine.state.settings))])
    host = engine.state.hosts[name]
    sender = asyncio.create_task(_send(engine, link, socket))
    try:
        async for message in socket:
            # A route can be removed while it is linked.
            if (
                not link.open
                or message.type is not WSMsgType.TEXT
                or engine.state.hosts.get(name) is not host
            ):
                break
            _hear(engine, name, decode(message.data, list[FromHost]))
    finally:
        sender.cancel()
        if link.open:
            log.info("host %s left", name)
            engine.links.leave(engine.state, name)
            engine.wake()
    return socket


async def _hear_hello(engine: Engine, socket: web.WebSocketResponse, certified: str | None) -> Hello | None:
    greeting = await socket.receive()
    if greeting.type is not WSMsgType.TEXT:
        return None
    try:
        said = decode(greeting.data, Greeting)
        if said.facts.name not in engine.state.hosts and engine.state.bookings:
            await engine.newcomers.wait_for_group(len(engine.state.hosts))
        if (reason := _why_not_now(engine, said, certified)) is None:
            return decode(greeting.data, Hello)
    except ValueError as error:
        reason = f"gridherd {__version__} cannot read its greeting: {error}"
    await socket.send_str(encode([Refuse(reason, try_again=True)]))
    return None


def _why_not_now(engine: Engine, greeting: Greeting, certified: str | None) -> str | None:
    name = greeting.facts.name
    if certified not in (None, name):
        return f'its certificate is for "{certified}", not "{name}"'
    if certified and name not in engine.state.settings.all(Member):
        return "it has been removed from the cluster"
    if reason := why_replaced(engine.spool.epoch, greeting.epoch):
        return f"{reason}. If the spool is from a backup, stop the execd and remove hosts/{name} in its home"
    reason = why_incompatible("its daemon", greeting.version, greeting.protocol, __version__)
    if reason and (host := engine.state.hosts.get(name)) and not host.boot and host.refusal != reason:
        log.warning("host %s is refused, as %s", name, reason)
        on_host_refused(engine.state, host, reason)
    return reason


def _hear(engine: Engine, host: str, messages: list[FromHost]) -> None:
    for message in messages:
        if isinstance(message, DeputyFailed):
            engine.deputies.on_failure(message)
    need = engine.links.hear(engine.state, host, messages, time.time(), uptime())
    if need is Need.A_LOOK_AT_HOSTS:
        engine.watch_hosts_soon()
    elif need is Need.A_TURN:
        engine.wake()


async def _send(engine: Engine, link: SocketLink, socket: web.WebSocketResponse) -> None:
    with suppress(ConnectionError):
        while (messages := await link.outbox.get()) is not None:
            # A lease must not be renewed by a master that has been replaced.
            await engine.office.confirm()
            await socket.send_str(encode(messages))
        await socket.close()
