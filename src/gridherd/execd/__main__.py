"""`python -m gridherd.execd HOME NAME`, as `gridherd up` starts it."""

import asyncio
import gc
import logging
import os
import signal
import sys
from pathlib import Path

import uvloop
from msgspec.structs import replace

from gridherd.client.host_link import Unwelcome
from gridherd.dialects.gridengine.environment import Site
from gridherd.execd import master_log
from gridherd.execd.cgroups import find_parent
from gridherd.execd.daemon import Execd
from gridherd.execd.facts import find_facts
from gridherd.execd.shepherd import STARTER
from gridherd.execd.vouching import Vouching
from gridherd.shepherd.processes import can_brand
from gridherd.wire import daemon
from gridherd.wire.home import Home
from gridherd.wire.locks import Lock, Locked
from gridherd.wire.plan import Plan, read_plan
from gridherd.wire.system import read_system


async def serve(home: Home, name: str, plan: Plan) -> None:
    facts = replace(find_facts(name, plan), is_login_node=plan.slots == 0 or os.path.exists(home.routes_only))
    cgroups = find_parent(Path(home.host(name)), is_system=home.is_system)
    facts = replace(facts, cgroup=cgroups.features if cgroups else None)
    shell = os.environ.get("SHELL", "/bin/sh")
    site = Site(home, name, facts.arch, plan.tmp, os.path.expanduser("~"), shell, STARTER)
    if not (can_brand() or cgroups or home.is_system):
        logging.warning("the hard limit on file locks is finite, so a job can outlive a killed shepherd")

    execd = Execd(facts, site, daemon.raise_file_limit(), cgroups)
    await execd.recover()
    chores = [asyncio.create_task(Vouching(home, uplink).serve())] if (uplink := execd.link.uplink) else []
    if (system := read_system(home)) and system.runs_master:
        chores.append(asyncio.create_task(master_log.keep_rotating(home, system.account)))
    linked = asyncio.create_task(execd.link.stay_up())
    stopping = asyncio.Event()
    linked.add_done_callback(lambda _: stopping.set())
    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    gc.freeze()
    daemon.announce_ready()
    await stopping.wait()
    for chore in chores:
        chore.cancel()
    if linked.done():
        linked.result()
    await execd.leave()


def main() -> None:
    home, name = Home(sys.argv[1]), sys.argv[2]
    daemon.become_daemon(home.execd_log(name))
    try:
        # First, because it opens lock files, and closing this execd's own would unlock it.
        plan = read_plan(home)
        Lock(home.execd_lock(name)).sign()
        uvloop.run(serve(home, name, plan))
    except Locked as locked:
        daemon.give_up(f"an execd for {name} already runs {locked}")
    except (Unwelcome, OSError) as error:
        daemon.give_up(str(error))


main()
