"""The port on which a system cluster's hosts call the master.

The handshake sorts the callers. One with a member's certificate reaches the hosts' routes, and each
request on that connection is that host's, unless it begins by vouching for a user. Anyone else can only
ask for a certificate, and is soon dropped.
"""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast

from aiohttp import web
from aiohttp.typedefs import Handler
from cryptography import x509
from cryptography.x509.oid import NameOID

from gridherd.client.accepting import callers
from gridherd.client.credentials import key_digest
from gridherd.master.access.certificates import own_certificate
from gridherd.master.access.connections import Connections
from gridherd.master.access.doorway import Doorway, hand_on
from gridherd.master.access.listener import CannotListen, bind
from gridherd.master.engine import Engine
from gridherd.master.system.authority import Authority
from gridherd.master.system.members import Members
from gridherd.master.system.vouched import Sorter
from gridherd.model.membership import CERTIFICATES, INTRODUCTION
from gridherd.model.settings import Member
from gridherd.spool.database import CommitFailed
from gridherd.wire.home import Home
from gridherd.wire.listening import Listening
from gridherd.wire.system import System, split_address

HANDSHAKE_SECONDS = 10.0
# Past this the oldest goes, so those that stall cannot keep a host out.
MOST_HANDSHAKES = 2048
STRANGER_SECONDS = 20.0
MOST_STRANGERS = 256
RENEWAL_SECONDS = 3600.0
# Each command is a connection, and a closed one keeps its 256 KiB of buffer until it is swept.
CALLERS_A_SWEEP = 32
_ESTABLISHED = b"\x01"
# The name of the host whose certificate a request's connection has shown.
HOST = web.RequestKey("host", str)

log = logging.getLogger(__name__)


class HostPort:
    def __init__(self, engine: Engine, home: Home, system: System, members: Members) -> None:
        self._engine, self._home, self._members = engine, home, members
        self._socket = bind(
            Listening(*split_address(system.listen or "")),
            f"Free that port, or change `listen` in {home.system}",
        )
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.minimum_version, self._tls.verify_mode = ssl.TLSVersion.TLSv1_3, ssl.CERT_OPTIONAL
        self._tls.num_tickets = 0
        self._load_certificates()
        self._callers: dict[asyncio.BaseTransport, tuple[str, str]] = {}
        self._strangers: dict[asyncio.Transport, asyncio.TimerHandle] = {}
        self._handshakes: dict[asyncio.Task[None], None] = {}
        self._sweep_at = CALLERS_A_SWEEP
        # Routes for members' connections are added here.
        self.app = web.Application(middlewares=[self._name_host])

    async def serve(self, for_users: web.Server, connections: Connections) -> None:
        public = web.Application(client_max_size=2**14)
        public.add_routes(
            [web.get(INTRODUCTION, self._members.introduce), web.post(CERTIFICATES, self._members.certify)]
        )
        for_hosts, for_strangers = await _server_of(self.app), await _server_of(public)
        for_members = partial(Sorter, for_hosts=for_hosts, for_users=for_users, vouch=connections.vouch)
        doorway = partial(Doorway, partial(self._admit, for_members, for_strangers))
        accepting = asyncio.create_task(self._accept(doorway))
        try:
            while True:
                await asyncio.sleep(RENEWAL_SECONDS)
                await self._renew()
        finally:
            for task in accepting, *self._handshakes:
                task.cancel()
            for transport in (*self._callers, *self._strangers):
                cast(asyncio.Transport, transport).abort()

    async def _accept(self, doorway: Callable[[], Doorway]) -> None:
        with self._socket:
            async for link in callers(self._socket):
                # A handshake with each caller that has given up would keep the queue too long for the rest.
                if link.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1) != _ESTABLISHED:
                    link.close()
                    continue
                if len(self._handshakes) >= MOST_HANDSHAKES:
                    self._handshakes.pop(oldest := next(iter(self._handshakes)))
                    oldest.cancel()
                self._handshakes[handshake := asyncio.create_task(self._greet(link, doorway))] = None
                handshake.add_done_callback(lambda done: self._handshakes.pop(done, None))

    async def _greet(self, link: socket.socket, doorway: Callable[[], Doorway]) -> None:
        with suppress(OSError):
            await asyncio.get_running_loop().connect_accepted_socket(
                doorway,
                link,
                ssl=self._tls,
                ssl_handshake_timeout=HANDSHAKE_SECONDS,
                ssl_shutdown_timeout=HANDSHAKE_SECONDS,
            )

    def _admit(
        self, for_members: Callable[[str], Sorter], for_strangers: web.Server, transport: asyncio.Transport
    ) -> None:
        shown = transport.get_extra_info("ssl_object").getpeercert(binary_form=True)
        certificate = x509.load_der_x509_certificate(shown) if shown else None
        if certificate and self._is_member(*(caller := _holder_of(certificate))):
            self._members.certified_until[caller[0]] = certificate.not_valid_after_utc.timestamp()
            self._remember(transport, caller)
            handler: asyncio.Protocol = for_members(caller[0])
        else:
            if len(self._strangers) >= MOST_STRANGERS:
                self._drop_stranger(next(iter(self._strangers)))
            loop = asyncio.get_running_loop()
            self._strangers[transport] = loop.call_later(STRANGER_SECONDS, self._drop_stranger, transport)
            handler = for_strangers()
        hand_on(transport, handler)

    @web.middleware
    async def _name_host(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.transport not in self._callers:
            raise web.HTTPForbidden
        request[HOST] = self._callers[request.transport][0]
        try:
            return await handler(request)
        except ConnectionError:
            # The host has given up waiting, and calls again.
            return web.Response()

    def _is_member(self, name: str, key: str) -> bool:
        member = self._engine.state.settings.all(Member).get(name)
        return member is not None and member.key == key

    def _remember(self, transport: asyncio.Transport, caller: tuple[str, str]) -> None:
        if len(self._callers) >= self._sweep_at:
            self._callers = {kept: who for kept, who in self._callers.items() if not kept.is_closing()}
            self._sweep_at = len(self._callers) + CALLERS_A_SWEEP
        self._callers[transport] = caller

    def cut_revoked(self) -> None:
        for transport, caller in list(self._callers.items()):
            if not self._is_member(*caller):
                del self._callers[transport]
                cast(asyncio.Transport, transport).abort()

    def _drop_stranger(self, transport: asyncio.Transport) -> None:
        self._strangers.pop(transport).cancel()
        transport.abort()

    async def _renew(self) -> None:
        try:
            self._members.authority = await self._engine.read(Authority, self._home, self._engine.spool)
            self._load_certificates()
        except (CannotListen, CommitFailed, OSError) as error:
            log.warning("%s; the old certificate stays in use", error)

    def _load_certificates(self) -> None:
        try:
            self._tls.load_cert_chain(
                own_certificate(self._home, Listening("localhost", 0), file="for-hosts.pem")
            )
        except ValueError as error:
            raise CannotListen(error) from None
        self._tls.load_verify_locations(cadata=self._members.authority.text)


def _holder_of(certificate: x509.Certificate) -> tuple[str, str]:
    """The name and the key's digest. OpenSSL has checked the signature and the dates."""
    (name,) = certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
    return str(name.value), key_digest(certificate.public_key()).hex()


async def _server_of(app: web.Application) -> web.Server:
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, auto_decompress=False)
    await runner.setup()
    assert runner.server
    return runner.server
