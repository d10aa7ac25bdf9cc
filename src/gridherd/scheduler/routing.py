"""A request in the terms of a route's engine, or what in it the route cannot express."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from gridherd.model.attempts import Amount
from gridherd.model.condor.implied_clauses import is_about_platform, resource_counted_by
from gridherd.model.layouts import ONE_HOST, ROUND_ROBIN, least_slots, step_of
from gridherd.model.resources import EXCLUSIVE, GPU, MEMORY, pool_name
from gridherd.model.routing import EngineKind, Routing
from gridherd.model.settings import ParallelEnvironment
from gridherd.model.spec import Match, Request
from gridherd.scheduler.catalog import Catalog
from gridherd.scheduler.demand import Demand
from gridherd.scheduler.needs import total_of

_ALWAYS_COUNTED = ("cpus", "memory", "disk", "gpus")


class Inexpressible(Exception):
    """In words that name the request."""


class Routed(NamedTuple):
    routing: Routing
    slots: int
    # What it takes of the cluster's own pools, such as licences and quotas.
    amounts: tuple[Amount, ...]


def is_addressed(catalog: Catalog, number: int, request: Request) -> bool:
    """A route takes the jobs that name it and, if it is a default, those that name no queue."""
    route = catalog.routes[number]
    named = (*request.queues, *request.soft_queues)
    by_resource = any(name == "qname" for name, _ in request.resources)
    if request.queues and not catalog.matching(request.queues)[number]:
        return False
    return route.default or by_resource or bool(named and catalog.matching(named)[number])


def translate(catalog: Catalog, number: int, demand: Demand, pe: ParallelEnvironment | None) -> Routed:
    """Raises `Inexpressible`."""
    route, request = catalog.routes[number], demand.request
    names = {
        known.name: theirs
        for own, theirs in route.resources.items()
        if (known := catalog.settings.resource(own))
    }
    if objection := next(_objections(catalog, number, demand, names), None):
        raise Inexpressible(objection)
    rule = (
        ONE_HOST
        if pe is None
        else str(demand.node_slots)
        if request.match
        else request.rule or pe.allocation_rule
    )
    # The engine must be told one number, and the smallest starts soonest.
    slots = least_slots(demand.sizes, step_of(rule))
    per_host = slots if rule == ONE_HOST or slots == 1 else int(rule) if rule.isdigit() else None
    spread = rule == ROUND_ROBIN and per_host is None
    if spread and route.engine is EngineKind.HTCONDOR:
        raise Inexpressible(f"HTCondor cannot be asked for the allocation rule {rule}")
    # Where the engine lays it out, each slot may get a host of its own.
    fewest, asked = per_host or 1, {amount.resource: amount for amount in demand.amounts}
    hosts, gpus = slots // fewest, Amount(GPU) if GPU in names else asked.get(GPU, Amount(GPU))
    if hosts > 1 and not (route.shared_filesystem or request.match):
        raise Inexpressible(f"-pe {request.pe} would span hosts, and the route has no shared file system")
    if (gpus.per_slot and per_host is None) or (gpus.per_job and hosts > 1):
        raise Inexpressible(
            f"{GPU} is not counted by the host, which it must be under the allocation rule {rule}"
        )
    routing = Routing(
        route.engine,
        per_host,
        spread,
        math.ceil(total_of(asked.get(MEMORY, Amount(MEMORY)), fewest) / fewest),
        math.ceil(total_of(gpus, fewest)),
        demand.exclusive,
        tuple((names[name], text) for name, text in demand.named_resources() if name in names),
    )
    amounts = (replace(a, per_host=a.per_host * hosts) for a in demand.amounts if a.resource != EXCLUSIVE)
    return Routed(routing, slots, tuple(amounts))


def _objections(catalog: Catalog, number: int, demand: Demand, mapped: dict[str, str]) -> Iterator[str]:
    route, request = catalog.routes[number], demand.request
    if request.immediate:
        yield "a route cannot start a job at once (-now y)"
    if request.checkpointing:
        yield f"a route has no checkpointing environments (-ckpt {request.checkpointing})"
    if request.reservation:
        yield f"a route has no advance reservations (-ar {request.reservation})"
    if request.master_queues and not catalog.matching(request.master_queues)[number]:
        yield f"a routed job stays in one queue (-masterq {','.join(request.master_queues)})"
    for name, text in request.resources:
        if name in mapped or pool_name(name) in (GPU, EXCLUSIVE) or demand.offers(name, text).met[number]:
            continue
        if name == "hostname":
            yield f"its engine chooses the hosts (-l hostname={text})"
        elif name == "qname":
            yield f"it asks for -l qname={text}"
        yield f"-l {name}={text} has no entry in the route's resources"
    if request.match and route.engine is not EngineKind.HTCONDOR:
        if request.pe:
            yield "Slurm cannot start the nodes of universe = parallel"
        yield from _objections_to_ad(request.match, {name.lower() for name in mapped})


def _objections_to_ad(match: Match, mapped: set[str]) -> Iterator[str]:
    for clause in match.requirements:
        resource = resource_counted_by(clause.text)
        if resource and resource not in (*_ALWAYS_COUNTED, *mapped):
            yield f"request_{resource} has no entry in the route's resources"
        elif "hasfiletransfer" in clause.text.lower() and not is_about_platform(clause.text):
            yield "Slurm transfers no files (should_transfer_files = YES, or a URL among its inputs)"
        elif "hasselfcheckpointtransfers" in clause.text.lower():
            yield "Slurm cannot honour checkpoint_exit_code"
        elif not (resource or is_about_platform(clause.text)):
            yield f"Slurm cannot evaluate Requirements ({clause.text})"
    if match.rank:
        yield f"Slurm cannot evaluate Rank ({match.rank.text})"
