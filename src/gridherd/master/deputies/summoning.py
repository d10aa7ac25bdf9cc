"""A *deputy* is a process of one user that does for the master what only that user may do.

In a personal cluster it is the master's child. In a system cluster an execd starts it, with a ticket,
and it calls the master as any of its user's commands would. Either way the master gets a socket.
A user can stop their deputy or speak in its place, so nothing that it says may touch another's job.
"""

import asyncio
import os
import secrets
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from aiohttp import web

from gridherd.core.links import Links
from gridherd.core.state import State
from gridherd.model.hosts import DeputyFailed, DeputyKind, Summon
from gridherd.model.jobs import Job
from gridherd.model.spec import Identity
from gridherd.transfer.channel import CHUNK_BYTES
from gridherd.wire.deputy import DIRECTORY_VARIABLE, command_of
from gridherd.wire.home import Home
from gridherd.wire.system import read_system
from gridherd.wire.tasks import until_one_ends

# For a host to come back, as after a restart of the master, and then for a deputy to call.
HOST_PATIENCE, PATIENCE_SECONDS = 3.0, 15.0


class Unavailable(OSError):
    """The work can be done later. The text says what it waits for."""


class Station(NamedTuple):
    """Whose deputy, and where."""

    uid: int
    user: str
    # Empty for the host of whichever master serves, which has the users' directories.
    host: str = ""


# The master's own child.
OWN = Station(-1, "")


class _Expected(NamedTuple):
    station: Station
    link: asyncio.Future[socket.socket]


class Deputies:
    def __init__(self, home: Home, links: Links, state: Callable[[], State]) -> None:
        self.own, self.is_system, self._links, self._state = home, home.is_system, links, state
        self._own_host = system.name if (system := read_system(home)) else ""
        # Jobs are given paths in it, which must be the same on every host.
        self.users = os.path.realpath(home.users)
        self._expected: dict[str, _Expected] = {}

    def at_master(self, owner: Identity) -> Station:
        return Station(owner.uid, owner.user) if self.is_system else OWN

    def at_origin(self, job: Job) -> Station:
        """Where its files are. A job that came over the network has them on the master's host."""
        station, name = self.at_master(job.owner), job.spec.origin.host
        is_elsewhere = self.is_system and not job.spec.grid and name in self._state().hosts
        return station._replace(host=name) if is_elsewhere else station

    def home_of(self, owner: Identity) -> Home:
        """For `proc_files`, `grid` and `sent`, which are paths for the owner's courier."""
        return Home(f"{self.users}/{owner.uid}", is_system=False) if self.is_system else self.own

    def is_same_place(self, one: Station, other: Station) -> bool:
        return (one.uid, self._host_of(one)) == (other.uid, self._host_of(other))

    async def summon(self, kind: DeputyKind, station: Station, label: str = "") -> socket.socket:
        """Start one, in place of any other with this label, and return its link. Raises OSError."""
        if station == OWN:
            return self._start(kind)
        if station.uid == 0 and not self._state().settings.cluster.root_jobs:
            raise Unavailable("root's jobs are not allowed in this cluster")
        host, loop = self._host_of(station), asyncio.get_running_loop()
        deadline = loop.time() + HOST_PATIENCE
        while (link := self._links.of(host)) is None:
            if loop.time() > deadline:
                raise Unavailable(f"the files of {station.user} are on {host}, which is down")
            await asyncio.sleep(0.1)
        return await self.await_call(
            station,
            lambda ticket: link.send([Summon(kind, station.uid, station.user, label, ticket)]),
            lambda: link.open,
        )

    async def await_call(
        self, station: Station, hand_out: Callable[[str], None], may_come: Callable[[], bool]
    ) -> socket.socket:
        """Return the link that a deputy opens with the ticket that it is handed. Raises `Unavailable`."""
        ticket = secrets.token_hex(16)
        self._expected[ticket] = expected = _Expected(station, asyncio.get_running_loop().create_future())
        try:
            hand_out(ticket)
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not (await asyncio.wait([expected.link], timeout=0.25))[0]:
                if time.monotonic() > deadline or not may_come():
                    raise Unavailable(f"{self.name_of(station)} does not answer")
            return expected.link.result()
        except asyncio.CancelledError:
            if expected.link.done() and not expected.link.exception():
                expected.link.result().close()
            raise
        finally:
            del self._expected[ticket]

    def name_of(self, station: Station) -> str:
        return f"the process that acts for {station.user} on {self._host_of(station)}"

    def on_failure(self, failure: DeputyFailed) -> None:
        if (expected := self._expected.get(failure.ticket)) and not expected.link.done():
            why = f"{self.name_of(expected.station)} can't start: {failure.reason[:500]!r}"
            expected.link.set_exception(Unavailable(why))

    async def serve(self, request: web.Request, uid: int) -> web.StreamResponse:
        """Join a deputy's call to whoever has asked for it."""
        expected, transport = self._expected.get(request.match_info["ticket"]), request.transport
        if expected is None or expected.link.done() or expected.station.uid != uid or transport is None:
            refusal = web.Response(status=web.HTTPGone.status_code, text="nobody waits for this deputy")
            refusal.force_close()
            return refusal
        ours, theirs = socket.socketpair()
        expected.link.set_result(theirs)
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=CHUNK_BYTES // 2)
        response = web.StreamResponse()

        async def from_deputy() -> None:
            with suppress(ConnectionError):
                while (chunk := await request.content.readany()) and not writer.is_closing():
                    writer.write(chunk)
                    await writer.drain()

        async def to_deputy() -> None:
            with suppress(ConnectionError):
                while chunk := await reader.read(CHUNK_BYTES):
                    await response.write(chunk)

        try:
            await response.prepare(request)
            await response.write(b"")
            await request.content.readexactly(1)
            await until_one_ends(from_deputy(), to_deputy())
        finally:
            # A deputy hangs up first only if it dies: see `wire.deputy.await_dismissal`.
            writer.close()
            transport.close()
        return response

    def _host_of(self, station: Station) -> str:
        return station.host or self._own_host

    def _start(self, kind: DeputyKind) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                command_of(kind, None),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | {"GRIDHERD_HOME": self.own.path, DIRECTORY_VARIABLE: self.own.private},
                start_new_session=True,
            )
        threading.Thread(target=process.wait, daemon=True).start()
        return ours
