"""Advance reservations: granting them, admitting jobs to them, and ending them with their jobs."""

import math

from msgspec.structs import replace

from gridherd.core import configuring, control
from gridherd.core.requests import checked_request
from gridherd.core.state import State
from gridherd.model.patterns import fits_pattern
from gridherd.model.quantities import parse_duration
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.settings import GLOBAL, AccessList, AdvanceReservation, Edits, LastReservation, putting
from gridherd.model.spec import Identity, JobSpec
from gridherd.scheduler.advance import lay_out

# A pass costs by the square of their number.
MOST_RESERVATIONS = 200


def laid_out(state: State, wanted: AdvanceReservation, now: float) -> AdvanceReservation:
    """As it would be granted. Raises `Refused`."""
    known = state.settings.all(AdvanceReservation).values()
    most = min(state.settings.cluster.max_advance_reservations or MOST_RESERVATIONS, MOST_RESERVATIONS)
    if len(known) >= most:
        raise Refused(Refusal.RESERVATION, f"rejected: only {most} advance reservations are allowed")
    if wanted.start < now:
        raise Refused(Refusal.RESERVATION, "start time is in the past")
    if wanted.end <= wanted.start:
        raise Refused(Refusal.RESERVATION, "start time is later than end time")
    for entry in wanted.allowed + wanted.barred:
        if entry.startswith("@") and entry[1:] not in state.settings.all(AccessList):
            raise Refused(Refusal.RESERVATION, f'access list "{entry[1:]}" does not exist')
    wanted = replace(wanted, request=checked_request(state, wanted.request, wanted.owner))
    if (granted := lay_out(state.scheduler.catalog, wanted, now)) is None:
        raise Refused(Refusal.NO_ROOM_TO_RESERVE)
    hosts = {share.host for share in granted.shares}
    for other in known if granted.maintenance else ():
        overlaps = other.start < granted.end and granted.start < other.end and not other.closing
        if overlaps and any(share.host in hosts for share in other.shares):
            raise Refused(
                Refusal.RESERVATION, f"advance reservation {other.name} has some of those hosts then"
            )
    return granted


def on_reserve(state: State, wanted: AdvanceReservation, now: float) -> AdvanceReservation:
    for known in state.settings.all(AdvanceReservation).values():
        if (known.owner.uid, known.request_key) == (wanted.owner.uid, wanted.request_key):
            return known
    last = state.settings.all(LastReservation).get(GLOBAL, LastReservation(GLOBAL))
    granted = replace(laid_out(state, wanted, now), name=str(last.number + 1))
    configuring.apply(state, putting(granted, replace(last, number=last.number + 1)))
    return granted


def jobs_in_the_way(state: State, reservation: AdvanceReservation) -> list[int]:
    """The running jobs that may not have ended by its start. Only a maintenance window has any."""
    ids = (id for share in reservation.shares for id in state.hosts[share.host].shares)
    return sorted({id.job for id in ids if state.bookings[id].end > reservation.start})


def on_cancel(
    state: State, reservation: AdvanceReservation, by: Identity, now: float, *, force: bool
) -> bool:
    """Delete it and its jobs. Return whether it is gone, or has still to wait for them."""
    if not reservation.closing:
        configuring.apply(state, putting(replace(reservation, closing=True)))
    for id in sorted(state.jobs_by_reservation.get(int(reservation.name), ())):
        # Deleting one job can cancel another.
        if job := state.jobs.get(id):
            control.on_delete(state, job, job.tasks.everything(), by, now, force=force)
    _remove_closed(state)
    return reservation.name not in state.settings.all(AdvanceReservation)


def on_time_passed(state: State, now: float) -> float:
    """Return when the next one is over."""
    for reservation in list(state.settings.all(AdvanceReservation).values()):
        if reservation.end <= now and not reservation.closing:
            by = replace(reservation.owner, user=f"the end of advance reservation {reservation.name}")
            on_cancel(state, reservation, by, now, force=False)
    _remove_closed(state)
    lasting = (kept for kept in state.settings.all(AdvanceReservation).values() if not kept.closing)
    return min((kept.end for kept in lasting), default=math.inf)


def check_admitted(state: State, spec: JobSpec, owner: Identity) -> None:
    number = spec.request.reservation
    if (reservation := state.settings.reservation(number)) is None or reservation.closing:
        raise Refused(Refusal.UNKNOWN_RESERVATION, number)

    def names(entry: str) -> bool:
        if entry.startswith("@"):
            return state.settings.is_listed(owner, [entry[1:]])
        return fits_pattern(owner.user, entry)

    if any(map(names, reservation.barred)) or not any(map(names, reservation.allowed or ["*"])):
        raise Refused(Refusal.NO_ACCESS, f'advance reservation {number} for user "{owner.user}"')
    limit = parse_duration(dict(spec.request.resources).get("h_rt", "0"))
    if reservation.end - reservation.start < limit < math.inf:
        raise Refused(Refusal.OUTLASTS_RESERVATION, number)


def _remove_closed(state: State) -> None:
    gone: Edits = {
        (AdvanceReservation, name): None
        for name, kept in state.settings.all(AdvanceReservation).items()
        if kept.closing and not state.jobs_by_reservation.get(int(name))
    }
    if gone:
        configuring.apply(state, gone)
