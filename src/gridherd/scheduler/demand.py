"""A request as amounts to take from pools, and as conditions on queue instances."""

import math
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from gridherd.model.attempts import Amount, Limits
from gridherd.model.layouts import SlotRanges
from gridherd.model.patterns import matches_host
from gridherd.model.quantities import parse_duration, say_duration, say_size
from gridherd.model.resources import (
    EXCLUSIVE,
    LIMITS_BY_SLOT,
    MEMORY,
    MEMORY_LIMITS,
    MEMORY_SPELLINGS,
    PROCESS_LIMITS,
    QUEUE_LIMITS,
    SCRATCH,
    SLOTS,
    TIME_LIMITS,
    is_consumable,
    number_of,
    pool_name,
    satisfies,
)
from gridherd.model.settings import (
    GLOBAL,
    Consumed,
    HostSetting,
    QueueValues,
    Requestable,
    Resource,
    ValueType,
)
from gridherd.model.spec import Pairs, Request
from gridherd.scheduler.catalog import WHOLE_HOST, Catalog, Instance, Mask
from gridherd.scheduler.matching import meets
from gridherd.scheduler.needs import total_of
from gridherd.scheduler.quotas import Claimant

# Amounts are multiples of this, so that adding and removing them leaves no rounding error.
QUANTUM = 2.0**-20
_queue_limits = attrgetter(*QUEUE_LIMITS)


class Condition(NamedTuple):
    met: Mask
    # Why not, in words.
    failure: str
    # Whether those words are a clause of the job's requirements.
    is_clause: bool = False
    # Of most, a route is its own judge.
    binds_routes: bool = False


class Demand:
    def __init__(self, catalog: Catalog, request: Request) -> None:
        self._catalog = catalog
        self._known = catalog.settings.all(Resource)
        self.request = request
        self.numbers = {
            name: number_of(self._known[name], text)
            for name, text in self._with_defaults(request.resources).items()
            if is_consumable(self._known[name]) or name in QUEUE_LIMITS
        }
        slots = int(self.numbers.pop(SLOTS, 1))
        self.sizes: SlotRanges = request.slots if request.pe or request.match else ((slots, slots),)
        # A node of a parallel-universe job is never split between hosts.
        self.node_slots = request.match.cpus if request.match and request.pe else 1
        self.exclusive = bool(self.numbers.pop(EXCLUSIVE, 0))
        self.amounts = self._amounts()
        self._limits: dict[tuple[object, ...], Limits] = {}

    def limit(self, name: str) -> float:
        """A limit of 0 is none, as it is the default of each."""
        return self.numbers.get(name) or math.inf

    def limits_in(self, queue: QueueValues, slots: int) -> Limits:
        """The job's own limits or the queue's, whichever are lower, with so many slots on its first host."""
        key = slots, queue.notify, queue.priority, *_queue_limits(queue)
        if key not in self._limits:
            lowest = {
                name: min(self.limit(name), number_of(self._known[name], getattr(queue, name)) or math.inf)
                for name in (*TIME_LIMITS, *MEMORY_LIMITS)
            }
            finite = {name: limit for name, limit in lowest.items() if limit < math.inf}
            sizes = [
                (total_of(self._amount_of(n, finite[n]), slots), n) for n in MEMORY_LIMITS if n in finite
            ]
            if (match := self.request.match) and match.memory_is_limit and match.memory:
                sizes.append((match.memory * slots / match.cpus, "request_memory"))
            memory, name = min(sizes, default=(None, ""))
            self._limits[key] = Limits(
                finite.get("s_rt"),
                finite.get("h_rt"),
                parse_duration(queue.notify),
                memory,
                name,
                dict(self._process_limits(queue, slots)),
                queue.priority,
            )
        return self._limits[key]

    def _process_limits(self, queue: QueueValues, slots: int) -> Iterator[tuple[str, float]]:
        """Here 0 is a limit like any other, as in `h_core=0`."""
        for name in PROCESS_LIMITS:
            of_queue = number_of(self._known[name], getattr(queue, name))
            if name in self.numbers or of_queue < math.inf:
                limit = min(self.numbers.get(name, math.inf), of_queue)
                yield name, limit * (slots if name in LIMITS_BY_SLOT else 1)

    def host_of(self, instance: int) -> str:
        return self._catalog.instances[instance].host

    def _amount_of(self, name: str, number: float) -> Amount:
        number = math.floor(number / QUANTUM) * QUANTUM
        scope = {Consumed.PER_JOB: "per_job", Consumed.PER_HOST: "per_host"}.get(self._known[name].consumed)
        return Amount(pool_name(name), **{scope or "per_slot": number})

    def conditions(self, claimant: Claimant) -> Iterator[Condition]:
        catalog, request, settings = self._catalog, self.request, self._catalog.settings
        if request.queues:
            yield Condition(catalog.matching(request.queues), f"it asks for -q {','.join(request.queues)}")
        if pe := claimant.pe:
            has_pe = catalog.each(("pe", pe), lambda at: pe in at.values.pe_list)
            yield Condition(has_pe, f"the parallel environment {pe} is not in the pe_list")
        else:
            qtype = "INTERACTIVE" if request.immediate else "BATCH"
            yield Condition(
                catalog.each(qtype, lambda at: qtype in at.values.qtype), f"the qtype lacks {qtype}"
            )
        if within := settings.reservation(request.reservation):
            granted = {share.instance for share in within.shares}
            yield Condition(
                catalog.each(("within", within.name), lambda at: at.name in granted),
                f"advance reservation {within.name} has no slots there",
            )
        if ckpt := request.checkpointing:
            offered = catalog.each(("ckpt", ckpt), lambda at: ckpt in at.values.ckpt_list)
            yield Condition(offered, f"the checkpointing environment {ckpt} is not in the ckpt_list")

        def admits(at: Instance) -> bool:
            guards = at.values, at.host_setting, settings.all(HostSetting)[GLOBAL]
            return all(settings.admits(guard, claimant.owner, claimant.project) for guard in guards)

        who = claimant.owner.user + (f" in project {claimant.project}" if claimant.project else "")
        yield Condition(
            catalog.each(("access", *claimant[:2]), admits), f"{who} has no access", binds_routes=True
        )
        for name, text in request.resources:
            yield self.offers(name, text)
        for name in QUEUE_LIMITS:
            if (wanted := self.limit(name)) < math.inf and name in dict(request.resources):
                said = say_duration(wanted) if self._known[name].type is ValueType.TIME else say_size(wanted)
                yield Condition(
                    catalog.queue_limit(name) >= wanted, f"{name} of {said} is over the queue's limit"
                )
        yield from self._forced()
        for clause in request.match.requirements if request.match else ():
            yield Condition(meets(catalog, clause), clause.text, is_clause=True)
        for name, number in self._matched(request.match.resources if request.match else ()):
            yield self.offers(name, str(int(number)))

    def named_resources(self) -> Iterator[tuple[str, str]]:
        """All that it asks for, by default and in its ad too, with the values as text."""
        yield from self._with_defaults(self.request.resources).items()
        for name, number in self._matched(self.request.match.resources if self.request.match else ()):
            yield name, str(int(number))

    def wishes(self) -> Iterator[Mask]:
        if self.request.soft_queues:
            yield self._catalog.matching(self.request.soft_queues)
        for name, text in self.request.soft_resources:
            yield self.offers(name, text).met

    def _with_defaults(self, resources: Pairs) -> dict[str, str]:
        def defaults() -> dict[str, str]:
            consumables = (resource for resource in self._known.values() if is_consumable(resource))
            return {r.name: r.default for r in consumables if r.default != "NONE" and number_of(r, r.default)}

        asked = {pool_name(name) for name, _ in resources} | {a.resource for a in self._amounts_of_ad()}
        unasked = self._catalog.remember("defaults", defaults).items()
        return {name: text for name, text in unasked if pool_name(name) not in asked} | dict(resources)

    def _amounts(self) -> tuple[Amount, ...]:
        amounts = {
            SLOTS: Amount(SLOTS, per_slot=1),
            EXCLUSIVE: Amount(EXCLUSIVE, per_host=WHOLE_HOST)
            if self.exclusive
            else Amount(EXCLUSIVE, per_slot=1),
        }
        least = min(low for low, _ in self.sizes)
        # Several names for memory count once, at the largest.
        taken = [
            self._amount_of(name, n)
            for name, n in self.numbers.items()
            if is_consumable(self._known[name]) and 0 < n < math.inf
        ]
        taken += self._amounts_of_ad()
        amounts.update(
            (amount.resource, amount) for amount in sorted(taken, key=lambda a: total_of(a, least))
        )
        return tuple(amounts.values())

    def _amounts_of_ad(self) -> Iterator[Amount]:
        if (match := self.request.match) is None:
            return
        for name, number in (*self._matched(match.resources), *[(MEMORY, match.memory)] * bool(match.memory)):
            by_slot = math.floor(number / match.cpus / QUANTUM) * QUANTUM
            yield (
                Amount(pool_name(name), by_slot)
                if self.request.pe
                else Amount(pool_name(name), per_job=number)
            )
        for name, number in self._matched(match.concurrency):
            yield Amount(pool_name(name), per_job=math.floor(number / QUANTUM) * QUANTUM)

    def _matched(self, amounts: tuple[tuple[str, float], ...]) -> list[tuple[str, float]]:
        """Those that are counted here, under their names in the settings. ClassAds ignore letter case."""
        counted = self._catalog.remember(
            "consumables",
            lambda: {name.lower(): name for name, known in self._known.items() if is_consumable(known)},
        )
        return [
            (counted[name], n) for name, n in amounts if name in counted and name not in (SLOTS, EXCLUSIVE)
        ]

    def offers(self, name: str, text: str) -> Condition:
        catalog, resource = self._catalog, self._known[name]

        def offers(at: Instance) -> bool:
            if name == "hostname" and text.startswith("@"):
                return matches_host(text, at.host, catalog.settings)
            values = [level[name] for level in catalog.offers(at).values() if name in level]
            if name == EXCLUSIVE:
                return not number_of(resource, text) or all(number_of(resource, value) for value in values)
            if not is_consumable(resource):
                return bool(values) and satisfies(resource, text, values[0])
            at_index = catalog.index[at.queue, at.host]
            return not number_of(resource, text) or any(
                column.pools[at_index] for column in catalog.columns(name)
            )

        unmetered = name == SCRATCH and is_consumable(resource) and not catalog.columns(name)
        if unmetered or name in (*QUEUE_LIMITS, *MEMORY_SPELLINGS, SLOTS):
            return Condition(catalog.each("all", lambda at: True), "")
        return Condition(
            catalog.each(("offers", name, text), offers),
            f"{name}={text} is not offered there; qstat -F {name} shows what is",
        )

    def _forced(self) -> Iterator[Condition]:
        catalog = self._catalog
        forced = catalog.remember(
            "forced", lambda: [r.name for r in self._known.values() if r.requestable is Requestable.FORCED]
        )
        asked = {name for name, _ in self.request.resources} | {a.resource for a in self._amounts_of_ad()}
        for name in sorted(set(forced) - asked):

            def lacks(at: Instance, name: str = name) -> bool:
                everywhere = name in QUEUE_LIMITS or pool_name(name) == MEMORY
                return not everywhere and not any(name in level for level in catalog.offers(at).values())

            yield Condition(
                catalog.each(("lacks", name), lacks), f"jobs there must request {name}", binds_routes=True
            )
