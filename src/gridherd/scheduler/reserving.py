"""Reservations: finding a date and a layout for a job that waits, and keeping them.

A reservation lasts from pass to pass. It is planned again only if it no longer fits, and it is
moved only to an earlier time.

Behind jobs without a time limit there is no date to give. Those jobs may end at any moment, so an
*undated* reservation holds its layout from now on, and its hosts drain.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial

from gridherd.scheduler.bookings import Booking, Bookings
from gridherd.scheduler.fit import Layout, best_of, place
from gridherd.scheduler.line import Entry
from gridherd.scheduler.outlook import SOON, Hold, Outlook
from gridherd.scheduler.timeline import Amounts, Timeline

# A job without a limit that has run this long may be a forgotten server.
FORGOTTEN_AFTER = 600.0


@dataclass(eq=False, slots=True)
class Claim:
    layout: Layout
    hold: Hold
    dated: bool

    @property
    def date(self) -> float | None:
        return self.hold.start if self.dated else None

    @property
    def hosts(self) -> list[str]:
        return [self.layout.way.demand.host_of(instance) for instance, _ in self.layout.parts]


@dataclass(eq=False, slots=True)
class Reservation:
    entry: Entry
    # None only until the next pass, after the catalog has changed.
    claim: Claim | None = None
    # How many times something had been freed when it was last planned.
    planned_at: int = -1

    @property
    def asked_for(self) -> bool:
        return self.entry.job.spec.reserve is True


class Reserver:
    """The reservations that are in force so far in a pass, senior first, and the outlook with them."""

    def __init__(self, timeline: Timeline, bookings: Bookings, now: float) -> None:
        self._timeline = timeline
        self._bookings = bookings
        self._now = now
        self.outlook = Outlook(timeline, now)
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
        behind: set[str] = set()
        for reservation, claim in sorted(self.claims.items(), key=lambda item: item[1].date or math.inf):
            if behind.intersection(claim.hosts) or any(
                self._waits_for(claim, booking) for booking in running
            ):
                found.add(reservation)
                behind.update(claim.hosts)
        return found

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
            claim.hold.start = self._now
            if claim.hold.fits(self._without_forgotten):
                return claim
            if reservation.asked_for and claim.hold.fits(self._timeline.capacity):
                return self._undated(reservation.entry, view, behind_forgotten=False) or claim
        return self.plan(reservation, view)

    def plan(self, reservation: Reservation, view: Outlook) -> Claim | None:
        entry = reservation.entry
        return self.dated(entry, view) or self._undated(entry, view, behind_forgotten=reservation.asked_for)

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

    def _undated(self, entry: Entry, view: Outlook, *, behind_forgotten: bool) -> Claim | None:
        unclaimed = self._without_forgotten.copy()
        for hold in view.holds:
            if hold.end == math.inf:
                unclaimed[hold.pools] -= hold.amounts
        emptiest = view.free_in_the_end()
        for free in (unclaimed, self._without_forgotten, *[self._timeline.capacity] * behind_forgotten):
            # The smallest size that it accepts will be free first.
            if layout := best_of([place(way.smallest, free, emptiest) for way in entry.cohort.shape.ways]):
                return Claim(layout, Hold(layout.charges, self._now, math.inf), dated=False)
        return None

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
