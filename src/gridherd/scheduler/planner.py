"""One scheduling pass.

Priorities are taken from the highest down, so a job sees only the reservations of its own priority
and above. At each, the reservations come first, by seniority, and then the other jobs in the
policy's order. A job starts if it fits for its whole duration around the reservations that it sees.
"""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from gridherd.model.jobs import Submission
from gridherd.model.layouts import ONE_HOST
from gridherd.model.quantities import parse_duration
from gridherd.model.settings import Policy
from gridherd.scheduler.bookings import Booking, Bookings
from gridherd.scheduler.catalog import Catalog
from gridherd.scheduler.fair_share import FairShare
from gridherd.scheduler.fit import Layout, place_many, place_shape
from gridherd.scheduler.line import Cohort, Entry, Line, Ticket
from gridherd.scheduler.outlook import Outlook
from gridherd.scheduler.reserving import Reservation, Reserver
from gridherd.scheduler.shape import Shape

# Under the responsive policy, a job that has waited this long goes before the small ones.
LONG_WAIT = 36 * 3600
# Looking for earlier dates costs by the timeline's length. What a pass leaves is done this much later.
REPLANNING_BUDGET = 20_000
REPLANNING_PAUSE = 0.5
# Hosts drop their links to a master that is silent for seconds. Tasks that start together count as one.
STARTS_A_PASS = 1000


@dataclass(slots=True)
class Plan:
    starts: list[Booking] = field(default_factory=list)
    # When another pass is due even if nothing happens.
    wake_at: float = math.inf


@dataclass(slots=True)
class Memory:
    """What lasts from one pass to the next."""

    line: Line
    fair_share: FairShare
    # Senior first.
    reservations: dict[Ticket, Reservation] = field(default_factory=dict)
    # Counts the events after which a reservation might move up.
    freed: int = 0


class Pass:
    def __init__(self, memory: Memory, catalog: Catalog, bookings: Bookings, now: float) -> None:
        self._memory = memory
        self._catalog = catalog
        self._bookings = bookings
        self._now = now
        self._setting = catalog.settings.scheduler
        # EASY is defined by one reservation, made at once, and `responsive` is EASY in another order.
        self._one_at_once = self._setting.policy in (Policy.EASY, Policy.RESPONSIVE)
        self._reserver = Reserver(catalog, bookings, now)
        free = np.maximum(catalog.timeline.free_now()[catalog.slots.array], 0)
        self._free_in_routes = sum(free.item(number) for number in catalog.routes)
        self._free_slots = free.sum().item() - self._free_in_routes
        # Those asked for and the others have an allowance each, so that `-R y` is not crowded out.
        self._reserved: Counter[bool] = Counter()
        self._replans_left = max(REPLANNING_BUDGET // (len(catalog.timeline) + len(catalog.instances) + 1), 1)
        self._starts_left: float = STARTS_A_PASS
        self._by_precedence = False
        # It decides between owners who have used the same, where precedence would.
        self._seniority: dict[str, int] = {}
        # By user and team, since the last start.
        self._usage: dict[tuple[str, str | None], tuple[float, ...]] = {}
        self._plan = Plan()

    def run(self, *, in_full: bool) -> Plan:
        if in_full:
            self._starts_left = math.inf
        levels: dict[int, list[Cohort]] = {}
        for cohort in self._memory.line.cohorts.values():
            levels.setdefault(cohort.key.priority, []).append(cohort)
        for priority in sorted(levels, reverse=True):
            if self._memory.reservations:
                self._serve_reservations(priority)
            if not self._serve_in_order(levels[priority]):
                break
        self._wake_by(self._reserver.next_forgotten_at())
        return self._plan

    def _serve_reservations(self, priority: int) -> None:
        reserver, kept = self._reserver, []
        for reservation in list(self._memory.reservations.values()):
            if reservation.entry.job.spec.priority != priority:
                continue
            if self._may_reserve(reservation.asked_for) and (claim := reserver.renew(reservation)):
                reserver.enter(reservation, claim)
                self._reserved[reservation.asked_for] += 1
                kept.append(reservation)
            else:
                self._end(reservation)
        # One that starts elsewhere than it had reserved may leave room for a senior.
        while [
            reservation
            for reservation in kept
            if reservation in reserver.claims and self._redeem(reservation)
        ]:
            pass
        stale = [r for r in kept if r in reserver.claims and r.planned_at < self._memory.freed]
        for reservation in (
            stale if len(stale) <= self._replans_left else sorted(stale, key=lambda r: r.planned_at)
        ):
            self._move_up(reservation)

    def _redeem(self, reservation: Reservation) -> bool:
        entry = reservation.entry
        if self._is_hopeless(entry.cohort.shape):
            return False
        if layouts := self._layouts(entry.cohort.shape, self._reserver.view_for(entry, reservation), 1):
            self._end(reservation)
            self._start(entry, layouts)
        return bool(layouts)

    def _move_up(self, reservation: Reservation) -> None:
        if not self._replans_left:
            self._wake_by(self._now + REPLANNING_PAUSE)
            return
        self._replans_left -= 1
        reserver, entry = self._reserver, reservation.entry
        before = reserver.claims[reservation].date or math.inf
        if claim := reserver.dated(entry, reserver.view_for(entry, reservation), before):
            reserver.enter(reservation, claim)
            self._memory.freed += 1
            # The room that it leaves may suit one that this pass has dealt with already.
            if len(reserver.claims) > 1:
                self._wake_by(self._now)
        reservation.planned_at = self._memory.freed

    def _serve_in_order(self, cohorts: list[Cohort]) -> bool:
        """Return whether jobs of lower priority may start."""
        entries = self._memory.line.entries
        rivals = self._setting.policy is Policy.FAIR_SHARE and len({c.key.kind[1:3] for c in cohorts}) > 1
        # Precedence must not take a job past those of other owners.
        self._by_precedence = rivals or len({c.key.kind.owner for c in cohorts}) == 1
        has_precedence = rivals and any(c.tickets[0][0] or c.tickets[-1][0] for c in cohorts if c.tickets)
        self._seniority = _oldest_of_each_owner(cohorts) if has_precedence else {}
        # The last two are the position in the cohort of the job whose turn it is, and the cohort.
        heap = [
            (self._rank(entries[c.tickets[0]], rivals), 0, c) for c in cohorts if c.tickets and c.shape.ways
        ]
        heapq.heapify(heap)
        while heap:
            if self._starts_left <= 0:
                self._wake_by(self._now)
                return False
            rank, position, cohort = heapq.heappop(heap)
            entry = entries[cohort.tickets[position]]
            if rivals and (current := self._rank(entry, rivals)) != rank:
                heapq.heappush(heap, (current, position, cohort))
                continue
            # A cohort's later jobs get a turn only to reserve: its first has shown that they do not fit.
            if position or not self._try_start(entry, 1 if rivals else entry.count):
                if self._setting.policy is Policy.FIFO and self._could_run(cohort.shape):
                    return False
                if not (self._reserve(entry) and cohort.key.reserve):
                    continue
                position += 1
            if position < len(cohort.tickets):
                heapq.heappush(
                    heap, (self._rank(entries[cohort.tickets[position]], rivals), position, cohort)
                )
        return True

    def _rank(self, entry: Entry, by_usage: bool) -> tuple[float, ...]:
        job, (first, id, lot) = entry.job, entry.ticket
        first *= self._by_precedence
        if by_usage:
            if (usage := self._usage.get(who := (job.owner.user, _team(job)))) is None:
                usage = self._usage[who] = self._memory.fair_share.rank(*who, self._now)
            return *usage, self._seniority.get(job.owner.user, 0), first, id, lot
        if self._setting.policy is Policy.RESPONSIVE and self._now - job.submitted_at < LONG_WAIT:
            return first, entry.cohort.shape.area, entry.cohort.shape.least, id, lot
        return first, 0, 0, id, lot

    def _try_start(self, entry: Entry, count: int) -> bool:
        if self._is_hopeless(entry.cohort.shape):
            return False
        # An array's reservation is for one task, which is not the one to start here.
        if entry.ticket in self._memory.reservations:
            count = min(count, entry.count - 1)
        layouts = self._layouts(entry.cohort.shape, self._reserver.view_for(entry), count) if count else []
        self._start(entry, layouts)
        return bool(layouts)

    def _is_hopeless(self, shape: Shape) -> bool:
        return shape.least > self._free_slots and not (shape.is_routed and self._free_in_routes)

    def _layouts(self, shape: Shape, view: Outlook, count: int) -> list[Layout]:
        way = shape.ways[0]
        if (
            count > 1
            and len(shape.ways) == 1
            and way.rule == ONE_HOST
            and way.sizes == ((way.least, way.least),)
        ):
            most = self._free_in_routes if way.routed else self._free_slots
            return place_many(way, view.least_free(self._now, way.duration), min(count, int(most)))
        layout = place_shape(shape, lambda way: view.least_free(self._now, way.duration))
        return [layout] if layout else []

    def _start(self, entry: Entry, layouts: list[Layout]) -> None:
        if not layouts:
            return
        self._starts_left -= 1
        job, slots = entry.job, 0
        for layout in layouts:
            booking = self._bookings.start(job, layout, self._now)
            booking.lot = entry.lot.number
            if self._reserver.claims and (passed := self._reserver.passed_by(booking)):
                booking.grant = replace(booking.grant, ahead_of=passed)
            self._reserver.outlook.note_start(booking.charges, booking.end)
            self._plan.starts.append(booking)
            if booking.waits:
                self._free_in_routes -= 1
                self._memory.fair_share.promise(job.owner.user, _team(job), layout.slots)
            else:
                slots += layout.slots
        self._free_slots -= slots
        self._memory.fair_share.run(job.owner.user, _team(job), slots, self._now)
        self._usage.clear()
        entry.cohort.last_start = self._now
        self._memory.line.offer(job, entry.lot, entry.count - len(layouts))
        # It may have passed a reservation that waits for its ancestor, which then needs a new date.
        if job.ancestors and self._reserver.claims:
            self._wake_by(self._now)

    def _reserve(self, entry: Entry) -> bool:
        """Return whether the job has a reservation now."""
        wish = entry.cohort.key.reserve
        if entry.ticket in self._memory.reservations:
            return True
        if wish is False or not entry.cohort.shape.can_starve or not self._may_reserve(wish is True):
            return False
        # A cohort that is being served does not starve, and its reservations would only undo fair share.
        due = max(entry.job.submitted_at, entry.cohort.last_start) + parse_duration(
            self._setting.reserve_after
        )
        if wish is None and not self._one_at_once and due > self._now:
            self._wake_by(due)
            return False
        reservation = Reservation(entry, planned_at=self._memory.freed)
        if not self._could_run(entry.cohort.shape):
            return False
        if not (claim := self._reserver.plan(reservation, self._reserver.view_for(entry))):
            return False
        self._reserver.enter(reservation, claim)
        self._memory.reservations[entry.ticket] = reservation
        self._reserved[reservation.asked_for] += 1
        return True

    def _end(self, reservation: Reservation) -> None:
        del self._memory.reservations[reservation.entry.ticket]
        self._memory.freed += 1
        if reservation in self._reserver.claims:
            self._reserver.leave(reservation)
            self._reserved[reservation.asked_for] -= 1

    def _may_reserve(self, asked_for: bool) -> bool:
        if self._setting.policy is Policy.FIFO or (
            self._one_at_once and not asked_for and self._reserved[False]
        ):
            return False
        return self._reserved[asked_for] < self._setting.max_reservation

    def _could_run(self, shape: Shape) -> bool:
        return place_shape(shape, lambda way: self._catalog.timeline.capacity) is not None

    def _wake_by(self, time: float) -> None:
        self._plan.wake_at = min(self._plan.wake_at, time)


def _team(job: Submission) -> str | None:
    """The site's group competes as a project does, and in place of the job's own."""
    return job.spec.terms.group or job.spec.project


def _oldest_of_each_owner(cohorts: list[Cohort]) -> dict[str, int]:
    """Among the jobs that are first in their cohorts."""
    oldest: dict[str, int] = {}
    for cohort in filter(lambda cohort: cohort.tickets, cohorts):
        user, id = cohort.key.kind.owner.user, cohort.tickets[0][1]
        oldest[user] = min(oldest.get(user, id), id)
    return oldest
