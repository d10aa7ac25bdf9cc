"""What each way in which an attempt can end means for its task."""

from enum import Enum, auto

from msgspec.structs import replace

from gridherd.core import jobs, routed, site_alarms
from gridherd.core.condor import procs
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import (
    Attempt,
    Cause,
    Cleanup,
    Outcome,
)
from gridherd.model.checkpoints import NO_LEGACY
from gridherd.model.jobs import Act, Intervention, TaskOutcome
from gridherd.model.journal import EventKind
from gridherd.model.reasons import say_outcome
from gridherd.model.spec import JobSpec

ERRORS_KEPT = 10
PROLOG_PAUSE = 2.0


class Fate(Enum):
    ENDS = auto()
    WAITS_AGAIN = auto()
    WAITS_IF_RERUNNABLE = auto()
    ERROR_STATE = auto()


FATES = {
    Cause.FINISHED: Fate.ENDS,
    Cause.DELETED: Fate.ENDS,
    Cause.TIME_LIMIT: Fate.ENDS,
    Cause.MEMORY_LIMIT: Fate.ENDS,
    Cause.LOST: Fate.ENDS,
    Cause.ASKED_FOR_RERUN: Fate.WAITS_AGAIN,
    Cause.MIGRATED: Fate.WAITS_AGAIN,
    Cause.RESCHEDULED: Fate.WAITS_AGAIN,
    Cause.LEASE_EXPIRED: Fate.WAITS_AGAIN,
    Cause.HOST_UNFIT: Fate.WAITS_AGAIN,
    Cause.NO_SOFTWARE: Fate.WAITS_AGAIN,
    Cause.BAD_PROLOG: Fate.WAITS_AGAIN,
    Cause.HOST_RESTARTED: Fate.WAITS_IF_RERUNNABLE,
    Cause.ASKED_FOR_ERROR: Fate.ERROR_STATE,
    Cause.BAD_PROCEDURE: Fate.ERROR_STATE,
    Cause.BAD_DIRECTORY: Fate.ERROR_STATE,
    Cause.BAD_FILE: Fate.ERROR_STATE,
    Cause.BAD_COMMAND: Fate.ERROR_STATE,
    Cause.BAD_TRANSFER: Fate.ERROR_STATE,
    Cause.WITHDRAWN: Fate.WAITS_AGAIN,
    Cause.ENGINE_REFUSED: Fate.ERROR_STATE,
    Cause.ENGINE_CANCELLED: Fate.ENDS,
    Cause.ENGINE_EVICTED: Fate.WAITS_IF_RERUNNABLE,
}


def fate_of(spec: JobSpec, attempt: Attempt, outcome: Outcome) -> Fate:
    fate = FATES[outcome.cause]
    if fate is Fate.WAITS_IF_RERUNNABLE and not attempt.grant.can_move:
        return Fate.ENDS
    # Whoever waits at a terminal has seen its output, or wants to hear of the error now.
    if spec.session and (fate is not Fate.WAITS_AGAIN or outcome.ran or attempt.process):
        return Fate.ENDS
    return fate


def interpret(outcome: Outcome, spec: JobSpec, attempt: Attempt) -> Outcome:
    if outcome.cause is Cause.FINISHED and outcome.exit_code is not None:
        if outcome.exit_code == spec.rerun_code:
            outcome = replace(outcome, cause=Cause.ASKED_FOR_RERUN)
        elif outcome.exit_code == spec.error_code:
            outcome = replace(outcome, cause=Cause.ASKED_FOR_ERROR)
    # A result that beat the deletion stands, unless it would bring the task back.
    if attempt.deleted_by and (outcome.cause is Cause.DELETED or FATES[outcome.cause] is not Fate.ENDS):
        return replace(outcome, cause=Cause.DELETED, detail=f"{attempt.deleted_by} asked for it")
    return outcome


def finish(state: State, job: LiveJob, task: int, outcome: Outcome, now: float) -> None:
    job.progress.succeeded += outcome.succeeded
    job.progress.failed += not outcome.succeeded
    jobs.finish_tasks(state, job, job.tasks.only(task), outcome, now)


def requeue(state: State, job: LiveJob, attempt: Attempt, outcome: Outcome, fate: Fate, now: float) -> None:
    progress, task = job.progress, attempt.id.task
    only, legacy = job.tasks.only(task), attempt.legacy.with_checkpoints(attempt.checkpoints, attempt.host)
    job.waiting |= only
    progress.attempts = progress.attempts.plus_one(only)
    kind = EventKind.ERROR if fate is Fate.ERROR_STATE else EventKind.REQUEUED
    state.tell(job, kind, only, now, outcome)
    if fate is Fate.ERROR_STATE:
        progress.in_error |= only
        others = [
            error for error in progress.errors if error.task != task and error.task in progress.in_error
        ]
        progress.errors = (*others, TaskOutcome(task, outcome))[-ERRORS_KEPT:]
    # Of an attempt on a lost host nobody knows whether it ran, and a job must expect that it did.
    began = attempt.grant.routing and attempt.process and outcome.cause is not Cause.NO_SOFTWARE
    if outcome.ran or began or outcome.cause in (Cause.HOST_RESTARTED, Cause.LEASE_EXPIRED):
        progress.runs = progress.runs.plus_one(only)
        how = attempt.grant.checkpointing
        by_command = outcome.cause is Cause.MIGRATED and how and (how.save or how.migrate)
        code = 0 if fate is Fate.ERROR_STATE else 2 if by_command else max(legacy.restart_code, 1)
        ran_s = legacy.ran_s + max(now - attempt.started_at, 0) if job.spec.terms.has_limits else 0
        legacy = replace(legacy, restart_code=code, ran_s=ran_s)
    elif outcome.cause is Cause.ASKED_FOR_RERUN:
        jobs.pause(state, job, now + PROLOG_PAUSE)
    if outcome.cause is Cause.ENGINE_EVICTED and attempt.id.number > 1:
        # From its start, so that only evictions in quick succession cost any time.
        jobs.pause(state, job, attempt.started_at + jobs.back_off(attempt.id.number))
    if job.spec.request.immediate and not outcome.ran:
        state.immediate.add(job.id)
    if legacy != NO_LEGACY:
        progress.legacies[task] = legacy
    site_alarms.watch_task(state, job, task)
    state.changes.progress[job.id] = job
    jobs.free_if_ready(state, job, only, now)


def take_back(state: State, job: LiveJob, attempt: Attempt, outcome: Outcome, now: float) -> None:
    """To users the task has waited all along, so the attempt leaves nothing but its used number."""
    only = job.tasks.only(attempt.id.task)
    job.waiting |= only
    job.progress.attempts = job.progress.attempts.plus_one(only)
    if attempt.legacy != NO_LEGACY:
        job.progress.legacies[attempt.id.task] = attempt.legacy
    state.touch(job)
    if outcome.cause is Cause.DELETED:
        jobs.drop_waiting(state, job, only, outcome, now)
    elif outcome.cause is Cause.WITHDRAWN and attempt.is_held_in_engine:
        routed.take_over_hold(state, job, attempt)
    else:
        procs.note_withdrawn(state, job, only, now)


def is_to_be_cleaned(state: State, attempt: Attempt, outcome: Outcome) -> bool:
    """A lost task keeps its checkpoint, which is all that is left of its work."""
    how, host = attempt.grant.checkpointing, state.hosts[attempt.host]
    return bool(how and how.clean and outcome.cause is not Cause.LOST and host.boot and not host.silent)


def after_cleanup(state: State, job: LiveJob, task: int, cleanup: Cleanup, how: Outcome, now: float) -> None:
    if trouble := how.detail or (how.cause is not Cause.FINISHED and say_outcome(how)):
        state.changes.interventions.append(
            Intervention(job.id, now, Act.NOT_CLEANED, "", job.tasks.only(task), trouble)
        )
    if cleanup.job_pid is None:
        jobs.drop_waiting(state, job, job.tasks.only(task), cleanup.outcome, now)
    else:
        finish(state, job, task, cleanup.outcome, now)
