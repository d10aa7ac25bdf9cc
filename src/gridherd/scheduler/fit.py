"""The one fit function: lay a job out on given free amounts, with as many slots as fit.

NumPy finds the instances that have room, each taken alone. They may share pools, such as a
licence or a quota, so a walk over the best of them then does the exact accounting.
A job uses at most one queue on each host.
"""

import heapq
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gridherd.model.layouts import ONE_HOST, ROUND_ROBIN, most_slots
from gridherd.scheduler.catalog import Mask
from gridherd.scheduler.needs import charges_of
from gridherd.scheduler.shape import Shape, Way
from gridherd.scheduler.timeline import Amounts, Charges, Indexes


class Layout(NamedTuple):
    way: Way
    # The number of each instance, and the slots in it. The first runs the job's script.
    parts: list[tuple[int, int]]
    rank: int

    @property
    def slots(self) -> int:
        return sum(slots for _, slots in self.parts)

    @property
    def charges(self) -> Charges:
        return charges_of(self.way.needs, self.parts)


def place(way: Way, free: Amounts, emptiest: Amounts | None = None) -> Layout | None:
    """Hosts with more room are preferred: by `emptiest` if that is given, or else by `free`."""
    room = way.room(free)
    if way.rule == ONE_HOST:
        if not (slots := most_slots(way.sizes, 1, room.max())):
            return None
        best = _ranked(way, room >= slots, room if emptiest is None else way.room(emptiest))[0]
        return Layout(way, [(int(way.instances[best]), slots)], int(way.rank[best]))

    usable = room >= way.step
    if not (most := most_slots(way.sizes, way.step, _upper_bound(way, free, room[usable]))):
        return None
    layout = None
    if not way.demand.exclusive:
        layout = _spread(
            way, free, _ranked(way, usable, room if emptiest is None else way.room(emptiest)), most
        )
    if layout is None or layout.slots < most:
        # The largest first: that takes the fewest hosts, and the best of several queues on one.
        candidates = np.flatnonzero(usable)
        by_size = candidates[np.lexsort((way.rank[candidates], -room[candidates]))]
        layout = best_of([layout, _spread(way, free, by_size, most)])
    return layout


def place_shape(shape: Shape, free_for: Callable[[Way], Amounts]) -> Layout | None:
    return best_of([place(way, free_for(way)) for way in shape.ways])


def best_of(layouts: list[Layout | None]) -> Layout | None:
    found = [layout for layout in layouts if layout]
    return (
        min(found, key=lambda layout: (-layout.slots, layout.rank))
        if len(found) > 1
        else next(iter(found), None)
    )


def place_many(way: Way, free: Amounts, count: int) -> list[Layout]:
    """Like repeated calls of `place`, for tasks of one size on one host each. It may stop early."""
    room, slots = way.room(free), way.least
    best = _ranked(way, room >= slots, room)[:count]
    heap = list(
        zip(way.rank[best].tolist(), (-room[best]).tolist(), way.instances[best].tolist(), strict=True)
    )
    walk, layouts = _Walk(way, free), list[Layout]()
    while heap and len(layouts) < count:
        rank, less_room, instance = heap[0]
        if walk.take(instance, slots, slots, leads=True, new_host=True):
            layouts.append(Layout(way, [(instance, slots)], rank))
            heapq.heapreplace(heap, (rank, less_room + slots, instance))
        else:
            heapq.heappop(heap)
    return layouts


def _ranked(way: Way, usable: Mask, room: Amounts) -> Indexes:
    candidates = usable.nonzero()[0]
    if len(candidates) > 1:
        candidates = candidates[np.lexsort((-room[candidates], way.rank[candidates]))]
    return candidates


def _upper_bound(way: Way, free: Amounts, rooms: Amounts) -> float:
    bound = float(len(rooms) * way.step if way.rule.isdigit() else rooms.sum())
    for index in way.shared_needs if bound else ():
        amount = way.needs[index].amount
        left = float(free[way.pools[index, 0]]) - amount.per_host - amount.per_job
        bound = min(bound, left / amount.per_slot if amount.per_slot else math.inf) if left >= 0 else 0
    return bound


def _spread(way: Way, free: Amounts, order: Indexes, most: int) -> Layout | None:
    instances: list[int] = way.instances[order].tolist()
    probe = _Walk(way, free)
    leaders = way.can_lead[order].nonzero()[0].tolist()
    leader = next(
        (at for at in leaders if probe.room(instances[at], leads=True, new_host=True) >= way.step), None
    )
    if leader is None:
        return None
    instances.insert(0, instances.pop(leader))
    while most:
        parts = _fill(way, free, instances, most)
        if (found := sum(parts.values())) == most:
            return Layout(way, list(parts.items()), int(way.rank[order[leader]]))
        most = most_slots(way.sizes, way.step, found)
    return None


def _fill(way: Way, free: Amounts, instances: list[int], wanted: int) -> dict[int, int]:
    """Take up to `wanted` slots by the rule, from the instances in their order."""
    walk, parts, hosts = _Walk(way, free), dict[int, int](), set[str]()
    at_a_time = way.step if way.rule.isdigit() or way.rule == ROUND_ROBIN else wanted
    while wanted and instances:
        served = []
        for instance in instances:
            host, new_host = way.demand.host_of(instance), instance not in parts
            if not wanted:
                break
            if new_host and host in hosts:
                continue
            if slots := walk.take(
                instance, way.step, min(at_a_time, wanted), leads=not parts, new_host=new_host
            ):
                parts[instance] = parts.get(instance, 0) + slots
                hosts.add(host)
                served.append(instance)
                wanted -= slots
        instances = served if way.rule == ROUND_ROBIN else []
    return parts


class _Walk:
    """What is left of the pools as slots are taken."""

    def __init__(self, way: Way, free: Amounts) -> None:
        self._needs = way.needs
        self._free = free
        self._left: dict[int, float] = {}

    def room(self, instance: int, *, leads: bool, new_host: bool) -> float:
        room = math.inf
        for amount, column in self._needs:
            if (pool := column.pools[instance]) not in self._left:
                self._left[pool] = self._free.item(pool)
            once = amount.per_host * new_host + amount.per_job * leads
            left = self._left[pool] - once
            if once and left < 0:
                return 0
            if amount.per_slot and left < room * amount.per_slot:
                room = left // amount.per_slot
        return room

    def take(self, instance: int, least: int, most: int, *, leads: bool, new_host: bool) -> int:
        """Take a multiple of `least`."""
        slots = int(min(self.room(instance, leads=leads, new_host=new_host), most))
        slots -= slots % least
        if slots < least:
            return 0
        for amount, column in self._needs:
            taken = amount.per_slot * slots + amount.per_host * new_host + amount.per_job * leads
            self._left[column.pools[instance]] -= taken
        return slots
