"""The scheduler as the core sees it: told of each change, and asked for plans and reasons."""

import heapq
from collections.abc import Iterable

from gridherd.model.attempts import Grant
from gridherd.model.changes import PastUsage
from gridherd.model.hosts import HostFacts
from gridherd.model.jobs import Submission
from gridherd.model.reasons import Busy, Expected, InLine, Reason, Reserved, SetAside, WouldDelay
from gridherd.model.settings import AdvanceReservation, Disabled, Faulty, Settings, Suspended
from gridherd.scheduler import explain
from gridherd.scheduler.bookings import Booking, Bookings
from gridherd.scheduler.catalog import Catalog
from gridherd.scheduler.fair_share import FairShare
from gridherd.scheduler.fit import Layout, place_shape
from gridherd.scheduler.line import WHOLE_JOB, Cohort, Entry, Line, Lot, ticket_of
from gridherd.scheduler.needs import set_aside
from gridherd.scheduler.outlook import Hold
from gridherd.scheduler.planner import Memory, Pass, Plan
from gridherd.scheduler.reserving import Claim, Reserver
from gridherd.scheduler.shape import Kind, shape_of


class Scheduler:
    def __init__(self, settings: Settings, usage: dict[str, PastUsage]) -> None:
        self._memory = Memory(Line(), FairShare(usage))
        self._hosts: dict[str, HostFacts] = {}
        self._closed_hosts: dict[str, str] = {}
        self._giving_way: dict[str, dict[str, str]] = {}
        self._catalog = Catalog(settings, {})
        self._bookings = Bookings(self._catalog)
        self._outdated = False
        # Whether the next catalog may charge a running attempt to other pools. A new host only adds some.
        self._must_rebook = False
        self._explained: dict[Cohort, list[Reason]] = {}
        self._settings = settings
        self._memory.fair_share.configure(settings)

    def configure(self, settings: Settings, *, keep_bookings: bool = False) -> None:
        """With `keep_bookings`, all that runs is charged to the same pools as before, of the same sizes."""
        self._settings = settings
        self._memory.fair_share.configure(settings)
        self._outdated = True
        self._must_rebook |= not keep_bookings

    def configure_states(self, settings: Settings, hosts: Iterable[str]) -> None:
        """They differ only in that queues on these hosts were closed or opened."""
        self._settings = settings
        for host in () if self._outdated else hosts:
            self._open_and_close(host)

    def set_host(self, facts: HostFacts, why_closed: str | None) -> None:
        # The settings say all that there is to know of a route.
        if not facts.engine and (former := self._hosts.get(facts.name)) != facts:
            self._outdated = True
            self._must_rebook |= former is not None
            self._hosts[facts.name] = facts
        self._closed_hosts.pop(facts.name, None)
        if why_closed or facts.is_login_node:
            self._closed_hosts[facts.name] = why_closed or explain.LOGIN_NODE
        if not self._outdated:
            self._open_and_close(facts.name)

    def forget_host(self, name: str) -> None:
        self._hosts.pop(name, None)
        self._closed_hosts.pop(name, None)
        self._giving_way.pop(name, None)
        self._outdated = self._must_rebook = True

    def set_giving_way(self, host: str, queues: dict[str, str]) -> None:
        """Say which of the host's queues are closed as subordinates, and why."""
        if queues != self._giving_way.get(host, {}):
            self._giving_way[host] = queues
            if not self._outdated:
                self._open_and_close(host)

    @property
    def catalog(self) -> Catalog:
        """Made anew only when it is needed, so that a burst of changes costs one."""
        if self._outdated:
            outdated = self._catalog
            self._catalog = Catalog(self._settings, self._hosts, None if self._must_rebook else outdated)
            if self._must_rebook:
                former, self._bookings = self._bookings, Bookings(self._catalog)
                for booking in sorted(former, key=lambda booking: booking.started_at):
                    self._bookings.resume(booking)
            else:
                self._bookings.move_to(self._catalog)
            self._outdated = self._must_rebook = False
            self._open_and_close()
            # This makes their pools, which must exist before any outlook does.
            for kept in self._settings.all(AdvanceReservation).values():
                set_aside(self._catalog, kept)
            for cohort in self._memory.line.cohorts.values():
                cohort.compiled = None
            for reservation in self._memory.reservations.values():
                shape = shape_of(self._catalog, reservation.entry.cohort.key.kind)
                reservation.claim = reservation.claim and reservation.claim.moved_to(
                    outdated, self._catalog, shape
                )
        return self._catalog

    def why_closed(self, queue: str, host: str) -> str | None:
        name, settings = f"{queue}@{host}", self._settings
        if name in settings.all(Disabled):
            return "disabled (qmod -e enables it)"
        if name in settings.all(Suspended):
            return "suspended (qmod -usq resumes it)"
        if fault := settings.all(Faulty).get(name):
            return f"{fault.reason} (qmod -cq clears that)"
        return self._closed_hosts.get(host) or self._giving_way.get(host, {}).get(queue)

    def offer(self, job: Submission, count: int, lot: Lot = WHOLE_JOB) -> None:
        """Say how many of a job's tasks may start now."""
        memory = self._memory
        memory.line.offer(job, lot, count)
        if memory.reservations and (reservation := memory.reservations.get(ticket := ticket_of(job, lot))):
            entry = memory.line.entries.get(ticket)
            if (
                entry
                and entry.cohort.key.kind == reservation.entry.cohort.key.kind
                and job.spec.reserve is not False
            ):
                reservation.entry = entry
            else:
                del memory.reservations[ticket]
                memory.freed += 1
        self._explained.clear()

    def resume(self, job: Submission, grant: Grant, started_at: float, *, waits: bool = False) -> Booking:
        """Book an attempt that was running before a restart. The oldest must come first."""
        _ = self.catalog
        self._bookings.resume(booking := Booking(job, grant, started_at, waits=waits))
        self._count(booking, 1, started_at)
        return booking

    def release(self, booking: Booking, now: float) -> dict[str, PastUsage]:
        """Return the usage to be stored."""
        self._bookings.release(booking)
        self._memory.freed += 1
        self._explained.clear()
        return self._count(booking, -1, now)

    def set_waiting(self, booking: Booking, now: float, *, waiting: bool) -> dict[str, PastUsage]:
        """Say whether it waits in its route's engine. Return the usage to be stored."""
        if booking.waits == waiting:
            return {}
        usage = self._count(booking, -1, now)
        booking.waits = waiting
        return usage | self._count(booking, 1, now)

    def _count(self, booking: Booking, sign: int, now: float) -> dict[str, PastUsage]:
        user, slots = booking.job.owner.user, sign * booking.grant.slots
        project = booking.job.spec.terms.group or booking.grant.project
        if booking.waits:
            self._memory.fair_share.promise(user, project, slots)
            return {}
        return self._memory.fair_share.run(user, project, slots, now)

    def plan(self, now: float, *, in_full: bool = False) -> Plan:
        """Book what can start now, and reserve for what cannot. A long pass leaves some to the next."""
        self._explained.clear()
        catalog = self._compiled()
        if not self._memory.line.cohorts:
            return Plan()
        return Pass(self._memory, catalog, self._bookings, now).run(in_full=in_full)

    def claims(self) -> dict[int, Claim]:
        """The reservations by job, senior first."""
        _ = self.catalog
        claims: dict[int, Claim] = {}
        for kept in self._memory.reservations.values():
            if kept.claim:
                claims.setdefault(kept.entry.job.id, kept.claim)
        return claims

    def widest_cohorts(self, count: int) -> list[Cohort]:
        """Of those that some queue suits. Among equals, the oldest come first."""
        self._compiled()
        suited = (cohort for cohort in self._memory.line.cohorts.values() if cohort.shape.ways)
        return heapq.nsmallest(count, suited, key=lambda cohort: (-cohort.shape.least, cohort.tickets[0][1]))

    def why_never(self, kind: Kind) -> list[Reason]:
        catalog = self.catalog
        return catalog.remember(("never", kind), lambda: explain.why_never(catalog, shape_of(catalog, kind)))

    def routed_grant(self, job: Submission, kind: Kind, now: float) -> Grant | None:
        """What the first route that suits the job would give it, were that open. Nothing is booked."""
        ways = [way for way in shape_of(self.catalog, kind).ways if way.routed]
        if way := min(ways, key=lambda way: way.rank.item(0), default=None):
            return self._bookings.grant(job, Layout(way, [(way.instances.item(0), way.least)], 0), now)
        return None

    def why_declined(self, kind: Kind) -> dict[str, str]:
        """By route, if the job is addressed to some and suits neither one of them nor any other queue."""
        if not (catalog := self.catalog).routes:
            return {}
        shape = shape_of(catalog, kind)
        return {} if shape.ways else shape.declined

    def why_not_now(self, kind: Kind) -> list[Reason]:
        """Empty if such a job fits what is free, reservations aside."""
        if never := self.why_never(kind):
            return never
        catalog = self.catalog
        shape, free = shape_of(catalog, kind), catalog.timeline.free_now()
        if place_shape(shape, lambda way: free):
            return []
        closed = explain.why_closed(catalog, shape, self.why_closed)
        could_run = place_shape(shape, lambda way: catalog.timeline.capacity)
        busy = explain.shortages(catalog, shape, free, Busy) if could_run else []
        return busy + closed + explain.narrowing(catalog, shape)

    def why_waiting(self, job: Submission, now: float, lot: Lot = WHOLE_JOB) -> list[Reason]:
        self._compiled()
        entry = self._memory.line.entries[ticket_of(job, lot)]
        if (kept := self._memory.reservations.get(entry.ticket)) and (claim := kept.claim):
            return [*self._obstacles(entry, now)[0], Reserved(claim.date, tuple(claim.hosts))]
        if entry.cohort not in self._explained:
            obstacles, reserver = self._obstacles(entry, now)
            expected = reserver.dated(entry, reserver.view_for(entry)) if obstacles else None
            self._explained[entry.cohort] = (obstacles or [InLine(self._first_in_line(entry))]) + (
                [Expected(expected.hold.start)] if expected else []
            )
        return self._explained[entry.cohort]

    def _obstacles(self, entry: Entry, now: float) -> tuple[list[Reason], Reserver]:
        timeline, reservations = self._catalog.timeline, self._memory.reservations
        reserver = Reserver(self._catalog, self._bookings, now)
        for kept in reservations.values():
            if (claim := kept.claim) and kept.entry.job.spec.priority >= entry.job.spec.priority:
                if claim.hold.start < now:
                    claim.hold.start = now
                reserver.enter(kept, claim)
        if reasons := self.why_not_now(entry.cohort.key.kind):
            return reasons, reserver
        view, shape = reserver.view_for(entry, reservations.get(entry.ticket)), entry.cohort.shape
        if place_shape(shape, lambda way: view.least_free(now, way.duration)):
            return [], reserver
        layout = place_shape(shape, lambda way: timeline.free_now())
        assert layout, "it fits what is free"
        duration = layout.way.duration
        free = view.least_free(now, duration)
        short = {pool for pool, amount in layout.charges.items() if free[pool] < amount}
        limited = duration < float("inf")
        holders: dict[Hold, Reason] = {
            hold: SetAside(int(kept.name), kept.start, kept.end, limited or kept.start <= now)
            for hold, kept in reserver.advance.items()
        }
        for reservation, claim in reserver.claims.items():
            holders[claim.hold] = WouldDelay(reservation.entry.job.id, claim.date, limited)
        return [
            reason
            for hold, reason in holders.items()
            if hold in view.holds and hold.start < now + duration and short & set(hold.pools.tolist())
        ], reserver

    def _first_in_line(self, entry: Entry) -> int | None:
        """Only under `fifo` does a job that fits wait for longer than the next pass."""
        capacity = self._catalog.timeline.capacity
        cohorts = sorted(
            self._memory.line.cohorts.values(),
            key=lambda cohort: (-cohort.key.priority, cohort.tickets[0][1]),
        )
        first = next(
            cohort.tickets[0][1] for cohort in cohorts if place_shape(cohort.shape, lambda way: capacity)
        )
        return None if first == entry.job.id else first

    def _compiled(self) -> Catalog:
        """Compiling can add pools, which must not happen while an outlook exists."""
        catalog = self.catalog
        for cohort in self._memory.line.cohorts.values():
            if cohort.compiled is None:
                cohort.compiled = shape_of(catalog, cohort.key.kind)
        return catalog

    def _open_and_close(self, host: str | None = None) -> None:
        catalog = self._catalog
        numbers = catalog.on_host.get(host, catalog.routes) if host else range(len(catalog.instances))
        for number in numbers:
            instance = catalog.instances[number]
            is_open = self.why_closed(instance.queue, instance.host) is None
            catalog.timeline.set_open(catalog.slots.pools[number], is_open)
            if pool := catalog.slots_in_reservations.pools[number]:
                catalog.timeline.set_open(pool, is_open)
        self._memory.freed += 1
        self._explained.clear()
