"""Which pools an amount is taken from."""

from typing import NamedTuple

from gridherd.model.attempts import Amount
from gridherd.model.resources import SLOTS
from gridherd.model.settings import AdvanceReservation, ParallelEnvironment
from gridherd.scheduler.catalog import Catalog, Column, Level, Pool
from gridherd.scheduler.quotas import Claimant, quota_columns
from gridherd.scheduler.timeline import UNLIMITED_POOL, Charges

JOBS = "jobs"


class Need(NamedTuple):
    amount: Amount
    column: Column


def total_of(amount: Amount, slots: int) -> float:
    """What a job takes if it has all its slots on one host."""
    return amount.per_slot * slots + amount.per_host + amount.per_job


def needs_of(catalog: Catalog, claimant: Claimant, amounts: tuple[Amount, ...]) -> list[Need]:
    """Each amount, at each level that limits it."""
    settings = catalog.settings
    if within := settings.reservation(claimant.reservation):
        needs = _needs_within(catalog, within, amounts)
    else:
        needs = [
            Need(amount, column)
            for amount in amounts
            for column in (
                *catalog.columns(amount.resource),
                *quota_columns(catalog, claimant, amount.resource),
            )
        ]
    if pe := settings.all(ParallelEnvironment).get(claimant.pe or ""):
        needs.append(
            Need(Amount(SLOTS, per_slot=1), catalog.shared(Pool(Level.PE, pe.name, SLOTS), pe.slots))
        )
    if most := settings.scheduler.maxujobs:
        needs.append(
            Need(Amount(JOBS, per_job=1), catalog.shared(Pool(Level.USER, claimant.owner.user, JOBS), most))
        )
    return needs


def routed_needs(catalog: Catalog, claimant: Claimant, amounts: tuple[Amount, ...]) -> list[Need]:
    """However many slots an attempt has, it takes one place in its route."""
    return [
        Need(Amount(SLOTS, per_job=1), need.column) if need.column is catalog.slots else need
        for need in needs_of(catalog, claimant, amounts)
    ]


def charges_of(needs: list[Need], parts: list[tuple[int, int]]) -> Charges:
    """`parts` has the number of each instance and the slots in it."""
    charges: Charges = {}
    for amount, column in needs:
        once = amount.per_job
        for instance, slots in parts:
            pool, taken = column.pools[instance], amount.per_slot * slots + amount.per_host + once
            if pool != UNLIMITED_POOL and taken:
                charges[pool] = charges.get(pool, 0) + taken
            once = 0
    return charges


def plain_needs(catalog: Catalog, amounts: tuple[Amount, ...]) -> list[Need]:
    """Of queues, hosts and the cluster alone. No quota binds an advance reservation."""
    return [Need(amount, column) for amount in amounts for column in catalog.columns(amount.resource)]


def promised_to(catalog: Catalog, reservation: AdvanceReservation) -> Charges:
    if reservation.maintenance:
        # Its hosts' queues may have changed since it was granted.
        hosts = {share.host for share in reservation.shares}
        parts = [(number, at.slots) for number, at in enumerate(catalog.instances) if at.host in hosts]
    else:
        places = ((catalog.index.get((share.queue, share.host)), share.slots) for share in reservation.shares)
        parts = [(number, slots) for number, slots in places if number is not None]
    return charges_of(plain_needs(catalog, reservation.amounts), parts)


def set_aside(catalog: Catalog, reservation: AdvanceReservation) -> Charges:
    def compute() -> Charges:
        charges = promised_to(catalog, reservation)
        # A maintenance window has all the queues of a host, and each would take the whole host.
        return {pool: min(amount, catalog.timeline.size.item(pool)) for pool, amount in charges.items()}

    return catalog.remember(("set aside", reservation.name), compute)


def _needs_within(
    catalog: Catalog, reservation: AdvanceReservation, amounts: tuple[Amount, ...]
) -> list[Need]:
    """What the reservation holds comes out of pools of its own. The rest is shared with all jobs."""
    held = {amount.resource for amount in reservation.amounts}
    return [
        Need(amount, _column_within(catalog, reservation, column) if amount.resource in held else column)
        for amount, column in plain_needs(catalog, amounts)
    ] + [Need(Amount(SLOTS, per_slot=1), catalog.slots_in_reservations)]


def _column_within(catalog: Catalog, reservation: AdvanceReservation, column: Column) -> Column:
    charges, name = set_aside(catalog, reservation), f"advance reservation {reservation.name}"

    def limit(pool: int) -> tuple[Pool, float] | None:
        if pool == UNLIMITED_POOL:
            return None
        level, place, resource = catalog.pools[pool]
        where = f"{name} ({level} {place})" if pool in charges else name
        return Pool(Level.RESERVATION, where, resource), charges.get(pool, 0)

    return catalog.column(Level.RESERVATION, map(limit, column.pools))
