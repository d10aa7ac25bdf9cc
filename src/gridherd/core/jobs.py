"""A job's way through memory: it enters, its tasks become ready and end, and it leaves."""

from collections.abc import Iterator
from contextlib import contextmanager
from heapq import heappush

from gridherd.core import site_alarms
from gridherd.core.condor import procs
from gridherd.core.condor.lots import Lots
from gridherd.core.condor.offering import offer_procs
from gridherd.core.condor.verdicts import POLICY_ATTRIBUTES
from gridherd.core.grid_users import acting_for
from gridherd.core.queue_quota import LEAST_WEIGHT, size_of, weigh
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.jobs import Drop, Job, TaskOutcome
from gridherd.model.journal import EventKind
from gridherd.model.privacy import public_outcome
from gridherd.model.reasons import say_outcome
from gridherd.model.spec import After
from gridherd.model.tasks import NO_COUNTS, NO_TASKS, TaskSet

DROPPED_REQUESTS_KEPT = 1000


def enter(state: State, record: Job) -> LiveJob:
    """Take in a job. `index` must follow, once its predecessors have entered."""
    job = state.jobs[record.id] = LiveJob(
        record.submission, record.progress, waiting=record.progress.unfinished
    )
    if ads := job.spec.ads:
        job.lots, job.has_policy = Lots(), ads.has(*POLICY_ATTRIBUTES)
    return job


def index(state: State, job: LiveJob) -> None:
    submission = job.submission
    spec, owner = submission.spec, submission.owner
    state.jobs_by_name.setdefault(spec.name, set()).add(submission.id)
    state.jobs_by_request[owner.uid, submission.request_key] = submission.id
    state.job_counts[owner.user] += 1
    weigh(state, job, LEAST_WEIGHT + size_of(spec))
    for after, ids in submission.predecessors.items():
        for id in ids:
            if predecessor := state.jobs.get(id):
                job.awaited.setdefault(after, set()).add(id)
                predecessor.successors.setdefault(after, set()).add(job.id)
    if not_before := state.not_before(job):
        heappush(state.job_alarms, (not_before, job.id))
    if reservation := spec.request.reservation:
        state.jobs_by_reservation.setdefault(reservation, set()).add(job.id)
    if spec.request.immediate and not job.progress.runs.groups:
        state.immediate.add(job.id)
    state.unsettled.add(submission.id)
    procs.note_changed(state, job, job.progress.unfinished)
    site_alarms.ring_by(state, job, submission.submitted_at)


def unindex(state: State, job: LiveJob) -> None:
    submission = job.submission
    spec, owner = submission.spec, submission.owner
    (namesakes := state.jobs_by_name[spec.name]).remove(submission.id)
    if not namesakes:
        del state.jobs_by_name[spec.name]
    del state.jobs_by_request[owner.uid, submission.request_key]
    state.job_counts[owner.user] -= 1
    weigh(state, job, -job.weight)
    if reservation := spec.request.reservation:
        state.jobs_by_reservation[reservation].remove(job.id)
    for after, ids in job.awaited.items():
        for id in ids:
            _unlink(state.jobs[id].successors, after, job.id)
    job.awaited = {}


def finish_tasks(state: State, job: LiveJob, tasks: TaskSet, outcome: Outcome, now: float) -> None:
    """End tasks for good. None of them may still be running or waiting."""
    progress = job.progress
    if job.lots is not None:
        procs.note_ended(state, job, tasks, outcome, now)
    state.tell(
        job, EventKind.REMOVED if outcome.cause is Cause.DELETED else EventKind.ENDED, tasks, now, outcome
    )
    progress.unfinished -= tasks
    if progress.unfinished:
        progress.in_error -= tasks
        progress.holds = {hold: rest for hold, held in progress.holds.items() if (rest := held - tasks)}
        progress.attempts, progress.runs = progress.attempts.without(tasks), progress.runs.without(tasks)
    else:
        progress.in_error, progress.holds = NO_TASKS, {}
        progress.attempts = progress.runs = NO_COUNTS
    state.changes.progress[id := job.submission.id] = job
    state.unsettled.add(id)
    for successor in map(state.jobs.__getitem__, job.successors.get(After.SAME_TASK, ())):
        free_if_ready(state, successor, successor.tasks.overlapping(tasks), now)
    if not outcome.succeeded and progress.first_failure is None:
        progress.first_failure = TaskOutcome(tasks.first, outcome)


def free_if_ready(state: State, job: LiveJob, tasks: TaskSet, now: float) -> None:
    """Nothing has changed for its other tasks, and to look at them would cost by the gaps in between."""
    state.unsettled.add(job.id)
    if job.ready_count is not None:
        freed = _ready(state, job, job.waiting & tasks, now) - job.ready
        job.ready |= freed
        job.ready_count += job.tasks.count(freed)


def drop_waiting(state: State, job: LiveJob, tasks: TaskSet, outcome: Outcome, now: float) -> None:
    if tasks:
        earlier = job.progress.dropped.get(outcome.cause)
        job.progress.dropped[outcome.cause] = Drop(tasks | earlier.tasks if earlier else tasks, outcome, now)
        job.waiting -= tasks
        if legacies := job.progress.legacies:
            job.progress.legacies = {task: left for task, left in legacies.items() if task not in tasks}
        finish_tasks(state, job, tasks, outcome, now)
        state.touch(job)


def cancel_after_failure(state: State, job: LiveJob, predecessor: Job, now: float) -> None:
    """Cancel a job that waits for the success of `predecessor`, if that has failed."""
    if failure := predecessor.progress.first_failure:
        # Quoting a cancelled predecessor's reason would make each reason in a chain longer.
        cancelled = failure.outcome.cause is Cause.PREDECESSOR_FAILED
        is_own = predecessor.belongs_to(acting_for(job, job.owner))
        how = (
            "cancelled"
            if cancelled
            else say_outcome(failure.outcome if is_own else public_outcome(failure.outcome))
        )
        name = f"{predecessor.label(failure.task)} ({predecessor.spec.name})"
        outcome = Outcome(Cause.PREDECESSOR_FAILED, detail=f"its predecessor {name} failed ({how})")
        drop_waiting(state, job, job.waiting, outcome, now)


def awaiting_predecessors(state: State, job: LiveJob, tasks: TaskSet) -> TaskSet:
    """Those of them that a dependency keeps from starting."""
    if After.END in job.awaited or After.SUCCESS in job.awaited:
        return tasks
    blocked = NO_TASKS
    for id in job.awaited.get(After.SAME_TASK, ()):
        blocked |= job.tasks.overlapping(state.jobs[id].progress.unfinished & tasks)
    return tasks & blocked


def settle(state: State, now: float) -> None:
    """Bring derived fields up to date. A work list, as chains of dependencies can be long."""
    if state.settles_later:
        return
    while state.unsettled:
        if (job := state.jobs.get(state.unsettled.pop())) is None:
            continue
        if job.successors and job.progress.first_failure:
            for id in job.successors.pop(After.SUCCESS, ()):
                cancel_after_failure(state, state.jobs[id], job, now)
                _unlink(state.jobs[id].awaited, After.SUCCESS, job.id)
        if job.progress.unfinished:
            _offer(state, job, now)
        else:
            _leave(state, job, now)
    # An emptied set keeps its table, and each later `pop` would search all of it.
    state.unsettled.clear()


@contextmanager
def settling_once(state: State, now: float) -> Iterator[None]:
    """For many small changes to one job, as settling costs by the gaps between its tasks."""
    state.settles_later = True
    try:
        yield
    finally:
        state.settles_later = False
    settle(state, now)


def _offer(state: State, job: LiveJob, now: float) -> None:
    if job.ready_count is None:
        job.ready = _ready(state, job, job.waiting, now)
        job.ready_count = job.tasks.count(job.ready)
    count = job.ready_count
    if count and (limit := state.max_running(job)):
        count = max(min(count, limit - len(job.running)), 0)
    _offer_count(state, job, count, now)


def _ready(state: State, job: LiveJob, waiting: TaskSet, now: float) -> TaskSet:
    if not waiting or now < state.not_before(job):
        return NO_TASKS
    if not (job.progress.in_error or job.progress.holds or job.awaited):
        return waiting
    return waiting - job.progress.in_error - job.held - awaiting_predecessors(state, job, waiting)


def _offer_count(state: State, job: LiveJob, count: int, now: float) -> None:
    if job.lots is None:
        state.scheduler.offer(job.submission, count)
    else:
        offer_procs(state, job, count, now)


def _leave(state: State, job: LiveJob, now: float) -> None:
    job.progress.ended_at = now
    failure = job.progress.first_failure
    outcome = failure.outcome if failure else Outcome(Cause.FINISHED, 0)
    state.tell(job, EventKind.FINISHED, job.tasks.everything(), now, outcome)
    job.ready = NO_TASKS
    _offer_count(state, job, 0, now)
    unindex(state, job)
    submission = job.submission
    if not job.progress.succeeded + job.progress.failed:
        state.dropped_requests[submission.owner.uid, submission.request_key] = submission.id
        if len(state.dropped_requests) > DROPPED_REQUESTS_KEPT:
            state.dropped_requests.popitem(last=False)
    site_alarms.forget(state, job)
    del state.jobs[submission.id]
    if job.kept:
        state.lingering[job.id] = job
    for after, ids in job.successors.items():
        for id in ids:
            _unlink(state.jobs[id].awaited, after, job.id)
        state.unsettle(ids)


def _unlink(links: dict[After, set[int]], after: After, id: int) -> None:
    links[after].remove(id)
    if not links[after]:
        del links[after]


def pause(state: State, job: LiveJob, until: float) -> None:
    if until > job.paused_until:
        job.paused_until = until
        heappush(state.job_alarms, (until, job.id))
        state.unsettle([job.id])


def back_off(failures: int) -> int:
    """Seconds, from 1 doubling to 5 minutes."""
    return min(1 << min(failures - 1, 10), 300)
