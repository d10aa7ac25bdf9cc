"""`/v1/status` and `/v1/hosts`. Free amounts are read from the scheduler's pools, so it would give those."""

import asyncio
import math
import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

from aiohttp import web

from gridherd import __version__
from gridherd.core.state import Host, State
from gridherd.master.bodies import json_response
from gridherd.master.engine import Engine
from gridherd.master.reports.views import host_status, route_status
from gridherd.model.api.host_use import JOBS_LISTED, Hosts, HostState, HostUse, QueueUse, ResourceUse
from gridherd.model.api.views import ClusterStatus, MasterStatus
from gridherd.model.resources import EXCLUSIVE, SLOTS, is_consumable, pool_name
from gridherd.model.settings import GLOBAL, AdvanceReservation, Resource, Route, ValueType
from gridherd.scheduler.catalog import WHOLE_HOST, Level, natural_order
from gridherd.scheduler.explain import LOGIN_NODE
from gridherd.scheduler.needs import set_aside
from gridherd.wire.listening import public_address
from gridherd.wire.locks import host_name

HOSTS_AT_ONCE = 100


async def get_status(engine: Engine, request: web.Request) -> web.Response:
    database = engine.office.database
    standbys = await engine.read(engine.office.standbys) if database else []
    hosts = [host_status(host) for host in engine.state.hosts.values() if not host.facts.engine]
    routes = [route_status(engine.state, route) for route in engine.state.settings.all(Route).values()]
    master = MasterStatus(os.getpid(), host_name(), __version__)
    home = engine.home
    return json_response(
        ClusterStatus(
            home.path,
            master,
            hosts,
            len(engine.state.jobs),
            *public_address(home),
            routes,
            database,
            standbys,
        )
    )


async def get_hosts(engine: Engine, request: web.Request) -> web.Response:
    await engine.commit()
    survey = Survey(engine.state, time.time())
    routes = [route_status(engine.state, route) for route in engine.state.settings.all(Route).values()]
    hosts = []
    for count, host in enumerate(survey.hosts(), 1):
        hosts.append(host)
        if not count % HOSTS_AT_ONCE:
            await asyncio.sleep(0)
    return json_response(Hosts(hosts, survey.resources(GLOBAL), routes))


class Survey:
    """The pools at one moment."""

    def __init__(self, state: State, now: float) -> None:
        self._state, self._catalog = state, state.scheduler.catalog
        catalog, self._known = self._catalog, state.settings.all(Resource)
        consumed = {pool_name(name) for name, resource in self._known.items() if is_consumable(resource)}
        # A resource's pools are made when they are first asked for.
        columns = [column for name in sorted(consumed) for column in catalog.columns(name)]
        self._pools: dict[str, dict[str, int]] = defaultdict(dict)
        for column in columns:
            for number in set(column.pools) - {0} if column.level is not Level.QUEUE else ():
                pool = catalog.pools[number]
                self._pools[pool.place][pool.resource] = number
        current = [kept for kept in state.settings.all(AdvanceReservation).values() if kept.start <= now]
        left = catalog.timeline.size - catalog.timeline.used
        for kept in current:
            for number, amount in set_aside(catalog, kept).items():
                left[number] -= amount
        self._size: list[float] = catalog.timeline.size.tolist()
        self._left: list[float] = left.clip(0).tolist()
        self._maintenance = {
            share.host: kept for kept in current if kept.maintenance for share in kept.shares
        }

    def hosts(self) -> Iterator[HostUse]:
        machines = [host for host in self._state.hosts.values() if not host.facts.engine]
        return map(self._host, sorted(machines, key=lambda host: natural_order(host.facts.name)))

    def resources(self, place: str) -> list[ResourceUse]:
        return [
            ResourceUse(name, self._known[name].type is ValueType.MEMORY, self._size[pool], self._left[pool])
            for name, pool in self._pools[place].items()
            if name != EXCLUSIVE and (name != SLOTS or place == GLOBAL) and self._size[pool] < math.inf
        ]

    def _host(self, host: Host) -> HostUse:
        facts, catalog, pools = host.facts, self._catalog, self._pools[host.facts.name]
        used: Counter[str] = Counter()
        for share in host.shares.values():
            used[share.queue] += share.slots
        queues, free = [], 0.0
        for number in catalog.on_host.get(facts.name, ()):
            at = catalog.instances[number]
            closed = self._state.scheduler.why_closed(at.queue, at.host)
            queues.append(QueueUse(at.queue, at.slots, used[at.queue], closed))
            free += 0 if closed else self._left[catalog.slots.pools[number]]
        # The pool 0 has no limit.
        limit, whole = pools.get(SLOTS, 0), pools.get(EXCLUSIVE, 0)
        state, why = self._condition(host, queues)
        load = None if state is HostState.DOWN else host.load
        jobs = sorted({id.job for id in host.shares})
        return HostUse(
            name=facts.name,
            state=state,
            why_closed=why,
            arch=facts.arch,
            processors=facts.slots,
            memory=facts.memory,
            load=round(load.average, 2) if load else None,
            memory_used=load.memory_used if load else None,
            slots=int(min(sum(queue.slots for queue in queues), self._size[limit])),
            used_slots=used.total(),
            free_slots=int(min(free, self._left[limit], self._left[whole])),
            exclusive=self._is_taken_whole(host),
            job_count=len(jobs),
            jobs=jobs[:JOBS_LISTED],
            resources=self.resources(facts.name),
            queues=queues,
        )

    def _is_taken_whole(self, host: Host) -> bool:
        """Such a job is alone there, so any one tells."""
        attempt = next(filter(None, map(self._state.attempt, host.shares)), None)
        amounts = attempt.grant.amounts if attempt else ()
        return any(each.resource == EXCLUSIVE and each.per_host == WHOLE_HOST for each in amounts)

    def _condition(self, host: Host, queues: list[QueueUse]) -> tuple[HostState, str | None]:
        if host.refusal or host.silent or host.leaving or not host.boot:
            return HostState.DOWN, host.why_closed
        if host.facts.is_login_node:
            return HostState.LOGIN, LOGIN_NODE
        if window := self._maintenance.get(host.facts.name):
            return HostState.MAINTENANCE, f"it is in the maintenance window {window.name} (qrstat shows it)"
        if all(queue.why_closed for queue in queues):
            return HostState.CLOSED, queues[0].why_closed if queues else "it is in no queue"
        return HostState.OPEN, None
