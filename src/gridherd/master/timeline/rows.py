"""Hosts, grouped into no more rows than were asked for."""

import math
from typing import NamedTuple

from gridherd.core.state import State
from gridherd.master.reports.views import route_status
from gridherd.model.api.timeline import Row, TimelineWanted
from gridherd.scheduler.catalog import natural_order
from gridherd.scheduler.scheduler import Scheduler


class _Host(NamedTuple):
    name: str
    slots: int
    why_closed: str | None
    queued: int = 0


class Rows:
    def __init__(self, state: State, wanted: TimelineWanted) -> None:
        scheduler = state.scheduler
        catalog, part = scheduler.catalog, wanted.hosts.casefold()
        machines = [name for name, numbers in catalog.on_host.items() if catalog.is_machine[numbers[0]]]
        routes = {route.name: route for route in catalog.routes.values()}
        names = [*sorted(machines, key=natural_order), *sorted(routes)]
        names = [name for name in names if part in name.casefold()]
        self.matching = len(names)
        chosen = names[wanted.first :][: wanted.count]
        machines = [name for name in chosen if name not in routes]
        size = math.ceil(len(machines) / wanted.rows) or 1
        groups = [machines[at : at + size] for at in range(0, len(machines), size)]

        # Still without bars.
        self.rows: list[Row] = []
        # By host, the number of its row and its slots.
        self.places: dict[str, tuple[int, int]] = {}
        for group in groups:
            self._add([_machine(scheduler, name) for name in group], wanted.first, route=False)
        # A route's slots cannot be added to those of hosts, so each has a row of its own.
        for name in chosen[len(machines) :]:
            status = route_status(state, routes[name])
            self._add([_Host(name, 0, status.why_closed, status.waiting)], wanted.first, route=True)

    def _add(self, hosts: list[_Host], skipped: int, *, route: bool) -> None:
        closed = [host.why_closed for host in hosts if host.why_closed]
        row = Row(
            name=hosts[0].name,
            last=hosts[-1].name,
            first=skipped + len(self.places),
            count=len(hosts),
            route=route,
            slots=sum(host.slots for host in hosts),
            used_slots=0,
            queued=sum(host.queued for host in hosts),
            closed=len(closed),
            why_closed=closed[0] if closed else None,
            bars=[],
            rest={},
        )
        self.places |= {host.name: (len(self.rows), host.slots) for host in hosts}
        self.rows.append(row)


def _machine(scheduler: Scheduler, name: str) -> _Host:
    catalog = scheduler.catalog
    instances = [catalog.instances[number] for number in catalog.on_host[name]]
    slots = [instance.slots for instance in instances]
    reasons = [scheduler.why_closed(instance.queue, name) for instance in instances]
    # Queues may divide a host's processors, or each offer all of them.
    size = min(sum(slots), max(instances[0].facts.slots, *slots))
    return _Host(name, size, reasons[0] if all(reasons) else None)
