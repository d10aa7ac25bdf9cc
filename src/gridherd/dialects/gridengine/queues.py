"""Queues, hosts and quotas as they are now: `qstat -f`, `-F` and `-g c`, `qhost`, `qquota`."""

import math
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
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
SUMMARY_HEADER = "CLUSTER QUEUE                   CQLOAD   USED    RES  AVAIL  TOTAL aoACDS  cdsuE  "
HOST_HEADER = "HOSTNAME                ARCH         NCPU NSOC NCOR NTHR  LOAD  MEMTOT  MEMUSE  SWAPTO  SWAPUS"


class Offer(NamedTuple):
    # The level (g, h or q), and c for a consumable, f for a fixed value or l for one that was found.
    source: str
    name: str
    value: str


def queue_line(queue: QueueNow) -> str:
    load = "-NA-" if queue.load is None else f"{queue.load:.2f}"
    name, arch = queue.instance.name, queue.instance.facts.arch
    return f"{name:30.30} {queue.qtype:5} {queue.slots:14} {load:8} {arch:13} {queue.states}\n"


def queue_elements(queue: QueueNow, offers: Iterable[Offer]) -> list[Element]:
    return [
        ("name", queue.instance.name),
        ("qtype", queue.qtype),
        ("slots_used", queue.used),
        ("slots_resv", 0),
        ("slots_total", queue.instance.slots),
        ("load_avg", None if queue.load is None else f"{queue.load:.5f}"),
        ("arch", queue.instance.facts.arch),
        ("state", queue.states or None),
        *((f'resource name="{offer.name}" type="{offer.source}"', offer.value) for offer in offers),
    ]


def summaries(queues: list[QueueNow]) -> Iterator[dict[str, object]]:
    """For each cluster queue, the fields of `qstat -g c -xml`."""
    for name, group in groupby(queues, lambda queue: queue.instance.queue):
        members = list(group)
        loads = [queue.load / queue.instance.facts.slots for queue in members if queue.load is not None]
        yield {
            "name": name,
            "load": round(sum(loads) / len(loads), 5) if loads else None,
            "used": sum(queue.used for queue in members),
            "resv": 0,
            "available": sum(
                max(queue.instance.slots - queue.used, 0) for queue in members if not queue.states
            ),
            "total": sum(queue.instance.slots for queue in members),
            "temp_disabled": 0,
            "manual_intervention": sum(queue.instance.slots for queue in members if queue.states),
        }


def summary_line(summary: dict[str, object]) -> str:
    name, load, *counts = summary.values()
    return (
        f"{name:30.30} {'-NA-' if load is None else f'{load:.2f}':>7} {''.join(f'{n:6} ' for n in counts)}\n"
    )


def offers_of(
    state: State, queue: QueueNow, wanted: Collection[str], *, in_queue: bool = True
) -> Iterator[Offer]:
    """What a job could ask of the instance now, or only of its host. No names means all."""
    catalog, known = state.scheduler.catalog, state.settings.all(Resource)
    values = {
        level: texts
        for level, texts in catalog.offers(queue.instance).items()
        if in_queue or level is not Level.QUEUE
    }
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
                yield Offer(f"{level[0]}c", name, say_value(resource, idle if name == EXCLUSIVE else amount))
        elif in_queue and name in QUEUE_LIMITS:
            yield Offer("qf", name, say_value(resource, catalog.queue_limit(name)[queue.number]))
        elif found := [(level, texts[name]) for level, texts in values.items() if name in texts]:
            level, text = found[0]
            measured = level is Level.HOST and name not in queue.instance.host_setting.complex_values
            value = text if resource.type in TEXT_TYPES else say_value(resource, capacity_of(resource, text))
            yield Offer(level[0] + ("l" if measured else "f"), name, value)


def say_value(resource: Resource, number: float) -> str:
    if number == math.inf:
        return "infinity"
    match resource.type:
        case ValueType.MEMORY:
            return say_memory(number, 3)
        case ValueType.TIME:
            return f"{number // 3600:02.0f}:{number // 60 % 60:02.0f}:{number % 60:02.0f}"
        case ValueType.INT | ValueType.RSMAP:
            return f"{number:.0f}"
    return f"{number:f}"


def say_memory(size: float, decimals: int = 1) -> str:
    power = min(max(int(abs(size)).bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.{decimals}f}{' KMGT'[power]}".strip()


def host_line(name: str, host: Host | None) -> str:
    cells: list[object] = ["-"] * 10
    if host:
        facts, load = host.facts, host.load
        cells = [
            *(facts.arch, facts.slots, facts.sockets, facts.cores, facts.slots),
            f"{load.average:.2f}" if load else "-",
            say_memory(facts.memory),
            say_memory(load.memory_used) if load else "-",
            say_memory(facts.swap),
            say_memory(load.swap_used) if load else "-",
        ]
    return "{:23} {:12} {:>4} {:>4} {:>4} {:>4} {:>5} {:>7} {:>7} {:>7} {:>7}\n".format(name, *cells)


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
