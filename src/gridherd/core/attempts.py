"""Attempts: starting them, hearing of them, and ending them.

    waiting --start--> running --end--> the task's `Fate`, see `fates.py`

An attempt's number is never used twice, so a report about any but the running one is stale.
"""

from collections.abc import Iterable
from heapq import heappop, heappush

from msgspec.structs import replace

from gridherd.core import configuring, fates, jobs, parts, routed, site_alarms, site_software
from gridherd.core.condor import proc_attempts, procs
from gridherd.core.fates import Fate
from gridherd.core.parts import update
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import (
    NOT_SENT,
    Attempt,
    AttemptId,
    Cause,
    Cleanup,
    Grant,
    Outcome,
    PastAttempt,
    Result,
)
from gridherd.model.changes import Occasion
from gridherd.model.checkpoints import NO_LEGACY
from gridherd.model.condor.procs import HoldCode, HoldReason
from gridherd.model.hosts import Acknowledge, Ended, Launch, Queued, Report, Started
from gridherd.model.journal import EventKind
from gridherd.model.routing import Standing
from gridherd.model.settings import Faulty, putting
from gridherd.scheduler.bookings import Booking

UNFIT_HOST_PAUSE = 5.0
# For a routed attempt that never began, these leave no history.
_TAKEN_BACK = (Cause.WITHDRAWN, Cause.RESCHEDULED, Cause.DELETED)


def start(state: State, booking: Booking, now: float) -> bool:
    """Start the first ready task of the lot that the booking is for. Return False if it is held instead."""
    job = state.jobs[booking.job.id]
    task = job.ready.first if job.lots is None else job.lots.take_first(booking.lot)
    job.ready -= job.tasks.only(task)
    job.ready_count = job.ready_count and job.ready_count - 1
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
        _announce_start(state, job.running[task])
    return True


def _announce_start(state: State, attempt: Attempt) -> None:
    job = state.jobs[attempt.id.job]
    only = job.tasks.only(attempt.id.task)
    state.tell(job, EventKind.STARTED, only, attempt.started_at, host=attempt.machine_name)
    state.notify(job, Occasion.STARTED, attempt)
    site_alarms.watch_task(state, job, attempt.id.task)


def next_attempt(
    state: State, job: LiveJob, task: int, grant: Grant, now: float, cleanup: Cleanup | None = None
) -> Attempt:
    progress = job.progress
    return Attempt(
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


def launch(state: State, booking: Booking, task: int, now: float, cleanup: Cleanup | None = None) -> None:
    job, host = state.jobs[booking.job.id], state.hosts[booking.grant.shares[0].host]
    assert host.boot, "the scheduler used a host that is down"
    progress, attempt = job.progress, next_attempt(state, job, task, booking.grant, now, cleanup)
    if job.spec.ads:
        attempt = proc_attempts.for_host(state, job, attempt, now)
    if progress.legacies.pop(task, None):
        state.changes.progress[job.id] = job
    attempt = replace(attempt, slot=heappop(host.free_slots) if host.free_slots else host.last_slot + 1)
    enter(state, attempt, booking)
    state.changes.running[attempt.id] = attempt
    state.changes.instructions.append((attempt.host, Launch(attempt, state.settings.cluster.root_jobs)))
    if job.spec.ads:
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
    _note_change_of_use(state, attempt)
    state.unsettled.add(job.id)


def _leave(state: State, attempt: Attempt, now: float) -> None:
    del state.jobs[attempt.id.job].running[attempt.id.task]
    for share in attempt.grant.shares:
        del state.hosts[share.host].shares[attempt.id]
    heappush(state.hosts[attempt.host].free_slots, attempt.slot)
    state.changes.usage |= state.scheduler.release(state.bookings.pop(attempt.id), now)
    state.changes.running[attempt.id] = None
    _note_change_of_use(state, attempt)


def _note_change_of_use(state: State, attempt: Attempt) -> None:
    if state.scheduler.catalog.has_subordinates:
        state.unsettled_hosts.update(share.host for share in attempt.grant.shares)


def on_reports(state: State, host: str, reports: Iterable[Report], now: float) -> None:
    for report in reports:
        attempt = state.attempt(report.attempt)
        if isinstance(report, Ended):
            # A host repeats its report until it hears from us, so a stale one needs this too.
            state.changes.instructions.append((host, Acknowledge(report.attempt)))
        if attempt is None or attempt.host != host:
            continue
        if isinstance(report, Ended):
            end(state, attempt, report.result, now)
        elif isinstance(report, Queued):
            routed.on_queued(state, attempt, report.standing, now)
        else:
            _on_started(state, attempt, report, now)
    jobs.settle(state, now)


def _on_started(state: State, before: Attempt, report: Started, now: float) -> None:
    attempt = replace(before, peak_memory=max(before.peak_memory, report.peak_memory))
    if before.process is None or report.checkpoints.is_later_than(before.checkpoints):
        attempt = replace(
            attempt, process=report.process, checkpoints=report.checkpoints, executing_since=now
        )
    begins = before.waits_in_engine and before.process is None
    if begins:
        allocation = report.process.allocation
        attempt = routed.note_start(state, attempt, allocation.started_at if allocation else None, now)
    if attempt != before:
        update(state, attempt)
        if begins:
            _announce_start(state, attempt)
        if attempt.proc:
            proc_attempts.note_report(state, state.jobs[attempt.id.job], before, attempt, now)


def end(state: State, attempt: Attempt, result: Result, now: float, *, forced: bool = False) -> None:
    """With `forced`, the attempt may still be running."""
    if attempt.waits_in_engine and attempt.process is None and result.outcome.ran:
        # It was over before its route had seen it start.
        attempt = routed.note_start(state, attempt, result.started_at, now)
        update(state, attempt)
        _announce_start(state, replace(attempt, process=result.process))
    result = site_software.understood(state.jobs[attempt.id.job].spec, attempt, result)
    if attempt.part:
        part, attempt = attempt, parts.leave(state, attempt, result)
        if part.proc and not part.deleted_by:
            attempt = proc_attempts.note_node_end(state, attempt, part, result, now)
        if attempt.result is None:
            return
    state.hosts[attempt.host].running.discard(attempt.id)
    result = attempt.result or result
    if attempt.parts_started:
        for part in (
            () if proc_attempts.awaits_nodes(state, attempt, result, now) else parts.parts_of(state, attempt)
        ):
            is_given_up = forced or state.hosts[part.host].silent
            parts.kill(state, part, "the end of its job", at_once=is_given_up)
            if is_given_up:
                parts.leave(state, part, Result(Outcome(Cause.LOST)))
        if parts.parts_of(state, attempt):
            update(state, replace(attempt, result=result))
            return
        result = replace(result, usage=result.usage.beside(attempt.parts_usage))
    _conclude(state, attempt, result, now, forced=forced)


def _conclude(state: State, attempt: Attempt, result: Result, now: float, *, forced: bool) -> None:
    job = state.jobs[attempt.id.job]
    _leave(state, attempt, now)
    if result.queue_fault:
        reason = f"job {job.label(attempt.id.task)} put it in error, as {result.queue_fault}"
        configuring.apply(state, putting(Faulty(attempt.grant.shares[0].instance, reason=reason)))

    if attempt.cleanup:
        fates.after_cleanup(state, job, attempt.id.task, attempt.cleanup, result.outcome, now)
        return
    outcome = fates.interpret(attempt.failed_node or result.outcome, job.spec, attempt)
    if attempt.is_held_in_engine and outcome.cause is Cause.RESCHEDULED:
        routed.note_release(state, attempt, now)
    if routed.never_began(attempt, result):
        if outcome.cause in _TAKEN_BACK and not forced:
            fates.take_back(state, job, attempt, outcome, now)
            return
        attempt = replace(attempt, started_at=result.ended_at or now)
    if result.checkpoints.is_later_than(attempt.checkpoints):
        attempt = replace(attempt, checkpoints=result.checkpoints)
    if outcome.cause is Cause.NO_SOFTWARE:
        attempt = site_software.shun(state, job, attempt, result, now)
    fate = fates.fate_of(job.spec, attempt, outcome)
    if attempt.proc:
        outcome, final = proc_attempts.note_end(state, job, attempt, replace(result, outcome=outcome), now)
        fate = Fate.ENDS if final else Fate.WAITS_AGAIN
    if fate is not Fate.ENDS:
        fates.requeue(state, job, attempt, outcome, fate, now)
    elif not forced and fates.is_to_be_cleaned(state, attempt, outcome):
        job.progress.attempts = job.progress.attempts.plus_one(job.tasks.only(attempt.id.task))
        job.progress.legacies[attempt.id.task] = attempt.legacy.with_checkpoints(
            attempt.checkpoints, attempt.host
        )
        cleanup = Cleanup(outcome, process.pid if (process := result.process or attempt.process) else 0)
        launch_cleanup(state, job, attempt.id.task, attempt.grant, cleanup, now)
    else:
        fates.finish(state, job, attempt.id.task, outcome, now)

    if outcome.cause is Cause.HOST_UNFIT:
        # The job had no part in this, so it stays out of the job's history.
        _pause_host(state, attempt.host, outcome.detail, now)
        return
    state.changes.history.append(
        PastAttempt(
            attempt.id,
            attempt.grant,
            result.started_at or attempt.started_at,
            result.ended_at or now,
            outcome,
            fate is Fate.ENDS,
            result.process or attempt.process,
            result.usage,
            attempt.restarts,
            attempt.legacy,
            attempt.checkpoints,
            result.engine_id or attempt.engine_id,
            proc_attempts.own_account(job, attempt.id.task),
        )
    )
    state.notify(job, Occasion.ENDED, state.changes.history[-1])


def _pause_host(state: State, name: str, trouble: str, now: float) -> None:
    host = state.hosts[name]
    host.trouble, host.retry_at = trouble, now + UNFIT_HOST_PAUSE
    heappush(state.host_alarms, (host.retry_at, name))
    state.scheduler.set_host(host.facts, host.why_closed)
