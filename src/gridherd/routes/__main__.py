"""`python -m gridherd.routes HOME NAME`, as the master starts it."""

import asyncio
import os
import signal
import sqlite3
import sys
from contextlib import suppress
from functools import partial

from gridherd.client.host_link import HostLink, Unwelcome
from gridherd.routes.contact import renew_contact
from gridherd.routes.daemon import RouteDaemon
from gridherd.wire import daemon
from gridherd.wire.home import Home
from gridherd.wire.locks import Lock, Locked


async def serve(home: Home, name: str) -> None:
    running = asyncio.create_task(
        RouteDaemon(home, name, partial(HostLink, home), partial(renew_contact, home, name)).run()
    )
    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, running.cancel)
    daemon.announce_ready()
    # Stopping is no different from a crash. The engine's jobs carry on.
    with suppress(asyncio.CancelledError):
        await running


def main() -> None:
    home, name = Home(sys.argv[1]), sys.argv[2]
    daemon.become_daemon(home.route_log(name))
    try:
        os.makedirs(home.route(name), exist_ok=True)
        Lock(home.route_lock(name)).sign()
        asyncio.run(serve(home, name))
    except Locked as locked:
        daemon.give_up(f"a process for route {name} already runs {locked}")
    except sqlite3.Error as error:
        daemon.give_up(f"can't use the store in {home.route(name)}: {error}")
    except (Unwelcome, OSError) as error:
        daemon.give_up(str(error))


main()
