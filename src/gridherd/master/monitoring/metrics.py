"""`/metrics`, for Prometheus. No label names a job or a user, so the number of series stays bounded."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from aiohttp import hdrs, web
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import choose_encoder

from gridherd import __version__
from gridherd.core.state import Host, State
from gridherd.master.access.identity import caller_in
from gridherd.master.engine import Engine
from gridherd.master.monitoring import health
from gridherd.master.monitoring.census import Census
from gridherd.master.reports.views import route_status
from gridherd.model.api.views import UNFINISHED
from gridherd.model.settings import Route
from gridherd.model.tokens import Scope
from gridherd.wire.logs import printable

PATH = "/metrics"


def monitoring_routes(engine: Engine) -> list[web.RouteDef]:
    census, check = Census(), health.Health(engine)
    engine.observers.append(census.follow)

    async def get_metrics(request: web.Request) -> web.Response:
        caller_in(engine, request).require(Scope.READ)
        status = await check.status()
        await census.update(engine.state)
        families = [
            *_of_master(engine, status),
            *_of_jobs(census),
            *_of_hosts(engine.state),
            *_of_routes(engine.state),
            *engine.meters.registry.collect(),
        ]
        if engine.office.database and status is not health.Status.STALLED:
            standbys = await engine.read(engine.office.standbys)
            families.append(_gauge("standbys", "Masters that are ready to take over.", "", [[len(standbys)]]))
        encode, content_type = choose_encoder(request.headers.get(hdrs.ACCEPT, ""))
        # A thousand hosts make thousands of lines.
        body = await asyncio.to_thread(encode, _Collected(families))
        return web.Response(body=body, headers={hdrs.CONTENT_TYPE: content_type})

    return [web.get(PATH, get_metrics), web.get(health.PATH, check.serve)]


@dataclass(frozen=True)
class _Collected:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def _of_master(engine: Engine, status: health.Status) -> Iterator[Metric]:
    yield _gauge("build_info", "The master's version.", "version", [[__version__, 1]])
    yield _gauge("epoch", "It rises with each start of a master.", "", [[engine.spool.epoch]])
    yield _gauge("health", "What /health says.", "status", ([each, each is status] for each in health.Status))


def _of_jobs(census: Census) -> Iterator[Metric]:
    now = time.time()
    yield _gauge("jobs", "Unfinished jobs.", "state", ([state, census.jobs[state]] for state in UNFINISHED))
    tasks = ([state, census.tasks[state]] for state in ("waiting", "running", "error"))
    yield _gauge("tasks", "Unfinished tasks. Those that are held count as waiting.", "state", tasks)
    age = max(now - min(census.waiting_since.values(), default=now), 0)
    yield _gauge("oldest_waiting_job_seconds", "The age of the oldest job in the state waiting.", "", [[age]])


def _of_hosts(state: State) -> Iterator[Metric]:
    hosts = {name: host for name, host in state.hosts.items() if not host.facts.engine}
    counts = Counter(map(_condition, hosts.values()))
    yield _gauge("hosts", "Hosts.", "state", ([each, counts[each]] for each in ("up", "closed", "down")))
    up = ([name, _condition(host) == "up"] for name, host in hosts.items())
    yield _gauge("host_up", "Whether the host's execd can take jobs.", "host", up)
    slots = ([name, host.facts.slots] for name, host in hosts.items())
    yield _gauge("host_slots", "The slots that the host offers.", "host", slots)
    used = ([name, sum(share.slots for share in host.shares.values())] for name, host in hosts.items())
    yield _gauge("host_slots_used", "The slots that jobs have on the host.", "host", used)


def _of_routes(state: State) -> Iterator[Metric]:
    routes = [route_status(state, route) for route in state.settings.all(Route).values()]
    up = ([route.name, route.engine, not route.why_closed] for route in routes)
    yield _gauge("route_up", "Whether the route takes jobs.", "route engine", up)
    tasks = ([route.name, each, getattr(route, each)] for route in routes for each in ("waiting", "running"))
    yield _gauge("route_tasks", "Tasks in the route's engine.", "route state", tasks)


def _condition(host: Host) -> str:
    if not host.boot or host.leaving or host.silent:
        return "down"
    return "closed" if host.why_closed else "up"


def _gauge(name: str, meaning: str, labels: str, rows: Iterable[list[Any]]) -> Metric:
    """Each row has its labels' values, and then its number."""
    family = GaugeMetricFamily(f"gridherd_{name}", meaning, labels=labels.split())
    for *values, number in rows:
        family.add_metric([printable(str(value)) for value in values], float(number))
    return family
