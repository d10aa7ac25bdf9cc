"""What people do to jobs: delete, hold, release, and clear the error state."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from gridherd.core import endings, jobs, parts, routed
from gridherd.core.cleaning import start_cleaning
from gridherd.core.condor import procs
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Cause, Outcome, Result
from gridherd.model.condor.procs import HoldCode, HoldReason
from gridherd.model.hosts import Kill
from gridherd.model.jobs import Act, Hold, Intervention
from gridherd.model.journal import EventKind
from gridherd.model.spec import Identity
from gridherd.model.tasks import NO_TASKS, TaskSet


@dataclass(slots=True)
class Deletion:
    dropped: TaskSet
    # Running tasks: those told to stop now, those told before, and those given up on.
    stopping: list[int] = field(default_factory=list)
    already_stopping: list[int] = field(default_factory=list)
    forced: list[int] = field(default_factory=list)


def on_delete(
    state: State,
    job: LiveJob,
    tasks: TaskSet,
    by: Identity,
    now: float,
    *,
    force: bool = False,
    reason: str = "",
) -> Deletion:
    """With `force`, running tasks leave the queue at once, without word from their hosts."""
    deletion, spec = Deletion(job.waiting & tasks), job.spec
    affected = job.progress.unfinished & tasks
    if spec.ads:
        again = TaskSet.of_each(task for task, attempt in job.running.items() if attempt.deleted_by)
        procs.note_removal(state, job, affected - again, reason or f"via qdel (by user {by.user})", now)
    for task in sorted(filter(tasks.__contains__, job.running)) if job.running else ():
        attempt = job.running[task]
        if (attempt.deleted_by or attempt.cleanup) and not force:
            deletion.already_stopping.append(task)
            affected -= job.tasks.only(task)
            continue
        attempt = replace(attempt, deleted_by=by.user)
        state.instruct(attempt.host, Kill(attempt.id, at_once=force))
        if force:
            endings.end(state, attempt, Result(Outcome(Cause.DELETED)), now, forced=True)
            deletion.forced.append(task)
        else:
            state.store(attempt)
            parts.kill_outlasting(state, attempt, by.user)
            deletion.stopping.append(task)
    outcome = Outcome(Cause.DELETED, detail=f"{by.user} asked for it")
    if spec.request.checkpointing and not force:
        job.progress.in_error -= deletion.dropped
        deletion.stopping += start_cleaning(state, job, deletion.dropped, outcome, now)
        deletion.dropped &= job.waiting
    jobs.drop_waiting(state, job, deletion.dropped, outcome, now)
    _conclude(state, job, Act.DELETED, affected, by, now)
    return deletion


def on_hold(
    state: State,
    job: LiveJob,
    tasks: TaskSet,
    holds: set[Hold],
    by: Identity,
    now: float,
    why: HoldReason | None = None,
) -> TaskSet:
    """Return the tasks that gained a hold. On a running task it counts if the task is requeued."""
    tasks &= job.progress.unfinished
    if holds:
        why = why or HoldReason(f"via qhold (by user {by.user})", HoldCode.USER_REQUEST)
        procs.note_held(state, job, tasks - job.held, why, now)
        state.tell(job, EventKind.HELD, tasks - job.held, now, reason=why.text)
        routed.withdraw(state, job, tasks)
    changed = NO_TASKS
    for hold in holds:
        held = job.progress.holds.get(hold, NO_TASKS)
        if added := tasks - held:
            job.progress.holds[hold] = held | added
            changed |= added
    _conclude(state, job, Act.HELD, changed, by, now)
    return changed


def on_release(
    state: State, job: LiveJob, tasks: TaskSet, holds: set[Hold], by: Identity, now: float, reason: str = ""
) -> TaskSet:
    """Return the tasks that lost a hold."""
    changed = NO_TASKS
    for hold in holds:
        held = job.progress.holds.pop(hold, NO_TASKS)
        changed |= held & tasks
        if rest := held - tasks:
            job.progress.holds[hold] = rest
    reason = reason or f"via qrls (by user {by.user})"
    procs.note_released(state, job, changed - job.held, reason, now)
    state.tell(job, EventKind.RELEASED, changed - job.held, now, reason=reason)
    if Hold.USER in holds:
        changed |= routed.release(state, job, tasks, now)
    _conclude(state, job, Act.RELEASED, changed, by, now)
    return changed


def on_clear_error(state: State, job: LiveJob, tasks: TaskSet, by: Identity, now: float) -> TaskSet:
    """Return the tasks that left the error state."""
    changed = job.progress.in_error & tasks
    job.progress.in_error -= changed
    state.tell(job, EventKind.RELEASED, changed - job.held, now, reason=f"error cleared (by user {by.user})")
    _conclude(state, job, Act.CLEARED, changed, by, now)
    return changed


def _conclude(state: State, job: LiveJob, act: Act, changed: TaskSet, by: Identity, now: float) -> None:
    if changed:
        state.changes.interventions.append(Intervention(job.id, now, act, by.user, changed))
        state.touch(job)
        jobs.settle(state, now)
