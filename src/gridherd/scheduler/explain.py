"""Why a job does not fit. The verdict is always `place`'s; this only finds the amounts behind it."""

from collections.abc import Callable, Iterator

import numpy as np

from gridherd.model.layouts import MOST_SLOTS, ONE_HOST
from gridherd.model.quantities import say_size
from gridherd.model.reasons import AtCap, Busy, Closed, Reason, Shortage, TooLarge, Unmatched, Unsuitable
from gridherd.model.resources import EXCLUSIVE, MEMORY, SLOTS
from gridherd.scheduler.catalog import Catalog, Level
from gridherd.scheduler.fit import place, place_shape
from gridherd.scheduler.needs import Need, total_of
from gridherd.scheduler.shape import Shape, Way, named_environments, objection
from gridherd.scheduler.timeline import UNLIMITED_POOL, Amounts, Indexes

_PLACES = {
    Level.GLOBAL: "in the cluster",
    Level.HOST: "on host {}",
    Level.QUEUE: "in {}",
    Level.PE: "in the parallel environment {}",
    Level.QUOTA: "under the quota {}",
    Level.RESERVATION: "in {}",
    Level.USER: "for {} (maxujobs)",
}


LOGIN_NODE = "only DAG managers and the local universe run there, until `gridherd up --on local`"


def why_never(catalog: Catalog, shape: Shape) -> list[Reason]:
    """Empty if the job would fit the cluster with every queue open and empty."""
    size = catalog.timeline.size
    if place_shape(shape, lambda way: size):
        return []
    if shape.ways:
        return shortages(catalog, shape, size, TooLarge) + narrowing(catalog, shape)
    on_login_nodes = tuple(at.name for at in catalog.instances if at.facts.is_login_node)
    closed: list[Reason] = [Closed(on_login_nodes, LOGIN_NODE)] if on_login_nodes else []
    return [*dict.fromkeys(_unsuitable(catalog, shape)), *_declined(shape), *closed] or [
        Unsuitable((), "no queue that it may use has a host")
    ]


def narrowing(catalog: Catalog, shape: Shape) -> list[Reason]:
    """The clauses of its requirements that keep it off some hosts, and what keeps it out of routes."""
    of_clauses = _unsuitable(catalog, shape) if shape.kind.request.match else ()
    return [*(reason for reason in of_clauses if isinstance(reason, Unmatched)), *_declined(shape)]


def _declined(shape: Shape) -> list[Reason]:
    return [Unsuitable((route,), why) for route, why in shape.declined.items()]


def why_closed(catalog: Catalog, shape: Shape, reason_of: Callable[[str, str], str | None]) -> list[Reason]:
    by_reason: dict[str, dict[str, None]] = {}
    for way in shape.ways:
        for number in way.instances[
            catalog.timeline.capacity[catalog.slots.array[way.instances]] == 0
        ].tolist():
            instance = catalog.instances[number]
            if reason := reason_of(instance.queue, instance.host):
                by_reason.setdefault(reason, {})[instance.queue if way.routed else instance.name] = None
    return [Closed(tuple(names), reason) for reason, names in by_reason.items()]


def shortages(catalog: Catalog, shape: Shape, free: Amounts, kind: type[Shortage]) -> list[Reason]:
    return list(
        dict.fromkeys(reason for way in shape.ways for reason in _shortages(catalog, way, free, kind))
    )


def _unsuitable(catalog: Catalog, shape: Shape) -> Iterator[Reason]:
    request, settings = shape.kind.request, catalog.settings
    for pe in named_environments(settings, request.pe) if request.pe else ():
        if reason := objection(settings, pe, request, shape.kind.owner):
            yield Unsuitable((), reason)
    for conditions in shape.conditions if catalog.is_machine.any() else ():
        left = catalog.is_machine.copy()
        for met, failure, is_clause, _ in conditions:
            if is_clause:
                suiting = {catalog.instances[at].host for at in np.flatnonzero(met).tolist()}
                if failing := len(catalog.on_host) - len(suiting):
                    yield Unmatched(failure, failing, len(catalog.on_host))
            elif names := tuple(catalog.instances[at].name for at in np.flatnonzero(left & ~met).tolist()):
                yield Unsuitable(names, failure)
            left &= met
        if left.any():
            yield Unsuitable(
                (), f"none of those that suit it matches -masterq {','.join(request.master_queues)}"
            )


def _shortages(catalog: Catalog, way: Way, free: Amounts, kind: type[Shortage]) -> Iterator[Reason]:
    """Name each need that is too much by itself, or else say how many slots there are by all together."""
    plenty = np.where(np.isinf(catalog.timeline.size), np.inf, 2.0**62)
    if not place(way, plenty):
        hosts = len({way.demand.host_of(instance) for instance in way.instances.tolist()})
        yield kind("hosts", way.least // way.step, hosts, f"for {way.step} slots on each")
        return
    blocking: list[Reason] = []
    notes: list[Reason] = []
    for need, pools in zip(way.needs, way.pools, strict=True):
        if way.routed and need.column is catalog.slots:
            route = catalog.routes[way.instances.item()]
            # One that is closed is told of as such.
            if free[pools.item()] < 1 <= catalog.timeline.capacity[pools.item()]:
                blocking.append(AtCap(route.name, route.max_in_flight))
            continue
        alone = plenty.copy()
        alone[pools] = free[pools]
        # Idle slots on a host that is held exclusively look free, so that is always worth a word.
        hidden = (
            need.amount.resource == EXCLUSIVE
            and (free[pools] < need.amount.per_host + 1 - way.demand.exclusive).any()
        )
        if hidden and kind is Busy:
            notes.append(_shortage(catalog, way, need, pools, free, kind))
        # Within an advance reservation, exclusive use only repeats the count of slots.
        elif not place(way, alone) and (
            need.amount.resource != EXCLUSIVE or way.demand.exclusive or not blocking
        ):
            blocking.append(_shortage(catalog, way, need, pools, free, kind))
    if not blocking and not way.routed:
        widest = place(way.with_sizes(((1, MOST_SLOTS),)), free)
        where = "on any one host" if way.rule == ONE_HOST else _by_rule(way)
        others = ", ".join(a.resource for a in way.demand.amounts if a.resource not in (SLOTS, EXCLUSIVE))
        blocking.append(
            kind(
                SLOTS,
                way.least,
                widest.slots if widest else 0,
                where + f" along with {others}" * bool(others),
            )
        )
    yield from blocking + notes


def _shortage(
    catalog: Catalog,
    way: Way,
    need: Need,
    pools: Indexes,
    free: Amounts,
    kind: type[Shortage],
) -> Reason:
    # In the instances' order, as the pools' own depends on when each host joined.
    amount, distinct = need.amount, np.fromiter(dict.fromkeys(pools.tolist()), np.intp)
    if kind is Busy and amount.resource != EXCLUSIVE and need.column.level in (Level.HOST, Level.QUEUE):
        free = _less_exclusive_hosts(way, pools, free)
    amounts = free[distinct].clip(0, 2.0**62)
    if amount.resource == EXCLUSIVE and kind is Busy:
        idle = int((amounts == catalog.timeline.size[distinct]).sum())
        if way.demand.exclusive:
            return Busy(
                EXCLUSIVE, 1, idle, f"exclusive use of its hosts, and {idle} of {len(distinct)} are idle"
            )
        taken = int((amounts == 0).sum())
        return Busy(
            EXCLUSIVE,
            1,
            0,
            f"hosts that exclusive jobs do not hold, and they hold {taken} of {len(distinct)}",
        )
    best = catalog.pools[distinct[amounts.argmax()]]
    where = _PLACES[best.level].format(best.place)
    if best.level is Level.QUOTA:
        size = catalog.timeline.size[distinct[amounts.argmax()]]
        where += f" (of {say_size(size) if amount.resource == MEMORY else f'{size:g}'})" * (kind is Busy)
    if len(distinct) == 1:
        return kind(amount.resource, total_of(amount, way.least), amounts.item(), where)
    share = way.least if way.rule == ONE_HOST else way.step
    # "It needs one slot" would say nothing of a job that takes them wherever they are.
    takes_any_slot = amount.resource == SLOTS and share == 1 < way.least and not way.rule.isdigit()
    if way.rule == ONE_HOST or (amounts.max() < total_of(amount, share) and not takes_any_slot):
        spread = f"on each of {way.least // share} hosts" if way.rule.isdigit() else "on each of its hosts"
        found, each = amounts.max().item(), spread * (share < way.least)
        return kind(amount.resource, total_of(amount, share), found, f"in one place, {where},", each)
    if not amount.per_slot:
        hosts = int((amounts >= amount.per_host).sum())
        return kind(SLOTS, way.least, hosts * way.step, f"on the {hosts} hosts with enough {amount.resource}")
    unit = amount.per_slot * way.step
    usable = (amounts >= unit) * unit if way.rule.isdigit() else amounts // unit * unit
    quota = f" (as {where})" if best.level is Level.QUOTA else ""
    return kind(amount.resource, amount.per_slot * way.least, usable.sum().item(), _by_rule(way) + quota)


def _by_rule(way: Way) -> str:
    return f"in shares of {way.rule} slots a host" if way.rule.isdigit() else f"by the rule {way.rule}"


def _less_exclusive_hosts(way: Way, pools: Indexes, free: Amounts) -> Amounts:
    """What an exclusive job leaves idle on its hosts is not free."""
    left = free.copy()
    for need, wholes in zip(way.needs, way.pools, strict=True):
        if need.amount.resource == EXCLUSIVE and need.column.level is Level.HOST:
            left[pools[(free[wholes] <= 0) & (pools != UNLIMITED_POOL)]] = 0
    return left
