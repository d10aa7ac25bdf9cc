"""The settings and hosts as queue instances and pools. A change to either makes a new catalog."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gridherd.model.hosts import HostFacts
from gridherd.model.patterns import is_literal, matches_instance
from gridherd.model.resources import (
    EXCLUSIVE,
    GPU,
    MEMORY,
    SLOTS,
    capacity_of,
    devices_in,
    has_devices,
    number_of,
    pool_name,
)
from gridherd.model.settings import (
    GLOBAL,
    AdvanceReservation,
    HostSetting,
    ParallelEnvironment,
    Queue,
    QueueValues,
    Resource,
    Route,
    Settings,
    ValueType,
)
from gridherd.scheduler.timeline import UNLIMITED_POOL, Indexes, Timeline

T = TypeVar("T")
Mask = NDArray[np.bool_]

# Each slot takes one of these from its host, and an exclusive job takes them all.
WHOLE_HOST = 2.0**30
MOST_REMEMBERED = 20_000


class Level(StrEnum):
    GLOBAL = "global"
    HOST = "host"
    QUEUE = "queue"
    PE = "pe"
    QUOTA = "quota"
    USER = "user"
    RESERVATION = "reservation"


class Pool(NamedTuple):
    level: Level
    place: str
    resource: str


class Instance(NamedTuple):
    """A queue on a host, or a route. That has its name for both, and a slot for each attempt in flight."""

    queue: str
    host: str
    values: QueueValues
    facts: HostFacts
    host_setting: HostSetting

    @property
    def name(self) -> str:
        return f"{self.queue}@{self.host}"

    @property
    def slots(self) -> int:
        return self.facts.slots if self.values.slots is None else self.values.slots


class Column(NamedTuple):
    """For each instance, the pool that limits a resource at one level."""

    level: Level
    array: Indexes
    pools: list[int]


def instances_of(settings: Settings, hosts: Mapping[str, HostFacts]) -> list[Instance]:
    known = settings.all(HostSetting)
    return [
        Instance(name, host, settings.values_on(queue, host), hosts[host], known[host])
        for name, queue in sorted(settings.all(Queue).items())
        for host in sorted(settings.hosts_in(queue.hostlist), key=natural_order)
        if host in hosts and host in known
    ] + [
        Instance(name, name, _values_of(route, settings), facts_of(route), HostSetting(name))
        for name, route in sorted(settings.all(Route).items())
    ]


def facts_of(route: Route) -> HostFacts:
    return HostFacts(route.name, route.max_in_flight, 0, "", engine=route.engine)


def _values_of(route: Route, settings: Settings) -> QueueValues:
    return QueueValues(qtype=("BATCH",), pe_list=tuple(settings.all(ParallelEnvironment)))


class Catalog:
    def __init__(
        self, settings: Settings, hosts: Mapping[str, HostFacts], former: "Catalog | None" = None
    ) -> None:
        """The pools of `former` are kept, with what is booked on them, so they must all still hold."""
        self.settings = settings
        self.timeline: Timeline = former.timeline if former else Timeline()
        self.pools: list[Pool] = former.pools if former else [Pool(Level.GLOBAL, "", "")]
        self._pool_numbers: dict[Pool, int] = former._pool_numbers if former else {}
        self.instances = instances_of(settings, hosts)
        self.index = {(instance.queue, instance.host): at for at, instance in enumerate(self.instances)}
        # By the numbers of their instances. They are on no host.
        self.routes = {self.index[name, name]: route for name, route in settings.all(Route).items()}
        self.is_machine = np.array(
            [not (at.facts.engine or at.facts.is_login_node) for at in self.instances], bool
        )
        self.on_host: dict[str, list[int]] = {}
        for (_, host), number in self.index.items():
            if number not in self.routes:
                self.on_host.setdefault(host, []).append(number)
        self._remembered: dict[Hashable, Any] = {}
        self.slots = self.column(
            Level.QUEUE,
            ((Pool(Level.QUEUE, instance.name, SLOTS), instance.slots) for instance in self.instances),
        )
        # Jobs in advance reservations are counted apart, as the reservations have taken their slots already.
        reserved = bool(settings.all(AdvanceReservation))
        self.slots_in_reservations = self.column(
            Level.RESERVATION,
            (
                (Pool(Level.RESERVATION, at.name, SLOTS), at.slots) if reserved else None
                for at in self.instances
            ),
        )
        self.has_subordinates = any(instance.values.subordinate_list for instance in self.instances)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Like requests share their conditions, so each is worked out once."""
        if key not in self._remembered:
            if len(self._remembered) >= MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[key] = compute()
        found: T = self._remembered[key]
        return found

    def each(self, key: Hashable, value_of: Callable[[Instance], object], kind: type = bool) -> NDArray[Any]:
        return self.remember(key, lambda: np.array([value_of(instance) for instance in self.instances], kind))

    def matching(self, patterns: tuple[str, ...]) -> Mask:
        """Raises ValueError for a bad pattern."""
        return self.remember(("queues", patterns), lambda: self._matching(patterns))

    def _matching(self, patterns: tuple[str, ...]) -> Mask:
        matched = np.zeros(len(self.instances), bool)
        for pattern in patterns:
            for number in self._candidates(pattern.partition("@")[2]):
                at = self.instances[number]
                if not matched[number] and matches_instance(pattern, at.queue, at.host, self.settings):
                    matched[number] = True
        return matched

    def _candidates(self, hosts: str) -> Iterable[int]:
        """So that a list that names each of a thousand hosts does not cost a million comparisons."""
        return (is_literal(hosts) and self.on_host.get(hosts)) or range(len(self.instances))

    def column(self, level: Level, limits: Iterable[tuple[Pool, float] | None]) -> Column:
        """Take each instance's pool with its size, or None if it has no limit."""
        numbers, new_sizes = [], []
        for limit in limits:
            if limit and limit[0] not in self._pool_numbers:
                self._pool_numbers[limit[0]] = len(self.pools)
                self.pools.append(limit[0])
                new_sizes.append(limit[1])
            numbers.append(self._pool_numbers[limit[0]] if limit else UNLIMITED_POOL)
        if new_sizes:
            self.timeline.add_pools(new_sizes)
        return Column(level, np.array(numbers, np.intp), numbers)

    def shared(self, pool: Pool, size: float) -> Column:
        return self.remember(pool, lambda: self.column(pool.level, [(pool, size)] * len(self.instances)))

    def columns(self, resource: str) -> list[Column]:
        """The levels at which the settings or the hosts limit a consumable."""
        return self.remember(("columns", resource), lambda: self._columns(resource))

    def offers(self, instance: Instance) -> dict[Level, dict[str, str]]:
        """The values of resources at each level, the nearest first."""
        facts, everywhere = instance.facts, self.settings.all(HostSetting)[GLOBAL].complex_values
        if facts.engine:
            return {Level.QUEUE: {"qname": instance.queue}, Level.HOST: {}, Level.GLOBAL: everywhere}
        found = {"arch": facts.arch, "num_proc": str(facts.slots), "mem_total": str(facts.memory)}
        return {
            Level.QUEUE: {
                "qname": instance.queue,
                "hostname": instance.host,
                **instance.values.complex_values,
            },
            Level.HOST: found | instance.host_setting.complex_values,
            Level.GLOBAL: everywhere,
        }

    def devices(self, instance: Instance, name: str) -> tuple[str, list[str]] | None:
        """Where the instance's named devices of a resource are, and their names."""
        resource = self.settings.all(Resource).get(name)
        if resource is None or not has_devices(resource):
            return None
        key = "devices", instance.host, name
        return self.remember(key, lambda: self._devices(instance, resource))

    def _devices(self, instance: Instance, resource: Resource) -> tuple[str, list[str]] | None:
        name = resource.name
        offers = self.offers(instance)
        if (offer := offers[Level.HOST].get(name)) is not None:
            return instance.host, devices_in(resource, offer)
        if name == GPU and instance.facts.gpus:
            return instance.host, list(instance.facts.gpus)
        if (offer := offers[Level.GLOBAL].get(name)) is not None and resource.type is ValueType.RSMAP:
            return GLOBAL, devices_in(resource, offer)
        return None

    def _columns(self, resource: str) -> list[Column]:
        columns = [self.slots] if resource == SLOTS else []
        for level in Level.QUEUE, Level.HOST, Level.GLOBAL:
            if (level, resource) != (Level.QUEUE, SLOTS):
                columns.append(
                    self.column(level, (self._limit(at, level, resource) for at in self.instances))
                )
        return [column for column in columns if column.array.any()]

    def _limit(self, instance: Instance, level: Level, resource: str) -> tuple[Pool, float] | None:
        place = {Level.QUEUE: instance.name, Level.HOST: instance.host, Level.GLOBAL: GLOBAL}[level]
        pool, known = Pool(level, place, resource), self.settings.all(Resource)
        if resource == EXCLUSIVE:
            return (pool, WHOLE_HOST) if level is Level.HOST and not instance.facts.engine else None
        offers = self.offers(instance)[level].items()
        if sizes := [capacity_of(known[name], text) for name, text in offers if pool_name(name) == resource]:
            return pool, min(sizes)
        found = {MEMORY: instance.facts.memory, GPU: len(instance.facts.gpus)}.get(resource)
        return (pool, found) if found and level is Level.HOST else None

    def queue_limit(self, name: str) -> NDArray[np.float64]:
        """Each instance's own limit, such as `h_rt`."""
        resource = self.settings.all(Resource)[name]
        return self.each(
            ("limit", name), lambda at: number_of(resource, getattr(at.values, name)) or np.inf, float
        )


def natural_order(name: str) -> tuple[str, int, str]:
    """Puts node2 before node10."""
    return name.rstrip("0123456789"), len(name), name
