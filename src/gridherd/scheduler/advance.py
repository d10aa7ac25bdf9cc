"""Advance reservations: holds with fixed dates, which every job outside them must respect."""

from collections import defaultdict
from dataclasses import replace as replace_way

from msgspec.structs import replace

from gridherd.model.attempts import Amount, Share
from gridherd.model.resources import EXCLUSIVE, SLOTS
from gridherd.model.settings import AdvanceReservation
from gridherd.scheduler.catalog import WHOLE_HOST, Catalog
from gridherd.scheduler.fit import best_of, place
from gridherd.scheduler.needs import plain_needs, promised_to, set_aside
from gridherd.scheduler.outlook import SOON, Hold, Outlook
from gridherd.scheduler.shape import Kind, shape_of


def advance_holds(catalog: Catalog, now: float) -> dict[Hold, AdvanceReservation]:
    """One that is closing holds on until its jobs are gone, which is soon."""
    return {
        Hold(set_aside(catalog, kept), max(kept.start, now), now + SOON if kept.closing else kept.end): kept
        for kept in catalog.settings.all(AdvanceReservation).values()
        if not kept.closing or kept.start <= now
    }


def lay_out(catalog: Catalog, wanted: AdvanceReservation, now: float) -> AdvanceReservation | None:
    """It with its slots, if they are sure to be free. Jobs that wait must make other plans."""
    if wanted.maintenance:
        return _with_whole_hosts(catalog, wanted)
    shape = shape_of(catalog, Kind(wanted.request, wanted.owner, None, False))
    ways = [
        replace_way(way, needs=plain_needs(catalog, way.demand.amounts))
        for way in shape.ways
        if not way.routed
    ]
    outlook = Outlook(catalog.timeline, now, advance_holds(catalog, now))
    free = outlook.least_free(wanted.start, wanted.end - wanted.start)
    if (layout := best_of([place(way, free) for way in ways])) is None:
        return None
    shares = tuple(Share(*catalog.instances[number][:2], slots) for number, slots in layout.parts)
    pe = layout.way.pe.name if layout.way.pe else None
    return replace(wanted, shares=shares, amounts=shape.demand.amounts, pe=pe)


def without_room(catalog: Catalog) -> set[str]:
    """The reservations that do not fit these settings. A maintenance window takes whatever there is."""
    known = catalog.settings.all(AdvanceReservation)
    promised = {
        name: promised_to(catalog, kept)
        for name, kept in known.items()
        if not (kept.maintenance or kept.closing)
    }
    lacking = {
        name
        for name in promised
        for share in known[name].shares
        if (share.queue, share.host) not in catalog.index
    }
    held: defaultdict[int, float] = defaultdict(float)
    changes = [
        change for name in promised for change in ((known[name].start, 1, name), (known[name].end, -1, name))
    ]
    for _, sign, name in sorted(changes):
        for pool, amount in promised[name].items():
            held[pool] += sign * amount
            if sign > 0 and round(held[pool], 6) > catalog.timeline.size.item(pool):
                lacking.add(name)
    return lacking


def _with_whole_hosts(catalog: Catalog, wanted: AdvanceReservation) -> AdvanceReservation | None:
    chosen = catalog.matching(wanted.request.queues or ("*",)).nonzero()[0].tolist()
    hosts = {catalog.instances[number].host for number in chosen if number not in catalog.routes}
    shares = tuple(Share(at.queue, at.host, at.slots) for at in catalog.instances if at.host in hosts)
    amounts = Amount(SLOTS, per_slot=1), Amount(EXCLUSIVE, per_host=WHOLE_HOST)
    return replace(wanted, shares=shares, amounts=amounts) if shares else None
