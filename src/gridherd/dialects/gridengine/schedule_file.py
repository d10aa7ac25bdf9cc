"""The `schedule` file that `MONITOR=true` asks for: what runs, and what is reserved."""

import math

from gridherd.core.state import State
from gridherd.model.resources import EXCLUSIVE
from gridherd.scheduler.catalog import WHOLE_HOST, Level
from gridherd.scheduler.timeline import Charges

SEPARATOR = "::::::::\n"
# Grid Engine's way of writing "never" and "for ever".
ENDLESS = 2**32 - 1
_LEVELS = {Level.PE: "P", Level.GLOBAL: "G", Level.HOST: "H", Level.QUEUE: "Q", Level.QUOTA: "L"}


def is_monitored(state: State) -> bool:
    return state.settings.scheduler.params.get("MONITOR", "").lower() in ("true", "1")


def schedule_run(state: State, now: float) -> str:
    """One run's lines, and the separator that marks it as complete."""
    catalog, lines = state.scheduler.catalog, []

    def add(head: str, start: float, duration: float, charges: Charges, slots: dict[str, int]) -> None:
        times = ":".join(str(ENDLESS if time == math.inf else round(time)) for time in (start, duration))
        for number, amount in charges.items():
            level, place, resource = catalog.pools[number]
            shown = slots[place] if resource == EXCLUSIVE and amount == WHOLE_HOST else amount
            if level in _LEVELS:
                lines.append(f"{head}:{times}:{_LEVELS[level]}:{place}:{resource}:{shown:f}\n")

    for id, booking in state.bookings.items():
        head = f"{id.job}:{id.task}:{'STARTING' if booking.started_at == now else 'RUNNING'}"
        slots = {share.host: share.slots for share in booking.grant.shares}
        add(head, booking.started_at, booking.end - booking.started_at, booking.charges, slots)
    for job, claim in state.scheduler.claims().items():
        slots = dict(zip(claim.hosts, (count for _, count in claim.layout.parts), strict=True))
        head = f"{job}:{state.jobs[job].ready.first}:RESERVING"
        add(head, claim.date or math.inf, claim.layout.way.duration, claim.layout.charges, slots)
    return "".join(lines) + SEPARATOR
