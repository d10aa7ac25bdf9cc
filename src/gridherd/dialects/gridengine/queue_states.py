"""Queue instances as they are now."""

from collections import Counter
from typing import NamedTuple

from gridherd.core.state import State
from gridherd.model.settings import AdvanceReservation, Disabled, Faulty, Suspended
from gridherd.scheduler.catalog import Instance


class QueueNow(NamedTuple):
    number: int
    instance: Instance
    used: int
    load: float | None
    # d disabled, s suspended, S suspended as a subordinate, u its host or engine is down, E in error.
    states: str
    # The slots that advance reservations hold now.
    reserved: int
    # Why it is in the state E.
    error: str | None
    # Why a route, or a host of another version, takes no jobs. Its state is then u.
    outage: str | None = None

    @property
    def qtype(self) -> str:
        values = self.instance.values
        return "".join(kind[0] for kind in values.qtype) + "P" * bool(values.pe_list) or "N"

    @property
    def slots(self) -> str:
        return f"{self.reserved}/{self.used}/{self.instance.slots}"


def queues_now(state: State, now: float) -> list[QueueNow]:
    catalog, settings = state.scheduler.catalog, state.settings
    used = (
        catalog.timeline.used[catalog.slots.array]
        + catalog.timeline.used[catalog.slots_in_reservations.array]
    )
    reserved: Counter[str] = Counter()
    for reservation in settings.all(AdvanceReservation).values():
        if reservation.start <= now:
            reserved.update({share.instance: share.slots for share in reservation.shares})
    queues = []
    for number, (instance, slots) in enumerate(zip(catalog.instances, used.tolist(), strict=True)):
        host, name = state.hosts[instance.host], instance.name
        error = fault.reason if (fault := settings.all(Faulty).get(name)) else host.trouble
        outage, used_slots = host.refusal, int(slots)
        if host.facts.engine:
            outage = host.why_closed
            attempts = filter(None, map(state.attempt, host.running))
            used_slots = sum(not attempt.waits_in_engine for attempt in attempts)
        marks = {
            "d": name in settings.all(Disabled) or host.facts.is_login_node,
            "s": name in settings.all(Suspended),
            "u": not host.boot or host.silent or outage,
            "E": error,
            "S": instance.queue in host.subordinated,
        }
        states = "".join(letter for letter, applies in marks.items() if applies)
        load = host.load.average if host.load and not host.facts.engine else None
        queues.append(QueueNow(number, instance, used_slots, load, states, reserved[name], error, outage))
    return queues
