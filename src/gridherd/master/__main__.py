"""`python -m gridherd.master HOME`, as `gridherd up` starts it."""

import asyncio
import gc
import logging
import os
import signal
import sqlite3
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import uvloop

from gridherd import __version__
from gridherd.master.access.connections import CONNECTIONS, Limits
from gridherd.master.access.listener import CannotListen, Listener
from gridherd.master.app import make_app, make_runner
from gridherd.master.claim import HomeInUse, claim
from gridherd.master.deputies.spooling import resume_spooling
from gridherd.master.engine import Engine
from gridherd.master.office import Office, take_office
from gridherd.master.retention import keep_pruning
from gridherd.master.routes.personal import RouteKeeper
from gridherd.master.routes.shared import keep_shared_routes
from gridherd.master.usage.recorder import RECORDER
from gridherd.spool.database import CommitFailed, UnusableSpool
from gridherd.spool.location import name_of_spool
from gridherd.wire import daemon
from gridherd.wire.home import Home
from gridherd.wire.listening import read_listening
from gridherd.wire.sockets import bind_for_all
from gridherd.wire.system import read_system


async def serve(home: Home, office: Office) -> None:
    # Loading makes no garbage, and each collection would go over all that has been loaded.
    gc.disable()
    with office.at_stake():
        engine = Engine(office, home)
        resume_spooling(engine)
        runner = make_runner(app := make_app(engine, Limits()))
        port = None
        if system := read_system(home):
            from gridherd.master.system.opening import open_host_port

            port = open_host_port(engine, home, system, app)
    await runner.setup()
    assert runner.server
    work: list[Callable[[], Awaitable[None]]] = [engine.run]
    work.append(
        partial(keep_shared_routes, engine, home) if home.is_system else RouteKeeper(engine, home).run
    )
    work += [app[RECORDER].run, office.keep, partial(keep_pruning, engine, home)]
    if port:
        work.append(partial(port.serve, runner.server, app[CONNECTIONS]))
    if listening := read_listening(home):
        work.append(partial(Listener(home, listening, app[CONNECTIONS]).serve, runner.server))
    local = await app[CONNECTIONS].serve_socket(bind_for_all(home.socket), runner.server)
    running = asyncio.gather(*(run() for run in work))
    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, running.cancel)
    logging.info("master %s serves epoch %d", __version__, engine.spool.epoch)
    # What is loaded by now lives long, and the collector need not go over it again.
    gc.freeze()
    # Records have no cycles, and at the default a change to many jobs spends much of its time collecting.
    gc.set_threshold(50_000)
    gc.enable()
    daemon.announce_ready()

    # Stopping is no different from a crash: what is not committed was never acknowledged.
    with suppress(asyncio.CancelledError):
        await running
    with suppress(FileNotFoundError):
        os.unlink(home.socket)
    local.close()
    await runner.cleanup()
    await engine.close()


def main() -> None:
    home = Home(sys.argv[1])
    daemon.become_daemon(home.master_log)
    daemon.raise_file_limit()
    try:
        lock = claim(home)
        uvloop.run(serve(home, take_office(home, lock)))
        lock.sign_off()
    except (UnusableSpool, sqlite3.DatabaseError) as error:
        daemon.give_up(f"cannot use the spool {name_of_spool(home)}: {error}")
    except (HomeInUse, CannotListen, CommitFailed, OSError) as error:
        daemon.give_up(str(error))


main()
