"""Each cluster queue's slots by their state: `qstat -g c`."""

from collections.abc import Iterator
from itertools import groupby

from gridherd.dialects.gridengine.listing import XML_START
from gridherd.dialects.gridengine.queue_states import QueueNow
from gridherd.dialects.gridengine.text import xml_lines

_HEADER = "CLUSTER QUEUE                   CQLOAD   USED    RES  AVAIL  TOTAL aoACDS  cdsuE  "
_NEEDS_A_PERSON = frozenset("cdsuE")
# All of Grid Engine's states, though a queue here is only ever in d, s, S, u and E.
STATES = {
    "s": "suspend_manual",
    "A": "suspend_threshold",
    "S": "suspend_on_subordinate",
    "C": "suspend_calendar",
    "u": "unknown",
    "a": "load_alarm",
    "d": "disabled_manual",
    "D": "disabled_calendar",
    "c": "ambiguous",
    "o": "orphaned",
    "E": "error",
}


def summary_text(queues: list[QueueNow], *, extended: bool) -> Iterator[str]:
    letters = "".join(f"{letter:>5} " for letter in STATES).rstrip() * extended
    yield f"{_HEADER}{letters}\n{'-' * (146 if extended else 80)}\n"
    for name, load, members in _cluster_queues(queues):
        counts = "".join(f"{count:6} " for count in _by_use(members).values())
        states = "".join(f"{count:5} " for count in _by_state(members).values()) * extended
        yield f"{name:30.30} {'-NA-' if load is None else f'{load:.2f}':>7} {counts}{states}\n"


def summary_xml(queues: list[QueueNow], *, extended: bool) -> Iterator[str]:
    yield XML_START
    for name, load, members in _cluster_queues(queues):
        fields = {"name": name, "load": None if load is None else f"{load:.5f}", **_by_use(members)}
        states = _by_state(members) if extended else {}
        yield from xml_lines([("cluster_queue_summary", [*fields.items(), *states.items()])], 1)
    yield "</job_info>\n"


def _cluster_queues(queues: list[QueueNow]) -> Iterator[tuple[str, float | None, list[QueueNow]]]:
    for name, group in groupby(queues, lambda queue: queue.instance.queue):
        members = list(group)
        loads = [queue.load / queue.instance.facts.slots for queue in members if queue.load is not None]
        yield name, sum(loads) / len(loads) if loads else None, members


def _by_use(queues: list[QueueNow]) -> dict[str, int]:
    closed = sum(queue.instance.slots for queue in queues if queue.states)
    stuck = sum(queue.instance.slots for queue in queues if _NEEDS_A_PERSON.intersection(queue.states))
    return {
        "used": sum(queue.used for queue in queues),
        "resv": sum(queue.reserved for queue in queues),
        "available": sum(max(queue.instance.slots - queue.used, 0) for queue in queues if not queue.states),
        "total": sum(queue.instance.slots for queue in queues),
        "temp_disabled": closed - stuck,
        "manual_intervention": stuck,
    }


def _by_state(queues: list[QueueNow]) -> dict[str, int]:
    return {
        name: sum(queue.instance.slots for queue in queues if letter in queue.states)
        for letter, name in STATES.items()
    }
