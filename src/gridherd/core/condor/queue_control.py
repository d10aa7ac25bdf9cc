"""HTCondor's ways of controlling the queue. Each takes tasks of any job, and returns those it changed."""

from collections.abc import Mapping

from msgspec.structs import replace

from gridherd.core import control, jobs, moving, routed, site, site_alarms
from gridherd.core.condor import procs
from gridherd.core.condor.ads import ad_of, classify, in_like_states
from gridherd.core.condor.verdicts import POLICY_ATTRIBUTES
from gridherd.core.queue_quota import size_of_edits, weigh
from gridherd.core.requests import check_routable
from gridherd.core.state import LiveJob, State
from gridherd.model.condor.job_ad import is_kept_by_server
from gridherd.model.condor.procs import HoldReason, Status
from gridherd.model.jobs import Act, Hold, Intervention
from gridherd.model.journal import EventKind
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import Identity
from gridherd.model.tasks import TaskSet
from gridherd.scheduler.shape import Kind

# Admission acted on these, for the whole cluster.
_FIXED = ("jobuniverse", "userlog", "dagmannodeslog", "jobnotification", "notifyuser")
_LIMITS = "maxruntime", "maxqtime"
# An edit of these is no reason to lose a place in an engine's queue.
_JUDGED_HERE = (*POLICY_ATTRIBUTES, "onexit", *_LIMITS)


def on_hold(state: State, job: LiveJob, tasks: TaskSet, why: HoldReason, by: Identity, now: float) -> TaskSet:
    """A running task is stopped. One that could not start again is left alone."""
    tasks = (tasks & job.progress.unfinished) - job.progress.in_error - (job.held & job.waiting)
    for attempt in [attempt for task, attempt in job.running.items() if task in tasks]:
        only = job.tasks.only(attempt.id.task)
        stopping = (attempt.wishes.evict or attempt.waits_in_engine) and attempt.id.task in job.held
        stays = not (attempt.grant.can_move or attempt.waits_in_engine) or job.spec.session
        if attempt.deleted_by or stopping or attempt.is_held_in_engine or stays:
            tasks -= only
        else:
            # Also one that waits in its engine, which may begin before it is withdrawn.
            moving.on_reschedule(state, attempt, by, now, held=True)
    control.on_hold(state, job, tasks, {Hold.USER}, by, now, why)
    return tasks


def on_release(state: State, job: LiveJob, tasks: TaskSet, reason: str, by: Identity, now: float) -> TaskSet:
    released = control.on_release(state, job, tasks, {Hold.USER}, by, now, reason)
    return (released - job.held) | control.on_clear_error(state, job, tasks, by, now)


def on_remove(
    state: State, job: LiveJob, tasks: TaskSet, reason: str, by: Identity, now: float, *, force: bool = False
) -> TaskSet:
    """With `force`, only those that were removed before and are still there."""
    stopping = TaskSet.of_each((task for task, at in job.running.items() if at.deleted_by), job.tasks.step)
    unfinished = tasks & stopping if force else (tasks & job.progress.unfinished) - stopping
    status = Status.REMOVED if force else Status.COMPLETED
    kept = TaskSet.of_each(
        task for task in job.tasks.each(tasks & job.kept) if job.procs[task].ended is status
    )
    if unfinished:
        control.on_delete(state, job, unfinished, by, now, force=force, reason=reason)
    if not force:
        procs.note_kept_removed(state, job, kept, reason, now)
    elif leaving := (unfinished | kept) & job.kept:
        procs.note_left(state, job, leaving)
    return unfinished | kept


def check_edits(job: LiveJob, edits: Mapping[str, str]) -> None:
    """Raises `Refused`."""
    if job.spec.ads is None:
        raise Refused(Refusal.AD, f"Job {job.id} came through qsub; qalter changes it.")
    check_names(edits)


def check_routable_after(
    state: State, job: LiveJob, tasks: TaskSet, edits: Mapping[str, str], now: float
) -> None:
    """Raises `Refused` if the edits would leave some of the procs with no route that can express them."""
    _, edits = site.uphold_edits(job.spec, job.owner, edits)
    added = {name.lower(): (name, text) for name, text in edits.items()}
    for alike in in_like_states(job, tasks & job.queued) if state.scheduler.catalog.routes else ():
        proc = ad_of(job, alike.first).proc
        records = dict.fromkeys(job.tasks.each(alike), replace(proc, edits=proc.edits | added))
        edited = replace(job, procs=records)
        for wanted, _ in classify(edited, alike, lambda ad: state.wants.of(ad, now)):
            if (match := wanted.request.match) and not match.local:
                check_routable(state, Kind.of(job.spec, job.owner, wanted.request))


def check_names(edits: Mapping[str, str]) -> None:
    for name in edits:
        if is_kept_by_server(name) or name.lower() in _FIXED:
            raise Refused(Refusal.AD, f'Update of immutable attribute "{name}" is not allowed.')


def on_edit(
    state: State, job: LiveJob, tasks: TaskSet, edits: Mapping[str, str], by: Identity, now: float
) -> TaskSet:
    """The values are expressions in canonical text. A running attempt keeps what it was started with."""
    check_edits(job, edits)
    spec, edits = site.uphold_edits(job.spec, job.owner, edits)
    added = {name.lower(): (name, text) for name, text in edits.items()}
    if tasks := tasks & job.queued:
        job.has_policy = True
        if job.id in state.jobs:
            weigh(state, job, size_of_edits(edits))
        if spec is not job.spec:
            job.submission = replace(job.submission, spec=spec)
            state.changes.submissions.append(job.submission)
        if job.id in state.jobs and not added.keys().isdisjoint(_LIMITS):
            site_alarms.ring_by(state, job, now)
        if not all(name.lower().startswith(_JUDGED_HERE) for name in edits):
            routed.withdraw(state, job, tasks)
        procs.change(state, job, tasks, lambda ad: replace(ad.proc, edits=ad.proc.edits | added))
        state.changes.interventions.append(Intervention(job.id, now, Act.ALTERED, by.user, tasks))
        state.tell(job, EventKind.EDITED, tasks, now)
        jobs.settle(state, now)
    return tasks
