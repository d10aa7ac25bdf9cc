"""Starting attempts. `endings.py` has the rest of their lives.

waiting --start--> running --end--> the task's `Fate`
"""

from heapq import heappop

from msgspec.structs import replace

from gridherd.core import parts, site_alarms
from gridherd.core.condor import proc_attempts, procs
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import (
    NOT_SENT,
    Attempt,
    AttemptId,
    Cleanup,
    Grant,
)
from gridherd.model.changes import Occasion
from gridherd.model.checkpoints import NO_LEGACY
from gridherd.model.condor.procs import HoldCode, HoldReason
from gridherd.model.journal import EventKind
from gridherd.model.routing import Standing
from gridherd.scheduler.bookings import Booking


def start(state: State, booking: Booking, now: float) -> bool:
    """Start the first ready task of the lot that the booking is for. Return False if it is held instead."""
    job = state.jobs[booking.job.id]
    task = job.take_ready(booking.lot)
    try:
        launch(state, booking, task, now)
    except proc_attempts.CannotStart as error:
        state.changes.usage |= state.scheduler.release(booking, now)
        only = job.tasks.only(task)
        procs.note_held(state, job, only, HoldReason(str(error), HoldCode.UNSPECIFIED), now)
        job.progress.add_user_hold(only)
        state.changes.progress[job.id] = job
        state.tell(job, EventKind.HELD, only, now, reason=str(error))
        return False
    if not booking.waits:
        announce_start(state, job.running[task])
    return True


def announce_start(state: State, attempt: Attempt) -> None:
    job = state.jobs[attempt.id.job]
    only = job.tasks.only(attempt.id.task)
    state.tell(job, EventKind.STARTED, only, attempt.started_at, host=attempt.machine_name)
    state.notify(job, Occasion.STARTED, attempt)
    site_alarms.watch_task(state, job, attempt.id.task)


def next_attempt(
    state: State, job: LiveJob, task: int, grant: Grant, now: float, cleanup: Cleanup | None = None
) -> Attempt:
    """A proc's has `proc` set. Raises `CannotStart`."""
    progress = job.progress
    attempt = Attempt(
        AttemptId(job.id, task, progress.attempts[task] + 1),
        grant,
        state.hosts[grant.shares[0].host].boot or NOT_SENT,
        now,
        progress.runs[task],
        legacy=progress.legacies.get(task, NO_LEGACY),
        classic_restarted=state.settings.cluster.restarted_variable == "classic",
        cleanup=cleanup,
        standing=Standing() if grant.routing else None,
    )
    return proc_attempts.for_host(state, job, attempt, now) if job.spec.ads else attempt


def launch(state: State, booking: Booking, task: int, now: float, cleanup: Cleanup | None = None) -> None:
    job, host = state.jobs[booking.job.id], state.hosts[booking.grant.shares[0].host]
    assert host.boot, "the scheduler used a host that is down"
    attempt = next_attempt(state, job, task, booking.grant, now, cleanup)
    if job.progress.legacies.pop(task, None):
        state.changes.progress[job.id] = job
    attempt = replace(attempt, slot=heappop(host.free_slots) if host.free_slots else host.last_slot + 1)
    enter(state, attempt, booking)
    state.changes.running[attempt.id] = attempt
    state.send_launch(attempt)
    if attempt.proc:
        procs.note_changed(state, job, job.tasks.only(task))
        # An engine starts the nodes itself.
        if not attempt.grant.routing:
            parts.start_nodes(state, attempt, list(proc_attempts.nodes_of(attempt.grant))[1:], now)


def launch_cleanup(state: State, job: LiveJob, task: int, like: Grant, cleanup: Cleanup, now: float) -> None:
    """Only the master knows when a task is really over, so `clean_command` gets an attempt of its own."""
    grant = Grant(
        (replace(like.shares[0], slots=0, devices={}),), tmp=like.tmp, checkpointing=like.checkpointing
    )
    launch(state, state.scheduler.resume(job.submission, grant, now), task, now, cleanup)


def enter(state: State, attempt: Attempt, booking: Booking) -> None:
    state.bookings[attempt.id] = booking
    job = state.jobs[attempt.id.job]
    job.running[attempt.id.task] = attempt
    job.waiting -= job.tasks.only(attempt.id.task)
    state.hosts[attempt.host].last_slot = max(state.hosts[attempt.host].last_slot, attempt.slot)
    if attempt.result is None:
        state.hosts[attempt.host].running.add(attempt.id)
    for share in attempt.grant.shares:
        state.hosts[share.host].shares[attempt.id] = share
    note_change_of_use(state, attempt)
    state.unsettled.add(job.id)


def note_change_of_use(state: State, attempt: Attempt) -> None:
    if state.scheduler.catalog.has_subordinates:
        state.unsettled_hosts.update(share.host for share in attempt.grant.shares)
