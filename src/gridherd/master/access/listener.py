"""Listening on TCP, as `gridherd up --listen` has asked."""

import asyncio
import logging
import socket
import ssl
from dataclasses import replace

from aiohttp import web

from gridherd.master.access.connections import Connections
from gridherd.wire.home import Home
from gridherd.wire.listening import Listening, write_listening
from gridherd.wire.sockets import bind_port

RELOAD_SECONDS = 3600.0

log = logging.getLogger(__name__)


class CannotListen(Exception):
    pass


class Listener:
    def __init__(self, home: Home, listening: Listening, connections: Connections) -> None:
        self._home, self._listening, self._connections = home, listening, connections
        if not listening.plain:
            connections.tls = self._load_certificate()
        self._socket = bind(listening, "Give `gridherd up` another --listen, or --no-listen")
        if not listening.port:
            write_listening(home, replace(listening, port=self._socket.getsockname()[1]))

    async def serve(self, server: web.Server) -> None:
        with self._socket:
            await asyncio.gather(
                self._connections.accept(self._socket, server), self._keep_certificate_fresh()
            )

    async def _keep_certificate_fresh(self) -> None:
        while not self._listening.plain:
            await asyncio.sleep(RELOAD_SECONDS)
            try:
                self._connections.tls = await asyncio.to_thread(self._load_certificate)
            except CannotListen as error:
                log.warning("%s; the old certificate stays in use", error)

    def _load_certificate(self) -> ssl.SSLContext:
        listening, context = self._listening, ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        files = " and ".join(filter(None, (listening.certificate, listening.key))) or self._home.tls
        try:
            if listening.certificate:
                # Without a password, OpenSSL would ask a terminal for one.
                context.load_cert_chain(listening.certificate, listening.key, password="")
            else:
                from gridherd.master.access.certificates import own_certificate

                context.load_cert_chain(own_certificate(self._home, listening))
        except ssl.SSLError:
            raise CannotListen(
                f"cannot use {files}: a PEM certificate and its unencrypted key are needed"
            ) from None
        except (OSError, ValueError) as error:
            raise CannotListen(f"cannot use {files}: {getattr(error, 'strerror', error)}") from None
        return context


def bind(listening: Listening, advice: str) -> socket.socket:
    try:
        bound = bind_port(listening.host, listening.port)
    except OSError as error:
        raise CannotListen(f"{error}. {advice}") from None
    bound.setblocking(False)
    return bound
