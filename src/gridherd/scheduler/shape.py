"""A request compiled against a catalog: the ways in which it could be laid out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridherd.model.layouts import FILL_UP, ONE_HOST, SlotRanges, least_slots, step_of
from gridherd.model.patterns import compile_expression
from gridherd.model.quantities import parse_duration
from gridherd.model.settings import ParallelEnvironment, RuleOverride, Settings
from gridherd.model.spec import Identity, JobSpec, Request
from gridherd.scheduler.catalog import Catalog, Mask
from gridherd.scheduler.demand import QUANTUM, Condition, Demand
from gridherd.scheduler.matching import places_by
from gridherd.scheduler.needs import Need, needs_of, routed_needs
from gridherd.scheduler.quotas import Claimant
from gridherd.scheduler.routing import Inexpressible, Routed, is_addressed, translate
from gridherd.scheduler.timeline import Amounts, Indexes

# A job that would take either goes to the cluster's own hosts first. A missed wish counts for more.
_ROUTE_RANK = 2**31


class Kind(NamedTuple):
    """All of a job that decides where it fits and for how long."""

    request: Request
    owner: Identity
    project: str | None
    warn_before_kill: bool
    interactive: bool = False

    @classmethod
    def of(cls, spec: JobSpec, owner: Identity, request: Request | None = None) -> "Kind":
        return cls(
            request or spec.request, owner, spec.project, spec.warn_before_kill, spec.session is not None
        )


@dataclass(eq=False)
class Way:
    """One parallel environment, or none, and one time limit, with the instances that allow both."""

    demand: Demand
    pe: ParallelEnvironment | None
    rule: str
    needs: list[Need]
    instances: Indexes
    # For each of those: lower is better, by the job's own rank, by wishes missed and then by `seq_no`.
    rank: Indexes
    can_lead: Mask
    # From the start until its processes are surely gone.
    duration: float
    sizes: SlotRanges
    routed: Routed | None = None
    step: int = field(init=False)
    least: int = field(init=False)

    def __post_init__(self) -> None:
        self.step = step_of(self.rule) if self.rule.isdigit() else self.demand.node_slots
        self.least = least_slots(self.sizes, self.step)
        self.pools: Indexes = np.array([need.column.array[self.instances] for need in self.needs])
        amounts = [need.amount for need in self.needs]
        once = [amount.per_host + amount.per_job * (self.rule == ONE_HOST) for amount in amounts]
        self._once = np.array(once)[:, None]
        # Where nothing is taken by the slot, dividing by next to nothing gives all or none.
        self._per_slot = np.array([amount.per_slot or 2.0**-80 for amount in amounts])[:, None]

    def room_by_need(self, free: Amounts) -> Amounts:
        """For each need and instance, how many slots it has room for, not yet rounded down."""
        rooms: Amounts = (free[self.pools] - self._once + QUANTUM / 2) / self._per_slot
        return rooms

    def room(self, free: Amounts) -> Amounts:
        """How many slots each instance has room for, if the job used no other. May be negative."""
        rooms: Amounts = np.floor(self.room_by_need(free).min(axis=0))
        return rooms

    def with_sizes(self, sizes: SlotRanges) -> "Way":
        return replace(self, sizes=sizes)

    @cached_property
    def smallest(self) -> "Way":
        return self.with_sizes(((self.least, self.least),))

    @cached_property
    def shared_needs(self) -> list[int]:
        """Which needs all the instances meet from the same pool."""
        return np.flatnonzero((self.pools == self.pools[:, :1]).all(axis=1)).tolist()


class Shape:
    def __init__(self, catalog: Catalog, kind: Kind) -> None:
        self.kind = kind
        self.demand = demand = Demand(catalog, kind.request)
        self.ways: list[Way] = []
        self.conditions: list[list[Condition]] = []
        # Why the routes that it is addressed to cannot take it, by their names.
        self.declined: dict[str, str] = {}
        routed: list[Way] = []
        for pe in environments_for(catalog.settings, kind.request, kind.owner):
            claimant = Claimant(kind.owner, kind.project, pe.name if pe else None, kind.request.reservation)
            self.conditions.append(conditions := list(demand.conditions(claimant)))
            suitable = np.logical_and.reduce([catalog.is_machine, *(each.met for each in conditions)])
            if suitable.any():
                self.ways += self._ways(catalog, pe, suitable, needs_of(catalog, claimant, demand.amounts))
            routed += self._routed_ways(catalog, pe, claimant, conditions)
        # The fewest slots on the cluster's own hosts that could do.
        self.least = min((way.least for way in self.ways), default=math.inf)
        self.is_routed = bool(routed)
        # Places in a route are all alike and go in order, so nothing can starve a job that needs no more.
        self.can_starve = bool(self.ways) or any(np.count_nonzero(way.pools) > 1 for way in routed)
        self.ways += routed
        # For ranking: the slot-seconds that it asks for.
        self.area = min((way.least * way.duration for way in self.ways), default=math.inf)

    def _routed_ways(
        self,
        catalog: Catalog,
        pe: ParallelEnvironment | None,
        claimant: Claimant,
        conditions: list[Condition],
    ) -> Iterator[Way]:
        demand = self.demand
        for number, route in catalog.routes.items():
            if not is_addressed(catalog, number, demand.request):
                continue
            unmet = (each.failure for each in conditions if each.binds_routes and not each.met[number])
            try:
                if self.kind.interactive:
                    raise Inexpressible("a route runs no interactive jobs (qrsh, qlogin)")
                if why := next(unmet, None):
                    raise Inexpressible(why)
                routed = translate(catalog, number, demand, pe)
            except Inexpressible as error:
                self.declined.setdefault(route.name, str(error))
                continue
            rank = _ROUTE_RANK + sum(not met[number] for met in demand.wishes()) * 2**32
            needs, sizes = routed_needs(catalog, claimant, routed.amounts), ((routed.slots, routed.slots),)
            # Nobody knows how long it will wait in the engine, so it has no end to plan by.
            yield Way(
                demand,
                pe,
                ONE_HOST,
                needs,
                np.array([number]),
                np.array([rank]),
                np.array([True]),
                math.inf,
                sizes,
                routed,
            )

    def _ways(
        self, catalog: Catalog, pe: ParallelEnvironment | None, suitable: Mask, needs: list[Need]
    ) -> Iterator[Way]:
        demand, request = self.demand, self.kind.request
        rank = catalog.each("seq_no", lambda at: at.values.seq_no, np.intp)
        for met in demand.wishes():
            rank = rank + ~met * 2**32
        if request.match and request.match.rank:
            rank = rank + places_by(catalog, request.match.rank) * 2**40
        can_lead = catalog.matching(request.master_queues or ("*",))
        grace = catalog.each("notify", lambda at: parse_duration(at.values.notify), float)
        durations = np.minimum(
            np.minimum(catalog.queue_limit("h_rt"), demand.limit("h_rt"))
            + (grace if self.kind.warn_before_kill else 0),
            np.minimum(catalog.queue_limit("s_rt"), demand.limit("s_rt")) + grace,
        )
        if within := catalog.settings.reservation(request.reservation):
            durations = np.minimum(durations, within.end - within.start)
        rule = (request.rule or pe.allocation_rule) if pe else ONE_HOST
        if pe and request.match:
            rule = FILL_UP
        margin = start_margin(catalog.settings)
        # The limits are those of the queue that runs the script. Other hosts may allow more.
        for duration in sorted(set(durations[suitable & can_lead].tolist())):
            leaders = suitable & can_lead & (durations == duration)
            chosen = np.flatnonzero(leaders if rule == ONE_HOST else suitable & (durations >= duration))
            yield Way(
                demand,
                pe,
                rule,
                needs,
                chosen,
                rank[chosen],
                leaders[chosen],
                duration + margin,
                demand.sizes,
            )


def shape_of(catalog: Catalog, kind: Kind) -> Shape:
    return catalog.remember(kind, lambda: Shape(catalog, kind))


def start_margin(settings: Settings) -> float:
    """A limit counts from the job's real start, which is a little after the scheduler's decision."""
    return parse_duration(settings.scheduler.params.get("DURATION_OFFSET", "1"))


def environments_for(
    settings: Settings, request: Request, owner: Identity
) -> list[ParallelEnvironment | None]:
    if request.pe is None:
        return [None]
    return [
        pe for pe in named_environments(settings, request.pe) if not objection(settings, pe, request, owner)
    ]


def named_environments(settings: Settings, pattern: str) -> list[ParallelEnvironment]:
    matches = compile_expression(pattern)
    return [pe for name, pe in sorted(settings.all(ParallelEnvironment).items()) if matches(name)]


def objection(settings: Settings, pe: ParallelEnvironment, request: Request, owner: Identity) -> str | None:
    """Why the parallel environment does not admit the request."""
    named, setting = f'parallel environment "{pe.name}"', pe.override_allocation_rule
    if request.rule and setting is RuleOverride.FORBIDDEN:
        return f"{named} has override_allocation_rule {setting}, so it takes no -pe_alloc"
    if not request.rule and setting is RuleOverride.REQUIRED:
        return f"{named} has override_allocation_rule {setting}, so it needs -pe_alloc"
    if not least_slots(request.slots, step := step_of(request.rule or pe.allocation_rule)):
        return f"the slot range holds no multiple of {step}, the slots a host in {named}"
    if not settings.admits(pe, owner, None):
        return f"{owner.user} has no access to {named}"
    return None
