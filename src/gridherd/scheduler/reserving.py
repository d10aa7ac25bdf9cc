"""Reservations: finding a date and a layout for a job that waits, and keeping them.

A reservation lasts from pass to pass. It is planned again only if it no longer fits, and it is
moved only to an earlier time.

Behind jobs without a time limit there is no date to give. Those jobs may end at any moment, so an
*undated* reservation holds its layout from now on, and its hosts drain.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property, partial

from gridherd.model.attempts import Share
from gridherd.scheduler.advance import advance_holds
from gridherd.scheduler.bookings import Booking, Bookings
from gridherd.scheduler.catalog import Catalog
from gridherd.scheduler.fit import Layout, best_of, place
from gridherd.scheduler.line import Entry
from gridherd.scheduler.outlook import END_OF_TIME, SOON, Hold, Outlook
from gridherd.scheduler.shape import Shape
from gridherd.scheduler.timeline import Amounts

# A job without a limit that has run this long may be a forgotten server.
FORGOTTEN_AFTER = 600.0


@dataclass(eq=False, slots=True)
class Claim:
    layout: Layout
    hold: Hold
    dated: bool
    _hosts: frozenset[str] = field(default=frozenset(), init=False)

    @property
    def date(self) -> float | None:
        return self.hold.start if self.dated else None

    @property
    def hosts(self) -> list[str]:
        return [self.layout.way.demand.host_of(instance) for instance, _ in self.layout.parts]

    def meets(self, shares: tuple[Share, ...]) -> bool:
        """Whether any of them is on one of its hosts."""
        self._hosts = self._hosts or frozenset(self.hosts)
        return any(share.host in self._hosts for share in shares)

    def moved_to(self, former: Catalog, catalog: Catalog, shape: Shape) -> "Claim | None":
        """The same place and date under new settings, if they still allow that layout."""
        old = self.layout.way
        parts = [(catalog.index.get(former.instances[at][:2], -1), slots) for at, slots in self.layout.parts]
        for way in shape.ways:
            same_rule = way.rule == old.rule and (way.pe and way.pe.name) == (old.pe and old.pe.name)
            allowed = {at for at, _ in parts} <= set(way.instances.tolist())
            if same_rule and allowed and parts[0][0] in way.instances[way.can_lead]:
                layout, start = Layout(way, parts, self.layout.rank), self.hold.start
                return Claim(
                    layout,
                    Hold(layout.charges, start, start + way.duration if self.dated else math.inf),
                    self.dated,
                )
        return None


@dataclass(eq=False, slots=True)
class Reservation:
    entry: Entry
    # None only until the next pass, after new settings have ruled out its layout.
    claim: Claim | None = None
    # How many times something had been freed when it was last planned.
    planned_at: int = -1

    @property
    def asked_for(self) -> bool:
        return self.entry.job.spec.reserve is True


class Reserver:
    """The reservations that are in force so far in a pass, senior first, and the outlook with them."""

    def __init__(self, catalog: Catalog, bookings: Bookings, now: float) -> None:
        self._timeline = catalog.timeline
        self._bookings = bookings
        self._now = now
        self.advance = advance_holds(catalog, now)
        self.outlook = Outlook(catalog.timeline, now, self.advance)
        self.claims: dict[Reservation, Claim] = {}

    def enter(self, reservation: Reservation, claim: Claim) -> None:
        """A reservation that is in force already keeps its seniority."""
        if former := self.claims.get(reservation):
            self.outlook.remove(former.hold)
        reservation.claim = self.claims[reservation] = claim
        self.outlook.add(claim.hold)

    def leave(self, reservation: Reservation) -> None:
        self.outlook.remove(self.claims.pop(reservation).hold)

    def view_for(self, entry: Entry, own: Reservation | None = None) -> Outlook:
        """The outlook with only the reservations that this job must respect."""
        if not self.claims:
            return self.outlook
        passed = self.waiting_for(entry.job.ancestors) if entry.job.ancestors else set()
        if own in self.claims:
            order = list(self.claims)
            passed |= {
                own,
                *(junior for junior in order[order.index(own) :] if not self.claims[junior].dated),
            }
        return self.outlook.without([self.claims[reservation].hold for reservation in passed])

    def waiting_for(self, jobs: tuple[int, ...]) -> set[Reservation]:
        """The reservations that wait for these jobs, or behind one that does.

        Such a job may itself wait for the jobs that it has submitted, so they must be let through.
        """
        running = [booking for job in jobs for booking in self._bookings.by_job.get(job, ())]
        found: set[Reservation] = set()
        # The pools for which some reservation has to queue.
        spare = _less(self._timeline.free_now(), self.outlook.holds)
        contested: set[int] = set()
        for reservation, claim in sorted(self.claims.items(), key=lambda item: item[1].date or math.inf):
            pools = claim.hold.pools[spare[claim.hold.pools] < 0].tolist()
            if not contested.isdisjoint(pools) or any(self._waits_for(claim, booking) for booking in running):
                found.add(reservation)
                contested.update(pools)
        return found

    def passed_by(self, booking: Booking) -> int | None:
        """The most senior of the older jobs in front of whose reservations it has been fitted."""
        for reservation, claim in self.claims.items():
            is_older = (job := reservation.entry.job.id) < booking.job.id
            if is_older and booking.end <= (claim.date or 0) and claim.meets(booking.grant.shares):
                return job
        return None

    def renew(self, reservation: Reservation) -> Claim | None:
        """Its claim of the last pass if that still holds, or else a new one."""
        claim, view = reservation.claim, self.view_for(reservation.entry)
        if claim and claim.dated:
            hold, duration = claim.hold, claim.layout.way.duration
            for start in (hold.start,) if hold.start > self._now else (self._now, self._now + SOON):
                if hold.fits(view.least_free(start, duration)):
                    hold.start, hold.end = start, start + duration
                    return claim
        elif claim:
            claim.hold.start = max(claim.hold.start, self._now)
            if claim.hold.fits(
                self._without_forgotten if reservation.asked_for else self._within_reach(view)
            ):
                return claim
            if reservation.asked_for and claim.hold.fits(self._timeline.capacity):
                return self._undated(reservation.entry, view, [self._without_forgotten]) or claim
        return self.plan(reservation, view)

    def plan(self, reservation: Reservation, view: Outlook) -> Claim | None:
        if claim := self.dated(reservation.entry, view):
            return claim
        if reservation.asked_for:
            return self._undated(reservation.entry, view, [self._without_forgotten, self._timeline.capacity])
        return self._undated(reservation.entry, view, [self._within_reach(view)])

    def dated(self, entry: Entry, view: Outlook, before: float = math.inf) -> Claim | None:
        ways = entry.cohort.shape.ways
        found = [timed for way in ways if (timed := view.earliest(way.duration, partial(place, way), before))]
        if not found:
            return None
        start = min(time for time, _ in found)
        layout = best_of([layout for time, layout in found if time == start])
        assert layout
        return Claim(layout, Hold(layout.charges, start, start + layout.way.duration), dated=True)

    def next_forgotten_at(self) -> float:
        """When a reservation may have to stop waiting for a job."""
        if all(claim.dated for claim in self.claims.values()):
            return math.inf
        times = (booking.started_at + FORGOTTEN_AFTER for booking in self._bookings.endless)
        return next((time for time in times if time > self._now), math.inf)

    def _undated(self, entry: Entry, view: Outlook, choices: list[Amounts]) -> Claim | None:
        """It is laid out on what nobody has claimed if it can be, or else on the first of `choices`."""
        endless = [hold for hold in view.holds if hold.end == math.inf]
        emptiest = view.free_in_the_end()
        for free in (_less(self._without_forgotten, endless), *choices):
            # The smallest size that it accepts will be free first.
            if layout := best_of([place(way.smallest, free, emptiest) for way in entry.cohort.shape.ways]):
                hold = Hold(layout.charges, self._now, math.inf)
                # If only reservations are in its way, nothing needs to drain before the first of them starts.
                if hold.fits(self._timeline.free_at(END_OF_TIME)):
                    short = set(hold.pools[emptiest[hold.pools] < hold.amounts].tolist())
                    starts = [other.start for other in endless if not short.isdisjoint(other.pools.tolist())]
                    hold.start = min(starts, default=self._now)
                return Claim(layout, hold, dated=False)
        return None

    def _within_reach(self, view: Outlook) -> Amounts:
        """All but what forgotten jobs hold, and the reservations that wait for them."""
        free = self._without_forgotten
        return _less(free, [hold for hold in view.holds if hold.end == math.inf and not hold.fits(free)])

    @cached_property
    def _without_forgotten(self) -> Amounts:
        free = self._timeline.capacity.copy()
        for booking in self._bookings.endless:
            if booking.started_at + FORGOTTEN_AFTER > self._now:
                break
            for pool, amount in booking.charges.items():
                free[pool] -= amount
        return free

    def _waits_for(self, claim: Claim, booking: Booking) -> bool:
        if claim.dated and booking.end > claim.hold.start:
            return False
        free, hold = self.outlook.free_at(self._now), claim.hold
        # A hold from now on is in `free` already.
        short = hold.pools[free[hold.pools] < (hold.amounts if hold.start > self._now else 0)]
        return not booking.charges.keys().isdisjoint(short.tolist())


def _less(free: Amounts, holds: list[Hold]) -> Amounts:
    left = free.copy()
    for hold in holds:
        left[hold.pools] -= hold.amounts
    return left
