"""Hearing from hosts of their attempts, and ending those. `fates.py` says what an end means for the task.

An attempt's number is never used twice, so a report about any but the running one is stale.
"""

from collections.abc import Iterable
from heapq import heappush

from msgspec.structs import replace

from gridherd.core import configuring, fates, jobs, parts, routed, site_software
from gridherd.core.attempts import announce_start, launch_cleanup, note_change_of_use
from gridherd.core.condor import proc_attempts
from gridherd.core.fates import Fate
from gridherd.core.state import State
from gridherd.model.attempts import (
    Attempt,
    Cause,
    Cleanup,
    Outcome,
    PastAttempt,
    Result,
)
from gridherd.model.changes import Occasion
from gridherd.model.hosts import Acknowledge, Ended, Queued, Report, Started
from gridherd.model.settings import Faulty, putting

UNFIT_HOST_PAUSE = 5.0
# For a routed attempt that never began, these leave no history.
_TAKEN_BACK = (Cause.WITHDRAWN, Cause.RESCHEDULED, Cause.DELETED)


def on_reports(state: State, host: str, reports: Iterable[Report], now: float) -> None:
    for report in reports:
        attempt = state.attempt(report.attempt)
        if isinstance(report, Ended):
            # A host repeats its report until it hears from us, so a stale one needs this too.
            state.instruct(host, Acknowledge(report.attempt))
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
        state.store(attempt)
        if begins:
            announce_start(state, attempt)
        if attempt.proc:
            proc_attempts.note_report(state, state.jobs[attempt.id.job], before, attempt, now)


def end(state: State, attempt: Attempt, result: Result, now: float, *, forced: bool = False) -> None:
    """With `forced`, the attempt may still be running."""
    if attempt.waits_in_engine and attempt.process is None and result.outcome.ran:
        # It was over before its route had seen it start.
        attempt = routed.note_start(state, attempt, result.started_at, now)
        state.store(attempt)
        announce_start(state, replace(attempt, process=result.process))
    result = site_software.understood(state.jobs[attempt.id.job].spec, attempt, result)
    is_killed_part = attempt.part and attempt.deleted_by
    if attempt.part:
        part, attempt = attempt, parts.leave(state, attempt, result)
        if part.proc and not part.deleted_by:
            attempt = proc_attempts.note_node_end(state, attempt, part, result, now)
        if attempt.result is None:
            return
    state.hosts[attempt.host].running.discard(attempt.id)
    result = attempt.result or result
    if attempt.parts_started:
        # They were all killed together, and to go over them again at the end of each would be quadratic.
        more_will_end = is_killed_part and any(
            not state.hosts[part.host].silent for part in parts.each_part(state, attempt)
        )
        is_left_alone = more_will_end or proc_attempts.awaits_nodes(state, attempt, result, now)
        for part in () if is_left_alone else parts.parts_of(state, attempt):
            is_given_up = forced or state.hosts[part.host].silent
            parts.kill(state, part, "the end of its job", at_once=is_given_up)
            if is_given_up:
                parts.leave(state, part, Result(Outcome(Cause.LOST)))
        if any(parts.each_part(state, attempt)):
            state.store(replace(attempt, result=result))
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


def _leave(state: State, attempt: Attempt, now: float) -> None:
    del state.jobs[attempt.id.job].running[attempt.id.task]
    for share in attempt.grant.shares:
        del state.hosts[share.host].shares[attempt.id]
    heappush(state.hosts[attempt.host].free_slots, attempt.slot)
    state.changes.usage |= state.scheduler.release(state.bookings.pop(attempt.id), now)
    state.changes.running[attempt.id] = None
    note_change_of_use(state, attempt)


def _pause_host(state: State, name: str, trouble: str, now: float) -> None:
    host = state.hosts[name]
    host.trouble, host.retry_at = trouble, now + UNFIT_HOST_PAUSE
    heappush(state.host_alarms, (host.retry_at, name))
    state.note_host(host)
