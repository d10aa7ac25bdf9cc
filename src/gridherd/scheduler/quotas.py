"""Resource quota sets as pools: one for each rule, resource and, where a filter says `{}`, match."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gridherd.model.patterns import fits_pattern, matches_host
from gridherd.model.resources import (
    DYNAMIC_LIMIT,
    EXCLUSIVE,
    capacity_of,
    is_consumable,
    number_of,
    pool_name,
)
from gridherd.model.settings import QuotaFilter, QuotaRule, QuotaSet, Resource, Settings
from gridherd.model.spec import Identity
from gridherd.scheduler.catalog import Catalog, Column, Instance, Level, Pool


class Claimant(NamedTuple):
    owner: Identity
    project: str | None
    pe: str | None
    reservation: int | None = None


def quota_columns(catalog: Catalog, claimant: Claimant, resource: str) -> list[Column]:
    def compute() -> list[Column]:
        columns = [
            catalog.column(Level.QUOTA, _limits(catalog, quota, claimant, resource))
            for quota in catalog.settings.all(QuotaSet).values()
            if quota.enabled
            and any(pool_name(name) == resource for rule in quota.rules for name in rule.limits)
        ]
        return [column for column in columns if column.array.any()]

    return catalog.remember(("quotas", claimant, resource), compute)


def can_be_limited(resource: Resource) -> bool:
    return is_consumable(resource) and resource.name != EXCLUSIVE


def say_filter(wanted: QuotaFilter) -> str:
    patterns = ",".join(wanted.patterns)
    return f"{{{patterns}}}" if wanted.each else patterns


def _limits(
    catalog: Catalog, quota: QuotaSet, claimant: Claimant, resource: str
) -> Iterator[tuple[Pool, float] | None]:
    """For each instance. Claimants under the same rules share the search for the first that applies."""
    who = {"users": claimant.owner.user, "projects": claimant.project, "pes": claimant.pe}

    def applies(number: int, values: Mapping[str, str | None]) -> bool:
        filters = quota.rules[number].filters
        return all(
            _passes(catalog.settings, kind, filters[kind], value, claimant.owner)
            for kind, value in values.items()
            if kind in filters
        )

    def first_on(instance: Instance) -> int | None:
        where = _place_of(instance)
        return next((number for number in concerning if applies(number, where)), None)

    concerning = tuple(number for number in range(len(quota.rules)) if applies(number, who))
    firsts = catalog.each(("rules", quota.name, concerning), first_on, object)
    for instance, number in zip(catalog.instances, firsts, strict=True):
        if (
            number is None
            or (size := _size(catalog, rule := quota.rules[number], instance, resource)) is None
        ):
            yield None
            continue
        values = who | _place_of(instance)
        scope = [
            f"{kind} {values[kind] if wanted.each else say_filter(wanted)}"
            for kind, wanted in rule.filters.items()
        ]
        yield Pool(Level.QUOTA, " ".join([f"{quota.name}/{rule.name or number + 1}", *scope]), resource), size


def _place_of(instance: Instance) -> dict[str, str | None]:
    return {"queues": instance.queue, "hosts": None if instance.facts.engine else instance.host}


def _passes(settings: Settings, kind: str, wanted: QuotaFilter, value: str | None, owner: Identity) -> bool:
    def matches(pattern: str) -> bool:
        if value is None:
            return False
        if kind == "hosts":
            return matches_host(pattern, value, settings)
        if kind == "users" and pattern.startswith("@"):
            return settings.is_listed(owner, [pattern[1:]])
        return fits_pattern(value, pattern)

    included = [pattern for pattern in wanted.patterns if not pattern.startswith("!")]
    excluded = [pattern[1:] for pattern in wanted.patterns if pattern.startswith("!")]
    return not any(map(matches, excluded)) and (not included or any(map(matches, included)))


def _size(catalog: Catalog, rule: QuotaRule, instance: Instance, resource: str) -> float | None:
    known, sizes = catalog.settings.all(Resource), []
    for name, text in rule.limits.items():
        if pool_name(name) != resource or not can_be_limited(known[name]):
            continue
        if dynamic := DYNAMIC_LIMIT.fullmatch(text):
            offer = catalog.offers(instance)[Level.HOST].get(dynamic[1], "0")
            sizes.append(capacity_of(known[dynamic[1]], offer) * float(dynamic[2] or 1))
        else:
            sizes.append(number_of(known[name], text))
    return min(sizes, default=None)
