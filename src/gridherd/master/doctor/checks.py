"""The table of checks, and the route that runs them."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from aiohttp import web

from gridherd.core.state import State
from gridherd.master.bodies import json_response
from gridherd.master.doctor import daemons, issuers, members, site, spool
from gridherd.master.doctor.snapshot import Check, Snapshot, failed
from gridherd.master.engine import Engine
from gridherd.master.reports import views
from gridherd.master.usage.recorder import RECORDER
from gridherd.model.api.findings import Diagnosis, Finding
from gridherd.model.settings import Queue, Route

CHECKS: tuple[Check, ...] = (
    daemons.master,
    spool.database,
    daemons.hosts,
    daemons.containment,
    daemons.routes,
    members.certificates,
    members.versions,
    site.queue,
    site.scratch,
    site.wrapper,
    site.mpi_script,
    site.worker_software,
    issuers.issuers,
    site.usage_records,
)
PATIENCE = 20.0


async def examine(engine: Engine, request: web.Request) -> web.Response:
    await engine.commit()
    await _hear_from_routes(engine)
    backlog, oldest = await engine.read(engine.spool.usage.backlog)
    is_durable, standbys = (
        await engine.read(engine.office.is_durable),
        await engine.read(engine.office.standbys),
    )
    state = engine.state
    snapshot = Snapshot(
        state.settings,
        [views.host_status(host) for host in state.hosts.values() if not host.facts.engine],
        [views.route_status(state, route) for route in state.settings.all(Route).values()],
        _closed_queues(state),
        backlog,
        max(time.time() - oldest, 0) if oldest else 0,
        request.app[RECORDER].trouble,
        cgroups={
            n: h.facts.cgroup
            for n, h in state.hosts.items()
            if h.pid and h.facts.slots and not h.facts.engine
        },
        database=engine.office.database,
        is_durable=is_durable,
        standbys=tuple(standbys),
    )
    if engine.tenancy.is_system:
        from gridherd.master.system.members import MEMBERSHIP

        membership = request.app[MEMBERSHIP]
        until = membership.authority.expires_at.timestamp()
        snapshot = replace(snapshot, members=membership.statuses(), authority_until=until)
    found = await asyncio.gather(*(run_check(check, snapshot) for check in CHECKS))
    return json_response(Diagnosis([finding for findings in found for finding in findings]))


async def run_check(check: Check, snapshot: Snapshot) -> list[Finding]:
    try:
        return await asyncio.wait_for(asyncio.to_thread(lambda: list(check(snapshot))), PATIENCE)
    except TimeoutError:
        return [failed(check.__name__, f"no answer in {PATIENCE:g} s", "see whether its file system hangs")]
    except OSError as error:
        return [failed(check.__name__, str(error), "mend that, and check again")]


def _closed_queues(state: State) -> frozenset[str]:
    def is_open(queue: Queue) -> bool:
        hosts = state.settings.hosts_in(queue.hostlist)
        return any(host in state.hosts and not state.scheduler.why_closed(queue.name, host) for host in hosts)

    return frozenset(name for name, queue in state.settings.all(Queue).items() if not is_open(queue))


async def _hear_from_routes(engine: Engine) -> None:
    """One that was just set up, or whose master has just started, has no verdict yet."""
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE):
            while not all(
                views.route_status(engine.state, route).checked
                for route in engine.state.settings.all(Route).values()
            ):
                await asyncio.sleep(0.05)
