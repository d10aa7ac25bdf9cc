"""Keeping the records of a cluster's procs, and noting the events of their logs.

Nothing here does anything for a job that came through `qsub`.
"""

import math
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from gridherd.core.condor.ads import ad_of, classify, in_like_states
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Attempt, Cause, Outcome, Result
from gridherd.model.condor.events import LOG_ATTRIBUTES, Happening, JobEvent
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.procs import UNTOUCHED, HoldReason, Proc, Status
from gridherd.model.reasons import say_outcome
from gridherd.model.tasks import TaskSet


def store(state: State, job: LiveJob, tasks: TaskSet, proc: Proc) -> None:
    records = dict.fromkeys(job.tasks.each(tasks), proc)
    job.procs |= records
    state.changes.procs.setdefault(job.id, {}).update(records)
    if not proc.in_history:
        note_changed(state, job, tasks)
        return
    for task in records:
        del job.procs[task]
    for alarms in state.alarms, state.match_alarms:
        alarms.set(job.id, list(records), math.inf)


def note_changed(state: State, job: LiveJob, tasks: TaskSet) -> None:
    """Their ads have changed, so what they ask for and what their policy says must be worked out again."""
    if job.lots is not None:
        job.lots.remove(tasks)
        state.unsettled.add(job.id)
        if job.has_policy:
            state.unjudged.setdefault(job.id, []).append(tasks)


def log(
    state: State,
    job: LiveJob,
    tasks: TaskSet,
    happening: Happening,
    at: float,
    attempt: Attempt | None = None,
    result: Result | None = None,
    reason: str = "",
    hold: HoldReason | None = None,
) -> None:
    """The tasks must share their record. `hold` is an engine's, which is not in that."""
    if (ads := job.spec.ads) and ads.has(*LOG_ATTRIBUTES):
        proc = job.procs.get(tasks.first, UNTOUCHED)
        proc = replace(proc, hold=hold) if hold else proc
        state.changes.events.append(JobEvent(happening, at, job, tasks, proc, attempt, result, reason))


def entering(proc: Proc, former: Status, now: float) -> Proc:
    return replace(proc, since=now, last_status=former)


def held(proc: Proc, why: HoldReason) -> Proc:
    holds = proc.holds | {why.code: proc.holds.get(why.code, 0) + 1}
    return replace(proc, hold=why, holds=holds, release_reason=None)


def note_held(state: State, job: LiveJob, tasks: TaskSet, why: HoldReason, now: float) -> None:
    """For a running proc, the log is told once its attempt has ended."""
    for ad, alike in _groups(job, tasks):
        proc = held(ad.proc, why)
        if ad.attempt is None:
            store(state, job, alike, entering(proc, Status.IDLE, now))
            log(state, job, alike, Happening.HELD, now, reason=why.text)
        else:
            store(state, job, alike, entering(proc, Status.RUNNING, now) if ad.attempt.wishes.evict else proc)


def note_withdrawn(state: State, job: LiveJob, tasks: TaskSet, now: float) -> None:
    """It is back from its route's engine, where it never began."""
    for ad, alike in _groups(job, tasks):
        store(state, job, alike, entering(ad.proc, Status.IDLE, now) if ad.proc.hold else ad.proc)
        if ad.proc.hold:
            log(state, job, alike, Happening.HELD, now, reason=ad.proc.hold.text)


def note_released(state: State, job: LiveJob, tasks: TaskSet, reason: str, now: float) -> None:
    for ad, alike in _groups(job, tasks):
        proc = replace(ad.proc, hold=None, last_hold=ad.proc.hold, release_reason=reason)
        if ad.attempt and not ad.attempt.wishes.evict:
            store(state, job, alike, proc)
            continue
        if ad.attempt and ad.proc.hold:
            log(state, job, alike, Happening.HELD, now, reason=ad.proc.hold.text)
        store(state, job, alike, entering(proc, Status.HELD, now))
        log(state, job, alike, Happening.RELEASED, now, reason=reason)


def note_removal(state: State, job: LiveJob, tasks: TaskSet, reason: str, now: float) -> None:
    change(state, job, tasks, lambda ad: entering(replace(ad.proc, remove_reason=reason), ad.status, now))


def note_kept_removed(state: State, job: LiveJob, tasks: TaskSet, reason: str, now: float) -> None:
    """For completed procs. They stay for as long as `LeaveJobInQueue` holds for a removed one."""
    for ad, alike in _groups(job, tasks):
        proc = replace(entering(ad.proc, ad.status, now), ended=Status.REMOVED, remove_reason=reason)
        store(state, job, alike, proc)
        log(state, job, alike, Happening.ABORTED, now, reason=reason)


def note_suspension(state: State, job: LiveJob, attempt: Attempt, now: float) -> None:
    """The attempt has been suspended, or goes on."""

    def changed(ad: JobAd) -> Proc:
        if attempt.wishes.suspended:
            return replace(ad.proc, since=now, suspensions=ad.proc.suspensions + 1)
        return replace(ad.proc, since=now, suspended_s=ad.proc.suspended_s + now - (ad.proc.since or now))

    only = job.tasks.only(attempt.id.task)
    change(state, job, only, changed)
    happening = Happening.SUSPENDED if attempt.wishes.suspended else Happening.RESUMED
    log(state, job, only, happening, now, attempt)


def note_ended(state: State, job: LiveJob, tasks: TaskSet, outcome: Outcome, now: float) -> None:
    """A completed proc's event is told by whoever has its result."""
    completed = outcome.cause is Cause.FINISHED
    for ad, alike in _groups(job, tasks):
        proc = replace(ad.proc, hold=None, last_hold=ad.proc.hold or ad.proc.last_hold)
        if completed:
            proc = replace(entering(proc, Status.RUNNING, now), ended=Status.COMPLETED, remove_reason=None)
        elif proc.remove_reason is None:
            proc = replace(entering(proc, ad.status, now), remove_reason=say_outcome(outcome))
        proc = replace(proc, ended=proc.ended or Status.REMOVED, kept=True)
        job.procs |= dict.fromkeys(job.tasks.each(alike), proc)
        if not completed:
            log(state, job, alike, Happening.ABORTED, now, reason=proc.remove_reason or "")
        for (stays, others), same in list(classify(job, alike, lambda ad: _aftermath(ad, now))):
            store(state, job, same, proc if stays else replace(proc, kept=False))
            if stays:
                job.kept |= same
            if others:
                state.orphans.append((job.owner, others, job.id))


def note_left(state: State, job: LiveJob, tasks: TaskSet) -> None:
    """Send procs that `LeaveJobInQueue` has kept on to the history."""
    change(state, job, tasks, lambda ad: replace(ad.proc, kept=False))
    job.kept -= tasks
    if not job.kept and job.id not in state.jobs:
        del state.lingering[job.id]


def change(state: State, job: LiveJob, tasks: TaskSet, changed: Callable[[JobAd], Proc]) -> None:
    """`changed` must look only at the status and the record."""
    for ad, alike in _groups(job, tasks):
        store(state, job, alike, changed(ad))


def _groups(job: LiveJob, tasks: TaskSet) -> Iterator[tuple[JobAd, TaskSet]]:
    for alike in list(in_like_states(job, tasks)) if job.spec.ads else ():
        yield ad_of(job, alike.first), alike


def _aftermath(ad: JobAd, now: float) -> tuple[bool, str | None]:
    """Whether it stays in the queue, and a constraint for the jobs that its removal takes along."""
    others = ad.string("OtherJobRemoveRequirements", now) if ad.status is Status.REMOVED else None
    return bool(ad.number("LeaveJobInQueue", now)), others
