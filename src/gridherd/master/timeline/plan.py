"""The scheduler's plan at one moment: who waits, for whom, and what is set aside."""

import math
from collections import Counter
from typing import NamedTuple

from gridherd.core.state import State
from gridherd.master.timeline.chart import Holder
from gridherd.model.api.timeline import BarKind, ReservationSpan, WaitingJob
from gridherd.model.attempts import Amount, Share
from gridherd.model.resources import EXCLUSIVE
from gridherd.model.settings import AdvanceReservation
from gridherd.scheduler.bookings import Booking
from gridherd.scheduler.reserving import Claim
from gridherd.scheduler.timeline import UNLIMITED_POOL

MOST_RESERVED, MOST_UNRESERVED, MOST_SET_ASIDE, MOST_BEHIND = 64, 6, 100, 5
# Jobs whose limits end within so many seconds of each other hold a reservation up alike.
TOGETHER = 1.0


class Planned(NamedTuple):
    holder: Holder
    shares: tuple[Share, ...]
    start: float
    end: float


class Plan:
    def __init__(self, state: State, now: float) -> None:
        self._now = now
        self._claims = dict(list(state.scheduler.claims().items())[:MOST_RESERVED])
        advance = state.settings.all(AdvanceReservation).values()
        self._advance = sorted((kept for kept in advance if not kept.closing), key=lambda kept: kept.start)
        del self._advance[MOST_SET_ASIDE:]
        self.planned = [_of_claim(state, job, claim) for job, claim in self._claims.items()]
        self.planned += map(_of_advance, self._advance)
        self._unreserved = _widest_unreserved(state, set(self._claims))

        self._backfilled: Counter[int] = Counter()
        self._behind: dict[int, set[int]] = {job: set() for job in self._claims}
        # Most bookings end at no reservation's date, which one look-up shows.
        self._due: dict[float, list[int]] = {}
        for job, claim in self._claims.items():
            for second in self._seconds_before(claim):
                self._due.setdefault(second, []).append(job)
        self._pools = {
            job: set(claim.hold.pools.tolist()) - {UNLIMITED_POOL} for job, claim in self._claims.items()
        }

    def _seconds_before(self, claim: Claim) -> list[float]:
        if claim.date is None:
            return [math.inf]
        date = max(claim.date, self._now)
        return [date // TOGETHER - 1, date // TOGETHER]

    def note_running(self, booking: Booking) -> None:
        if booking.grant.ahead_of:
            self._backfilled[booking.grant.ahead_of] += 1
        end = max(booking.end, self._now)
        for job in self._due.get(end if end == math.inf else end // TOGETHER, ()):
            claim = self._claims[job]
            if claim.meets(booking.grant.shares) if claim.date is None else self._ends_for(job, booking):
                self._behind[job].add(booking.job.id)

    def _ends_for(self, job: int, booking: Booking) -> bool:
        """It need not be on the same hosts, as what it holds may be a licence."""
        date = max(self._claims[job].hold.start, self._now)
        return booking.end <= date and not self._pools[job].isdisjoint(booking.charges)

    def waiting(self) -> list[WaitingJob]:
        """Once all that runs has been noted."""
        return [self._waiter(job, claim) for job, claim in self._claims.items()] + self._unreserved

    def _waiter(self, job: int, claim: Claim) -> WaitingJob:
        earlier = {other for other, theirs in self._claims.items() if theirs.hold.end == claim.date}
        behind = sorted(self._behind[job] | earlier)
        return WaitingJob(
            job=job,
            slots=claim.layout.slots,
            reserved=True,
            start=claim.date,
            hosts=len(set(claim.hosts)),
            behind=behind[:MOST_BEHIND],
            behind_count=len(behind),
            behind_reservation=next(
                (int(kept.name) for kept in self._advance if kept.end == claim.date), None
            ),
            backfilled=self._backfilled[job],
        )

    def set_aside(self) -> list[ReservationSpan]:
        return [
            ReservationSpan(
                id=int(kept.name),
                name=kept.label,
                owner=kept.owner.user,
                maintenance=kept.maintenance,
                start=kept.start,
                end=kept.end,
                hosts=len({share.host for share in kept.shares}),
            )
            for kept in self._advance
        ]


def _of_claim(state: State, job: int, claim: Claim) -> Planned:
    instances, request = state.scheduler.catalog.instances, claim.layout.way.demand.request
    shares = tuple(Share(*instances[number][:2], slots) for number, slots in claim.layout.parts)
    kind = BarKind.RESERVED if claim.dated else BarKind.UNDATED
    holder = Holder(kind, job, claim.layout.way.demand.exclusive, request.reservation)
    return Planned(holder, shares, claim.hold.start, claim.hold.end)


def _of_advance(kept: AdvanceReservation) -> Planned:
    kind = BarKind.MAINTENANCE if kept.maintenance else BarKind.ADVANCE
    return Planned(
        Holder(kind, None, is_exclusive(kept.amounts), int(kept.name)), kept.shares, kept.start, kept.end
    )


def _widest_unreserved(state: State, reserved: set[int]) -> list[WaitingJob]:
    found: dict[int, WaitingJob] = {}
    for cohort in state.scheduler.widest_cohorts(MOST_UNRESERVED + len(reserved)):
        for position, (_, job, _) in enumerate(cohort.tickets):
            if job not in reserved:
                alike = len(cohort.tickets) - position - 1
                found.setdefault(
                    job, WaitingJob(job=job, slots=int(cohort.shape.least), reserved=False, alike=alike)
                )
                break
    return list(found.values())[:MOST_UNRESERVED]


def is_exclusive(amounts: tuple[Amount, ...]) -> bool:
    return any(amount.per_host and amount.resource == EXCLUSIVE for amount in amounts)
