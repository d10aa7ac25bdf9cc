"""An execd's WebSocket."""

import asyncio
import logging
import time
from contextlib import suppress

from aiohttp import WSMsgType, web

from gridherd import __version__
from gridherd.client.host_link import uptime
from gridherd.core.attempts import on_reports
from gridherd.core.hosts import on_health, on_host_joined, on_host_leaving, on_host_left, why_unwelcome
from gridherd.core.leases import on_heartbeat
from gridherd.core.membership import master_addresses
from gridherd.master.engine import Engine
from gridherd.master.links import Link
from gridherd.model.codec import decode, encode
from gridherd.model.hosts import (
    Configure,
    FromHost,
    Greeting,
    Health,
    Heartbeat,
    Hello,
    Leaving,
    Masters,
    Refuse,
    Welcome,
)
from gridherd.model.settings import Route
from gridherd.wire.versions import why_incompatible

LONGEST_MESSAGE = 64 * 2**20

log = logging.getLogger(__name__)


async def serve_host(
    engine: Engine, request: web.Request, certified: str | None = None
) -> web.WebSocketResponse:
    """`certified` is the name in the caller's certificate, if it came over the network."""
    socket = web.WebSocketResponse(compress=False, max_msg_size=LONGEST_MESSAGE if certified else 0)
    await socket.prepare(request)
    greeting = await socket.receive()
    if greeting.type is not WSMsgType.TEXT:
        return socket
    if reason := _why_not_now(engine, decode(greeting.data, Greeting), certified):
        await socket.send_str(encode([Refuse(reason, try_again=True)]))
        return socket
    hello = decode(greeting.data, Hello)
    refusal = why_unwelcome(engine.state, hello.facts)
    if hello.token and not engine.spool.welcomes(hello.token):
        refusal = "it belongs to another spool, or to a later state of this one"
    if certified and hello.facts.engine:
        refusal = "a host cannot be a route"
    if refusal:
        await socket.send_str(encode([Refuse(refusal)]))
        return socket

    name = hello.facts.name
    link = _join(engine, hello)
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
            _hear(engine, link, name, decode(message.data, list[FromHost]))
    finally:
        sender.cancel()
        if link.open:
            log.info("host %s left", name)
            engine.links.drop(name)
            on_host_left(engine.state, name)
            engine.wake()
    return socket


def _why_not_now(engine: Engine, greeting: Greeting, certified: str | None) -> str | None:
    name, epoch = greeting.facts.name, engine.spool.epoch
    if certified not in (None, name):
        return f'its certificate is for "{certified}", not "{name}"'
    if greeting.epoch > epoch:
        return f"it has served a master of epoch {greeting.epoch}, and this one's is {epoch}"
    reason = why_incompatible("its daemon", greeting.version, greeting.protocol, __version__)
    if reason and (host := engine.state.hosts.get(name)) and host.incompatibility != reason:
        log.warning("host %s is refused, as %s", name, reason)
        host.incompatibility = reason
    return reason


def _hear(engine: Engine, link: Link, host: str, messages: list[FromHost]) -> None:
    state, reports = engine.state, []
    was_silent = state.hosts[host].silent
    for message in messages:
        if isinstance(message, Heartbeat):
            link.send([on_heartbeat(state, host, message, uptime())])
        elif isinstance(message, Leaving):
            on_host_leaving(state, host)
        elif isinstance(message, Health):
            on_health(state, host, message)
            engine.wake()
        else:
            reports.append(message)
    on_reports(state, host, reports, time.time())
    # A heartbeat seldom changes anything, and a pass for each would keep a large cluster busy.
    if was_silent or state.changes.hosts:
        engine.watch_hosts_soon()
    elif reports:
        engine.wake()


def _join(engine: Engine, hello: Hello) -> Link:
    name, state = hello.facts.name, engine.state
    log.info("host %s joined", name)
    jobs = {id.job for id in hello.attempts if id.job in state.jobs}
    link = engine.links.add(name, jobs)
    link.send([Welcome(engine.spool.token, engine.spool.epoch, tuple(jobs))])
    if hello.facts.engine:
        link.send([Configure(state.settings.all(Route)[name])])
    on_host_joined(state, hello, time.time())
    if hello.heartbeat:
        link.send([on_heartbeat(state, name, hello.heartbeat, uptime())])
    engine.watch_hosts_soon()
    return link


async def _send(engine: Engine, link: Link, socket: web.WebSocketResponse) -> None:
    with suppress(ConnectionError):
        while (messages := await link.outbox.get()) is not None:
            # A lease must not be renewed by a master that has been replaced.
            await engine.office.confirm()
            await socket.send_str(encode(messages))
        await socket.close()
