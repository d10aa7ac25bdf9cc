"""A route's process in a system cluster: one for each user with jobs there, and one that has no jobs.

Its link is its standard input, with a line of JSON for each list of messages. It ends when that does.
"""

import asyncio
import os
import socket
import sqlite3
import sys
from contextlib import suppress
from functools import partial

from gridherd.client.host_link import HostSide, Unwelcome
from gridherd.model.codec import decode, encode
from gridherd.model.hosts import Briefing, FromHost, Heartbeat, ToHost
from gridherd.routes.contact import give_contact
from gridherd.routes.daemon import RouteDaemon
from gridherd.wire import daemon
from gridherd.wire.deputy import LINK, own_home, own_log, report_for_duty
from gridherd.wire.home import Home
from gridherd.wire.locks import Lock, Locked


class DeputyLink:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, host: HostSide) -> None:
        self._reader, self._writer, self._host = reader, writer, host
        self._unsent: list[FromHost] | None = None

    def send(self, message: FromHost) -> None:
        """What comes before the `Hello` is said in it."""
        if self._unsent is not None:
            if not self._unsent:
                asyncio.get_running_loop().call_soon(self._flush)
            self._unsent.append(message)

    async def stay_up(self) -> None:
        self._write(self._host.greet(Heartbeat(0, self._host.measure_load())))
        self._unsent = []
        with suppress(ConnectionError):
            while (line := await self._reader.readline()).endswith(b"\n"):
                for message in decode(line, list[ToHost]):
                    self._host.obey(message)

    def _flush(self) -> None:
        self._write(self._unsent)
        self._unsent = []

    def _write(self, value: object) -> None:
        self._writer.write(f"{encode(value)}\n".encode())


async def _serve(is_users: bool) -> None:
    reader, writer = await asyncio.open_unix_connection(sock=socket.socket(fileno=LINK), limit=sys.maxsize)
    if not (line := await reader.readline()):
        return
    briefing = decode(line, Briefing)
    os.environ.update(briefing.environment)
    home, own, name = Home(os.environ["GRIDHERD_HOME"]), own_home(), briefing.route
    home.routes, home.sent_records = own.routes, own.sent_records
    renew = partial(give_contact, home, name, briefing.url if is_users else None, briefing.authority)
    try:
        os.makedirs(home.route(name), exist_ok=True)
        Lock(home.route_lock(name)).sign()
        await RouteDaemon(home, name, lambda host: DeputyLink(reader, writer, host), renew).run()
    except Locked as locked:
        sys.exit(f"a process for route {name} already runs {locked}")
    except (Unwelcome, OSError, sqlite3.Error) as error:
        sys.exit(f"route {name}, in {home.route(name)}: {error}")


def main() -> None:
    is_users = report_for_duty()
    daemon.become_daemon(own_log() if is_users else Home(os.environ["GRIDHERD_HOME"]).master_log)
    asyncio.run(_serve(is_users))
