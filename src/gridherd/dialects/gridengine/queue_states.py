"""Queue instances as they are now."""

from typing import NamedTuple

from gridherd.core.state import State
from gridherd.model.settings import Disabled
from gridherd.scheduler.catalog import Instance


class QueueNow(NamedTuple):
    number: int
    instance: Instance
    used: int
    load: float | None
    # d disabled, s suspended, S suspended as a subordinate, u its host is down, E in error.
    states: str
    # The slots that advance reservations hold now.
    reserved: int = 0
    # Why it is in the state E.
    error: str | None = None

    @property
    def qtype(self) -> str:
        values = self.instance.values
        return "".join(kind[0] for kind in values.qtype) + "P" * bool(values.pe_list) or "N"

    @property
    def slots(self) -> str:
        return f"{self.reserved}/{self.used}/{self.instance.slots}"


def queues_now(state: State, now: float) -> list[QueueNow]:
    catalog, disabled = state.scheduler.catalog, state.settings.all(Disabled)
    used = catalog.timeline.used[catalog.slots.array].tolist()
    queues = []
    for number, instance in enumerate(catalog.instances):
        host = state.hosts[instance.host]
        states = (
            "d" * (instance.name in disabled)
            + "u" * (not host.boot or host.silent)
            + "E" * bool(host.trouble)
        )
        queues.append(
            QueueNow(number, instance, int(used[number]), host.load.average if host.load else None, states)
        )
    return queues
