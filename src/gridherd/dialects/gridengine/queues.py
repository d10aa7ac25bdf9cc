"""Queues and hosts as they are now, and what they offer: `qstat -f` and `-F`, `qconf -se`."""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from gridherd.core.state import Host, State
from gridherd.dialects.gridengine.queue_states import QueueNow
from gridherd.dialects.gridengine.text import Element
from gridherd.model.resources import (
    EXCLUSIVE,
    QUEUE_LIMITS,
    TEXT_TYPES,
    capacity_of,
    is_consumable,
    pool_name,
)
from gridherd.model.settings import Resource, ValueType
from gridherd.scheduler.catalog import Level

QUEUE_HEADER = "queuename                      qtype resv/used/tot. load_avg arch          states"


class Offer(NamedTuple):
    # The level (g, h or q), and c for a consumable, f for a fixed value or l for one that was found.
    source: str
    name: str
    value: str

    def __str__(self) -> str:
        return f"{self.source}:{self.name}={self.value}"


def queue_line(queue: QueueNow) -> str:
    load = "-NA-" if queue.load is None else f"{queue.load:.2f}"
    name, arch = queue.instance.name, _arch(queue)
    return f"{name:30.30} {queue.qtype:5} {queue.slots:14} {load:8} {arch:13} {queue.states}\n"


def _arch(queue: QueueNow) -> str:
    return queue.instance.facts.engine or queue.instance.facts.arch


def queue_elements(queue: QueueNow, offers: Iterable[Offer], message: str | None) -> list[Element]:
    return [
        ("name", queue.instance.name),
        ("qtype", queue.qtype),
        ("slots_used", queue.used),
        ("slots_resv", queue.reserved),
        ("slots_total", queue.instance.slots),
        ("load_avg", None if queue.load is None else f"{queue.load:.5f}"),
        ("arch", _arch(queue)),
        ("state", queue.states or None),
        ("message", message),
        *((f'resource name="{offer.name}" type="{offer.source}"', offer.value) for offer in offers),
    ]


def offers_of(
    state: State,
    queue: QueueNow,
    wanted: Collection[str],
    levels: Collection[Level] = tuple(Level),
    *,
    decimals: int = 0,
) -> Iterator[Offer]:
    """What a job could ask of the instance now, as these levels offer it. No names means all.

    `decimals` is for integers, which `qhost` prints as it does other numbers.
    """
    say = partial(say_value, decimals=decimals)
    catalog, known = state.scheduler.catalog, state.settings.all(Resource)
    values = {level: texts for level, texts in catalog.offers(queue.instance).items() if level in levels}
    for name, resource in sorted(known.items()):
        if wanted and name not in wanted:
            continue
        if is_consumable(resource) and (wanted or name == pool_name(name)):
            pools = [
                (column.level, column.pools[queue.number]) for column in catalog.columns(pool_name(name))
            ]
            left = [
                (catalog.timeline.size[pool] - catalog.timeline.used[pool], level, pool)
                for level, pool in pools
                if pool and level in values
            ]
            if left:
                amount, level, pool = min(left)
                idle = not catalog.timeline.used[pool]
                yield Offer(f"{level[0]}c", name, say(resource, idle if name == EXCLUSIVE else amount))
        elif Level.QUEUE in levels and name in QUEUE_LIMITS:
            yield Offer("qf", name, say(resource, catalog.queue_limit(name)[queue.number]))
        elif found := [(level, texts[name]) for level, texts in values.items() if name in texts]:
            level, text = found[0]
            measured = level is Level.HOST and name not in queue.instance.host_setting.complex_values
            value = text if resource.type in TEXT_TYPES else say(resource, capacity_of(resource, text))
            yield Offer(level[0] + ("l" if measured else "f"), name, value)


def say_value(resource: Resource, number: float, decimals: int = 0) -> str:
    if number == math.inf:
        return "infinity"
    match resource.type:
        case ValueType.MEMORY:
            return say_memory(number, 3)
        case ValueType.TIME:
            return f"{number // 3600:02.0f}:{number // 60 % 60:02.0f}:{number % 60:02.0f}"
        case ValueType.INT | ValueType.RSMAP:
            return f"{number:.{decimals}f}"
    return f"{number:f}"


def say_memory(size: float, decimals: int = 1) -> str:
    power = min(max(int(abs(size)).bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.{decimals}f}{' KMGT'[power]}".strip()


def load_values(host: Host | None) -> dict[str, str]:
    """The lines of `qconf -se` that are not settings."""
    if host is None:
        return {"load_values": "NONE", "processors": "0"}
    facts = host.facts
    values: dict[str, object] = {
        "arch": facts.arch,
        "num_proc": facts.slots,
        "mem_total": f"{facts.memory / 2**20:f}M",
    }
    if host.load:
        values["load_avg"] = f"{host.load.average:f}"
    if facts.gpus:
        values["gpu"] = len(facts.gpus)
    return {
        "load_values": ",".join(f"{name}={value}" for name, value in values.items()),
        "processors": str(facts.slots),
    }
